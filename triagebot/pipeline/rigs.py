"""The builds that one repro has open, and the versions of the other packages that each is tried with."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime as dt
import threading
from collections.abc import Callable, Mapping

from packaging.requirements import Requirement

from triagebot.builds.install import Needs, Unusable
from triagebot.builds.timeline import Build
from triagebot.events import Working
from triagebot.model import replace
from triagebot.pipeline.lab import Lab
from triagebot.pipeline.records import Record, unusable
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
        self._lock = threading.Lock()
        self.callback(self.close_all)

    def choices(self, build: Build) -> list[Needs]:
        return fittings(self.repro, build, self.anchor, self.held)

    def opener(self, build: Build, fitting: int) -> Opener:
        needs = self.choices(build)[fitting]
        return lambda full: self.lab.installer.open(build, dataclasses.replace(needs, full=full))

    def is_open(self, build: Build) -> bool:
        return any(build == opened for opened, _ in self._open)

    def get(self, build: Build, fitting: int) -> Rig:
        with self._lock:
            if rig := self._open.pop((build, fitting), None):
                return self._open.setdefault((build, fitting), rig)
            self._close_down_to(OPEN_RIGS - 1)
        self.lab.options.emit(Working(f"running {self.lab.options.profile.package} {build.version}"))
        rig = Rig(self.lab, self.repro, self.opener(build, fitting))
        with self._lock:
            return self._open.setdefault((build, fitting), rig)

    def first_fit(self, build: Build, look: Callable[[Rig, Record], Record]) -> Record:
        """`look` at the build with each different choice of other packages, until one can be judged."""
        looks: list[Record] = []
        for fitting in range(len(self.choices(build))):
            record = Record(key=build.key, fitting=fitting)
            try:
                with self.opener(build, fitting)(False) as environment:
                    record = replace(record, packages=dict(environment.packages))
                    if any(earlier.packages == record.packages for earlier in looks):
                        continue
                    record = look(self.get(build, fitting), record)
            except Unusable as error:
                record = record.after(unusable(error))
            looks.append(record)
            if not record.may_depend_on_packages:
                break
            with self._lock:
                self._open.pop((build, fitting), contextlib.ExitStack()).close()
        return looks[-1] if looks[-1].verdict in ("good", "bad") else looks[0]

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
