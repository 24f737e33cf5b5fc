"""Plays a world without installs: its builds are plain folders, and a few harnesses serve them all.

Everything else is the real bot. A flaky or hanging world gets the real runner too, since how its runs are
started matters, unless the luck of its processes is drawn here. The scripts are the generator's own,
so no sandbox is used.
"""

from __future__ import annotations

import contextlib
import dataclasses
import random
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from unittest import mock

from benchmarks.worlds.play import Result, make_profile, score, wheel_files, write_history
from benchmarks.worlds.world import World
from tests.support.history import write_files
from triagebot.builds.install import Environment
from triagebot.builds.timeline import Build
from triagebot.builds.wheel import Wheel
from triagebot.config import Limits, Options
from triagebot.trial.observation import Observation, Start
from triagebot.trial.runner import Harness, ImportFailedError, Runner, Target
from triagebot.trial.sandbox import Sandbox

PYTHON = Path(getattr(sys, "_base_executable", sys.executable))
_idle: dict[str, list[tuple[Harness, Path]]] = {}  # by package; the path is a link to the build in hand


class Folders(contextlib.ExitStack):
    """Stands in for the installer."""

    def __init__(self, root: Path, *_: object) -> None:
        super().__init__()
        self._root = root

    @contextlib.contextmanager
    def open(self, build: Build, needs: object) -> Iterator[Environment]:
        site = self._root / build.version
        yield Environment(PYTHON, (site,), {}, site, {}, self._root, stand_ins=False)

    def unpack(self, build: Build) -> contextlib.nullcontext[Path]:
        return contextlib.nullcontext(self._root / build.version)

    def peek(self, build: Build, member: str) -> bytes | None:
        file = self._root / build.version / member
        return file.read_bytes() if file.is_file() else None

    def scratch(self) -> contextlib.nullcontext[Path]:
        return contextlib.nullcontext(Path(mkdtemp(dir=self._root)))

    def is_cached(self, build: Build) -> bool:
        return True

    def download_size(self, build: Build) -> int:
        return 0

    def halt(self) -> None:
        """There is nothing to stop."""


class SharedRunner(contextlib.ExitStack):
    """Runs each trial in a harness that has imported nothing, and remembers those that are steady."""

    import_seconds = 1.0

    def __init__(self, world: World, memory: dict[object, Observation], target: Target, site: Path) -> None:
        super().__init__()
        self._memory, self._module, self._site, self._target = memory, target.module, site, target
        build = world.build(site.name)
        self._is_steady = world.script_steady and (
            world.flaky or all(each.steady for each in ([build] if build else world.builds))
        )
        files = [path for path in sorted(site.rglob("*")) if path.is_file() and path.suffix != ".pyc"]
        self._code = tuple(
            p.read_bytes() for p in files if p.name != "version.py" or "version" in world.script
        )
        if failure := self._observe(f"import {target.module}", 10, True).raised:
            raise ImportFailedError(str(failure.root))

    def serves(self, target: Target) -> bool:
        return target == self._target

    def has_run(self, script: str) -> bool:
        return False

    def under(self, sandbox: Sandbox) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    def run(self, script: str, seconds: float, start: Start, *, trace: bool, **how: object) -> Observation:
        run = self._observe(script, seconds, self._is_steady, trace=self._module if trace else None, **how)
        return dataclasses.replace(run, start=start, process=secrets.token_hex(8))

    def _observe(self, script: str, seconds: float, is_steady: bool, **how: object) -> Observation:
        key = (self._code, script, *how.values())
        if not (is_steady and key in self._memory):
            idle = _idle.setdefault(self._module, [])
            try:
                harness, link = idle.pop()
            except IndexError:
                harness, link = _start(self._module)
            link.unlink(missing_ok=True)
            link.symlink_to(self._site / self._module)
            self._memory[key], is_reusable = harness.trial(script, seconds, **how)
            idle.append((harness, link)) if is_reusable else harness.close()
        return self._memory[key]


