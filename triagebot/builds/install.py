"""From a build to an environment that a repro can run in."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from triagebot.builds import archive, nvidia
from triagebot.builds.cache import BUILDS, Cache
from triagebot.builds.choice import Chooser, Needs
from triagebot.builds.interpreter import Interpreter
from triagebot.builds.store import Holding, entry_name
from triagebot.builds.timeline import Build
from triagebot.builds.venv import make_venv, site_packages
from triagebot.builds.web import Web
from triagebot.builds.wheel import Unusable
from triagebot.config import Options
from triagebot.errors import TriagebotError
from triagebot.model import fingerprint

__all__ = ["Environment", "Installer", "Needs", "Unusable"]


@dataclass(frozen=True)
class Environment:
    python: Path
    readable: tuple[Path, ...]  # all that it reads beyond the system's folders
    env: Mapping[str, str]
    site: Path  # holds the build's files
    packages: Mapping[str, str]  # the others, and their versions
    state: Path  # kept and evicted with the build
    stand_ins: bool


class Installer:
    """Safe to use from several threads, and beside other processes on the same cache."""

    def __init__(self, options: Options, interpreter: Interpreter) -> None:
        profile = options.profile
        self._emit = options.emit
        self._python = interpreter
        self._web = Web(profile)
        self._cache = Cache(options.cache_dir.resolve(), profile.limits.cache_gb * 1e9)
        self._chooser = Chooser(profile, interpreter, self._web)

    def __enter__(self) -> Installer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.halt()
        with suppress(OSError):
            self._cache.make_room()

    def halt(self) -> None:
        """End the downloads that other threads have under way."""
        self._web.close()

    @contextmanager
    def open(self, build: Build, needs: Needs) -> Iterator[Environment]:
        """Raises Unusable for the build's own faults, and TriagebotError for the network's or the disk's."""
        with Holding(self._cache, self._web, self._emit) as holding:
            with self._disk_errors():
                environment = self._install(build, needs, holding)
            yield environment

    @contextmanager
    def unpack(self, build: Build) -> Iterator[Path]:
        """The wheel's files alone."""
        with Holding(self._cache, self._web, self._emit) as holding:
            with self._disk_errors():
                entry = holding.unpacked(build.wheel)
            yield entry.files / "site"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder that builds can be hard-linked into. If this process is killed, the next removes it."""
        with self._cache.lease(f"scratch-{secrets.token_hex(16)}") as entry:
            entry.files.mkdir()
            try:
                yield entry.files
            finally:
                shutil.rmtree(entry.files)

    def is_cached(self, build: Build) -> bool:
        # The name goes first, because the key may cost a request.
        namesakes = self._cache.folder.glob(f"{BUILDS}/{build.wheel.name}-{build.number}-*")
        return any(namesakes) and self._cache.entry(entry_name(build.wheel)).ready

    def size(self, build: Build) -> int:
        """The bytes that a cached build takes."""
        return self._cache.entry(entry_name(build.wheel)).size()

    def peek(self, build: Build, member: str) -> bytes | None:
        """One file of the wheel, without a full download where the server allows."""
        if not self.is_cached(build):
            return archive.peek(self._web, build.wheel, member.__eq__)
        with self.unpack(build) as site:
            return (site / member).read_bytes() if (site / member).is_file() else None

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TriagebotError(
                f"cannot write to the cache in {self._cache.folder}: {error.strerror or error}; "
                "free some space there, or choose another folder with --cache-dir"
            ) from None

    def _install(self, build: Build, needs: Needs, holding: Holding) -> Environment:
        slim = needs.device == "cpu" and not needs.full and nvidia.compiler() is not None
        others = self._chooser.others(build, needs, slim, holding)
        wheels = [build.wheel, *others]
        holding.all_unpacked(wheels)
        folders = [holding.unpacked(wheel).files for wheel in wheels]
        # NVIDIA's libraries are found by paths relative to torch's, so they must share a folder with it.
        merged = any(nvidia.is_nvidia(wheel.name) for wheel in others)

        def make(venv: Path) -> None:
            make_venv(venv, self._python, folders, merged)
            if slim:
                nvidia.make_stand_ins([folder / "site" for folder in folders], venv / "stand-ins")

        venv = holding.entry(f"venv-{fingerprint(self._python, folders, slim)}")
        venv.fill(make)
        state = holding.unpacked(build.wheel).state / self._python.version
        state.mkdir(parents=True, exist_ok=True)
        stand_ins = (venv.files / "stand-ins").exists()
        return Environment(
            python=venv.files / "bin" / "python",
            readable=(self._python.prefix, venv.files, *(() if merged else folders)),
            env={"LD_LIBRARY_PATH": str(venv.files / "stand-ins")} if stand_ins else {},
            site=site_packages(venv.files, self._python) if merged else folders[0] / "site",
            packages={wheel.name: str(wheel.version) for wheel in others},
            state=state,
            stand_ins=stand_ins,
        )
