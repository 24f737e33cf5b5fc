"""Less of the same bug: the smallest script with the same boundaries, and the first compiler stage."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Sequence
from functools import partial

from triagebot.builds.timeline import Build
from triagebot.config import Options
from triagebot.errors import UsageError
from triagebot.events import Working
from triagebot.model import replace
from triagebot.pipeline.case import Case, Request, open_case
from triagebot.pipeline.device import NoDeviceError
from triagebot.pipeline.reproduce import reproduce
from triagebot.repro import Repro
from triagebot.runs.schedule import once, settle
from triagebot.runs.trials import Trials
from triagebot.search.shrink import shrink
from triagebot.trial import pytorch

LONG_SCRIPT = 20  # lines; a maintainer takes in fewer at a glance


def minimize(repro: Repro, options: Options, good: str, bad: str) -> Repro:
    """`repro` with all dropped that the symptom on `bad`, and its absence on `good`, can do without."""
    with open_case([repro], options, Request(good, bad)) as case:
        trials, builds = case.trials, [case.session.find(bad), case.session.find(good)]
        try:
            reproduce(case)
        except NoDeviceError:
            raise UsageError(
                f"there is no working {repro.device} device here; run it where there is one"
            ) from None
        if not trials.anchor:
            detail = trials.result(builds[0]).detail
            raise UsageError(
                ": ".join(filter(None, [f"the repro does not show its symptom on {bad}", detail]))
            )
        if trials.oracle.kind == "slowdown":
            raise UsageError("a slowdown cannot be minimized: dropping statements changes what is timed")
        settle(trials, builds[1:])
        if (result := trials.result(builds[1])).verdict != "good":
            raise UsageError(f"{good} was given as good, but is {result.verdict}: {result.detail}")
        symptom = repro.symptom.called_from_anywhere() if repro.symptom else None
        return replace(repro, script=_smallest(trials, builds), symptom=symptom)


def offer_smaller(case: Case) -> None:
    """A shorter form of a long script. With no good build, only an error tells that it is still the bug."""
    trials, script, symptom = case.trials, case.trials.repro.script, case.trials.oracle.symptom
    assert trials.anchor and symptom
    builds = [case.session.find(v) for each in case.finding.boundaries for v in (each.before, each.after)]
    is_long = case.request.shrink and sum(map(bool, script.splitlines())) > LONG_SCRIPT
    if is_long and (builds or symptom.evidence == "error") and symptom.kind != "slowdown":
        smaller = _smallest(trials, list(dict.fromkeys(builds or [trials.anchor])))
        case.note(minimized=smaller if smaller.count("\n") < script.count("\n") else None)


def _smallest(trials: Trials, builds: Sequence[Build]) -> str:
    """Shrink while every one of `builds` keeps its verdict, and recheck the result in fresh interpreters."""
    script, options, started = trials.repro.script, trials.session.options, time.monotonic()
    # Most cuts lose the bug, which a bad build shows in one run.
    bad = [build for build in builds if trials.summary(build).verdict == "bad"]
    order = [*bad, *(build for build in builds if build not in bad)]

    def agree(group: Sequence[Build], text: str, full: bool = False) -> bool:
        specs = [dataclasses.replace(trials.spec(build), script=text, start="fork") for build in group]
        settle(trials, specs, full) if full or trials.is_flaky else once(trials, specs)
        return [trials.summary(spec).verdict for spec in specs] == [trials.summary(b).verdict for b in group]

    def holds(on: Sequence[Build], text: str) -> bool:
        return all(agree([build], text) for build in on)

    def shrunk(text: str, on: Sequence[Build], share: float) -> str:
        deadline = started + share * options.profile.limits.minimize_seconds
        return shrink(text, partial(holds, on), lambda: time.monotonic() > deadline)

    options.emit(Working("shrinking the script"))
    # A cut that keeps an error seldom changes a good build's verdict, and that run is the slower one.
    is_error = trials.oracle.symptom and trials.oracle.symptom.evidence == "error"
    draft = shrunk(script, bad, 0.5) if is_error else script
    smaller = shrunk(draft if draft != script and holds(order, draft) else script, order, 1)
    return smaller if smaller == script or agree(order, smaller, full=True) else script


def find_stage(case: Case) -> None:
    """Rerun the bad build with the compiler cut short. There is no answer unless earlier stages are good."""
    trials, symptom, stages = (
        case.trials,
        case.trials.oracle.symptom,
        pytorch.stages(case.trials.repro.script),
    )
    assert trials.anchor and symptom
    if not stages or symptom.evidence in ("change", "timing"):
        return
    case.session.options.emit(Working("trying each stage of the compiler"))
    # Forks will do unless the bug was seen to depend on the luck of a process.
    for stage in stages[:-1]:
        spec = dataclasses.replace(
            trials.spec(trials.anchor), stage=stage, start="apart" if trials.is_flaky else "fork"
        )
        settle(trials, [spec])
        if (verdict := trials.summary(spec).verdict) != "good":
            case.note(stage=stage if verdict == "bad" else None)
            return
    case.note(stage=stages[-1])  # the script's own, which the search has run