class DrawingRunner(contextlib.ExitStack):
    """Draws the luck of each process of a build whose bug varies by process, and starts none.

    To the search, a process costs as much as one that imports torch, so it makes no spare runs.
    """

    import_seconds = 1.0

    def __init__(self, world: World, memory: dict[object, Observation], target: Target, site: Path) -> None:
        super().__init__()
        self._target, self._threshold, self._runners = target, 0, []
        for chance in (0, 255):
            copy = Path(shutil.copytree(site, Path(mkdtemp(dir=site.parent), site.name)))
            for path in copy.rglob("*.py"):
                if found := re.search(r"CHANCE < (\d+)", text := path.read_text()):
                    self._threshold = int(found[1])
                    path.write_text(text.replace("os.urandom(1)[0]", str(chance)))
            self._runners.append(SharedRunner(world, memory, target, copy))
        self._server, self._scripts = self._new_process(), set[str]()

    def _new_process(self) -> tuple[str, SharedRunner]:
        return secrets.token_hex(8), self._runners[random.randrange(256) >= self._threshold]

    def serves(self, target: Target) -> bool:
        return target == self._target

    def has_run(self, script: str) -> bool:
        return script in self._scripts

    def under(self, sandbox: Sandbox) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    def run(self, script: str, seconds: float, start: Start, **how: Any) -> Observation:
        process, runner = self._new_process() if start == "fresh" else self._server
        if start != "fresh":
            start = "fork" if script in self._scripts else "apart"
            self._scripts.add(script)
        return dataclasses.replace(runner.run(script, seconds, start, **how), process=process)


def _start(module: str) -> tuple[Harness, Path]:
    folder = Path(mkdtemp(prefix="world-site-"))
    (folder / module).mkdir()  # so that the harness's own imports see the name
    env = {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    harness = Harness(Sandbox(), Target(PYTHON, (folder,), env, module, "cpu"), Limits(), None)
    harness.callback(shutil.rmtree, folder)
    harness.load(None, ["random", "threading"])
    (folder / module).rmdir()
    return harness, folder / module


def _runner(
    world: World,
    drawn: bool,
    memory: dict[object, Observation],
    sandbox: Sandbox,
    target: Target,
    limits: Limits,
) -> Any:
    site = target.readable[-1]
    if drawn:
        return DrawingRunner(world, memory, target, site)
    if world.flaky or world.kind == "hang":
        return Runner(sandbox, dataclasses.replace(target, env={"PYTHONPATH": str(site)}), limits)
    return SharedRunner(world, memory, target, site)


def _listing(world: World, web: object, index: str, project: str) -> list[Wheel]:
    builds = [build for build in world.builds if build.listed and index.endswith(f"/{build.channel}/")]
    return [Wheel(f"{project}-{b.version}-py3-none-any.whl", index, b.version, b.date) for b in builds]


def play_quickly(world: World, replay: bool = False, jobs: int = 1, drawn: bool = False) -> Result:
    with TemporaryDirectory(prefix="world-") as name:
        folder = Path(name)
        shas = write_history(world, folder / "git") if world.has_git else []
        for build in world.builds:
            write_files(folder / build.version, wheel_files(world, build, shas))
        profile = make_profile(world, "http://127.0.0.1:1/", folder / "git")
        repo = folder / "git" if shas else None
        options = Options(profile, None, folder / "cache", not repo, repo, sandbox=False, jobs=jobs)
        with (
            mock.patch.dict("os.environ", UV_PYTHON_DOWNLOADS="never"),
            mock.patch("triagebot.builds.listing.list_wheels", partial(_listing, world)),
            mock.patch("triagebot.builds.listing.Listing._reachable", lambda self, pages: pages),
            mock.patch("triagebot.runs.session.Installer", partial(Folders, folder)),
            mock.patch("triagebot.runs.executor.Runner", partial(_runner, world, drawn, {})),
        ):
            return score(world, options, replay)
