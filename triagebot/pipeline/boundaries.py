"""The search, on real builds: releases first, then the nightlies between two of them."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from triagebot.builds.timeline import Build
from triagebot.events import Searching
from triagebot.pipeline.runs.bench import Bench, Order
from triagebot.search.boundary import Costs, Edge, Search, Step, conclude, next_step, step_beside
from triagebot.search.flakiness import Tally

BYTES_A_SECOND = 300e6  # rough: it only steers the choice of the next run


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
    first = good or yardstick

    def choose(busy: Order | None) -> Order | None:
        if first and not (bench.record(first).verdict or busy):
            return Order(first)
        if good and bench.record(good).verdict == "bad":
            return None
        seen = _seen(bench, line)
        return _next_order(
            bench, line, problem, {line.index(first): Tally(1)} | seen if first else seen, busy
        )

    bench.work(choose)
    found = conclude(problem, _seen(bench, line))
    return _end(line, found.introduced, -1), _end(line, found.fixed, len(line))


def _next_order(
    bench: Bench, line: Sequence[Build], problem: Search, seen: Mapping[int, Tally], busy: Order | None
) -> Order | None:
    """Both builds of a boundary get a run in a fresh interpreter, in case forking made a difference."""

    def lacks_fresh(build: Build) -> bool:
        return not (bench.record(build).fresh.runs or (busy and busy.fresh and busy.build == build))

    costs = _costs(bench, line)
    if busy:
        step = step_beside(problem, seen, costs, Step(line.index(busy.build), busy.runs))
    else:
        step = next_step(problem, seen, costs)
    if step:
        build = line[step.position]
        if busy and busy.build == build and not bench.record(build).verdict:
            return None
        return Order(build, step.runs, fresh=step.at_edge and lacks_fresh(build))
    found = conclude(problem, seen)
    edges = [edge for edge in (found.introduced, found.fixed) if edge.settled]
    builds = [line[at] for edge in edges if edge.good is not None for at in (edge.good, edge.bad)]
    return next((Order(build, fresh=True) for build in builds if lacks_fresh(build)), None)


def _seen(bench: Bench, line: Sequence[Build]) -> dict[int, Tally]:
    return {i: bench.tally(build) for i, build in enumerate(line) if bench.record(build).verdict}


def _costs(bench: Bench, line: Sequence[Build]) -> Costs:
    @functools.cache
    def install_seconds(position: int) -> float:
        build = line[position]
        fetch = 0 if bench.lab.installer.is_cached(build) else bench.build_bytes / BYTES_A_SECOND
        return 0 if bench.rigs.is_open(build) else bench.trials.start_seconds + fetch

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
