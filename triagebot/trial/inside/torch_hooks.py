"""What the harness does to torch, for a script that uses it."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import zlib
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

PASSED = ".passed-"  # starts the name of the file that stands for a check of the CPU that passed


def reseed() -> None:
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()


class RememberCpuChecks:
    """An import hook. Inductor tries each instruction set in a new interpreter, in every process."""

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch._inductor.cpu_vec_isa" else None
        if spec:
            loader: Any = spec.loader
            loader.exec_module = partial(_load_checking_once, loader.exec_module)
        return spec


def _load_checking_once(load: Callable[[ModuleType], None], module: ModuleType) -> None:
    """One success is enough for a build."""
    load(module)
    isa = getattr(module, "VecISA", None)
    if not (isa and (check := getattr(isa, "check_build", None))):
        return

    def check_once(self: object, *code: object, **more: object) -> bool:
        tried = f"{self}{getattr(self, '_arch_flags', '')}{code}{more}"
        passed = Path(os.environ["TMPDIR"], f"{PASSED}{zlib.crc32(tried.encode())}")
        if not passed.exists() and check(self, *code, **more):
            passed.touch()
        return passed.exists()

    isa.check_build = check_once


def use_stage(stage: str | None) -> None:
    """Make `torch.compile` stop after `stage`, whatever backend the script asks for."""
    if not stage:
        return
    import torch

    original = getattr(torch, "compile", None)

    def compile_to_stage(model: Any = None, **settings: Any) -> Any:
        if model is None:
            return lambda model: compile_to_stage(model, **settings)
        if stage == "no-compiler" or not original:
            return model
        if stage != "inductor":
            settings = {key: value for key, value in settings.items() if key not in ("mode", "options")}
        return original(model, **{**settings, "backend": stage})

    torch.compile = compile_to_stage


class Operators(contextlib.ExitStack):
    """Logs the ATen operators that the main thread dispatches. The profiler, unlike a mode, changes none."""

    def __init__(self, log: Callable[..., None]) -> None:
        super().__init__()
        self._log = log
        self._profile: Any = None

    def pause(self, paused: bool) -> None:
        """Recording starts when it is first resumed after torch's import."""
        autograd = getattr(sys.modules.get("torch"), "autograd", None)
        if not autograd or threading.current_thread() is not threading.main_thread():
            return
        if not (paused or self._profile):
            self.callback(self._report)
            self._profile = self.enter_context(autograd.profiler.profile(use_kineto=False))
        autograd._enable_record_function(not paused)

    def _report(self) -> None:
        with contextlib.suppress(Exception):  # a script that runs a profiler of its own spoils this one
            names = {event.name for event in self._profile.function_events}
            self._log(ops=sorted(name.partition("::")[2] for name in names if name.startswith("aten::")))
