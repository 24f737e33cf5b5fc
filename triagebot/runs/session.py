"""What one command works with: the builds on offer, the sandbox, the executor and the time that is left."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import platform
import shutil
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from triagebot.blame.clone import local_history
from triagebot.builds.catalog import Catalog
from triagebot.builds.install import Installer, trim
from triagebot.builds.timeline import Build
from triagebot.builds.wheel import local_wheel
from triagebot.config import Options
from triagebot.errors import Stopped, UsageError
from triagebot.runs.executor import Executor
from triagebot.runs.pool import Pool
from triagebot.runs.spec import Setup
from triagebot.shared import Shared
from triagebot.trial.sandbox import Sandbox, choose

# What one job takes with torch: an interpreter that compiles, and an unpacked build.
JOB_MEMORY, JOB_DISK = 2 << 30, 2 << 30
# Idle interpreters each hold a build on disk and some memory. A search keeps a few more than it has jobs,
# and more if there is room; a sweep has many repros for them.
IDLE_MEMORY = 700 << 20
LEAST_SPARE_RUNNERS, MOST_RUNNERS, MOST_SHARED_RUNNERS = 3, 12, 32


class Session(contextlib.ExitStack):
    def __init__(
        self, options: Options, device: str = "cpu", python: str | None = None, versions: Sequence[str] = ()
    ) -> None:
        """`python` is the reporter's, and `versions` are builds that the chosen one should cover."""
        super().__init__()
        self.options, self.device, self._wanted = options, device, (python, versions)
        self._shared = options.shared or self.enter_context(Shared())
        # Only once the pool is closed can its builds be evicted.
        self._shared.get(trim, lambda: self._shared.callback(trim, options))
        self.jobs = options.jobs or default_jobs(options)
        self._deadline = time.monotonic() + 60 * options.profile.limits.search_minutes
        self._build_seconds = 60 * options.profile.limits.build_minutes
        if options.repo and shutil.which("git"):
            local_history(options.repo, self.remaining)  # a wrong path is refused now, not after the search
        self.enter_context(self._shared.halting(self.halt))

    @property
    def own_jobs(self) -> int:
        """Its share of the jobs at this moment."""
        return max(1, self.jobs // self._shared.searches)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.options, self.device, *self._wanted)

    @cached_property
    def installer(self) -> Installer:
        return Installer(self.options, self.catalog.python, self.device)

    @cached_property
    def sandbox(self) -> Sandbox:
        """Each session has its own, to halt, but the choice is made once."""
        return type(self._shared.get(Sandbox, lambda: choose(self.options.sandbox)))()

    @cached_property
    def pool(self) -> Pool:
        # A build for a GPU is several times as large, and one that is open cannot be evicted.
        cached = int(self.options.profile.limits.cache_gb * 1e9 // JOB_DISK) if self.device == "cpu" else 0
        most = MOST_SHARED_RUNNERS if self.options.shared else min(MOST_RUNNERS, cached)
        room = _room(self.options, IDLE_MEMORY, self.jobs * JOB_MEMORY)
        size = max(self.jobs + LEAST_SPARE_RUNNERS, min(most, room))
        return self._shared.get(Pool, lambda: self._shared.enter_context(Pool(size, self.jobs)))

    @cached_property
    def executor(self) -> Executor:
        return self.enter_context(Executor(self))

    def find(self, version: str) -> Build:
        """The build of this version, or `newest`."""
        catalog = self.catalog
        builds = catalog.nightlies or catalog.releases
        if build := builds[-1] if version == "newest" else catalog.find(version):
            return build
        ranges = [f"{b[0].version} to {b[-1].version}" for b in (catalog.releases, catalog.nightlies) if b]
        raise UsageError(
            f"there is no {self.options.profile.package} {version} for Python {catalog.python.version} on "
            f"this machine; the builds run from {', and '.join(ranges)}. {' '.join(catalog.notes)}".strip()
        )

    def build_for(self, setup: Setup) -> Build:
        """What is installed for a trial. Raises Unusable for a commit that did not build."""
        build = self.find(setup.build)
        return dataclasses.replace(build, wheel=local_wheel(setup.wheel)) if setup.wheel else build

    @contextlib.contextmanager
    def building(self) -> Iterator[float]:
        """Give the seconds that are left for source builds. The search's own clock stops meanwhile."""
        self.check_time()
        start = time.monotonic()
        try:
            yield self._build_seconds
        finally:
            spent = time.monotonic() - start
            self._build_seconds -= spent
            if self._deadline:
                self._deadline += spent

    def remaining(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def check_time(self) -> None:
        if not self.remaining():
            minutes = self.options.profile.limits.search_minutes
            raise Stopped(f"The search used up its {minutes:g} minutes; run it again to go on")

    def halt(self) -> None:
        """End the runs and downloads that are under way, and refuse new ones."""
        self._deadline = 0
        for name in {"sandbox", "installer"}.intersection(vars(self)):
            getattr(self, name).halt()

    def __exit__(self, *exception: Any) -> bool | None:
        self.halt()
        return super().__exit__(*exception)

    def notes(self) -> tuple[str, ...]:
        return self.catalog.notes if "catalog" in vars(self) else ()

    def describe(self) -> dict[str, str]:
        """The environment, for the report."""
        python = {"python": self.catalog.python.version} if "catalog" in vars(self) else {}
        machine = f"{platform.system()} {platform.machine()}"
        return {**python, "platform": machine, "device": self.device, "sandbox": self.sandbox.name}


def default_jobs(options: Options) -> int:
    """As many as the cores, the memory and the cache's disk allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, _room(options)))


def _room(options: Options, memory_each: int = JOB_MEMORY, memory_taken: int = 0) -> int:
    """How many builds fit into the memory and onto the cache's disk at once."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    folder = next(
        path for path in (options.cache_dir, *options.cache_dir.absolute().parents) if path.exists()
    )
    return min((memory - memory_taken) // memory_each, shutil.disk_usage(folder).free // JOB_DISK)
