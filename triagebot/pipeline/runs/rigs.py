"""The builds that one repro has open, and the versions of the other packages that each is tried with."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime as dt
import functools
import threading
from collections.abc import Callable, Iterator, Mapping

from packaging.requirements import Requirement

from triagebot.builds.install import Needs, Unusable
from triagebot.builds.timeline import Build
from triagebot.events import Working
from triagebot.model import replace
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.runs.records import Record, unusable
from triagebot.pipeline.runs.rig import Opener, Rig
from triagebot.repro import Repro

OPEN_RIGS = 4  # each holds a build on disk and an interpreter in memory; two boundaries need four


@dataclasses.dataclass(frozen=True)
class Anchor:
    """The build that showed the bug, and the other packages that it had."""

    build: Build
    packages: Mapping[str, str]


def fittings(repro: Repro, build: Build, anchor: Anchor | None) -> list[Needs]:
    """Best first: the anchor's versions, those of this build's date, and any that work.

    The reporter's pins are kept to the last, and even then where they fit.
    """
    requirements = [Requirement(text) for text in repro.dependencies]
    pins = {r.name: s.version for r in requirements for s in r.specifier if s.operator == "=="}
    unpinned = tuple(r.name if r.name in pins else str(r) for r in requirements)
    reported = dt.datetime.combine(repro.date, dt.time.max, dt.timezone.utc) if repro.date else None
    latest = max(filter(None, [build.date, anchor.build.date if anchor else None, reported]), default=None)
    held = anchor.packages if anchor and anchor.build != build else {}
    options = [
        Needs(repro.dependencies, held, latest if build.date else None, repro.device),
        Needs(repro.dependencies, {}, build.date, repro.device),
        Needs(unpinned, pins, build.date, repro.device),
        Needs(unpinned, {}, build.date, repro.device),
    ]
    return [needs for i, needs in enumerate(options) if needs not in options[:i]]


@dataclasses.dataclass(eq=False)
class _Slot:
    build: Build
    needs: Needs
    get: Callable[[], Rig]  # waits, if the rig is being opened ahead
    in_use: bool = False

    def close(self) -> None:
        with contextlib.suppress(Exception):  # a rig that did not open has nothing to close
            self.get().close()


class Rigs(contextlib.ExitStack):
    """Lends each rig to one thread at a time."""

    def __init__(self, lab: Lab, repro: Repro) -> None:
        super().__init__()
        self.lab, self.repro, self._installer = lab, repro, lab.installer
        self.anchor: Anchor | None = None
        self._slots: list[_Slot] = []  # the least recently used first
        self._lock = threading.Lock()
        self.callback(self.close_down_to, 0)

    def opener(self, build: Build, fitting: int) -> Opener:
        return self._opener(build, fittings(self.repro, build, self.anchor)[fitting])

    def is_open(self, build: Build) -> bool:
        return any(slot.build == build for slot in tuple(self._slots))

    @contextlib.contextmanager
    def use(self, build: Build, fitting: int = 0) -> Iterator[Rig]:
        needs = fittings(self.repro, build, self.anchor)[fitting]
        with self._lock:
            idle = (s for s in self._slots if (s.build, s.needs, s.in_use) == (build, needs, False))
            slot = next(idle, None) or _Slot(build, needs, functools.cache(lambda: self._open(build, needs)))
            slot.in_use = True
            self._slots = [*(other for other in self._slots if other is not slot), slot]
        try:
            self.close_down_to(OPEN_RIGS)
            rig = slot.get()
        except BaseException:
            with self._lock:
                self._slots.remove(slot)
            raise
        try:
            yield rig
        finally:
            slot.in_use = False

    def open_ahead(self, build: Build, anchor: Build) -> None:
        """Get `build` ready in the background, as it will be wanted if `anchor` shows the bug."""
        with contextlib.suppress(Unusable), self.opener(anchor, 0)(False) as environment:
            needs = fittings(self.repro, build, Anchor(anchor, environment.packages))[0]
            opening = self.lab.background.submit(self._open, build, needs)
            self._slots.append(_Slot(build, needs, opening.result))

    def first_fit(self, build: Build, look: Callable[[Rig, Record], Record]) -> Record:
        """`look` at the build with each different choice of other packages, until one can be judged."""
        looks: list[Record] = []
        for fitting in range(len(fittings(self.repro, build, self.anchor))):
            record = Record(key=build.key, fitting=fitting)
            try:
                with self.opener(build, fitting)(False) as environment:
                    record = replace(record, packages=dict(environment.packages))
                    if any(earlier.packages == record.packages for earlier in looks):
                        continue
                    with self.use(build, fitting) as rig:
                        record = look(rig, record)
            except Unusable as error:
                record = record.after(unusable(error))
            looks.append(record)
            if not record.may_depend_on_packages:
                break
        return looks[-1] if looks[-1].verdict in ("good", "bad") else looks[0]

    def close_down_to(self, count: int) -> None:
        with self._lock:
            spare = [slot for slot in self._slots if not slot.in_use][: max(0, len(self._slots) - count)]
            self._slots = [slot for slot in self._slots if slot not in spare]
        for slot in spare:
            slot.close()

    def _opener(self, build: Build, needs: Needs) -> Opener:
        self.lab.check_time()
        return lambda full: self._installer.open(build, dataclasses.replace(needs, full=full))

    def _open(self, build: Build, needs: Needs) -> Rig:
        self.lab.options.emit(Working(f"running {self.lab.options.profile.package} {build.version}"))
        return Rig(self.lab, self.repro, self._opener(build, needs))
