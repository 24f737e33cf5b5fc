"""Finding a build that shows the reported bug, and learning the symptom on it."""

from __future__ import annotations

import dataclasses
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, product

from triagebot.builds.timeline import Build
from triagebot.model import replace
from triagebot.pipeline.bisect import look_ahead
from triagebot.pipeline.case import Case
from triagebot.pipeline.device import require_device
from triagebot.pipeline.likely import WANDER_SECONDS, Try, likely_builds
from triagebot.repro import Symptom
from triagebot.runs.schedule import more, once, repeat
from triagebot.runs.summary import Summary
from triagebot.runs.trials import Subject, Trials
from triagebot.trial.oracle import Oracle

# New interpreters, and seconds for them, in which a bug that varies by process gets to show once, and again.
FIRST_SIGHT, SECOND_SIGHT = (20, 5), (100, 120)
GLANCE, FEW_RUNS = (7, 1), 3  # the same for each of many builds, if it has had fewer runs than this
# If the report says that the bug comes and goes: enough for one that shows in a tenth of all processes.
LONG_LOOK = (44, 20)
FEW_BUILDS = 2  # the likeliest ones, which get every script

# A script, a way to judge its runs that differs from the report's plain one, and a build to try that on.
Attempt = tuple[Trials, Oracle, Build]


def reproduce(case: Case, tries: Iterable[Try] | None = None, search_follows: bool = False) -> None:
    """Keep the first candidate script that shows its symptom, anchored on the first build where one does."""
    weak: list[tuple[Trials, Build, Symptom]] = []
    tried: list[Build] = []
    for build, patient in likely_builds(case) if tries is None else tries:
        if not tried:
            require_device(case.trials, build)
        if search_follows and not tried:
            look_ahead(case, build)
        tried += [build] * (build not in tried)
        for trials in case.candidates[:1] if patient else _worth_running(case, len(tried)):
            if symptom := learn_on(trials, build, patient):
                if symptom.evidence != "change" or (trials.repro.symptom and trials.repro.symptom.actual):
                    return _keep(case, trials, build, symptom)
                weak.append((trials, build, symptom))
        if tries is None and _succeeds(case, _as_removal(case, tried[0], build)):
            return None
    attempts = [_as_logged(case, tried), _by_own_answers(case, tried)]
    if tries is None and not weak:
        attempts += [_as_flaky(case, tried), _with_optional_packages(case, tried)]
    if not _succeeds(case, chain(*attempts)) and weak:
        _keep(case, *weak[0])
    if tries is None and not case.trials.anchor and _is_intermittent(case.trials):
        case.trials.forget(build for build in tried[1:] if _is_barely_run(case.trials, build))
    return None


def _is_intermittent(trials: Trials) -> bool:
    return bool(trials.repro.symptom and trials.repro.symptom.intermittent)


def _is_barely_run(trials: Trials, build: Build) -> bool:
    """Whether a build has passed, but too few times to say that a flaky bug does not show on it."""
    summary = trials.summary(build)
    is_few = (
        trials.tally(build).runs < LONG_LOOK[0]
        if _is_intermittent(trials)
        else len(summary.judged) < FEW_RUNS
    )
    return summary.verdict == "good" and is_few


def _worth_running(case: Case, builds_tried: int) -> list[Trials]:
    """One unseeded run on each of many builds adds little to the seeded one, and doubles the time."""
    first, *others = case.candidates
    unseeded = tuple(edit for edit in first.repro.edits if not edit.startswith("seeded"))
    lines = set(first.repro.script.splitlines())
    twins = [t for t in others if t.repro.edits == unseeded and lines > set(t.repro.script.splitlines())]
    return [trials for trials in case.candidates if trials not in twins or builds_tried <= FEW_BUILDS]


def _succeeds(case: Case, attempts: Iterable[Attempt]) -> bool:
    """Keep the first attempt that shows a symptom. The others leave no trace."""
    for trials, oracle, build in attempts:
        plain = trials.oracle
        trials.use(oracle)
        if symptom := learn_on(trials, build, patient=False):
            _keep(case, trials, build, symptom)
            return True
        trials.use(plain)
    return False


def _as_removal(case: Case, first: Build, other: Build) -> Iterator[Attempt]:
    """For a bare script, something that a build lacks is the bug if an older build has it."""
    trials, position = case.trials, case.session.catalog.position
    is_gone = trials.summary(first).judgement.lacking and trials.summary(other).verdict == "good"
    if is_gone and position(other) < position(first) and not (trials.repro.symptom or trials.repro.title):
        yield trials, dataclasses.replace(trials.oracle, called_bad=True), first


def _as_logged(case: Case, tried: Sequence[Build]) -> Iterator[Attempt]:
    """A report may show several errors, or one in a form that only a run's own words can pick out."""
    for trials, build in product(case.candidates, tried):
        for run, _ in trials.summary(build).judged[:1]:
            if oracle := trials.oracle.quoting(run, trials.references(trials.spec(build)), case.request.logs):
                yield trials, oracle, build


