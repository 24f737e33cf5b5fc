"""Wheels, each unpacked once into the cache and shared by every environment that uses it."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from triagebot.builds.archive import unpack
from triagebot.builds.cache import Cache, Entry
from triagebot.builds.donors import link_bytecode
from triagebot.builds.download import RemoteFile
from triagebot.builds.web import Web
from triagebot.builds.wheel import Unusable, Wheel
from triagebot.events import Downloading, Emit

AT_ONCE = 2  # wheels; a large one holds up to 80 MB of blocks
DONORS = 3  # the builds that a search has just run are the nearest, but may not have their bytecode yet
M_ARENA_MAX = -8

# glibc would keep freed blocks for each thread, which over a search adds up to 150 MB.
with suppress(AttributeError):
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


class Abandoned(Exception):
    """Nobody is waiting for this download any more."""


def entry_name(wheel: Wheel) -> str:
    return f"{wheel.name}-{wheel.version.public}-{wheel.key}"


class Holding(ExitStack):
    """The cache entries that one installation uses, leased until it is closed."""

    def __init__(self, cache: Cache, web: Web, emit: Emit) -> None:
        super().__init__()
        self._cache, self._web, self._emit = cache, web, emit
        self._entries: dict[str, Entry] = {}
        self._failed = threading.Event()

    def entry(self, name: str) -> Entry:
        if name not in self._entries:
            self._entries[name] = self.enter_context(self._cache.lease(name))
        return self._entries[name]

    def unpacked(self, wheel: Wheel) -> Entry:
        entry = self.entry(entry_name(wheel))
        entry.fill(lambda folder: self._download(wheel, folder))
        return entry

    def all_unpacked(self, wheels: Iterable[Wheel]) -> None:
        missing = [wheel for wheel in wheels if not self.entry(entry_name(wheel)).ready]
        with ThreadPoolExecutor(AT_ONCE) as pool:
            try:
                list(pool.map(self.unpacked, missing))
            except BaseException:
                self._failed.set()
                raise

    def metadata(self, wheel: Wheel) -> bytes:
        for path in self.unpacked(wheel).files.glob("site/*.dist-info/METADATA"):
            return path.read_bytes()
        raise Unusable(f"{wheel.filename} was refused: it has no METADATA")

    def _download(self, wheel: Wheel, folder: Path) -> int:
        reported: set[int] = set()

        def progress(done: int, total: int) -> None:
            if self._failed.is_set() or self._web.closed.is_set():
                raise Abandoned
            if done not in reported:
                reported.add(done)
                self._emit(Downloading(f"{wheel.name} {wheel.spelling}", done, total))

        donors = [entry.files for entry in self._cache.recent(rf"{wheel.name}-\d")[:DONORS]]
        with RemoteFile(self._web, wheel.url, folder, progress) as remote:
            size = unpack(wheel, remote, folder, next(iter(donors), None), self._cache.make_room)
        link_bytecode(folder / "site", (donor / "site" for donor in donors))
        return size
