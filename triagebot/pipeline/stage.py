"""Which stage of the compiler first shows the bug."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from triagebot.builds.install import Unusable
from triagebot.events import Working
from triagebot.finding import Stage
from triagebot.pipeline.runs.bench import Bench
from triagebot.pipeline.runs.trials import Variation
from triagebot.trial import pytorch
from triagebot.trial.learn import needs_contrast
from triagebot.trial.observation import Start


def begin_stages(bench: Bench) -> Callable[[], Stage | None]:
    """What gives the stage. If runs may share the machine, it is being looked for meanwhile."""
    early = bench.lab.background.submit(_first_stage, bench) if bench.crew.hands > 1 else None

    def result() -> Stage | None:
        with bench.lab.interruptible():
            return early.result() if early else _first_stage(bench)
        return None

    return result


def _first_stage(bench: Bench) -> Stage | None:
    """Rerun the bad build with the compiler cut short. None unless every earlier stage is good."""
    build, stages = bench.anchor, pytorch.stages(bench.repro.script)
    if not stages or needs_contrast(bench.symptom):
        return None
    bench.options.emit(Working("trying each stage of the compiler"))
    # Forks will do unless the bug was seen to depend on the luck of a process.
    start: Start = "fork" if bench.is_steady else "apart"
    with contextlib.suppress(Unusable), bench.rig(build) as rig:
        for stage in stages[:-1]:
            verdict = bench.verdict_on(build, rig, Variation(start, stage))
            if verdict != "good":
                return stage if verdict == "bad" else None
        return stages[-1]  # the script's own, which the search has run
    return None
