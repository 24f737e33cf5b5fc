"""Keeps the executor busy: the loop, and the rules for reruns, that every stage uses."""

from __future__ import annotations

import dataclasses
import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice

from triagebot.builds.timeline import Build
from triagebot.events import Judged, Reran
from triagebot.runs import slowdown
from triagebot.runs.spec import TrialSpec
from triagebot.runs.trials import Subject, Trials
from triagebot.search.flakiness import runs_needed
from triagebot.trial.observation import Observation, Start

# What is spent on telling whether forks of one process differ; enough for a bug that shows once in 50 runs.
FORK_RUNS, FORK_SECONDS, FORK_BATCH = 300, 5, 15
MOST_FULL_RUNS = 50  # for a flaky hang to show under the full limit; the runs that do not hang are quick


@dataclass(frozen=True)
class Request:
    """Run a subject this many more times."""

    subject: Subject
    runs: int = 1
    start: Start | None = None  # None: as the subject's spec says. A fresh run gets the full time too.
    goal: int | None = None  # the runs that its verdict needs in all; only shown as progress


Plan = Callable[[Sequence[Request], int], Iterable[Request]]  # given those under way, and the most at once


def drive(trials: Trials, plan: Plan) -> None:
    """Make the runs that `plan` asks for, until it asks for none. Raises Stopped."""
    session, busy = trials.session, dict[Future[list[Observation]], tuple[Request, list[TrialSpec]]]()
    while True:
        jobs = max(trials.jobs, len(busy))
        requests = plan([request for request, _ in busy.values()], jobs) if len(busy) < jobs else ()
        requests = list(islice(requests, jobs - len(busy)))
        if requests and trials.anchor and trials.oracle.kind == "slowdown":
            spec = trials.spec(requests[0].subject)
            _record(trials, requests[0], [spec], [slowdown.race(trials, spec)])
        elif requests:
            for request in requests:
                specs = _specs(trials, request)
                busy[session.executor.submit(specs)] = request, specs
        elif busy:
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                _record(trials, *busy.pop(future), future.result())
        else:
            return


def prepare(trials: Trials, subject: Subject, start: Start | None = None) -> None:
    """Start the first run of a subject that is sure to be asked for, beside whatever comes first."""
    if trials.jobs > 1 and not trials.log.runs(trials.spec(subject)):
        trials.session.executor.prepare(_specs(trials, Request(subject, start=start))[0])


def _specs(trials: Trials, request: Request) -> list[TrialSpec]:
    """The runs for a request, with any reference runs that judging them needs."""
    spec = trials.spec(request.subject)
    has_hits = bool(trials.summary(spec).hits)
    usual: Start = "fork" if trials.forks_vary else spec.start
    # A hang is learned under the full limit, so that run may as well be the build's fresh one.
    is_learning = trials.oracle.kind == "hang" and not (trials.anchor or has_hits or request.start == "apart")
    is_full = request.start == "fresh" or is_learning
    starts: list[Start] = ["fork" if request.start == "fork" else usual] * request.runs
    starts[0] = "fresh" if is_full else starts[0]
    starts.extend(["fork"] * _forks_to_try(trials) if has_hits and usual == "apart" else [])
    seconds = trials.seconds if is_full else trials.short_seconds
    specs = [dataclasses.replace(spec, start=start, seconds=seconds) for start in starts]
    if (reference := trials.reference_spec(spec)) and not trials.references(spec)[1:]:
        specs[1:1] = [dataclasses.replace(reference, start="fork", seconds=seconds)] * 2
    return specs if trials.may_fork else [dataclasses.replace(each, start="fresh") for each in specs]


def _forks_to_try(trials: Trials) -> int:
    """Once the bug proves flaky, see whether it varies between forks too: they are far cheaper."""
    runs = [run for summary in trials.summaries if summary.hits for run, _ in summary.judged]
    forked = [run.seconds for run in runs if run.start == "fork"]
    is_due = trials.is_flaky and trials.may_fork
    if not is_due or len(forked) >= FORK_RUNS or sum(forked) >= FORK_SECONDS:
        return 0
    return _fork_batch(runs[-1])


def _fork_batch(run: Observation) -> int:
    """As many forks as take about a second."""
    return FORK_BATCH if run.seconds * FORK_BATCH < 1 else 1


