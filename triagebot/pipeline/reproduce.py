"""Finding a build that shows the reported bug, and learning the symptom on it."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from triagebot.builds.timeline import Build
from triagebot.events import Judged
from triagebot.model import replace
from triagebot.pipeline.runs import records
from triagebot.pipeline.runs.bench import BURST_RUNS, BURST_SECONDS, Bench
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.runs.records import Notes, Record, Trial
from triagebot.pipeline.runs.rig import Rig
from triagebot.pipeline.runs.rigs import Rigs
from triagebot.repro import Repro, Symptom
from triagebot.trial.judge import Judgement
from triagebot.trial.learn import Lesson
from triagebot.trial.observation import Start

FRESH_RUNS = 20  # or as many as fit in BURST_SECONDS, for a bug that varies by process
# With no version to go by, releases are tried until this many have been, and this long has passed.
WANDER_BUILDS, WANDER_SECONDS = 8, 60

_Sighting = tuple[Rigs, Build, Symptom, Record]


@dataclass
class Miss:
    """What the builds did that were tried and did not show the bug."""

    repro: Repro
    records: dict[Build, Record] = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    """How hard to try on one build."""

    vouched: bool = False  # the user called it bad
    patient: bool = False  # rerun it, in case the bug is flaky
    seconds: float | None = None  # in place of the profile's time limit
    then: Build | None = None  # sure to be run next, so it gets ready meanwhile


def reproduce(lab: Lab, candidates: Sequence[Repro], tries: Iterable[tuple[Build, Attempt]]) -> Bench | Miss:
    """The first of the candidate scripts to show its symptom, on the first build where one does."""
    miss = Miss(candidates[0])
    all_rigs = [lab.enter_context(Rigs(lab, repro)) for repro in candidates]
    weak: list[_Sighting] = []
    with lab.interruptible():
        for build, attempt in tries:
            for rigs in _worth_trying(all_rigs, miss.records.get(build), attempt):
                record = _lesson(rigs, build, attempt)
                if record.symptom and record.symptom.evidence != "change":
                    return _bench(rigs, build, record.symptom, record)
                if record.symptom:
                    weak.append((rigs, build, record.symptom, record))
                elif rigs is all_rigs[0]:
                    miss.records[build] = record
                    lab.options.emit(Judged(record.result(build)))
                else:
                    rigs.close_down_to(0)
            # Bare output is the last resort. Another build can do better only by printing what was quoted.
            if weak and not (miss.repro.symptom and miss.repro.symptom.actual):
                break
    return _bench(*weak[0]) if weak else miss


def _worth_trying(all_rigs: Sequence[Rigs], earlier: Record | None, attempt: Attempt) -> Sequence[Rigs]:
    """Patience is for the likeliest script, and only where it has passed."""
    if not attempt.patient:
        return all_rigs
    return all_rigs[:1] if earlier and earlier.verdict == "good" else []


def quickly_then_patiently(builds: Iterable[Build], again: Iterable[Build]) -> list[tuple[Build, Attempt]]:
    """Most bugs show at once, so every script and build gets one run before any gets many."""
    return [*((build, Attempt()) for build in builds), *((build, Attempt(patient=True)) for build in again)]


def given_builds(bad: Build, good: Build | None) -> list[tuple[Build, Attempt]]:
    return [(bad, Attempt(vouched=True, then=good)), (bad, Attempt(vouched=True, patient=True))]


def likely_builds(lab: Lab, repro: Repro, good: Build | None = None) -> Iterator[tuple[Build, Attempt]]:
    """The reporter's build or those most like it; then, if the report names none, releases far and wide."""
    catalog, started = lab.catalog, time.monotonic()
    near = [build for build in catalog.near(repro.version, repro.date) if build != good]
    yield from quickly_then_patiently(near, near[:1])
    if repro.version and near:
        return
    rest = [build for build in catalog.releases or catalog.nightlies if build != good]
    tried = [position for position, build in enumerate(rest) if build in near] or [len(rest)]
    while untried := [position for position in range(len(rest)) if position not in tried]:
        if len(tried) >= WANDER_BUILDS and time.monotonic() > started + WANDER_SECONDS:
            return
        # Reports are mostly about recent builds, so a gap counts for less the further back it lies.
        tried.append(max(untried, key=lambda p: min(abs(p - t) for t in tried) / (len(rest) - p + 1) ** 0.75))
        yield rest[tried[-1]], Attempt()


def _bench(rigs: Rigs, build: Build, symptom: Symptom, record: Record) -> Bench:
    return rigs.lab.enter_context(Bench(rigs, symptom, build, record))


def _lesson(rigs: Rigs, build: Build, attempt: Attempt) -> Record:
    """What one script shows on one build. A symptom is learned once, and then read from the cache."""
    path = records.path_for(rigs.lab, rigs.repro, build.key, attempt.vouched, attempt.seconds)
    if stored := records.load(path).records.get(build.version):
        return stored
    if attempt.then and rigs.lab.hands > 1:
        rigs.open_ahead(attempt.then, build)
    record = rigs.first_fit(build, partial(learn_on, rigs.lab, rigs.repro, attempt))
    if record.symptom:
        records.save(path, Notes(records={build.version: record}))
    return record


def learn_on(lab: Lab, repro: Repro, attempt: Attempt, rig: Rig, record: Record) -> Record:
    """Run `repro` until it shows its symptom, which the record then holds, or has had its chances."""
    profile = lab.options.profile
    observe = partial(rig.observe, attempt.seconds or profile.limits.trial_seconds)
    forks = rig.may_fork(repro.symptom)
    first: Start = "fork" if forks else "fresh"
    reruns = [_for_a_while("fork", BURST_RUNS * forks), _for_a_while("fresh", FRESH_RUNS)]
    for start in itertools.chain([first], *(reruns if attempt.patient else [])):
        run = observe(start=start)
        lesson = Lesson(repro, profile.judging, run, observe, partial(rig.reference, repro), attempt.vouched)
        refusal = run.raised and lab.sandbox.explain(str(run.raised.root))
        learned = Judgement("other", refusal) if refusal else lesson.learn()
        if isinstance(learned, Symptom):
            shown = Judgement("bad", lesson.verdict(learned).detail)
            return replace(record.after(Trial(shown, run.output, run.start)), symptom=learned)
        record = record.after(Trial(learned, run.output, run.start))
        if learned.verdict != "good":
            break
    return record


def _for_a_while(start: Start, runs: int) -> Iterator[Start]:
    deadline = time.monotonic() + BURST_SECONDS
    yield from itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.repeat(start, runs))