def _by_own_answers(case: Case, tried: Sequence[Build]) -> Iterator[Attempt]:
    """No build prints what was quoted, perhaps because that depends on the machine or on chance."""
    trials, told = case.trials, case.trials.repro.symptom
    if told and told.actual and not (told.expected or told.evidence):
        others = [build for build in tried if _only_prints_otherwise(trials.summary(build), told.actual)]
        # Answers such as "all close: False" do not depend on which numbers were drawn.
        answers = "\n".join(re.findall(r"(?m)^[^\d\n]*\b(?:True|False)\)?$", told.actual))
        for quote, builds in ((answers, others if answers else []), (None, tried[:1])):
            oracle = trials.oracle.with_symptom(replace(told, actual=quote))
            yield from ((trials, oracle, build) for build in builds if build in others)


def _only_prints_otherwise(summary: Summary, quote: str) -> bool:
    """An error that the script caught and the report does not show is another outcome, not chance."""
    caught = [each.chain[0] for run, _ in summary.judged for each in run.caught if not each.expected]
    is_quoted = all(error.type in quote or _has_words(quote, error.message) for error in caught)
    return summary.verdict == "other" and is_quoted


def _has_words(quote: str, message: str) -> bool:
    """A message with no word in it, such as a missing key 0, is found in almost any quote."""
    words = re.escape(message.strip())
    return bool(re.search(r"[^\W\d]", message) and re.search(rf"(?<!\w){words}(?!\w)", quote))


def _as_flaky(case: Case, tried: Sequence[Build]) -> Iterator[Attempt]:
    """A flaky bug may be on any of the builds that were tried, and all but the first have had one run."""
    trials, deadline = case.trials, time.monotonic() + WANDER_SECONDS
    is_told = _is_intermittent(trials)
    builds = tried[1:] if is_told or not trials.repro.version else ()
    for build in sorted(builds, key=case.session.catalog.position, reverse=True):
        if _is_barely_run(trials, build) and time.monotonic() < deadline:
            repeat(trials, build, partial(_hits, trials, build), *(LONG_LOOK if is_told else GLANCE))
            yield trials, trials.oracle, build


def _with_optional_packages(case: Case, tried: Sequence[Build]) -> Iterator[Attempt]:
    """The reporter may have had a package that the project uses unasked. Only the profile names those."""
    repro, optional = case.trials.repro, case.session.options.profile.reading.optional
    added = [name for name in optional if not any(each.startswith(name) for each in repro.dependencies)]
    good = [build for build in tried if case.trials.summary(build).verdict == "good"]
    if added and good and repro.title:
        edit = f"installed {', '.join(added)}, without which the bug does not show"
        repro = replace(repro, dependencies=(*repro.dependencies, *added), edits=(*repro.edits, edit))
        trials = Trials(case.session, repro, case.trials.oracle.called_bad)
        for build in dict.fromkeys([good[0], min(good, key=case.session.catalog.position)]):
            yield trials, trials.oracle, build


def _hits(trials: Trials, subject: Subject) -> int:
    return len(trials.summary(subject).hits)


def _keep(case: Case, trials: Trials, build: Build, symptom: Symptom) -> None:
    trials.anchor_on(build)
    trials.use(trials.oracle.with_symptom(symptom))
    case.candidates = [trials]


def learn_on(trials: Trials, subject: Subject, patient: bool) -> Symptom | None:
    """The symptom that a script shows on one build, if it shows it twice."""

    def learned() -> Symptom | None:
        return trials.oracle.learn(trials.summary(subject).hits, trials.references(trials.spec(subject)))

    once(trials, [subject])
    (run, _), told = trials.summary(subject).judged[0], trials.repro.symptom
    if told and "\n" in (told.actual or "") and not (run.was_stopped or told.evidence):
        if len(trials.summary(subject).judged) == 1:
            more(trials, subject)
        trials.use(trials.oracle.without_noise(run, trials.summary(subject).judged[-1][0]))
    if patient and not (run.raised or run.was_stopped) and trials.oracle.knows_symptom:
        patience = SECOND_SIGHT if _is_intermittent(trials) else FIRST_SIGHT
        repeat(trials, subject, partial(_hits, trials, subject), *patience)
    if not trials.summary(subject).hits:
        return None
    if not learned():
        # Printed values may vary by process. For an error, the search will have new interpreters enough.
        is_quick = run.raised and run.seconds < trials.session.executor.import_seconds / 2
        more(trials, subject, start="fork" if is_quick else None)
    if not learned() and len(trials.summary(subject).hits) == 1:
        repeat(trials, subject, lambda: trials.summary(subject).hits[1:], *SECOND_SIGHT)
    return learned()
