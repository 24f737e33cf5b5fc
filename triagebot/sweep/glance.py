"""Gives each known repro one run on the newest build. That can tell that nothing has changed, and no more."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from packaging.version import Version

from triagebot.config import Options
from triagebot.finding import BuildResult, Finding
from triagebot.pipeline.case import Request, open_case
from triagebot.pipeline.run import as_stored
from triagebot.runs.schedule import once, prepare
from triagebot.runs.trials import Trials
from triagebot.sweep.ledger import Entry, last_judged
from triagebot.sweep.progress import begin
from triagebot.trial.observation import Start

AHEAD = 4  # repros that are started for each job, so that a slow one leaves no job idle


@dataclass(frozen=True)
class _Glance:
    name: str
    last: BuildResult
    trials: Trials
    resources: ExitStack


def in_order(entries: Mapping[str, Entry], names: Iterable[str]) -> list[str]:
    """The entries for which one run tells as much as many. Hangs come last, since they run alone."""
    kinds = {name: _plain_kind(finding) for name in names if (finding := entries[name].finding)}
    return sorted(filter(kinds.get, kinds), key=lambda name: kinds[name] == "hang")


def _plain_kind(finding: Finding) -> str | None:
    """The kind of a bug that has shown every time, and needs no timing or device."""
    repro, is_steady = finding.repro, all(build.hits in (0, build.runs) for build in finding.builds)
    symptom = repro.symptom if repro and repro.device == "cpu" else None
    return symptom.kind if is_steady and symptom and symptom.evidence and symptom.kind != "slowdown" else None


def unchanged(
    entries: Mapping[str, Entry], names: Iterable[str], options: Options
) -> Iterator[tuple[str, BuildResult]]:
    """Those whose verdict is as it was. One that fails here is left to the full check, which says why."""
    started = deque[_Glance]()
    try:
        for name in names:
            with suppress(Exception):
                started.append(_start(name, entries[name], options))
            while started and len(started) > AHEAD * started[0].trials.session.jobs:
                yield from _finish(started.popleft())
        while started:
            yield from _finish(started.popleft())
    finally:
        for glance in started:
            glance.resources.close()


def _start(name: str, entry: Entry, options: Options) -> _Glance:
    last = last_judged(entry.finding)
    assert last and entry.finding and entry.finding.repro
    options = begin(name, options)
    with ExitStack() as resources:
        case = resources.enter_context(
            open_case([as_stored(entry.finding.repro)], options, Request(on=("newest",)))
        )
        prepare(case.trials, case.session.find("newest"), _start_after(last))
        return _Glance(name, last, case.trials, resources.pop_all())


def _start_after(last: BuildResult) -> Start | None:
    """A hang may be the fault of a fork, but a fork is enough to show that one is still gone."""
    return "apart" if last.verdict == "good" else None


def _finish(glance: _Glance) -> list[tuple[str, BuildResult]]:
    with suppress(Exception), glance.resources:
        build = glance.trials.session.find("newest")
        once(glance.trials, [build], _start_after(glance.last))
        seen = glance.trials.result(build)
        if seen.verdict == glance.last.verdict and Version(seen.version) >= Version(glance.last.version):
            return [(glance.name, seen)]
    return []
