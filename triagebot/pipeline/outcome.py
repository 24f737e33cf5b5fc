"""Runs, put into a finding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from triagebot.builds.timeline import Build
from triagebot.finding import BuildResult, Finding
from triagebot.model import replace
from triagebot.pipeline.reproduce import Miss
from triagebot.pipeline.runs.bench import Bench
from triagebot.pipeline.runs.lab import Lab
from triagebot.report.labels import labels_for
from triagebot.repro import Repro, Symptom


def of_runs(repro: Repro, results: Sequence[BuildResult]) -> Finding:
    """`not-reproduced` needs a build that ran the script through."""
    verdicts = {result.verdict for result in results}
    finding = Finding(outcome="reproduced", symptom=repro.symptom, builds=tuple(results), repro=repro)
    if verdicts & {"bad", "good"}:
        return finding if "bad" in verdicts else replace(finding, outcome="not-reproduced")
    reasons = [f"On {result.version}: {result.detail}" for result in results[-2:]]
    return replace(finding, outcome="inconclusive", reason=". ".join(reasons) or None)


def missed(lab: Lab, miss: Miss) -> Finding:
    builds = sorted(miss.records, key=lab.catalog.position)
    return of_runs(miss.repro, [miss.records[build].result(build) for build in builds])


def with_runs(finding: Finding, bench: Bench, searched: Iterable[Build]) -> Finding:
    results, position = bench.results(), bench.lab.catalog.position
    return replace(
        finding,
        symptom=bench.symptom,
        repro=replace(bench.repro, version=bench.anchor.version),
        builds=tuple(results[build] for build in sorted(results, key=position)),
        timeline=tuple(build.version for build in sorted({*searched, *results}, key=position)),
    )


def without_contrast(finding: Finding, bounded: bool) -> Finding:
    """Where builds could only be compared with each other, and none differed, none was shown to be bad."""
    slowdown = finding.symptom is not None and finding.symptom.kind == "slowdown"
    sameness = (
        "is measurably faster than the one before or after it" if slowdown else "prints anything different"
    )
    detail = "no faster than the reported build" if slowdown else "same output as the others"
    neutral = "good" if slowdown and bounded else "other"
    return replace(
        finding,
        outcome="not-reproduced" if neutral == "good" else "inconclusive",
        reason=f"No build that was run {sameness}, and nothing else says what is right",
        regression=None,
        stage=None,
        builds=tuple(
            replace(build, verdict=neutral, hits=0, detail=detail) if build.verdict == "bad" else build
            for build in finding.builds
        ),
        repro=finding.repro
        and replace(finding.repro, symptom=finding.symptom and Symptom(kind=finding.symptom.kind)),
    )


def signed(lab: Lab, finding: Finding, command: str | None) -> Finding:
    """The finding, with where and how it was made, and its labels."""
    profile = lab.options.profile
    finding = replace(
        finding,
        reason=". ".join(filter(None, [finding.reason, lab.stopped])) or None,
        stands_in_for=finding.repro.stands_in_for if finding.repro else None,
        package=profile.package,
        repository=profile.repository,
        environment=lab.describe(),
        command=command,
        notes=lab.notes(),
    )
    return replace(finding, labels=labels_for(finding, profile))
