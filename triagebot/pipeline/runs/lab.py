"""What one triage works with: the builds on offer, the sandbox, and the time that is left."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from triagebot.blame.clone import local_history
from triagebot.builds.catalog import Catalog
from triagebot.builds.install import Installer
from triagebot.builds.timeline import Build
from triagebot.config import Options, Profile
from triagebot.errors import UsageError
from triagebot.repro import Repro
from triagebot.trial.sandbox import choose


class OutOfTimeError(Exception):
    """The search's budget is spent."""


class Lab(contextlib.ExitStack):
    def __init__(self, options: Options, repro: Repro) -> None:
        super().__init__()
        check_dependencies(repro, options.profile)
        if options.repo and shutil.which("git"):
            local_history(options.repo, self.remaining)  # a wrong path is refused now, not after the search
        self.options, self.device, self._python = options, repro.device, repro.python
        self.sandbox = choose(options.sandbox)
        self.stopped: str | None = None  # why the work ended early
        self.hands = min(2, os.cpu_count() or 1)
        self.background = self.enter_context(ThreadPoolExecutor(1))
        self._deadline = time.monotonic() + 60 * options.profile.limits.search_minutes

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.options, self.device, self._python)

    @cached_property
    def installer(self) -> Installer:
        return self.enter_context(Installer(self.options, self.catalog.python))

    def find(self, version: str) -> Build:
        """The build that the user named."""
        catalog = self.catalog
        builds = catalog.nightlies or catalog.releases
        if build := builds[-1] if version == "newest" else catalog.find(version):
            return build
        ranges = [f"{b[0].version} to {b[-1].version}" for b in (catalog.releases, catalog.nightlies) if b]
        raise UsageError(
            f"there is no {self.options.profile.package} {version} for Python {catalog.python.version} on "
            f"this machine; the builds run from {', and '.join(ranges)}. {' '.join(catalog.notes)}".strip()
        )

    def halt(self) -> None:
        """End the runs and downloads that other threads have under way."""
        self._deadline = 0
        self.sandbox.halt()
        if "installer" in vars(self):
            self.installer.halt()

    def __exit__(self, *exception: Any) -> bool | None:
        self.halt()
        return super().__exit__(*exception)

    def remaining(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def check_time(self) -> None:
        if not self.remaining():
            raise OutOfTimeError

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Ends the block, and all later runs, on Ctrl-C or when the budget is spent."""
        try:
            yield
        except KeyboardInterrupt:
            if not self.options.answer_on_interrupt:
                raise
            self.halt()
            self.stopped = "The search was interrupted; run it again to go on from here"
        except OutOfTimeError:
            minutes = self.options.profile.limits.search_minutes
            self.stopped = (
                self.stopped or f"The search used up its {minutes:g} minutes; run it again to go on"
            )

    def notes(self) -> tuple[str, ...]:
        return self.catalog.notes if "catalog" in vars(self) else ()

    def describe(self) -> dict[str, str]:
        """The environment, for the report."""
        python = {"python": self.catalog.python.version} if "catalog" in vars(self) else {}
        machine = f"{platform.system()} {platform.machine()}"
        return {**python, "platform": machine, "device": self.device, "sandbox": self.sandbox.name}


def check_dependencies(repro: Repro, profile: Profile) -> None:
    """Refuse any package that the profile does not allow."""
    required = [Requirement(each.install).name for each in profile.requires]
    allowed = set(map(canonicalize_name, [profile.package, *profile.packages.values(), *required]))
    for text in repro.dependencies:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            raise UsageError(
                f"the repro's dependency {text!r} is not a requirement such as 'numpy<2'"
            ) from None
        if requirement.url or canonicalize_name(requirement.name) not in allowed:
            raise UsageError(
                f"the repro depends on {requirement.name}, which the profile does not allow; "
                "packages come from the index alone, and only those under `packages:` in the config"
            )
