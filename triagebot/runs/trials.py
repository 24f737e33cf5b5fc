"""One repro's trials: the spec for each build, and what the log and the oracle say of each spec."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from triagebot.blame.source import Source
from triagebot.builds.install import Needs, Unusable
from triagebot.builds.timeline import Build
from triagebot.finding import BuildResult
from triagebot.repro import Repro
from triagebot.runs import packages
from triagebot.runs.log import RunLog
from triagebot.runs.session import Session
from triagebot.runs.spec import Setup, TrialSpec
from triagebot.runs.summary import Summary
from triagebot.search.flakiness import MOST_RUNS, Tally
from triagebot.trial import pytorch
from triagebot.trial.observation import Observation, Start
from triagebot.trial.oracle import Judgement, Oracle
from triagebot.trial.script import can_fork, imports

Subject = Build | TrialSpec  # a build stands for its spec, whose other packages are chosen by trying

# A hang is likely long before the time limit, once a good build has shown how long the script takes.
HANG_FACTOR, LEAST_HANG_SECONDS = 10, 8
VARIES = Judgement("other", "its output varies from run to run", final=True)


def runs_alone(kind: str | None, device: str) -> bool:
    """Runs that are judged by the clock, or that would share a GPU, go one at a time."""
    return kind in ("hang", "slowdown") or device != "cpu"


class Trials:
    def __init__(self, session: Session, repro: Repro, called_bad: bool = False) -> None:
        profile = session.options.profile
        packages.check_dependencies(repro, profile)
        self.session, self.log = session, RunLog(session, repro.script)
        self.oracle = Oracle(repro, profile, called_bad)
        self.anchor: Build | None = None  # the build on which the symptom was learned
        self.seconds = profile.limits.trial_seconds
        self._can_fork = pytorch.FORKS_SAFELY and can_fork(repro.script, profile.env | repro.env)
        self._can_fork &= not any(b"environ" in content for content in session.options.beside.values())
        self.traces: dict[tuple[Build, str], Source] = {}  # by build and script
        self._held: dict[str, str] = {}
        self._choices: dict[Build, list[TrialSpec]] = {}
        self._judged: dict[TrialSpec, list[tuple[Observation, Judgement]]] = {}
        self._summaries: dict[TrialSpec, tuple[object, Summary]] = {}
        self._regardless: set[Judgement] = set()  # how a build has failed with each choice of packages
        self._slowest_good = 0.0

    @property
    def repro(self) -> Repro:
        return self.oracle.repro

    @property
    def may_fork(self) -> bool:
        """A crash depends too much on the process for that, and an import may give a warning."""
        return self._can_fork and self.oracle.kind not in ("crash", "warning")

    @property
    def jobs(self) -> int:
        return 1 if runs_alone(self.oracle.kind, self.repro.device) else self.session.own_jobs

    @property
    def short_seconds(self) -> float:
        """The time limit that is enough to steer a search."""
        if self.oracle.kind != "hang":
            return self.seconds
        return min(self.seconds, max(LEAST_HANG_SECONDS, HANG_FACTOR * self._slowest_good))

    def use(self, oracle: Oracle) -> None:
        """Judge every run, past and future, by `oracle`."""
        self.oracle, self._judged, self._summaries = oracle, {}, {}

    def forget(self, builds: Iterable[Build]) -> None:
        """Leave these out of the results."""
        for build in builds:
            self._choices.pop(build, None)

    def anchor_on(self, build: Build) -> None:
        """Try other builds with the versions of the other packages that `build` has."""
        self._held, earlier = self.summary(build).packages, list(self.results())
        self.anchor, self._choices = build, {build: [self.spec(build)]}
        for other in earlier:
            self.spec(other)

    def spec_beside(self, build: Build, anchor: Build, held: Mapping[str, str]) -> TrialSpec:
        """The first spec that `build` will have if `anchor` shows the bug with the `held` packages."""
        return self.spec_with(build.version, packages.choices(self.repro, build, anchor, held)[0])

    def spec_with(self, build: str, needs: Needs | None = None, python: Path | None = None) -> TrialSpec:
        repro, script = self.repro, self.repro.script
        # Some modules wake the GPU's driver on import, and no fork can use it after that.
        on_cpu = repro.device == "cpu"
        early = (*imports(script), *pytorch.lazy_imports(script)) if on_cpu else ()
        warm_up = pytorch.warm_up(script) if on_cpu else None
        needs = needs or Needs(device=repro.device)
        files = (
            self.session.executor.attachments.gather(repro.files)
            if repro.files or self.session.options.beside
            else ""
        )
        setup = Setup(build, needs, tuple(repro.env.items()), early, warm_up, python=python, files=files)
        if own := not python and self.session.find(build).python:
            setup = dataclasses.replace(setup, interpreter=own.version)
        return TrialSpec(
            setup, script, test=repro.test, ranks=repro.ranks, measure=self.oracle.kind == "leak"
        )

    def spec(self, subject: Subject) -> TrialSpec:
        """For a build, the first choice of other packages that can be judged or has yet to be tried."""
        if isinstance(subject, TrialSpec):
            return subject
        if subject not in self._choices:
            choices = packages.choices(self.repro, subject, self.anchor or subject, self._held)
            self._choices[subject] = [self.spec_with(subject.version, needs) for needs in choices]
        options, tried = self._choices[subject], list[Summary]()
        for spec in list(options):
            summary = self.summary(spec)
            if not summary.verdict and tried and not self._may_help(subject, spec, tried):
                options.remove(spec)
            elif summary.verdict in (None, "good", "bad"):
                return spec
            elif summary.judgement.final:
                break
            else:
                tried.append(summary)
        if tried[1:] and len({each.judgement for each in tried}) == 1 and tried[0].verdict == "other":
            self._regardless.add(tried[0].judgement)
        return options[0]

    def _may_help(self, build: Build, spec: TrialSpec, tried: Sequence[Summary]) -> bool:
        """Whether `spec` has packages that the build has not been tried with, and that might matter."""
        if self.session.remaining() and tried[-1].judgement not in self._regardless:
            with (
                contextlib.suppress(Unusable),
                self.session.installer.open(build, spec.setup.needs) as opened,
            ):
                return all(opened.packages != each.packages for each in tried)
        return False

    def traced_spec(self, build: Build) -> TrialSpec:
        start: Start = "fork" if self.may_fork else "fresh"
        return dataclasses.replace(self.spec(build), trace=True, start=start, seconds=self.short_seconds)

    def reference_spec(self, spec: TrialSpec) -> TrialSpec | None:
        """The same trial without the compiler, or on the CPU, if the oracle needs that."""
        if not (kind := self.oracle.reference):
            return None
        script = pytorch.on_cpu(self.repro.model_copy(update={"script": spec.script})).script
        return dataclasses.replace(spec, script=script if kind == "cpu" else spec.script, stage="no-compiler")

    def references(self, spec: TrialSpec) -> Sequence[Observation]:
        return self.log.runs(reference) if (reference := self.reference_spec(spec)) else ()

    def summary(self, subject: Subject) -> Summary:
        if isinstance(subject, Build) and not self.log.has_build(subject.version):
            return Summary((), self.seconds)
        spec = self.spec(subject)
        runs, judged = self.log.runs(spec), self._judged.setdefault(spec, [])
        judged += [(run, self._judge(spec, run)) for run in runs[len(judged) :]]
        state = (len(judged), self.short_seconds)
        if self._summaries.get(spec, (None,))[0] != state:
            # A run that had less time than is now known to be needed shows nothing.
            kept = [
                pair for pair in judged if pair[0].limit != "time" or pair[0].seconds >= self.short_seconds
            ]
            summary = Summary(kept, self.seconds)
            if (
                summary.is_flaky
                and self.oracle.symptom
                and self.oracle.symptom.evidence == "change"
                and self.oracle.symptom.unconfirmed
            ):
                summary = Summary([(run, VARIES) for run, _ in kept], self.seconds)
            self._summaries[spec] = state, summary
        return self._summaries[spec][1]

    def _judge(self, spec: TrialSpec, run: Observation) -> Judgement:
        oracle = self.oracle if spec.script == self.repro.script else self.oracle.for_script(spec.script)
        is_older = False
        if self.anchor and not (spec.setup.python or spec.setup.overlay or spec.setup.wheel):
            position = self.session.catalog.position
            is_older = position(self.session.find(spec.setup.build)) < position(self.anchor)
        judgement = oracle.judge(run, self.references(spec), is_older)
        if judgement.verdict == "good":
            self._slowest_good = max(self._slowest_good, run.seconds)
        return judgement

    @property
    def summaries(self) -> list[Summary]:
        """Those of the builds that have been looked at."""
        return [self.summary(build) for build in list(self._choices)]

    @property
    def is_flaky(self) -> bool:
        return any(summary.is_flaky for summary in self.summaries)

    @property
    def forks_vary(self) -> bool:
        """Whether forks of one process have been seen to differ, so that each one is evidence."""
        return any(summary.forks_vary for _, summary in self._summaries.values())

    def tally(self, subject: Subject) -> Tally:
        summary = self.summary(subject)
        if self.oracle.kind == "slowdown" and summary.verdict in ("good", "bad"):
            return Tally(MOST_RUNS, MOST_RUNS * bool(summary.hits))  # its own statistics have settled it
        return summary.tally(self.forks_vary or (isinstance(subject, TrialSpec) and subject.start == "fork"))

    def result(self, build: Build) -> BuildResult:
        return self.summary(build).result(build.version, build.channel)

    def results(self) -> dict[Build, BuildResult]:
        """For each build that has been looked at and has a verdict, oldest first."""
        builds = sorted(self._choices, key=self.session.catalog.position)
        return {build: self.result(build) for build in builds if self.summary(build).verdict}
