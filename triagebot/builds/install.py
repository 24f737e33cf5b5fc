"""Installs a build into an environment that a repro can run in."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from triagebot.builds import download, nvidia, venv
from triagebot.builds.cache import BUILDS, Cache, Entry, measure
from triagebot.builds.choice import Chooser, Needs
from triagebot.builds.interpreter import Interpreter
from triagebot.builds.requirements import applicable
from triagebot.builds.resolver import Problem, resolve
from triagebot.builds.store import DOWNLOAD_SIZE, Store, entry_name
from triagebot.builds.timeline import Build
from triagebot.builds.web import Web
from triagebot.builds.wheel import Unusable
from triagebot.config import Options
from triagebot.errors import TriagebotError
from triagebot.model import fingerprint

__all__ = ["Environment", "Installer", "Needs", "Unusable", "trim"]


@dataclass(frozen=True)
class Environment:
    python: Path
    readable: tuple[Path, ...]  # all that it reads beyond the system's folders
    env: Mapping[str, str]
    site: Path  # holds the build's files
    packages: Mapping[str, str]  # the others, and their versions
    state: Path  # kept and evicted with the build
    stand_ins: bool


def _cache(options: Options) -> Cache:
    return Cache(options.cache_dir.resolve(), options.profile.limits.cache_gb * 1e9)


def trim(options: Options) -> None:
    """Bring the cache back under its limit, which builds in use may have passed."""
    with suppress(OSError):
        _cache(options).make_room()


class Installer:
    """Safe to use from several threads, and beside other processes on the same cache."""

    def __init__(self, options: Options, interpreter: Interpreter, device: str = "cpu") -> None:
        profile = options.profile
        self._emit = options.emit
        self._python, self._cuda = interpreter, device == "cuda"
        self._web = Web(profile)
        self._cache, self._profile = _cache(options), profile

    def halt(self) -> None:
        """End the downloads that other threads have under way."""
        self._web.close()

    @contextmanager
    def open(self, build: Build, needs: Needs) -> Iterator[Environment]:
        """Raises Unusable for the build's own faults, and TriagebotError for the network's or the disk's."""
        with self._store(build.python, needs.device) as store:
            with self._disk_errors():
                environment = self._install(build, needs, store)
            yield environment

    @contextmanager
    def unpack(self, build: Build) -> Iterator[Path]:
        """Give a folder that holds the files of this wheel and of no other."""
        with self._store(build.python) as store:
            with self._disk_errors():
                site = store.site(build.wheel)
            yield site

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Give a temporary folder that the files of builds can be hard-linked into."""
        with self._cache.lease(f"scratch-{secrets.token_hex(16)}") as entry:
            entry.files.mkdir()
            try:
                yield entry.files
            finally:
                shutil.rmtree(entry.files)

    @contextmanager
    def tools(
        self, requirements: Sequence[str], python: Interpreter, as_of: datetime, folder: Path
    ) -> Iterator[None]:
        """Make `folder` an environment with a source build's requirements, as wheels of the user's index."""
        wanted = tuple(applicable(requirements, python))
        problem = Problem(wanted, frozenset(), {}, as_of, (self._web.user_index,))
        with self._store(python) as store:
            wheels = resolve(problem, python, self._web, store.uv_cache()) if wanted else []
            shutil.rmtree(folder, ignore_errors=True)
            venv.merge([entry.files for entry in store.installed(wheels)], folder, python)
            yield

    def lease(self, name: str) -> AbstractContextManager[Entry]:
        return self._cache.lease(name)

    def is_cached(self, build: Build) -> bool:
        # The name goes first, because the key may cost a request.
        same_name = self._cache.folder.glob(f"{BUILDS}/{build.wheel.name}-{build.number}-*")
        return any(same_name) and self._entry(build).ready

    def download_size(self, build: Build) -> int:
        """Return the bytes that were fetched for a cached build, or 0 for another."""
        with suppress(FileNotFoundError, ValueError):
            return int((self._entry(build).folder / DOWNLOAD_SIZE).read_text())
        return 0

    def peek(self, build: Build, member: str) -> bytes | None:
        """Read one file of the wheel, without a full download where the server allows."""
        if not self.is_cached(build):
            return download.peek(self._web, build.wheel, member.__eq__)
        with self.unpack(build) as site:
            return (site / member).read_bytes() if (site / member).is_file() else None

    def _entry(self, build: Build) -> Entry:
        return self._cache.entry(entry_name(build.wheel, build.python or self._python, self._cuda))

    def _store(self, python: Interpreter | None, device: str = "cpu") -> Store:
        cuda = self._cuda or device == "cuda"
        return Store(self._cache, python or self._python, self._web, self._emit, cuda)

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TriagebotError(
                f"cannot write to the cache in {self._cache.folder}: {error.strerror or error}; "
                "free some space there, or choose another folder with --cache-dir"
            ) from None

    def _install(self, build: Build, needs: Needs, store: Store) -> Environment:
        cpu_only = needs.device == "cpu" and not needs.full and nvidia.compiler() is not None
        python = build.python or self._python
        others = Chooser(self._profile, python, self._web).others(build, needs, cpu_only, store)
        installed = store.installed([build.wheel, *others])
        folders = [entry.files for entry in installed]
        merged = store.entry(f"venv-{fingerprint(folders, cpu_only)}")
        site, stand_ins = venv.site_packages(merged.files, python), merged.files / "stand-ins"

        def make(folder: Path) -> int:
            with ThreadPoolExecutor(1) as thread:
                sites = [venv.site_packages(each, python) for each in folders if cpu_only]
                made = thread.submit(nvidia.make_stand_ins, sites, stand_ins)
                venv.merge(folders, folder, python, link_data=True)
                made.result()
            return measure(stand_ins)  # the other files are counted with their wheels

        merged.fill(make)
        installed[0].state.mkdir(exist_ok=True)
        # The environment must be evicted before its wheels, or its hard links would keep their files on disk.
        for entry in installed:
            entry.touch()
        return Environment(
            python=merged.files / "bin" / "python",
            readable=(python.prefix, merged.files, *folders, site),
            env={"LD_LIBRARY_PATH": str(stand_ins)} if stand_ins.exists() else {},
            site=site,
            packages={wheel.name: str(wheel.version) for wheel in others},
            state=installed[0].state,
            stand_ins=stand_ins.exists(),
        )
