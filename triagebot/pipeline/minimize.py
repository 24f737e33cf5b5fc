"""The smallest script with the same boundaries."""

from __future__ import annotations

import time
from collections.abc import Sequence

from triagebot.builds.timeline import Build
from triagebot.config import Options
from triagebot.errors import UsageError
from triagebot.events import Working
from triagebot.model import replace
from triagebot.pipeline.extent import Crossing
from triagebot.pipeline.reproduce import Miss, given_builds, reproduce
from triagebot.pipeline.runs.bench import Bench
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.runs.trials import Variation
from triagebot.repro import Repro
from triagebot.search.shrink import shrink
from triagebot.trial.observation import Start

LONG_SCRIPT = 20  # lines; a maintainer takes in fewer at a glance


def minimize(repro: Repro, options: Options, good: str, bad: str) -> Repro:
    """`repro` with all dropped that the symptom on `bad`, and its absence on `good`, can do without."""
    with Lab(options, repro) as lab:
        builds = [lab.find(bad), lab.find(good)]
        bench = reproduce(lab, [repro], given_builds(*builds))
        if isinstance(bench, Miss):
            details = [record.detail for record in bench.records.values() if record.detail]
            raise UsageError(": ".join([f"the repro does not show its symptom on {bad}", *details]))
        if bench.symptom.kind == "slowdown":
            raise UsageError("a slowdown cannot be minimized: dropping statements changes what is timed")
        bench.settle(builds[1:])
        if (result := bench.record(builds[1]).result(builds[1])).verdict != "good":
            raise UsageError(f"{good} was given as good, but is {result.verdict}: {result.detail}")
        symptom = repro.symptom.called_from_anywhere() if repro.symptom else None
        return replace(repro, script=_smallest(bench, builds), symptom=symptom)


def offer_smaller(bench: Bench, crossings: Sequence[Crossing]) -> str | None:
    """A shorter form of a long script. With no good build, only an error tells that it is still the bug."""
    script = bench.repro.script
    anchored = bool(crossings) or bench.symptom.evidence == "error"
    if sum(map(bool, script.splitlines())) <= LONG_SCRIPT or not anchored or bench.symptom.kind == "slowdown":
        return None
    builds = [build for crossing in crossings for build in (crossing.before, crossing.after)]
    smaller = _smallest(bench, list(dict.fromkeys(builds or [bench.anchor])))
    return smaller if smaller.count("\n") < script.count("\n") else None


def _smallest(bench: Bench, builds: Sequence[Build]) -> str:
    """Shrink while every one of `builds` keeps its verdict, and recheck the result in fresh interpreters."""
    script = bench.repro.script
    deadline = time.monotonic() + bench.options.profile.limits.minimize_seconds
    # Most cuts lose the bug, which a bad build shows in one run.
    order = sorted(builds, key=lambda build: bench.record(build).verdict != "bad")

    def agrees(build: Build, variation: Variation) -> bool:
        with bench.rig(build) as rig:
            return bench.verdict_on(build, rig, variation) == bench.record(build).verdict

    def holds(text: str, start: Start = "fork") -> bool:
        return all(agrees(build, Variation(start, script=text)) for build in order)

    bench.options.emit(Working("shrinking the script"))
    with bench.lab.interruptible():
        smaller = shrink(script, holds, lambda: time.monotonic() > deadline)
        return smaller if holds(smaller, "fresh") else script
    return script
