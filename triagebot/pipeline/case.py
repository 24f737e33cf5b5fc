"""What is known so far about one bug. Each stage adds to it, so a search that is stopped loses nothing."""

from __future__ import annotations

import contextlib
import copy
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from triagebot import claims
from triagebot.builds.timeline import Build
from triagebot.config import Options
from triagebot.errors import Stopped, UsageError
from triagebot.events import Settled
from triagebot.finding import BuildResult, Finding
from triagebot.model import replace
from triagebot.report.labels import labels_for
from triagebot.report.summary import headline
from triagebot.repro import Repro
from triagebot.runs.line import Line
from triagebot.runs.session import Session
from triagebot.runs.trials import Trials
from triagebot.search.boundary import WORTH_REPORTING
from triagebot.search.flakiness import flakiness

BOUNDARIES = ("introduced", "fixed", "returned")


@dataclass(frozen=True)
class Request:
    """What the user asked of a search."""

    good: str | None = None
    bad: str | None = None
    source: str = "repro.py"  # the repro's file, for the command that repeats the search
    shrink: bool = False
    on: tuple[str, ...] = ()  # builds to be judged without a search
    trusted: bool = True  # a person says that `good` is right; a sweep only saw that it differs
    logs: str = ""  # all that the report shows of failing runs

    def command(self, options: Options) -> str:
        flags = {"good": self.good, "bad": self.bad, "config": options.config, "package": options.package}
        flags["python-version"] = options.python_version
        words = [word for flag, value in flags.items() if value for word in (f"--{flag}", str(value))]
        words += ["--pypi-only"] * options.pypi_only + ["--build"] * options.build
        words += [word for requirement in options.fixed for word in ("--with", requirement)]
        return shlex.join(["triagebot", "bisect", self.source, *words])


@dataclass
class Case:
    session: Session
    candidates: list[Trials]  # one for each script, best first; only one once a script has shown the bug
    request: Request
    finding: Finding
    searched: set[Build] = field(default_factory=set)
    lines: list[Line] = field(default_factory=list)  # the searches that gave the boundaries

    @property
    def trials(self) -> Trials:
        return self.candidates[0]

    @property
    def bounds(self) -> tuple[Build | None, Build | None]:
        """The good and the bad build that the user named."""
        good, bad = (self.session.find(v) if v else None for v in (self.request.good, self.request.bad))
        if good and good == bad:
            raise UsageError(f"--good and --bad both name {good.version}; give two different builds")
        return good, bad

    def note(self, **facts: object) -> None:
        self.finding = replace(self.finding, **facts)

    def doubt(self, reason: str) -> None:
        self.note(reason=". ".join(filter(None, [self.finding.reason, reason])))


@contextlib.contextmanager
def open_case(candidates: Sequence[Repro], options: Options, request: Request) -> Iterator[Case]:
    repro, profile = candidates[0], options.profile
    versions = list(filter(None, [request.good, request.bad, *request.on])) or [repro.version or ""]
    with Session(options, repro.device, repro.python, versions) as session:
        trials = [Trials(session, each, called_bad=bool(request.bad)) for each in candidates]
        finding = Finding(
            outcome="inconclusive",
            package=profile.package,
            repository=profile.repository,
            named=bool(request.bad),
            command=request.command(options),
        )
        yield Case(session, trials, request, finding)


@contextlib.contextmanager
def until_stopped(case: Case) -> Iterator[None]:
    """Ends the block on Ctrl-C or when the time is spent, and says so in the finding."""
    try:
        yield
    except Stopped as stop:
        case.session.halt()
        case.doubt(str(stop))
    except KeyboardInterrupt:
        if not case.session.options.answer_on_interrupt:
            raise
        case.session.halt()
        case.doubt("The search was interrupted; run it again to go on from here")


@contextlib.contextmanager
def dispensable(case: Case, stage: str) -> Iterator[None]:
    """A stage that only adds detail must not lose the search, whatever goes wrong in it."""
    try:
        yield
    except Stopped:
        raise
    except Exception as error:
        case.note(notes=(*case.finding.notes, f"{stage} failed ({type(error).__name__}); {error}"))


