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
from triagebot.pipeline.lab import Lab
from triagebot.pipeline.local import local_environment
from triagebot.pipeline.records import Record
from triagebot.pipeline.reproduce import Attempt, Miss, learn_on, reproduce
from triagebot.pipeline.rig import Rig
from triagebot.repro import Repro, Symptom
from triagebot.trial import pytorch
from triagebot.trial.judge import Judgement
from triagebot.trial.learn import needs_contrast

LOCAL_RUNS = 3  # of a build that has shown the bug, to tell a steady one from a flaky one


def run(repro: Repro, options: Options, versions: Sequence[str] = (), python: Path | None = None) -> Finding:
    if not (versions or python):
        raise UsageError("name a build with --on VERSION, or a Python that has one with --python PATH")
    with Lab(options, repro) as lab:
        symptom: Symptom | None = None
        results: list[BuildResult] = []
        present = repro.device == "cpu" or pytorch.may_have(repro.device)
        if present and versions and repro.device != "cpu":
            present = hardware.has_device(lab, repro, lab.find(versions[0]))
        if present and versions:
            symptom, results = _on_named(lab, repro, versions)
        if present and python:
            local = _on_local(lab, replace(repro, symptom=symptom or repro.symptom), python)
            present = local is not None
            if local:
                symptom, results = symptom or local[0], [*results, local[1]]
        finding = outcome.of_runs(replace(repro, symptom=symptom or repro.symptom), results)
        if not present:
            reason = hardware.shortfall(repro.device, None, None)
            finding = replace(finding, outcome="needs-hardware", reason=reason)
        elif (
            symptom
            and needs_contrast(symptom)
            and repro.symptom != symptom
            and all(r.verdict != "good" for r in results)
        ):
            finding = outcome.without_contrast(finding, bounded=False)
        return outcome.signed(lab, finding, None)


def _on_named(lab: Lab, repro: Repro, versions: Sequence[str]) -> tuple[Symptom | None, list[BuildResult]]:
    """The symptom is learned on the reporter's build, if it has not been yet, and else on the named ones."""
    builds = sorted({lab.find(version) for version in versions}, key=lab.catalog.position)
    learned = repro.symptom and repro.symptom.evidence not in (None, "timing")
    reported = lab.catalog.near(repro.version, repro.date) if repro.version and not learned else []
    tries = [(build, Attempt()) for build in dict.fromkeys([*reported, *reversed(builds)])]
    found = reproduce(lab, [repro], tries)
    if isinstance(found, Miss):
        return None, [found.records[b].result(b.version, b.channel) for b in builds if b in found.records]
    for build in builds:
        found.verdict(build)
    return found.symptom, [result for build in builds if (result := found.results().get(build))]


def _on_local(lab: Lab, repro: Repro, python: Path) -> tuple[Symptom | None, BuildResult] | None:
    """None if the repro's device does not work in that Python."""
    state = Path(lab.enter_context(tempfile.TemporaryDirectory()))
    environment = local_environment(python, lab.options.profile.import_name, state)
    try:
        rig = lab.enter_context(Rig(lab, repro, lambda full: contextlib.nullcontext(environment)))
    except Unusable as error:
        return None, Record().after(Judgement("unusable", str(error))).result("local", "local")
    if repro.device != "cpu" and not hardware.computes_rightly(lab, rig, repro.device):
        return None
    symptom, record = learn_on(lab, rig, repro, Attempt(), Record())
    for _ in range(LOCAL_RUNS - 1 if symptom else 0):
        record = learn_on(lab, rig, replace(repro, symptom=symptom), Attempt(patient=False), record)[1]
    return symptom, record.result(rig.runner.version.partition("+")[0] or "local", "local")
