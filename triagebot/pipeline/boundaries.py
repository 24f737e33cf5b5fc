"""The search, on real builds: releases first, then the nightlies between two of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from triagebot.builds.timeline import Build
from triagebot.events import Searching
from triagebot.pipeline.bench import Bench
from triagebot.search.boundary import Costs, Edge, Search, Tally, conclude, likely_next, next_step

# Rough costs, which only steer the choice of the next run.
BYTES_A_SECOND, START_SECONDS = 200e6, 2


@dataclass(frozen=True)
class End:
    """One end of the run of bad builds."""

    bad: Build
    good: Build | None
    between: tuple[Build, ...]  # up to the good build, or to the end of the line
    confidence: float
    settled: bool


def search(bench: Bench, line: Sequence[Build], start: Build, good: Build | None = None) -> tuple[End, End]:
    """Both ends of the run of bad builds in `line` that holds `start`. A `good` build is checked first."""
    worked = bench.repro.worked and bench.lab.catalog.find(bench.repro.worked)
    problem = Search(len(line), line.index(start), tuple(i for i, b in enumerate(line) if b == worked))
    bench.options.emit(Searching(tuple(build.version for build in line)))
    # A good build shows how long the script should take, which the other verdicts then go by.
    yardstick = line[(*problem.hints, -1)[0]] if bench.symptom.kind in ("hang", "slowdown") else None
    with bench.lab.interruptible():
        if (first := good or yardstick) and not bench.record(first).verdict:
            assumed = {**_seen(bench, line), line.index(first): Tally(runs=1)}
            step = next_step(problem, assumed, _costs(bench, line))
            _sample(bench, first, 1, [line[step.position]] if step else [])
        while not (good and bench.record(good).verdict == "bad") and _advance(bench, line, problem):
            pass
    found = conclude(problem, _seen(bench, line))
    return _end(line, found.introduced, -1), _end(line, found.fixed, len(line))


def _advance(bench: Bench, line: Sequence[Build], problem: Search) -> bool:
    """Make the next runs. False when there are none to make."""
    seen, costs = _seen(bench, line), _costs(bench, line)
    step = next_step(problem, seen, costs)
    if step and step.position not in seen:
        _sample(bench, line[step.position], step.runs, [line[p] for p in likely_next(problem, seen, costs)])
        return True
    bench.lab.installer.prefetch_only([])
    found = conclude(problem, seen)
    edges = (found.introduced, found.fixed)
    if step:  # hits and clean runs are worth most in equal numbers
        bad = min((edge.bad for edge in edges), key=lambda position: abs(position - step.position))
        bench.sample(line[step.position], step.runs, beside=line[bad])
        return True
    # Both builds of a boundary are run in a fresh interpreter, in case forking made a difference.
    builds = [line[p] for edge in edges if edge.good is not None for p in (edge.good, edge.bad)]
    if unchecked := [build for build in dict.fromkeys(builds) if not bench.record(build).fresh.runs]:
        bench.sample(unchecked[0], 1, fresh=True, beside=next(iter(unchecked[1:]), None))
    return bool(unchecked)


def _sample(bench: Bench, build: Build, runs: int, likely: Sequence[Build]) -> None:
    """Run a new build. Meanwhile fetch the likeliest to be next, and run one that is quick to get."""
    untried = [each for each in likely if each != build and not bench.record(each).verdict]
    beside = next((each for each in untried if _fetch_seconds(bench, each) < START_SECONDS), None)
    bench.lab.installer.prefetch_only([build])
    if ahead := beside or next(iter(untried), None):
        bench.lab.installer.prefetch(ahead, bench.rigs.choices(ahead)[0])
    bench.sample(build, runs, beside=beside)


def _seen(bench: Bench, line: Sequence[Build]) -> dict[int, Tally]:
    return {i: bench.tally(build) for i, build in enumerate(line) if bench.record(build).verdict}


def _fetch_seconds(bench: Bench, build: Build) -> float:
    return 0 if bench.lab.installer.is_cached(build) else bench.build_bytes / BYTES_A_SECOND


def _costs(bench: Bench, line: Sequence[Build]) -> Costs:
    def install_seconds(position: int) -> float:
        build = line[position]
        return 0 if bench.rigs.is_open(build) else START_SECONDS + _fetch_seconds(bench, build)

    return Costs(bench.trials.run_seconds, install_seconds)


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