def _record(
    trials: Trials, request: Request, specs: Sequence[TrialSpec], runs: Sequence[Observation]
) -> None:
    before, kind = trials.summary(specs[0]).verdict, trials.oracle.kind
    for spec, run in zip(specs, runs, strict=False):
        # Timings, limits and failed installs say as much about the machine on the day.
        met_limit = run.limit and (kind, run.limit) != ("hang", "time")
        trials.log.append(spec, run, lasting=not (run.unusable or met_limit or kind == "slowdown"))
    if isinstance(build := request.subject, Build) and trials.summary(build).verdict not in (None, before):
        trials.session.options.emit(Judged(trials.result(build)))
    if before:
        summary = trials.summary(specs[0])
        name = build.version if isinstance(build, Build) else "the script"
        done = trials.tally(build).runs if request.goal else len(summary.judged)
        trials.session.options.emit(Reran(name, done, len(summary.hits), request.goal))


def lacks_full_run(trials: Trials, subject: Subject, busy: Sequence[Request]) -> bool:
    """A claim needs a run that forking and a shortened limit had no part in."""
    summary = trials.summary(subject)
    if trials.oracle.kind == "slowdown" or any(r.subject == subject and r.start == "fresh" for r in busy):
        return False
    wanted = MOST_FULL_RUNS if summary.is_provisional else 1
    return summary.verdict in ("good", "bad") and summary.full_runs < wanted


def once(trials: Trials, subjects: Sequence[Subject], start: Start | None = None) -> None:
    """Give each subject a verdict, with no reruns."""

    def plan(busy: Sequence[Request], jobs: int) -> Iterable[Request]:
        waiting = {request.subject for request in busy}
        return [
            Request(each, start=start)
            for each in dict.fromkeys(subjects)
            if not (trials.summary(each).verdict or each in waiting)
        ]

    drive(trials, plan)


def more(trials: Trials, subject: Subject, runs: int = 1, start: Start | None = None) -> None:
    """Run a subject again, whatever its verdict."""
    requests = iter([Request(subject, start=start)] * runs)
    drive(trials, lambda busy, jobs: requests)


def settle(trials: Trials, subjects: Sequence[Subject], full: bool = False) -> None:
    """Give each subject a verdict, with as many runs as a flaky bug needs; if `full`, one of them fresh."""

    def plan(busy: Sequence[Request], jobs: int) -> Iterable[Request]:
        tallies = [summary.tally(trials.forks_vary) for summary in trials.summaries]
        needed, measured = max(1, runs_needed(tallies)), sum(tally.runs for tally in tallies if tally.hits)
        for subject in dict.fromkeys(subjects):
            summary, coming = trials.summary(subject), sum(r.runs for r in busy if r.subject == subject)
            missing = needed - trials.tally(subject).runs - coming
            if not summary.verdict:
                yield from [Request(subject)] * (not coming)
            elif (full or summary.is_provisional) and lacks_full_run(trials, subject, busy):
                yield Request(subject, start="fresh")
            elif summary.verdict == "good" and missing > 0:
                # Until as many runs have measured the rate, one on a bad build saves several clean ones.
                if (
                    trials.anchor
                    and 0 < measured < needed
                    and not any(r.subject == trials.anchor for r in busy)
                ):
                    yield Request(trials.anchor, 1 + measured // 2)
                    return
                yield Request(subject, min(math.ceil(missing / 2), 1 + measured), goal=needed)

    drive(trials, plan)


def repeat(
    trials: Trials, subject: Subject, until: Callable[[], object], fresh_runs: int, seconds: float
) -> None:
    """Rerun a subject until something holds: by forking, then in new interpreters, each for a while."""

    def rerun(start: Start, most: int, patience: float) -> None:
        spec, deadline = trials.spec(subject), time.monotonic() + patience
        goal = len(trials.log.runs(spec)) + most

        def plan(busy: Sequence[Request], jobs: int) -> Iterable[Request]:
            runs = trials.log.runs(spec)
            if until() or len(runs) + len(busy) >= goal or time.monotonic() > deadline:
                return []
            if start == "fork":  # a second job would need an interpreter of its own
                return [Request(spec, _fork_batch(runs[-1]), start)] * (not busy)
            return [Request(spec, 1, start)] * jobs

        drive(trials, plan)

    rerun("fork", FORK_RUNS * trials.may_fork, min(seconds, FORK_SECONDS))
    rerun("fresh", fresh_runs, seconds)
