"""Runs trials on a pool of threads, and keeps their interpreters open for the next ones."""

from __future__ import annotations

import contextlib
import dataclasses
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from triagebot.builds.install import Environment, Unusable
from triagebot.builds.nvidia import STAND_IN_MARK
from triagebot.events import Working
from triagebot.github.attachments import Attachments
from triagebot.runs.local import local_environment
from triagebot.runs.pool import Open
from triagebot.runs.spec import Setup, TrialSpec
from triagebot.trial.observation import Observation
from triagebot.trial.runner import ImportFailedError, Runner, Target

if TYPE_CHECKING:
    from triagebot.runs.session import Session

Suits = Callable[[Runner], bool]


def _suits(spec: TrialSpec, runner: Runner) -> bool:
    """An interpreter that has run the script is kept for others, since a new one costs this trial no more."""
    return spec.start != "apart" or not runner.has_run(spec.script)


class Executor(contextlib.ExitStack):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._options, self._sandbox = session, session.options, session.sandbox
        self._pool = session.pool
        self._targets: dict[Setup, Target] = {}
        self._need_nvidia: set[Setup] = set()
        self._ahead: dict[TrialSpec, Future[Observation]] = {}
        self._packages: dict[Setup, dict[str, str]] = {}
        self.attachments = Attachments(self._options.pypi_only, self._options.beside)
        self.import_seconds = 1.0  # what it last took to start an interpreter
        self._threads = self.enter_context(ThreadPoolExecutor(session.jobs))
        # One of those will wait for this one, and the others must stay free.
        self._thread_ahead = self.enter_context(ThreadPoolExecutor(1))

    def submit(self, specs: Sequence[TrialSpec]) -> Future[list[Observation]]:
        """Run the trials in order, on one thread. A crash or a limit ends the batch early."""
        self._session.check_time()
        return self._threads.submit(lambda: list(self._run_all(specs)))

    def run(self, spec: TrialSpec) -> Observation:
        return self.submit([spec]).result()[0]

    def prepare(self, spec: TrialSpec) -> None:
        """Start a trial that is sure to come. Whoever then asks for it gets this run."""
        if spec not in self._ahead:
            self._ahead[spec] = self._thread_ahead.submit(self._run_once, spec)

    def is_open(self, build: str) -> bool:
        targets = [target for setup, target in list(self._targets.items()) if setup.build == build]
        return any(map(self._pool.has, targets)) or any(s.setup.build == build for s in list(self._ahead))

    def _run_all(self, specs: Sequence[TrialSpec]) -> Iterator[Observation]:
        for spec in specs:
            run = self._run(spec)
            if STAND_IN_MARK in (run.unusable or run.stderr) and spec.setup not in self._need_nvidia:
                self._need_nvidia.add(spec.setup)
                run = self._run(spec)
            yield run
            if run.was_stopped:
                return

    def _run(self, spec: TrialSpec) -> Observation:
        ahead = self._ahead.pop(spec, None)
        return ahead.result() if ahead else self._run_once(spec)

    def _run_once(self, spec: TrialSpec) -> Observation:
        self._session.check_time()
        setup = spec.setup
        if setup in self._need_nvidia:
            setup = dataclasses.replace(setup, needs=dataclasses.replace(setup.needs, full=True))
        seconds = spec.seconds or self._options.profile.limits.trial_seconds
        try:
            with self._pool.jobs, self._lend(setup, partial(_suits, spec)) as runner:
                run = runner.run(
                    spec.script,
                    seconds,
                    spec.start,
                    stage=spec.stage,
                    trace=spec.trace,
                    measure=spec.measure,
                    ranks=spec.ranks,
                    test=spec.test,
                    swap=spec.swap,
                )
                return dataclasses.replace(run, packages=dict(self._packages[setup]))
        except Unusable as error:
            return Observation(unusable=str(error), packages=self._packages.get(setup, {}))

    @contextlib.contextmanager
    def _lend(self, setup: Setup, suits: Suits) -> Iterator[Runner]:
        """An interpreter that no other thread has. It is kept afterwards, unless something failed."""
        try:
            with contextlib.ExitStack() as unless_kept:
                known = self._targets.get(setup)
                opened = (known and self._pool.take(known, suits)) or self._open(setup, suits)
                unless_kept.push(opened.resources)
                with opened.runner.under(self._sandbox):
                    yield opened.runner
                unless_kept.pop_all()
        except ImportFailedError as error:
            said = STAND_IN_MARK if STAND_IN_MARK in str(error) else str(error).strip().rpartition("\n")[2]
            raise Unusable(f"it does not import: {said[:300]}") from None
        self.import_seconds = opened.runner.import_seconds
        self._pool.give(opened)

    def _open(self, setup: Setup, suits: Suits) -> Open:
        """Setups that differ may still come to the same environment, and so share an interpreter."""
        with contextlib.ExitStack() as resources:
            environment = self._install(setup, resources)
            self._packages[setup] = dict(environment.packages)
            target = self._targets[setup] = self._target(setup, environment)
            if found := self._pool.take(target, suits):
                return found
            runner = Runner(self._sandbox, target, self._options.profile.limits)
            return Open(resources.enter_context(runner), resources.pop_all())

    def _install(self, setup: Setup, resources: contextlib.ExitStack) -> Environment:
        profile = self._options.profile
        if setup.python:
            state = Path(resources.enter_context(tempfile.TemporaryDirectory()))
            return local_environment(setup.python, profile.import_name, state)
        if not (setup.overlay or setup.wheel):
            self._options.emit(Working(f"running {profile.package} {setup.build}"))
        return resources.enter_context(
            self._session.installer.open(self._session.build_for(setup), setup.needs)
        )

    def _target(self, setup: Setup, environment: Environment) -> Target:
        profile, overlay = self._options.profile, setup.overlay
        # Variables can steer an import, so nothing is kept from one that the repro has set them for.
        ours = set(setup.env) <= profile.env.items()
        return Target(
            environment.python,
            (*environment.readable, *filter(None, [overlay])),
            {
                **profile.env,
                **dict(setup.env),
                **environment.env,
                **({"PYTHONPATH": str(overlay)} if overlay else {}),
            },
            profile.import_name,
            setup.needs.device,
            setup.imports,
            setup.warm_up,
            state=environment.state if ours and not overlay else None,
            cache=self._options.cache_dir.resolve() if ours else None,
            files=self.attachments.files(setup.files),
        )
