"""From a build to an environment that a repro can run in."""

from __future__ import annotations

import json
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from triagebot.builds import archive, nvidia
from triagebot.builds.cache import BUILDS, Cache
from triagebot.builds.companion import find_companion
from triagebot.builds.interpreter import Interpreter
from triagebot.builds.requirements import applicable, closure, declared
from triagebot.builds.resolver import Problem, resolve
from triagebot.builds.store import Holding, entry_name
from triagebot.builds.timeline import Build, base
from triagebot.builds.venv import make_venv, site_packages
from triagebot.builds.web import Web
from triagebot.builds.wheel import Unusable, Wheel, digest
from triagebot.config import Options
from triagebot.errors import TriagebotError

__all__ = ["Environment", "Installer", "Needs", "Unusable"]


@dataclass(frozen=True)
class Needs:
    """What a repro wants beside the build."""

    requirements: tuple[str, ...] = ()
    prefer: Mapping[str, str] = field(default_factory=dict)  # versions to keep where they fit
    as_of: datetime | None = None  # the date for choosing the rest; None: the build's own
    device: str = "cpu"
    full: bool = False  # NVIDIA's real libraries, even for the CPU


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
        self._profile = profile = options.profile
        self._emit = options.emit
        self._python = interpreter
        self._web = Web(profile)
        self._cache = Cache(options.cache_dir.resolve(), profile.limits.cache_gb * 1e9)
        self._seen: dict[tuple[str, str], Wheel] = {}  # the other packages of the environments so far
        aliases = [source.package for source in (profile.releases, profile.nightlies) if source]
        self._own_names = {str(canonicalize_name(name)) for name in (profile.package, *aliases) if name}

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
        with self._cache.lease(f"scratch-{secrets.token_hex(12)}") as entry:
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
        others = self._others(build, needs, slim, holding)
        wheels = [build.wheel, *others]
        holding.all_unpacked(wheels)
        folders = [holding.unpacked(wheel).files for wheel in wheels]
        # NVIDIA's libraries are found by paths relative to torch's, so they must share a folder with it.
        merged = any(nvidia.is_nvidia(wheel.name) for wheel in others)

        def make(venv: Path) -> None:
            make_venv(venv, self._python, folders, merged)
            if slim:
                nvidia.make_stand_ins([folder / "site" for folder in folders], venv / "stand-ins")

        venv = holding.entry(f"venv-{digest(self._python, folders, slim)}")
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

    def _others(self, build: Build, needs: Needs, slim: bool, holding: Holding) -> list[Wheel]:
        """The wheels to install beside `build`. The choice is made once, and then read from the cache."""
        undeclared = [
            each.install
            for each in self._profile.requires
            if not each.before or base(build.number) < Version(each.before)
        ]
        wanted = applicable([*needs.requirements, *undeclared], self._python)
        problem = Problem(
            requirements=tuple(wanted),
            without=frozenset(self._own_names),
            prefer={canonicalize_name(name): version for name, version in sorted(needs.prefer.items())},
            as_of=needs.as_of or build.date,
            indexes=tuple(dict.fromkeys([self._web.user_index, build.index])),
        )

        def choose(folder: Path) -> None:
            wheels = sorted(self._choose(build, problem, slim, holding), key=lambda wheel: wheel.name)
            holding.all_unpacked(wheels)  # a choice that cannot be installed is not kept
            rows = [(w.filename, w.url, w.sha256, w.uploaded and w.uploaded.isoformat()) for w in wheels]
            (folder / "wheels.json").write_text(json.dumps(rows))

        facts = (sorted(map(str, wanted)), problem.prefer, str(problem.as_of), problem.indexes)
        profile = (sorted(self._own_names), self._profile.companions)
        choice = holding.entry(f"choice-{digest(build.key, self._python, slim, facts, profile)}")
        choice.fill(choose)
        wheels = [
            Wheel(filename, url, sha256, time and datetime.fromisoformat(time), edition=self._web.edition)
            for filename, url, sha256, time in json.loads((choice.files / "wheels.json").read_text())
        ]
        self._seen |= {(wheel.name, str(wheel.version)): wheel for wheel in wheels}
        return wheels

    def _choose(self, build: Build, problem: Problem, slim: bool, holding: Holding) -> list[Wheel]:
        asked = {each.name for each in problem.requirements}
        companions = [
            find_companion(self._web, build, name, self._own_names, self._python)
            for name in sorted(asked & {canonicalize_name(name) for name in self._profile.companions})
        ]
        given = self._own_names | {wheel.name for wheel in companions}

        def is_needed(name: str) -> bool:
            return name not in given and (name in asked or not (slim and nvidia.is_for_gpu(name)))

        def requires(wheel: Wheel, extras: set[str]) -> list[Requirement]:
            return [r for r in declared(holding.metadata(wheel), self._python, extras) if is_needed(r.name)]

        extras = {extra for each in problem.requirements if each.name in given for extra in each.extras}
        needed = [each for each in problem.requirements if is_needed(each.name)]
        needed += [each for wheel in (build.wheel, *companions) for each in requires(wheel, extras)]
        preferred = {pair[0]: self._seen[pair] for pair in problem.prefer.items() if pair in self._seen}
        wheels = closure(needed, preferred, requires)
        if wheels is None:
            without = frozenset(name for name in (*given, *nvidia.TRITON) if not is_needed(name))
            memory = holding.entry(f"uv-{digest()}")
            memory.fill(lambda folder: None)
            problem = replace(problem, requirements=tuple(needed), without=without)
            wheels = resolve(problem, self._python, self._web, memory.state)
        return [*companions, *(wheel for wheel in wheels if is_needed(wheel.name))]
