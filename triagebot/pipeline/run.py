"""The verdict on builds that the user names."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from triagebot.builds.install import Unusable
from triagebot.config import Options
from triagebot.errors import UsageError
from triagebot.finding import BuildResult, Finding
from triagebot.model import replace
from triagebot.pipeline import hardware, outcome
from triagebot.pipeline.reproduce import Attempt, Miss, learn_on, quickly_then_patiently, reproduce
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.runs.local import local_environment
from triagebot.pipeline.runs.records import Record, unusable
from triagebot.pipeline.runs.rig import Rig
from triagebot.repro import Repro
from triagebot.trial.learn import needs_contrast

LOCAL_RUNS = 3  # of a build that has shown the bug, to tell a steady one from a flaky one


def run(repro: Repro, options: Options, versions: Sequence[str] = (), python: Path | None = None) -> Finding:
    if not (versions or python):
        raise UsageError("name a build with --on VERSION, or a Python that has one with --python PATH")
    with Lab(options, repro) as lab:
        try:
            learned, results = _on_named(lab, repro, versions) if versions else (repro, [])
            if python:
                learned, result = _on_local(lab, learned, python)
                results.append(result)
        except hardware.NoDeviceError:
            reason = hardware.shortfall(repro.device, None, None)
            return outcome.signed(lab, Finding(outcome="needs-hardware", reason=reason, repro=repro), None)
        finding = outcome.of_runs(learned, results)
        # A symptom that was stored has met its contrast before.
        is_new = learned.symptom != repro.symptom and learned.symptom and needs_contrast(learned.symptom)
        if is_new and all(result.verdict != "good" for result in results):
            finding = outcome.without_contrast(finding, bounded=False)
        return outcome.signed(lab, finding, None)


def _on_named(lab: Lab, repro: Repro, versions: Sequence[str]) -> tuple[Repro, list[BuildResult]]:
    """The symptom is learned on the reporter's build, if it has not been yet, and else on the named ones."""
    builds = sorted({lab.find(version) for version in versions}, key=lab.catalog.position)
    hardware.require_device(lab, repro, builds[-1])
    learned = repro.symptom and repro.symptom.evidence not in (None, "timing")
    reported = lab.catalog.near(repro.version, repro.date) if repro.version and not learned else []
    named = [build for build in reversed(builds) if build not in reported]
    tries = [*quickly_then_patiently(reported, reported), *quickly_then_patiently(named, named)]
    found = reproduce(lab, [repro], tries)
    if isinstance(found, Miss):
        return repro, [found.records[b].result(b) for b in builds if b in found.records]
    found.settle(builds)
    return found.repro, [result for build in builds if (result := found.results().get(build))]


def _on_local(lab: Lab, repro: Repro, python: Path) -> tuple[Repro, BuildResult]:
    state = Path(lab.enter_context(tempfile.TemporaryDirectory()))
    environment = local_environment(python, lab.options.profile.import_name, state)
    try:
        rig = lab.enter_context(Rig(lab, repro, lambda full: contextlib.nullcontext(environment)))
    except Unusable as error:
        return repro, Record().after(unusable(error)).result("local")
    hardware.check_device(lab, rig, repro.device)
    record = learn_on(lab, repro, Attempt(patient=True), rig, Record())
    if record.symptom:
        repro = replace(repro, symptom=record.symptom)
        for _ in range(LOCAL_RUNS - 1):
            record = learn_on(lab, repro, Attempt(), rig, record)
    return repro, record.result(rig.runner.version.partition("+")[0] or "local")
