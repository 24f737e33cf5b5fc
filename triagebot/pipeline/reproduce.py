"""Finding a build that shows the reported bug, and learning the symptom on it."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from triagebot.builds.install import Unusable
from triagebot.builds.timeline import Build
from triagebot.events import Judged
from triagebot.model import replace
from triagebot.pipeline import records
from triagebot.pipeline.bench import BURST_RUNS, BURST_SECONDS, Bench, may_depend_on_packages
from triagebot.pipeline.lab import Lab
from triagebot.pipeline.records import Notes, Record
from triagebot.pipeline.rig import Rig
from triagebot.pipeline.rigs import Rigs
from triagebot.repro import Repro, Symptom
from triagebot.trial.judge import Judgement
from triagebot.trial.learn import Lesson

FRESH_RUNS = 40  # as many as fit in BURST_SECONDS, for a bug that varies by process
# With no version to go by, releases are tried until this many have been, and this long has passed.
WANDER_BUILDS, WANDER_SECONDS = 8, 60


@dataclass
class Miss:
    """What the builds did that were tried and did not show the bug."""

    repro: Repro
    records: dict[Build, Record] = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    """How hard to try on one build."""

    vouched: bool = False  # the user called it bad
    patient: bool = True  # rerun it, in case the bug is flaky
    seconds: float | None = None  # in place of the profile's time limit


def reproduce(lab: Lab, candidates: Sequence[Repro], tries: Iterable[tuple[Build, Attempt]]) -> Bench | Miss:
    """The first of the candidate scripts to show its symptom, on the first build where one does."""
    miss = Miss(candidates[0])
    all_rigs = [lab.enter_context(Rigs(lab, repro)) for repro in candidates]
    with lab.interruptible():
        for build, attempt in tries:
            changes = []
            for rigs in all_rigs:
                symptom, record = _lesson(rigs, build, attempt)
                if symptom and symptom.evidence != "change":
                    return _bench(rigs, build, symptom, record)
                if symptom:  # the weakest evidence: another candidate may have better
                    changes.append((rigs, build, symptom, record))
                    continue
                rigs.close_all()
                if build not in miss.records:
                    miss.records[build] = record
            if changes:
                return _bench(*changes[0])
            lab.options.emit(Judged(miss.records[build].result(build.version, build.channel)))
    return miss


def likely_builds(lab: Lab, repro: Repro, good: Build | None = None) -> Iterator[tuple[Build, Attempt]]:
    """The reporter's build or those most like it; then, if the report names none, releases far and wide."""
    catalog, started = lab.catalog, time.monotonic()
    near = [build for build in catalog.near(repro.version, repro.date) if build != good]
    yield from ((build, Attempt()) for build in near)
    if repro.version and near:
        return
    rest = [build for build in catalog.releases or catalog.nightlies if build != good]
    tried = [position for position, build in enumerate(rest) if build in near] or [len(rest)]
    while untried := [position for position in range(len(rest)) if position not in tried]:
        if len(tried) >= WANDER_BUILDS and time.monotonic() > started + WANDER_SECONDS:
            return
        # Reports are mostly about recent builds, so a gap counts for less the further back it lies.
        tried.append(max(untried, key=lambda p: min(abs(p - t) for t in tried) / (len(rest) - p + 1) ** 0.75))
        yield rest[tried[-1]], Attempt(patient=False)


def _bench(rigs: Rigs, build: Build, symptom: Symptom, record: Record) -> Bench:
    rigs.hold(build, record.packages, record.fitting)
    bench = rigs.lab.enter_context(Bench(rigs, symptom, build))
    bench.adopt(build, record)
    return bench


def _lesson(rigs: Rigs, build: Build, attempt: Attempt) -> tuple[Symptom | None, Record]:
    """What one script shows on one build, with the first choice of other packages that lets it run."""
    path = records.path_for(rigs.lab, rigs.repro, build.key, attempt.vouched, attempt.seconds)
    if (notes := records.load(path)).symptom and build.version in notes.records:
        return notes.symptom, notes.records[build.version]
    found = Record()
    for fitting, rig in rigs.candidates(build):
        record = Record(key=build.key, fitting=fitting)
        try:
            if isinstance(rig, Unusable):
                raise rig
            symptom, record = learn_on(rigs.lab, rig, rigs.repro, attempt, record)
        except Unusable as error:
            symptom, record = None, record.after(Judgement("unusable", str(error)))
        if symptom:
            records.save(path, Notes(symptom=symptom, records={build.version: record}))
            return symptom, record
        if not found.verdict or record.verdict == "good":
            found = record
        if not may_depend_on_packages(record):
            break
    return None, found


def learn_on(
    lab: Lab, rig: Rig, repro: Repro, attempt: Attempt, record: Record
) -> tuple[Symptom | None, Record]:
    """Run `repro` until it shows its symptom, or has had its chances."""
    profile = lab.options.profile
    seconds = attempt.seconds or profile.limits.trial_seconds
    record = replace(record, packages=dict(rig.environment.packages))
    forks = rig.runner.forkable and not (repro.symptom and repro.symptom.kind == "crash")
    reruns = [_for_a_while(False, BURST_RUNS * forks), _for_a_while(True, FRESH_RUNS)]
    for fresh in itertools.chain([not forks], *(reruns if attempt.patient else [])):
        apart = fresh or rig.runner.is_new
        run = rig.observe(seconds, fresh=fresh)
        lesson = Lesson(
            repro,
            profile.judging,
            run,
            lambda: rig.observe(seconds),
            lambda: rig.reference(repro),
            attempt.vouched,
        )
        learned = lesson.learn()
        if run.raised and (refusal := lab.sandbox.explain(str(run.raised.root))):
            learned = Judgement("other", refusal)
        if isinstance(learned, Symptom):
            shown = Judgement("bad", lesson.verdict(learned).detail)
            return learned, record.after(shown, run.output, apart=apart, fresh=fresh)
        record = record.after(learned, run.output, apart=apart, fresh=fresh)
        if learned.verdict != "good":
            break
    return None, record


def _for_a_while(fresh: bool, runs: int) -> Iterator[bool]:
    deadline = time.monotonic() + BURST_SECONDS
    yield from itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.repeat(fresh, runs))
