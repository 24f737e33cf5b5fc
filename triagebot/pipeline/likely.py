"""The builds on which a report's bug is looked for, likeliest first."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, pairwise

from packaging.version import Version

from triagebot.builds.catalog import parse_version
from triagebot.builds.timeline import Build
from triagebot.errors import TriagebotError
from triagebot.pipeline.case import Case
from triagebot.runs.summary import Summary

# With no version to go by, patch releases are tried until this many have been, and this long has passed.
WANDER_BUILDS, WANDER_SECONDS = 8, 60
MOST_READ = 40  # releases in which a traceback's lines are looked up
NEIGHBOURS = 2  # on each side of a reported build that cannot run the script
_QUOTE = re.compile(r"\w[\w/]*\.py:\d{1,7}:")  # so that no path leads out of a build

Try = tuple[Build, bool]  # a build, and whether to rerun a script that passes there in case the bug is flaky


def quickly_then_patiently(builds: Iterable[Build], again: Iterable[Build]) -> Iterator[Try]:
    """Most bugs show at once, so every script and build gets one run before any gets many."""
    return chain(((build, False) for build in builds), ((build, True) for build in again))


def likely_builds(case: Case) -> Iterator[Try]:
    """The reporter's build or those most like it; then, if the report names none, releases far and wide."""
    (good, bad), repro, catalog = case.bounds, case.trials.repro, case.session.catalog
    line = [build for build in catalog.releases or catalog.nightlies if build != good]
    near = [build for build in catalog.near(repro.version, repro.date) if build != good]
    if bad:
        near = [bad]
    elif not repro.version:
        near = _by_traceback(case, line, near) or near
    yield from quickly_then_patiently(chain(near, () if bad else _beyond(case, line, near)), near[:1])


def _beyond(case: Case, line: Sequence[Build], near: Sequence[Build]) -> Iterator[Build]:
    """Where else to look, once the `near` builds have had a run."""
    repro, catalog = case.trials.repro, case.session.catalog
    named = parse_version(repro.version or "")
    # Far ahead of every release, a version is a slip of the pen or that of something else.
    is_unreal = named and line and not catalog.find(str(named)) and _is_beyond(named, line[-1].number)
    if is_unreal or not (repro.version and near):
        worked = catalog.find(repro.worked) if repro.worked else None
        later = [build for build in line if not worked or build.number > worked.number]
        yield from _far_and_wide(case, later or line, near)
    elif near[0] in line and all(map(_cannot_run, (case.trials.summary(build) for build in near))):
        at = line.index(near[0])
        steps = (at + side * step for step in range(1, NEIGHBOURS + 1) for side in (1, -1))
        yield from (line[n] for n in steps if 0 <= n < len(line) and line[n] not in near)
    elif named and named.is_prerelease and near[0].channel == "release":
        # A fix that followed a development build is often in the patch releases of the series before it too.
        series = [b.number.release[:2] for b in near if b.number < named][:1]
        first = [build for build in line if build.number.release[:2] in series][:1]
        yield from (build for build in first if build not in near)


def _is_beyond(version: Version, newest: Version) -> bool:
    major, minor = version.major - newest.major, version.minor - newest.minor
    return major > 1 or (major == 1 and version.minor > 1) or (major == 0 and minor > 2)


def _cannot_run(summary: Summary) -> bool:
    return summary.verdict == "unusable" or summary.judgement.lacking


def _by_traceback(case: Case, line: Sequence[Build], near: Sequence[Build]) -> list[Build]:
    """The release that has the traceback's code on the lines that it quotes. No wheel is downloaded."""
    symptom = case.trials.repro.symptom
    quoted = [each.split(":", 2) for each in (symptom.quoted if symptom else ()) if _QUOTE.match(each)]

    def fits(build: Build) -> bool:
        with suppress(TriagebotError):
            for path, number, code in reversed(quoted):
                lines = (case.session.installer.peek(build, path) or b"").decode(errors="replace").split("\n")
                if [text.strip() for text in lines[int(number) - 1 : int(number)]] != [code]:
                    return False
            return True
        return False

    # A traceback cannot come from a release that was made after the report.
    last = max((line.index(build) for build in near if build in line), default=len(line) - 1)
    recent = line[: last + 1][::-1][: MOST_READ if quoted else 0]
    with ThreadPoolExecutor(8) as threads:
        return [build for build, found in zip(recent, threads.map(fits, recent), strict=True) if found][:1]


def _far_and_wide(case: Case, line: Sequence[Build], near: Sequence[Build]) -> Iterator[Build]:
    """The first release of each minor series, where its bugs are most often; then others, for a while."""
    started = time.monotonic()
    tried = [position for position, build in enumerate(line) if build in near] or [len(line)]
    series = [build.number.release[:2] for build in line]
    while untried := [position for position in range(len(line)) if position not in tried]:
        firsts = [at for at in untried if series.index(series[at]) == at]
        if not firsts and len(tried) >= WANDER_BUILDS and time.monotonic() > started + WANDER_SECONDS:
            return
        # A bug is likeliest where the script's fate changes, as from a failure to a pass.
        ends = [(at, case.trials.summary(line[at])) for at in sorted(tried) if at < len(line)]
        gaps = (
            [at for at in firsts if low < at < high]
            for (low, one), (high, other) in pairwise(ends)
            if (one.verdict, one.judgement.lacking) != (other.verdict, other.judgement.lacking)
        )
        gap = next(filter(None, gaps), [])
        untried = gap[(len(gap) - 1) // 2 :][:1] or firsts or untried
        # Reports are mostly about recent builds, so a gap counts for less the further back it lies.
        tried.append(max(untried, key=lambda p: min(abs(p - t) for t in tried) / (len(line) - p + 1) ** 0.75))
        yield line[tried[-1]]
