"""Where the run of bad builds around a known bad one begins and ends.

Builds are positions in a sequence, and every function here depends only on the tallies so far, so
a search can stop, resume or look ahead at any point. A hit proves a build bad; a clean run is
only evidence, weighed by a belief over where the change lies and how often the bug shows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, takewhile

from triagebot.search.flakiness import CONFIDENCE, Tally, flakiness, runs_needed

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
# Beside runs as quick as this, a guess at the next build saves nothing that a person would notice.
QUICK_RUN = 0.35
# A build is guessed at if getting it takes no more than this many runs (its import is most of one), and this
# long besides. That lets in a CPU wheel of torch, but a CUDA wheel only for a slow repro.
GUESS_RUNS, GUESS_SECONDS = 1.5, 1.5
# An unfinished search names no good build that it is less sure of than this.
WORTH_REPORTING = 0.95

_Gap = tuple[int, int]  # the distances strictly between these two


@dataclass(frozen=True)
class Search:
    """Positions 0 to size - 1, oldest first. The build at `start` has shown the symptom."""

    size: int
    start: int
    hints: tuple[int, ...] = ()  # where the report says that it worked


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


@dataclass(frozen=True)
class Step:
    """Run the build at `position` this many more times. Stopping at the first hit does no harm."""

    position: int
    runs: int
    at_edge: bool = False  # no build is left to try between this one and the change


@dataclass(frozen=True)
class Edge:
    """One end of the run of bad builds. Settled with no good build: this side has none."""

    good: int | None
    bad: int
    confidence: float  # that the change lies between the two; 0 with no good build
    settled: bool


@dataclass(frozen=True)
class Conclusion:
    introduced: Edge
    fixed: Edge


def next_step(search: Search, seen: Mapping[int, Tally], costs: Costs) -> Step | None:
    """What to run next, or None when both edges are settled. The cause comes before the fix."""
    return next(filter(None, (side.step(costs) for side in _sides(search, seen))), None)


def step_beside(search: Search, seen: Mapping[int, Tally], costs: Costs, busy: Step) -> Step | None:
    """What to run while `busy` does: a step that is due however that ends, or else a cheap guess."""
    if known := seen.get(busy.position):
        hits = math.ceil(busy.runs * known.hits / max(1, known.runs))
        outcomes = [Tally(known.runs + busy.runs, known.hits + hits, known.skipped)]
    else:
        outcomes = _sides(search, seen)[busy.position > search.start].outcomes(busy.position)
    plans = [
        [step for side in _sides(search, {**seen, busy.position: outcome}) if (step := side.step(costs))]
        for outcome in outcomes
    ]
    due = [step for step in plans[0] if step in plans[-1]]
    # A wrong guess must still teach something, which a clean build's rerun does not, and be cheap to get.
    cheap = [s for s in chain(*plans) if costs.install(s.position) <= GUESS_RUNS * costs.run + GUESS_SECONDS]
    guesses = [step for step in cheap if not seen.get(step.position, Tally()).clean]
    steps = due + guesses if costs.run > QUICK_RUN else due
    return next((step for step in steps if known or step.position != busy.position), None)


def conclude(search: Search, seen: Mapping[int, Tally]) -> Conclusion:
    """Both edges as far as they are known."""
    return Conclusion(*(side.edge() for side in _sides(search, seen)))


def _sides(search: Search, seen: Mapping[int, Tally]) -> list[_Side]:
    if not seen.get(search.start, Tally()).hits:
        seen = {**seen, search.start: Tally(runs=1, hits=1)}
    return [_Side(search, seen, direction) for direction in (-1, 1)]


class _Side:
    """The builds on one side of the start, each known by its distance from it."""

    def __init__(self, search: Search, seen: Mapping[int, Tally], direction: int) -> None:
        self.search, self.seen, self.direction = search, seen, direction
        self.rate = flakiness(seen.values())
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

    def edge(self) -> Edge:
        bad = self.position(self.bad)
        for good, confidence in zip(self.clean, self.confidences(), strict=True):
            if confidence >= WORTH_REPORTING:
                settled = not self.gap and good == self.clean[0] and confidence >= CONFIDENCE
                return Edge(self.position(good), bad, confidence, settled)
        return Edge(None, bad, 0.0, settled=not self.gap and not self.clean)

    def step(self, costs: Costs) -> Step | None:
        probe = Step(self.split(self.gap, costs), costs.batch) if self.gap else None
        if not self.clean:
            return probe
        runs = self.tallies[self.clean[0]].runs
        # Batches grow with the tally, so that a very rare bug does not take thousands of steps.
        rerun = Step(self.position(self.clean[0]), max(costs.batch, runs // 8), at_edge=not probe)
        if probe:
            return rerun if self.repays(rerun, probe, costs) else probe
        # One hit alone is too little to name a build on, and a second measures the rate.
        lone = self.tallies[self.bad].runs == 1 < runs
        if not lone and self.confidences()[0] >= (CHEAP_CONFIDENCE if costs.batch > 1 else CONFIDENCE):
            return None
        # Clean runs mean little until about as many runs of bad builds have measured the rate.
        if lone or sum(tally.runs for tally in self.seen.values() if tally.hits) <= runs:
            return Step(self.position(self.bad), rerun.runs, at_edge=True)
        return rerun

    def outcomes(self, position: int) -> list[Tally]:
        """How an untried build may end up, likeliest first: the start's neighbour is often good."""
        at, bad, good = self.distance(position), Tally(2, 2), Tally(runs_needed(self.seen.values()))
        if at < self.bad:
            return [bad]
        if self.clean and at > self.clean[0]:
            return [good]
        return [good, bad] if at == 1 else [bad, good]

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

    def split(self, gap: _Gap, costs: Costs) -> int:
        """The position in the gap that tells most per second: its middle, or a build already at hand."""
        near, far = gap

        def worth(at: int) -> float:
            share = (at - near) / (far - near)
            bits = -share * math.log2(share) - (1 - share) * math.log2(1 - share)
            return bits / costs.of(self.position(at), costs.batch)

        return self.position(max(range(near + 1, far), key=worth))
