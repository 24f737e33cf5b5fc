"""One repro, ready to run on one build."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

from triagebot.builds.install import Environment, Unusable
from triagebot.builds.nvidia import STAND_IN_MARK
from triagebot.finding import Stage
from triagebot.pipeline.runs.lab import Lab
from triagebot.repro import Repro, Symptom
from triagebot.trial import pytorch
from triagebot.trial.judge import Reference, reference_from
from triagebot.trial.observation import Observation, Start
from triagebot.trial.runner import ImportFailedError, Runner, Target

# Opens the build's environment; with True, one that has NVIDIA's real libraries.
Opener = Callable[[bool], contextlib.AbstractContextManager[Environment]]


def overlaid(opener: Opener, folder: Path) -> Opener:
    """The same environment, with the packages in `folder` taking the place of its own."""

    @contextlib.contextmanager
    def open_overlaid(full: bool) -> Iterator[Environment]:
        with opener(full) as plain:
            env = {**plain.env, "PYTHONPATH": str(folder)}
            yield dataclasses.replace(plain, readable=(*plain.readable, folder), env=env, site=folder)

    return open_overlaid


class Rig(contextlib.ExitStack):
    """Raises Unusable if the build does not install or import."""

    def __init__(self, lab: Lab, repro: Repro, opener: Opener) -> None:
        super().__init__()
        self._lab, self._repro, self._opener = lab, repro, opener
        self._references: dict[str, Reference | None] = {}
        self._open(full=False)

    def may_fork(self, symptom: Symptom | None) -> bool:
        """A crash depends too much on the process for that."""
        return self.runner.forkable and not (symptom and symptom.kind == "crash")

    def observe(
        self,
        seconds: float,
        script: str | None = None,
        start: Start = "fork",
        *,
        stage: Stage | None = None,
        trace: bool = False,
    ) -> Observation:
        """One run of the repro, or of another `script` with the same imports."""
        self._lab.check_time()
        try:
            run = self.runner.run(script or self._repro.script, seconds, start, stage=stage, trace=trace)
        except ImportFailedError as error:
            raise Unusable(_last_line(error)) from None
        if not (self.environment.stand_ins and STAND_IN_MARK in run.stderr):
            return run
        self._open(full=True)
        return self.observe(seconds, script, start, stage=stage, trace=trace)

    def reference(self, repro: Repro) -> Reference | None:
        """What `repro` prints here without the compiler, or on the CPU."""
        profile, kind = self._lab.options.profile, pytorch.reference_kind(repro)
        if kind and repro.script not in self._references:
            script = pytorch.on_cpu(repro).script if kind == "cpu" else repro.script
            one, two = (
                self.observe(profile.limits.trial_seconds, script, stage="no-compiler") for _ in range(2)
            )
            self._references[repro.script] = reference_from(one, two, profile.judging)
        return self._references.get(repro.script)

    def _open(self, full: bool) -> None:
        self.close()
        self._lab.check_time()
        try:
            self.environment = self.enter_context(self._opener(full))
            limits = self._lab.options.profile.limits
            self.runner = self.enter_context(
                Runner(self._lab.sandbox, self._target(), self._repro.script, limits)
            )
        except ImportFailedError as error:
            self.close()
            if not (self.environment.stand_ins and STAND_IN_MARK in str(error)):
                raise Unusable(f"it does not import: {_last_line(error)}") from None
            self._open(full=True)
        except BaseException:
            self.close()
            raise

    def _target(self) -> Target:
        options, environment = self._lab.options, self.environment
        env = {**options.profile.env, **self._repro.env, **environment.env}
        # Variables can steer an import, so nothing is kept from one that the repro has set them for.
        ours = self._repro.env.items() <= options.profile.env.items()
        return Target(
            environment.python,
            environment.readable,
            env,
            options.profile.import_name,
            self._repro.device,
            state=environment.state if ours and "PYTHONPATH" not in env else None,
            cache=options.cache_dir.resolve() if ours else None,
        )


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2][:300]
