"""From a repro to its boundaries and their pull requests."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from triagebot.builds.timeline import Build
from triagebot.config import Options
from triagebot.errors import UsageError
from triagebot.finding import Boundary, Finding
from triagebot.model import replace
from triagebot.pipeline import hardware, outcome
from triagebot.pipeline.blame import explain
from triagebot.pipeline.crossover import cross_over
from triagebot.pipeline.extent import Crossing, find_extent
from triagebot.pipeline.minimize import offer_smaller
from triagebot.pipeline.reproduce import Attempt, Miss, given_builds, likely_builds, reproduce
from triagebot.pipeline.runs.bench import Bench
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.stage import begin_stages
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
    if pytorch.may_have(repro.device):
        with Lab(options, repro) as lab, suppress(hardware.NoDeviceError):
            hardware.require_device(lab, repro, _first(lab, repro, request))
            found = reproduce(lab, candidates, _tries(lab, repro, request))
            finding = outcome.missed(lab, found) if isinstance(found, Miss) else _trace(found, request)
            return outcome.signed(lab, finding, command)
    on_cpu = [pytorch.on_cpu(candidate) for candidate in candidates]
    with Lab(options, on_cpu[0]) as lab:
        found = hardware.control(lab, on_cpu, _first(lab, repro, request))
        if isinstance(found, Bench):
            return outcome.signed(lab, _trace(found, request), command)
        reason = hardware.shortfall(repro.device, found, command)
        finding = replace(outcome.missed(lab, found), outcome="needs-hardware", reason=reason, repro=repro)
        return outcome.signed(lab, finding, command)


def _tries(lab: Lab, repro: Repro, request: Request) -> Iterable[tuple[Build, Attempt]]:
    good, bad = (lab.find(version) if version else None for version in (request.good, request.bad))
    if good and good == bad:
        raise UsageError(f"--good and --bad both name {good.version}; give two different builds")
    return given_builds(bad, good) if bad else likely_builds(lab, repro, good)


def _first(lab: Lab, repro: Repro, request: Request) -> Build:
    return next(iter(_tries(lab, repro, request)))[0]


def _trace(bench: Bench, request: Request) -> Finding:
    """Find where the bug that `bench` has seen begins and ends, and why."""
    good = bench.lab.find(request.good) if request.good else None
    bounded = bool(request.good and request.bad)
    extent = find_extent(bench, good, bounded)
    crossings = [crossing for crossing in (extent.introduced, extent.fixed) if crossing]
    stage = begin_stages(bench)
    finding = Finding(
        outcome="reproduced",
        reason=extent.doubt,
        regression=extent.regression,
        introduced=_explained(bench, extent.introduced),
        fixed=_explained(bench, extent.fixed),
        newest_release=extent.newest.get("release"),
        newest_nightly=extent.newest.get("nightly"),
        stage=stage(),
        minimized=offer_smaller(bench, crossings) if request.shrink else None,
    )
    finding = outcome.with_runs(finding, bench, extent.searched)
    if needs_contrast(bench.symptom) and not crossings:
        return outcome.without_contrast(finding, bounded)
    return finding


def _explained(bench: Bench, crossing: Crossing | None) -> Boundary | None:
    if not crossing:
        return None
    with bench.lab.interruptible():
        bench.lab.check_time()
        return explain(cross_over(bench, crossing), crossing.before, crossing.after, bench)
    return crossing.boundary
