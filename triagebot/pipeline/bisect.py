"""From a repro to its boundaries and their pull requests."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from triagebot.builds.timeline import Build
from triagebot.config import Options
from triagebot.errors import UsageError
from triagebot.finding import Boundary, Finding
from triagebot.model import replace
from triagebot.pipeline import hardware, outcome
from triagebot.pipeline.bench import Bench
from triagebot.pipeline.blame import explain
from triagebot.pipeline.boundaries import (
    Crossing,
    End,
    crossing,
    line_between,
    measured,
    refine,
    search,
    whole_line,
)
from triagebot.pipeline.crossover import cross_over
from triagebot.pipeline.lab import Lab
from triagebot.pipeline.minimize import offer_smaller
from triagebot.pipeline.reproduce import Attempt, Miss, likely_builds, reproduce
from triagebot.pipeline.stage import first_stage
from triagebot.repro import Repro
from triagebot.trial import pytorch
from triagebot.trial.learn import needs_contrast


@dataclass(frozen=True)
class Request:
    """What the user asked of a search."""

    good: str | None = None
    bad: str | None = None
    source: str = "repro.py"  # the repro's file, for the command that repeats the search
    shrink: bool = False

    def command(self, options: Options) -> str:
        flags = {"good": self.good, "bad": self.bad, "config": options.config}
        flags["python-version"] = options.python_version
        words = [word for flag, value in flags.items() if value for word in (f"--{flag}", str(value))]
        return shlex.join(["triagebot", "bisect", self.source, *words, *["--pypi-only"] * options.pypi_only])


def bisect(repro: Repro, options: Options, good: str | None = None, bad: str | None = None) -> Finding:
    return investigate([repro], options, Request(good, bad))


def investigate(candidates: Sequence[Repro], options: Options, request: Request) -> Finding:
    """Search with the first of the candidates that shows its symptom, on its device or else on the CPU."""
    repro, command = candidates[0], request.command(options)
    if repro.device == "cpu" or pytorch.may_have(repro.device):
        with Lab(options, repro) as lab:
            tries = _tries(lab, repro, request)
            if repro.device == "cpu" or hardware.has_device(lab, repro, _first(lab, repro, request)):
                found = reproduce(lab, candidates, tries)
                finding = outcome.missed(lab, found) if isinstance(found, Miss) else _trace(found, request)
                return outcome.signed(lab, finding, command)
    on_cpu = [pytorch.on_cpu(candidate) for candidate in candidates]
    with Lab(options, on_cpu[0]) as lab:
        found = hardware.control(lab, on_cpu, _first(lab, repro, request))
        if isinstance(found, Miss):
            reason = hardware.shortfall(repro.device, found, command)
            finding = replace(
                outcome.missed(lab, found), outcome="needs-hardware", reason=reason, repro=repro
            )
        else:
            finding = _trace(found, request)
        return outcome.signed(lab, finding, command)


def _tries(lab: Lab, repro: Repro, request: Request) -> Iterable[tuple[Build, Attempt]]:
    good, bad = (lab.find(version) if version else None for version in (request.good, request.bad))
    if good and good == bad:
        raise UsageError(f"--good and --bad both name {good.version}; give two different builds")
    return [(bad, Attempt(vouched=True))] if bad else likely_builds(lab, repro, good)


def _first(lab: Lab, repro: Repro, request: Request) -> Build:
    return next(iter(_tries(lab, repro, request)))[0]


def _trace(bench: Bench, request: Request) -> Finding:
    """Find where the bug that `bench` has seen begins and ends, and why."""
    lab, start = bench.lab, bench.anchor
    good = lab.find(request.good) if request.good else None
    bounded = bool(request.good and request.bad)
    line = _line(lab, start, good, bounded)
    if good:
        with lab.interruptible():
            bench.sample(good, 1)
    if good and bench.record(good).verdict == "bad":
        ends, searched = [], line
    else:
        refined = [refine(bench, end) for end in search(bench, line, start)]
        ends, searched = (
            [end for end, _ in refined],
            [*line, *(b for _, nightlies in refined for b in nightlies)],
        )
    newest = [] if bounded else [*lab.catalog.releases[-1:], *lab.catalog.nightlies[-1:]]
    for build in newest:
        bench.verdict(build)

    crossings = [
        measured(bench, crossing(end, fixed)) for end, fixed in zip(ends, (False, True), strict=False)
    ]
    introduced, fixed = [c and _explained(bench, c) for c in crossings] or [None, None]
    finding = Finding(
        outcome="reproduced",
        reason=_unsettled(bench, good, ends),
        regression=bool(introduced) or (False if ends and _is_ancient(bench, ends[0], good) else None),
        introduced=introduced,
        fixed=fixed,
        stage=first_stage(bench),
        minimized=offer_smaller(bench, [c for c in crossings if c]) if request.shrink else None,
        **{f"newest_{build.channel}": build.version for build in newest},
    )
    finding = outcome.with_runs(finding, bench, searched)
    return (
        outcome.without_contrast(finding, bounded)
        if needs_contrast(bench.symptom) and not any(crossings)
        else finding
    )


def _line(lab: Lab, start: Build, good: Build | None, bounded: bool) -> list[Build]:
    """The builds to search. A good one that the user named ends the line on its side."""
    line = whole_line(lab.catalog, start)
    if not good:
        return line
    inner = line_between(lab.catalog, start, good)
    if bounded:
        return inner
    at = line.index(start)
    return inner + line[at + 1 :] if inner[0] == good else line[:at] + inner


def _explained(bench: Bench, found: Crossing) -> Boundary:
    boundary = found.boundary
    with bench.lab.interruptible():
        if bench.remaining():
            boundary = cross_over(bench, found)
            boundary = explain(boundary, found.before, found.after, bench)
    return boundary


def _is_ancient(bench: Bench, end: End, good: Build | None) -> bool:
    """Whether the bug is as old as the oldest build, or as what the script uses."""
    position = bench.lab.catalog.position
    cut_short = good is not None and (
        position(good) < position(end.bad) or bench.lab.catalog.releases[:1] != (end.bad,)
    )
    return (
        not end.good
        and end.settled
        and not cut_short
        and (not end.between or bench.record(end.between[-1]).lacking)
    )


def _unsettled(bench: Bench, good: Build | None, ends: Sequence[End]) -> str | None:
    record = bench.record(good) if good else None
    if good and record and record.verdict == "bad":
        return f"{good.version} was given as good, but it shows the bug too; try a bound further out"
    if good and record and record.verdict != "good" and not any(end.good for end in ends):
        return f"{good.version} was given as good, but could not be judged: {record.detail}"
    return None
