"""How each run of a repro is made and judged, once its symptom is known."""

from __future__ import annotations

import time
from dataclasses import dataclass

from triagebot.builds.timeline import Build
from triagebot.finding import Stage
from triagebot.model import replace
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.runs.records import Trial
from triagebot.pipeline.runs.rig import Rig
from triagebot.repro import Repro, Symptom
from triagebot.trial.judge import Judge, Judgement
from triagebot.trial.observation import Observation, Start

# A hang is certain long before the time limit, once a good build has shown how long the script takes.
HANG_FACTOR, LEAST_HANG_SECONDS = 10, 8


@dataclass(frozen=True)
class Variation:
    """How a run differs from the usual one."""

    start: Start = "apart"
    stage: Stage | None = None
    script: str | None = None


class Trials:
    def __init__(self, lab: Lab, repro: Repro, symptom: Symptom, anchor: Build) -> None:
        self._lab, self._repro, self._symptom, self._anchor = lab, repro, symptom, anchor
        self.forks_vary = False  # forks of one process have been seen to differ, so each one is evidence
        # What it last cost to import a build, and to get one more piece of evidence.
        self.start_seconds = self.run_seconds = 1.0
        self._good_seconds = 0.0

    def time_limit(self) -> float:
        limit = self._lab.options.profile.limits.trial_seconds
        if self._symptom.kind != "hang":
            return limit
        if not self._good_seconds:
            return limit / 4  # the reporter's build has had the whole of it
        return min(limit, max(LEAST_HANG_SECONDS, HANG_FACTOR * self._good_seconds))

    def run(self, build: Build, rig: Rig, variation: Variation) -> Trial:
        start = "fork" if variation.start == "apart" and self.forks_vary else variation.start
        start = start if rig.may_fork(self._symptom) else "fresh"
        started = time.monotonic()
        run = rig.observe(self.time_limit(), variation.script, start, stage=variation.stage)
        self.start_seconds = rig.runner.import_seconds
        self.run_seconds = (
            self.start_seconds + run.seconds if start == "apart" else time.monotonic() - started
        )
        judgement = self._judge(build, rig, run, variation.script)
        if judgement.verdict == "good":
            self._good_seconds = max(self._good_seconds, run.seconds)
        return Trial(judgement, run.output, run.start)

    def _judge(self, build: Build, rig: Rig, run: Observation, script: str | None) -> Judgement:
        symptom, position = self._symptom, self._lab.catalog.position
        if script:
            symptom = symptom.called_from_anywhere()
        if symptom.error and not self._repro.worked and position(build) < position(self._anchor):
            symptom = replace(symptom, wants_error=False)  # an older error is not the one asked for later
        repro = replace(self._repro, script=script or self._repro.script)
        reference = rig.reference(repro) if symptom.reference else None
        judgement = Judge(repro.script, symptom, self._lab.options.profile.judging)(run, reference)
        refusal = judgement.verdict == "other" and self._lab.sandbox.explain(run.output)
        return Judgement("other", refusal) if refusal else judgement
