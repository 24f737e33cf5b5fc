"""The whole product: a report in, a finding out."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from triagebot.blame.clone import cloning
from triagebot.config import Options
from triagebot.finding import Finding
from triagebot.issue.missing import after_runs
from triagebot.issue.reader import Report, read
from triagebot.model import replace
from triagebot.pipeline.bisect import checking_good_bound
from triagebot.pipeline.blame import blame
from triagebot.pipeline.case import Request, announce, conclude, dispensable, open_case, until_stopped
from triagebot.pipeline.changeover import bisect_across_pythons
from triagebot.pipeline.device import NoDeviceError
from triagebot.pipeline.hardware import on_the_cpu
from triagebot.pipeline.identity import digest_of
from triagebot.pipeline.minimize import find_stage, offer_smaller
from triagebot.pipeline.reports import with_attachments
from triagebot.pipeline.reproduce import reproduce
from triagebot.pipeline.trace import note_touched, trace_boundaries
from triagebot.report.labels import labels_for
from triagebot.repro import Repro


def triage(report: Report, options: Options, good: str | None = None, bad: str | None = None) -> Finding:
    """Read the report into candidate repros, and follow the one that shows the bug to its pull request."""
    profile = options.profile
    reading = read(with_attachments(report, options), profile)
    if reading.runnable:
        finding = investigate(reading.candidates, options, Request(good, bad, shrink=True, logs=reading.logs))
        missing = after_runs(finding, report.text) if profile.github.ask and not report.correction else None
        return replace(finding, digest=digest_of(reading), missing=missing)
    finding = Finding(
        outcome="no-repro",
        reason=reading.reason,
        package=profile.package,
        repository=profile.repository,
        symptom=reading.symptom,
        repro=next(iter(reading.candidates), None),
        digest=digest_of(reading),
        missing=reading.missing if profile.github.ask else None,
    )
    return replace(finding, labels=labels_for(finding, profile, report.title))


def investigate(candidates: Sequence[Repro], options: Options, request: Request) -> Finding:
    """Search with the first of the candidates that shows its symptom, on its device or else on the CPU."""
    with contextlib.ExitStack() as stack:
        case = stack.enter_context(open_case(candidates, options, request))
        try:
            with until_stopped(case):
                reproduce(case, search_follows=True)
        except NoDeviceError as missing:
            case = stack.enter_context(on_the_cpu(case, missing))
        if case.trials.anchor and case.session.remaining():
            with until_stopped(case), cloning(options, case.session.remaining):
                bisect_across_pythons(case)
                announce(case)
                with checking_good_bound(case):
                    with dispensable(case, "Looking for the compiler stage"):
                        find_stage(case)
                    with dispensable(case, "Tracing the boundaries"):
                        trace_boundaries(case)
                blame(case)
                with dispensable(case, "Shortening the script"):
                    offer_smaller(case)
                with dispensable(case, "Tracing the script"):
                    note_touched(case)
        if case.trials.repro.files:
            case.note(notes=(*case.finding.notes, *case.session.executor.attachments.notes))
        return conclude(case)
