"""What the harness does to torch, for a script that uses it."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import zlib
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

PASSED = ".passed-"  # starts the name of the file that stands for a check of the CPU that passed


def reseed() -> None:
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()


class ShareCompilerWork:
    """An import hook, through which inductor's one-time work serves more runs."""

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        patch = _PATCHES.get(name)
        if not (patch and (spec := PathFinder.find_spec(name, path))):
            return None
        loader: Any = spec.loader
        load = loader.exec_module
        loader.exec_module = lambda module: (load(module), patch(module))
        return spec


def _check_cpu_once(module: ModuleType) -> None:
    """Inductor tries each instruction set in a new interpreter, in every process. One success is enough."""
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


def _compile_against_wheel(module: ModuleType) -> None:
    """Compiled headers go by torch's path, so name the wheel's own folder and not each environment's."""
    torch, options = Path(str(module.__file__)).parents[1], getattr(module, "BuildOptionsBase", None)
    wheel = (torch / "include").resolve().parent
    is_linked = (torch / "include").is_symlink() and (wheel / "_inductor").is_dir()

    def moved(folders: Callable[[object], list[str]]) -> Callable[[object], list[str]]:
        return lambda self: [str(each).replace(str(torch), str(wheel)) for each in folders(self)]

    for name in ("get_include_dirs", "get_libraries_dirs"):
        if hasattr(options, name) and is_linked:
            setattr(options, name, moved(getattr(options, name)))


_PATCHES = {
    "torch._inductor.cpu_vec_isa": _check_cpu_once,
    "torch._inductor.cpp_builder": _compile_against_wheel,
}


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
