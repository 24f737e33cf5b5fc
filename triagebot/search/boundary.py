"""Where the run of bad builds around a known bad one begins and ends.

Builds, or commits, are positions in a sequence. Every function here depends only on the tallies so far, so
a search can stop, resume or look ahead at any point. A hit proves a build bad; a clean run is
only evidence, weighed by a belief over where the change lies and how often the bug shows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, chain, pairwise, takewhile

from triagebot.finding import Boundary
from triagebot.search.flakiness import CONFIDENCE, Tally, flakiness

# At most an eighth of a stretch is crossed unseen: that finds 4 good releases among 30 bad ones,
# and crosses 1,000 nightlies in 8 installs.
STRIDES = 8
# Many bugs live in a release or two, so strides start at one build and grow by this factor.
GROWTH = 4
# Reruns that fit in this time cost little beside an install, and catch a rate that varies by build.
BATCH_SECONDS = 0.5
# Such runs also buy a margin, so that 99% holds at each failure rate and not just on average.
CHEAP_CONFIDENCE = 0.997
# About what a forked run takes. Counting none as shorter keeps batches finite.
SHORTEST_RUN = 0.018
# A build is cheap to get if that takes no more than this many runs (its import is most of one), and this
# long besides. That lets in a CPU wheel of torch, but a CUDA wheel only for a slow repro.
CHEAP_RUNS, CHEAP_SECONDS = 1.5, 1.5
CORES_FOR_AN_INSTALL = 2  # a large wheel is downloaded, inflated and written side by side
# An unfinished search names no good build that it is less sure of than this.
WORTH_REPORTING = 0.95

_Gap = tuple[int, int]  # the distances strictly between these two


@dataclass(frozen=True)
class Search:
    """The builds by name, oldest first. The one at `start` has shown the symptom."""

    names: Sequence[str]
    start: int
    hints: tuple[int, ...] = ()  # where the report says that it worked
    weights: Sequence[float] = ()  # for each build, the odds that the change came with it; even by default
    elsewhere: tuple[Tally, ...] = ()  # runs outside the sequence, which say how often the bug shows
    good: int | None = None  # said to be good. That counts as a clean run until it has had one.

    @property
    def size(self) -> int:
        return len(self.names)

    @cached_property
    def mass(self) -> Sequence[float]:
        return list(accumulate(self.weights)) or range(self.size)


@dataclass(frozen=True)
class Costs:
    """Seconds for one run, and to get the build at a position ready."""

    run: float
    install: Callable[[int], float]

    @property
    def batch(self) -> int:
        """The fewest runs worth asking for at once."""
        return max(1, int(BATCH_SECONDS / max(self.run, SHORTEST_RUN)))

    def of(self, position: int, runs: float) -> float:
        return self.install(position) + runs * max(self.run, SHORTEST_RUN)

    def is_cheap(self, position: int) -> bool:
        return self.install(position) <= CHEAP_RUNS * self.run + CHEAP_SECONDS


@dataclass(frozen=True)
class Step:
    """Run the build at `position` this many more times. Stopping at the first hit does no harm."""

    position: int
    runs: int
    at_edge: bool = False  # no build is left to try between this one and the change


def next_steps(
    search: Search, seen: Mapping[int, Tally], costs: Costs, busy: Sequence[Step] = (), jobs: int = 1
) -> list[Step]:
    """What to start beside the `busy` steps. With none of either, the search is over."""
    good, assumed = search.good, _assumed(search, seen)
    steps = _narrowing(search, assumed, costs, busy, jobs)
    if good is None or good in seen:
        return steps
    # It gets one run before any more are asked of it, and also if a boundary would rest on it.
    nearest = [side.position(at) for side in _sides(search, assumed) for at in side.clean[:1]]
    is_due = good in ([step.position for step in steps] if steps or busy else nearest)
    first = [Step(good, 1)] * (is_due and all(step.position != good for step in busy))
    return [*first, *(step for step in steps if step.position != good)]


def _narrowing(
    search: Search, seen: Mapping[int, Tally], costs: Costs, busy: Sequence[Step], jobs: int
) -> list[Step]:
    """Steps that are due however the others end come first, the cause's side before the fix's."""
    steps = list(busy)
    while free := max(0, jobs - len(steps)):
        expected, untried = dict(seen), [step.position for step in steps if step.position not in seen]
        for step in (step for step in steps if step.position in seen):
            known = expected[step.position]
            hits = math.ceil(step.runs * known.hits / max(1, known.runs))
            expected[step.position] = Tally(known.runs + step.runs, known.hits + hits, known.skipped)
        sides = _sides(search, expected)
        due = (side.steps(costs, free) for side in sides if not side.awaited(untried))
        ahead = (side.next_stride(costs, untried, jobs) for side in sides if side.awaited(untried))
        between = (side.next_cut(costs, untried) for side in sides)
        meanwhile = (side.second_run(untried) for side in sides)
        if not (new := next(filter(None, chain(due, ahead, between, meanwhile)), None)):
            break
        steps += new
    return steps[len(busy) :]


def boundaries(search: Search, seen: Mapping[int, Tally]) -> tuple[Boundary | None, Boundary | None]:
    """Where the run of bad builds begins and ends, as far as a good build is known on that side."""
    earlier, later = (side.boundary() for side in _sides(search, _assumed(search, seen)))
    unrun = search.names[search.good] if search.good is not None and search.good not in seen else None
    if any(unrun in (each.before, each.after) for each in (earlier, later) if each):
        return boundaries(replace(search, good=None), seen)
    return earlier, later


def _assumed(search: Search, seen: Mapping[int, Tally]) -> Mapping[int, Tally]:
    return seen if search.good is None else {search.good: Tally(1), **seen}


def _sides(search: Search, seen: Mapping[int, Tally]) -> list[_Side]:
    if not seen.get(search.start, Tally()).hits:
        seen = {**seen, search.start: Tally(runs=1, hits=1)}
    return [_Side(search, seen, direction) for direction in (-1, 1)]


class _Side:
    """The builds on one side of the start, each known by its distance from it."""

    def __init__(self, search: Search, seen: Mapping[int, Tally], direction: int) -> None:
        self.search, self.seen, self.direction = search, seen, direction
        self.rate = flakiness([*seen.values(), *search.elsewhere])
        self.end = search.start if direction < 0 else search.size - 1 - search.start
        tallies = {self.distance(at): tally for at, tally in seen.items() if tally.runs or tally.skipped}
        self.tallies = {at: tallies[at] for at in sorted(tallies) if 0 <= at <= self.end}

        # The edge lies after the last hit before the nearest clean build, and before the next hit.
        inside = list(takewhile(lambda at: not self.tallies[at].clean, self.tallies))
        self.bad = max(at for at in inside if self.tallies[at].hits)
        outside = takewhile(lambda at: not self.tallies[at].hits, list(self.tallies)[len(inside) :])
        self.clean = [at for at in outside if self.tallies[at].clean]
        self.tried = inside + self.clean[:1]
        # Bad at one end and clean at the other: the caller asks about one change between the two.
        self.bounded = self.end == search.size - 1 and self.tallies.get(self.end, Tally()).clean

    def distance(self, position: int) -> int:
        return (position - self.search.start) * self.direction

    def position(self, distance: int) -> int:
        return self.search.start + distance * self.direction

    def boundary(self) -> Boundary | None:
        names = self.search.names
        for good, confidence in zip(self.clean, self.confidences(), strict=True):
            if confidence >= WORTH_REPORTING:
                low, high = sorted(map(self.position, (self.bad, good)))
                return Boundary(
                    before=names[low],
                    after=names[high],
                    between=tuple(names[low + 1 : high]),
                    confidence=min(0.999, round(confidence, 4)),
                )
        return None

    def awaited(self, untried: Sequence[int]) -> list[int]:
        """The builds now being tried whose verdicts decide what this side needs next."""
        limit = self.clean[0] if self.clean else self.end + 1
        first = 0 if not self.clean or (self.gap and self.gap[0] < self.bad) else self.bad
        return [at for at in untried if first < self.distance(at) < limit]

    def next_stride(self, costs: Costs, untried: Sequence[int], jobs: int) -> list[Step]:
        """The stride that would follow if all the builds now being tried were bad."""
        awaited = self.awaited(untried)
        ahead = _Side(self.search, {**self.seen, **dict.fromkeys(awaited, Tally(1, 1))}, self.direction)
        if not ahead.gap or ahead.gap[1] - ahead.gap[0] > 2 or (self.gap and self.gap[1] - self.gap[0] > 2):
            return []
        position = self.position(ahead.gap[0] + 1)
        has_room = costs.is_cheap(position) or (len(untried) + 1) * CORES_FOR_AN_INSTALL <= jobs
        return [Step(position, costs.batch)] if has_room and position not in untried else []

    def next_cut(self, costs: Costs, untried: Sequence[int]) -> list[Step]:
        """While builds in the gap are being tried, a cheap one halves the widest part that they leave."""
        if not (self.clean and self.gap and self.gap[0] == self.bad and self.awaited(untried)):
            return []
        inside = sorted(at for at in map(self.distance, untried) if self.gap[0] < at < self.gap[1])
        part = max(pairwise([self.gap[0], *inside, self.gap[1]]), key=lambda part: part[1] - part[0])
        cuts = self.cuts(part, costs, 1) if inside else []
        return [Step(at, costs.batch) for at in cuts if costs.is_cheap(at)]

    def second_run(self, untried: Sequence[int]) -> list[Step]:
        """While the last builds are being tried, the bad one beside them gets a run that it may need."""
        between = range(self.bad + 1, self.clean[0]) if self.clean else ()
        is_last = between and all(self.position(at) in untried for at in between)
        is_due = is_last and self.tallies[self.bad].runs == 1
        return [Step(self.position(self.bad), 1, at_edge=True)] if is_due else []

    def steps(self, costs: Costs, free: int) -> list[Step]:
        probes = [Step(at, costs.batch) for at in self.split(self.gap, costs, free)] if self.gap else []
        if not self.clean:
            return probes
        runs = self.tallies[self.clean[0]].runs
        # Batches grow with the tally, so that a very rare bug does not take thousands of steps.
        rerun = Step(self.position(self.clean[0]), max(costs.batch, runs // 8), at_edge=not probes)
        if probes:
            return [rerun] if self.repays(rerun, probes[0], costs) else probes
        # One hit alone is too little to name a build on, and a second measures the rate.
        lone = self.tallies[self.bad].runs == 1 < runs
        if not lone and self.confidences()[0] >= (CHEAP_CONFIDENCE if costs.batch > 1 else CONFIDENCE):
            return []
        # Clean runs mean little until about as many runs of bad builds have measured the rate.
        measured = sum(tally.runs for tally in (*self.seen.values(), *self.search.elsewhere) if tally.hits)
        return [
            Step(self.position(self.bad), rerun.runs, at_edge=True) if lone or measured <= runs else rerun
        ]

    def repays(self, rerun: Step, probe: Step, costs: Costs) -> bool:
        """Whether rerunning the nearest clean build costs less than the wrong turn that it may prevent."""
        hit_chance = 1 - sum(self.belief(rerun.runs)) / sum(self.belief())
        runs = max(probe.runs, 1 / self.rate.mean)
        wrong_turn = math.log2(self.clean[0] - self.bad) * costs.of(probe.position, runs)
        return hit_chance * wrong_turn > costs.of(rerun.position, rerun.runs)

    def belief(self, more_runs: int = 0) -> list[float]:
        """The odds that each clean build is the nearest truly good one, and lastly that none is."""
        odds: list[float] = []
        missed = 0
        for near, far in pairwise([self.bad, *self.clean]):
            odds.append((self.reach(near) - self.reach(far)) * self.rate.miss(missed))
            missed += self.tallies[far].runs + (more_runs if far == self.clean[0] else 0)
        return [*odds, self.reach(self.clean[-1]) * self.rate.miss(missed)]

    def confidences(self) -> list[float]:
        """For each clean build, the probability that the bad builds end before it."""
        odds = self.belief() if self.clean else []
        return [sum(odds[:count]) / sum(odds) for count in range(1, len(odds))]

    def reach(self, distance: int) -> float:
        """The prior chance that the bad builds go this far: even between bounds, else short runs first."""
        return 1 - distance / (self.end + 1) if self.bounded else 1 / math.sqrt(distance + 1)

    @cached_property
    def gap(self) -> _Gap | None:
        """The untried builds among which to install the next, if this side needs another."""
        longest = self.end if self.bounded else math.ceil(self.search.size / STRIDES)
        gaps = list(pairwise(self.tried if self.clean else [*self.tried, self.end + 1]))
        for near, far in gaps:
            if far - near > longest or near < self.end < far:
                return self.stride(near, min(near + longest, far - 1))
            if not self.clean and far - near > 1 and near - self.bad in (0, 1):
                # Good builds may hide at the edge of a hole, or behind one broken build.
                return (near, far) if near == self.bad else (near, near + 2)
        return self.widest([gap for gap in gaps if gap[0] >= self.bad]) if self.clean else None

    def stride(self, near: int, limit: int) -> _Gap:
        """One stride outward, to a build that the report says worked if one is within the limit."""
        hints = [at for at in map(self.distance, self.search.hints) if near < at <= limit]
        target = min(hints, default=min(limit, max(1, near * GROWTH)))
        return target - 1, target + 1

    def widest(self, gaps: list[_Gap]) -> _Gap | None:
        """The widest gap between the bad and the good build. The inside of a long hole is only sampled."""
        good = self.clean[0]
        in_hole = math.ceil((good - self.bad - 1) / STRIDES)
        gaps = [(a, b) for a, b in gaps if b - a > (1 if a == self.bad or b == good else in_hole)]
        return max(gaps, key=lambda gap: gap[1] - gap[0], default=None)

    def split(self, gap: _Gap, costs: Costs, free: int) -> list[int]:
        """Positions that cut the gap into equally likely parts, one for each job. Builds at hand go first."""
        cuts = self.cuts(gap, costs, free)
        is_cheap = all(map(costs.is_cheap, cuts))
        return cuts if is_cheap else self.cuts(gap, costs, max(1, free // CORES_FOR_AN_INSTALL))

    def cuts(self, gap: _Gap, costs: Costs, most: int) -> list[int]:
        near, far = gap
        cuts = []
        for left in range(min(far - near - 1, most), 0, -1):
            options = range(near + 1, far - left + 1)
            near = max(options, key=partial(self.worth, near, far, 1 / (left + 1), costs))
            cuts.append(self.position(near))
        return cuts

    def worth(self, near: int, far: int, best: float, costs: Costs, at: int) -> float:
        """What a cut tells per second, if it would tell most with the share `best` of the gap before it."""
        low, cut, high = (self.search.mass[self.position(min(each, self.end))] for each in (near, at, far))
        share = (cut - low) / (high - low) if far <= self.end else (at - near) / (far - near)
        share = share / best / 2 if share < best else 1 - (1 - share) / (1 - best) / 2
        bits = -share * math.log2(share) - (1 - share) * math.log2(1 - share)
        return bits / costs.of(self.position(at), costs.batch)
