"""The verdict on builds that the user names."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from triagebot.config import Options
from triagebot.errors import UsageError
from triagebot.finding import Finding
from triagebot.model import replace
from triagebot.pipeline.case import Case, Request, conclude, open_case, until_stopped
from triagebot.pipeline.device import NoDeviceError, require_device
from triagebot.pipeline.hardware import needs_hardware
from triagebot.pipeline.likely import quickly_then_patiently
from triagebot.pipeline.reproduce import learn_on, reproduce
from triagebot.repro import Repro
from triagebot.runs import schedule

if TYPE_CHECKING:
    from triagebot.issue.reader import Report

LOCAL_RUNS = 3  # of a build that has shown the bug, to tell a steady one from a flaky one


def run(repro: Repro, options: Options, versions: Sequence[str] = (), python: Path | None = None) -> Finding:
    return _run([repro], options, versions, python)


def as_stored(repro: Repro) -> Repro:
    if repro.symptom and repro.symptom.evidence == "change":  # the search that stored it saw other output
        return replace(repro, symptom=replace(repro.symptom, unconfirmed=False))
    return repro


def run_report(report: Report, options: Options, versions: Sequence[str], python: Path | None) -> Finding:
    """As `run`, with the runs choosing among the report's scripts."""
    from triagebot.issue.reader import read  # a run of a script starts sooner without these
    from triagebot.pipeline.triage import triage

    reading = read(report, options.profile)
    if not reading.runnable:
        return triage(report, options)  # runs nothing, and says why
    return _run(reading.candidates, options, versions, python)


def _run(
    candidates: Sequence[Repro], options: Options, versions: Sequence[str], python: Path | None
) -> Finding:
    repro, *others = candidates
    if not (versions or python):
        raise UsageError("name a build with --on VERSION, or a Python that has one with --python PATH")
    repro = as_stored(repro)
    with open_case([repro, *others], options, Request(on=tuple(versions))) as case:
        case.note(named=True, command=None)
        try:
            with until_stopped(case):
                if versions:
                    _on_named(case, versions)
                if python:
                    _on_local(case, python)
        except NoDeviceError as missing:
            needs_hardware(case, repro, missing)
        return conclude(case)


def _on_named(case: Case, versions: Sequence[str]) -> None:
    """The symptom is learned on the reporter's build, if it has not been yet, and else on the named ones."""
    trials, repro, catalog = case.trials, case.trials.repro, case.session.catalog
    builds = sorted({case.session.find(version) for version in versions}, key=catalog.position)
    is_learned = trials.oracle.symptom and trials.oracle.kind != "slowdown"
    reported = catalog.near(repro.version, repro.date) if repro.version and not is_learned else []
    named = [build for build in reversed(builds) if build not in reported]
    try:
        reproduce(case, [*quickly_then_patiently(reported, reported), *quickly_then_patiently(named, named)])
        (schedule.settle if case.trials.anchor else schedule.once)(case.trials, builds)
    finally:
        results = case.trials.results()  # of the script that the runs chose
        case.note(builds=tuple(result for build, result in results.items() if build in builds))


def _on_local(case: Case, python: Path) -> None:
    trials = case.trials
    spec = trials.spec_with("", python=python)
    require_device(trials, spec)
    if symptom := learn_on(trials, spec, patient=True):
        trials.use(trials.oracle.with_symptom(symptom))
        schedule.more(trials, spec, LOCAL_RUNS - len(trials.log.runs(spec)))
    version = trials.log.runs(spec)[0].version.partition("+")[0] or "local"
    case.note(builds=(*case.finding.builds, trials.summary(spec).result(version, "local")))
