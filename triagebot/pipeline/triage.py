"""The whole product: a report in, a finding out."""

from __future__ import annotations

from triagebot.config import Options
from triagebot.finding import Finding
from triagebot.issue.reader import Report, read
from triagebot.model import replace
from triagebot.pipeline.bisect import Request, investigate
from triagebot.report.labels import labels_for


def triage(report: Report, options: Options, good: str | None = None, bad: str | None = None) -> Finding:
    """Read the report into candidate repros, and follow the one that shows the bug to its pull request."""
    profile = options.profile
    reading = read(report, profile)
    if reading.runnable:
        return investigate(reading.candidates, options, Request(good, bad, shrink=True))
    finding = Finding(
        outcome="no-repro",
        reason=reading.reason,
        package=profile.package,
        repository=profile.repository,
        symptom=reading.symptom,
        repro=next(iter(reading.candidates), None),
    )
    return replace(finding, labels=labels_for(finding, profile))
