"""The search, on real builds: releases first, then the nightlies between two of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from triagebot.builds.catalog import Catalog
from triagebot.builds.timeline import Build
from triagebot.events import Searching
from triagebot.finding import Boundary
from triagebot.model import replace
from triagebot.pipeline import slowdown
from triagebot.pipeline.bench import Bench
from triagebot.search.boundary import Costs, Edge, Search, Tally, conclude, likely_next, next_step

# Rough costs, which only steer the choice between a rerun and another build.
INSTALL_SECONDS, START_SECONDS = 10, 2


@dataclass(frozen=True)
class End:
    """One end of the run of bad builds."""

    bad: Build
    good: Build | None
    between: tuple[Build, ...]  # up to the good build, or to the end of the line
    confidence: float
    settled: bool


@dataclass(frozen=True)
class Crossing:
    """Two builds with opposite verdicts, the older first."""

    before: Build
    after: Build
    boundary: Boundary


def crossing(end: End, fixed: bool) -> Crossing | None:
    if not end.good:
        return None
    before, after = (end.bad, end.good) if fixed else (end.good, end.bad)
    boundary = Boundary(
        before=before.version,
        after=after.version,
        confidence=min(0.999, round(end.confidence, 4)),
        between=tuple(build.version for build in end.between),
    )
    return Crossing(before, after, boundary)


def measured(bench: Bench, found: Crossing | None) -> Crossing | None:
    """A slowdown's boundary counts only if its two builds, timed in fresh interpreters, really differ."""
    if not found or bench.symptom.evidence != "timing":
        return found
    fast, slow = sorted((found.before, found.after), key=lambda build: bench.record(build).verdict == "bad")
    with bench.lab.interruptible():
        if ratio := slowdown.ratio(bench.lab, bench.rig(fast), bench.rig(slow)):
            return Crossing(found.before, found.after, replace(found.boundary, ratio=ratio))
    return None


def whole_line(catalog: Catalog, start: Build) -> list[Build]:
    """The builds of `start`'s channel, carried on at either end by the other's."""
    releases, nightlies, position = catalog.releases, catalog.nightlies, catalog.position
    if start.channel == "release":
        line = sorted({*releases, start}, key=lambda build: build.number)
        return line + [build for build in nightlies[-1:] if position(build) > position(line[-1])]
    line = sorted({*nightlies, start}, key=position)
    older = [build for build in releases if position(build) < position(line[0])]
    return older + line + [build for build in releases if position(build) > position(line[-1])]


def line_between(catalog: Catalog, one: Build, other: Build) -> list[Build]:
    """Two builds and those between them: releases, unless both are nightlies."""
    first, last = sorted((one, other), key=catalog.position)
    if first.channel == last.channel == "nightly":
        return [first, *catalog.nightlies_between(first, last), last]
    inside = [
        b for b in catalog.releases if catalog.position(first) < catalog.position(b) < catalog.position(last)
    ]
    return [first, *inside, last]


def search(bench: Bench, line: Sequence[Build], start: Build) -> tuple[End, End]:
    """Both ends of the run of bad builds in `line` that holds `start`."""
    worked = bench.repro.worked and bench.lab.catalog.find(bench.repro.worked)
    problem = Search(len(line), line.index(start), tuple(i for i, b in enumerate(line) if b == worked))
    bench.options.emit(Searching(tuple(build.version for build in line)))

    def seen() -> dict[int, Tally]:
        return {i: bench.tally(build) for i, build in enumerate(line) if bench.record(build).verdict}

    def install_seconds(position: int) -> float:
        build = line[position]
        if bench.rigs.is_open(build):
            return 0
        return START_SECONDS if bench.installer.is_cached(build) else INSTALL_SECONDS

    with bench.lab.interruptible():
        # A good build shows how long the script should take, which the other verdicts then go by.
        yardstick = line[problem.hints[0]] if problem.hints else line[-1]
        if bench.symptom.kind in ("hang", "slowdown") and not bench.record(yardstick).verdict:
            bench.sample(yardstick, 1)
        while True:
            while step := next_step(problem, seen(), costs := Costs(bench.run_seconds, install_seconds)):
                if not bench.record(line[step.position]).verdict:
                    for position in likely_next(problem, seen(), costs):
                        bench.prefetch(line[position])
                bench.sample(line[step.position], step.runs)
            if not _recheck(bench, line, problem, seen()):
                break
    found = conclude(problem, seen())
    return _end(line, found.introduced, -1), _end(line, found.fixed, len(line))


def _recheck(bench: Bench, line: Sequence[Build], problem: Search, seen: dict[int, Tally]) -> bool:
    """Run each boundary's builds in fresh interpreters, if they have not been. True if any was run."""
    found = conclude(problem, seen)
    edges = [edge for edge in (found.introduced, found.fixed) if edge.good is not None]
    builds = [line[p] for edge in edges for p in (edge.good, edge.bad) if p is not None]
    unchecked = [build for build in dict.fromkeys(builds) if not bench.record(build).fresh.runs]
    for build in unchecked:
        bench.sample(build, 1, fresh=True)
    return bool(unchecked)


def _end(line: Sequence[Build], edge: Edge, beyond: int) -> End:
    low, high = sorted((edge.bad, beyond if edge.good is None else edge.good))
    good = None if edge.good is None else line[edge.good]
    return End(line[edge.bad], good, tuple(line[low + 1 : high]), edge.confidence, edge.settled)


def refine(bench: Bench, end: End) -> tuple[End, list[Build]]:
    """The same end in nightlies, where they cover it; and the nightlies that were searched."""
    if not (end.good and end.settled) or end.good.channel == end.bad.channel == "nightly":
        return end, []
    before, after = sorted((end.good, end.bad), key=bench.lab.catalog.position)
    if not (nightlies := bench.lab.catalog.nightlies_between(before, after)):
        return end, []
    introduced, fixed = search(bench, [before, *nightlies, after], end.bad)
    finer = introduced if end.bad == after else fixed
    # A release is off the main line, so next to a nightly it marks no range of commits.
    wanted = 2 if before.channel == after.channel else 1
    covered = finer.good and [finer.good.channel, finer.bad.channel].count("nightly") >= wanted
    return finer if covered else end, list(nightlies)
