"""The builds that one repro has open, and the versions of the other packages that each is tried with."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime as dt
from collections.abc import Iterator, Mapping

from packaging.requirements import Requirement

from triagebot.builds.install import Needs, Unusable
from triagebot.builds.timeline import Build
from triagebot.events import Working
from triagebot.pipeline.lab import Lab
from triagebot.pipeline.rig import Opener, Rig
from triagebot.repro import Repro

OPEN_RIGS = 4  # each holds a build on disk and an interpreter in memory; two boundaries need four


def fittings(repro: Repro, build: Build, anchor: Build | None, held: Mapping[str, str]) -> list[Needs]:
    """Best first: the `held` versions of the `anchor` build, those of this one's date, and any that work.

    The reporter's pins are kept to the last, and even then where they fit.
    """
    requirements = [Requirement(text) for text in repro.dependencies]
    pins = {r.name: s.version for r in requirements for s in r.specifier if s.operator == "=="}
    unpinned = tuple(r.name if r.name in pins else str(r) for r in requirements)
    reported = dt.datetime.combine(repro.date, dt.time.max, dt.timezone.utc) if repro.date else None
    latest = max(filter(None, [build.date, anchor.date if anchor else None, reported]), default=None)
    options = [
        Needs(repro.dependencies, held, latest if build.date else None, repro.device),
        Needs(repro.dependencies, {}, build.date, repro.device),
        Needs(unpinned, pins, build.date, repro.device),
        Needs(unpinned, {}, build.date, repro.device),
    ]
    return [needs for i, needs in enumerate(options) if needs not in options[:i]]


class Rigs(contextlib.ExitStack):
    def __init__(self, lab: Lab, repro: Repro) -> None:
        super().__init__()
        self.lab, self.repro = lab, repro
        self.anchor: Build | None = None
        self.held: Mapping[str, str] = {}
        self._open: dict[tuple[Build, int], Rig] = {}
        self.callback(self.close_all)

    def choices(self, build: Build) -> list[Needs]:
        return fittings(self.repro, build, self.anchor, self.held)

    def opener(self, build: Build, fitting: int) -> Opener:
        needs = self.choices(build)[fitting]
        return lambda full: self.lab.installer.open(build, dataclasses.replace(needs, full=full))

    def is_open(self, build: Build) -> bool:
        return any(build == opened for opened, _ in self._open)

    def get(self, build: Build, fitting: int) -> Rig:
        rig = self._open.pop((build, fitting), None)
        if not rig:
            self._close_down_to(OPEN_RIGS - 1)
            self.lab.options.emit(Working(f"running {self.lab.options.profile.package} {build.version}"))
            rig = Rig(self.lab, self.repro, self.opener(build, fitting))
        self._open[build, fitting] = rig
        return rig

    def candidates(self, build: Build) -> Iterator[tuple[int, Rig | Unusable]]:
        """The build with each different choice of other packages, until the caller is content."""
        tried: list[Mapping[str, str]] = []
        for fitting in range(len(self.choices(build))):
            try:
                with self.opener(build, fitting)(False) as environment:
                    if environment.packages in tried:
                        continue
                    tried.append(environment.packages)
                    rig = self.get(build, fitting)
            except Unusable as error:
                yield fitting, error
            else:
                yield fitting, rig

    def hold(self, anchor: Build, packages: Mapping[str, str], fitting: int) -> None:
        """From now on, prefer the packages with which `anchor` showed the bug."""
        rig = self._open.pop((anchor, fitting), None)
        self.close_all()
        self.anchor, self.held = anchor, packages
        self._open = {(anchor, 0): rig} if rig else {}

    def close_all(self) -> None:
        self._close_down_to(0)

    def _close_down_to(self, count: int) -> None:
        while len(self._open) > count:
            self._open.pop(next(iter(self._open))).close()