def _unrepeated(build: BuildResult) -> BuildResult:
    """A symptom that did not show twice was not accepted, so it makes no build bad."""
    detail = f"no two runs ended alike ({build.detail})"
    return replace(build, verdict="other", hits=0, detail=detail) if build.verdict == "bad" else build


def _is_far_fetched(case: Case) -> bool:
    """Some old build fails almost any script, so that alone does not show a bug that was fixed."""
    repro, anchor = case.trials.repro, case.trials.anchor
    is_guess = repro.symptom and repro.symptom.unconfirmed and repro.symptom.error and repro.title
    if not (is_guess and anchor) or case.request.bad or case.finding.introduced:
        return False
    near = case.session.catalog.near(repro.version, repro.date)
    return anchor not in (near if repro.version else near[: bool(repro.date)])


def _update_confidence(case: Case) -> None:
    """Later stages rerun the bad build, and a boundary's confidence goes by all the runs that are listed."""
    now = {(b.before, b.after): b.confidence for line in case.lines for b in line.boundaries() if b}
    for name in BOUNDARIES:
        if (boundary := getattr(case.finding, name)) and (ends := (boundary.before, boundary.after)) in now:
            case.note(**{name: replace(boundary, confidence=now[ends])})


def _qualify_passes(case: Case) -> None:
    """Away from a boundary, the search may leave a build with too few runs to rule out a flaky bug."""
    trials, finding = case.trials, case.finding
    rate = flakiness(summary.tally(trials.forks_vary) for summary in trials.summaries)
    settled = {version for each in finding.boundaries for version in (each.before, each.after)}
    unsure = {
        build.version
        for build, result in trials.results().items()
        if result.verdict == "good" and 1 - rate.miss(trials.tally(build).runs) < WORTH_REPORTING
    }
    detail = "too few runs to rule out an intermittent bug"
    case.note(
        builds=tuple(
            replace(b, detail=detail) if b.version in unsure - settled else b for b in finding.builds
        )
    )


def conclude(case: Case) -> Finding:
    """The finding: the runs, the claims that they bear out, and the labels that those earn."""
    session, trials, repro = case.session, case.trials, case.trials.repro
    if not case.finding.builds and "catalog" in vars(session):
        results = trials.results()
        line = sorted({*case.searched, *results}, key=session.catalog.position) if trials.anchor else ()
        case.note(builds=tuple(results.values()), timeline=tuple(build.version for build in line))
    _update_confidence(case)
    if trials.anchor and trials.is_flaky:
        _qualify_passes(case)
    if not trials.oracle.symptom:
        case.note(builds=tuple(map(_unrepeated, case.finding.builds)))
    if _is_far_fetched(case):
        case.note(fixed=None, returned=None)
    elif trials.anchor and case.finding.timeline:
        repro = replace(repro, version=trials.anchor.version)
    if case.finding.boundaries and repro.symptom and repro.symptom.evidence != "change":
        repro = replace(repro, symptom=replace(repro.symptom, unconfirmed=False))
    case.note(
        repro=case.finding.repro or repro,
        symptom=repro.symptom,
        stands_in_for=None if case.finding.repro else repro.stands_in_for,
        environment=session.describe(),
        notes=(*session.notes(), *case.finding.notes),
    )
    finding = claims.conclude(case.finding)
    return replace(finding, labels=labels_for(finding, session.options.profile))


def announce(case: Case) -> None:
    """Tell the headline and the confirmed changes so far, while the search goes on."""
    finding = conclude(copy.copy(case))
    confirmed = [each for boundary in finding.boundaries for each in boundary.suspects if each.confirmed]
    names = (f" Confirmed: {f'#{each.pr}' if each.pr else each.commit[:12]}." for each in confirmed)
    case.session.options.emit(Settled(headline(finding) + "".join(names)))
