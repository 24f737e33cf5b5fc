"""Folders that are made once, shared between processes, and evicted when least recently used.

A user of an entry holds a shared lock on its folder, and eviction needs the exclusive one. An entry counts
only once its `size` file is there, so one that a killed process left half made is never used.
"""

from __future__ import annotations

import errno
import fcntl
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

BUILDS = "builds"
OTHER_PARTS = ("verdicts", "history")  # kept beside the builds by other stages
_ENTRY = re.compile(r".+-[0-9a-f]{24}")


@dataclass(frozen=True)
class Entry:
    folder: Path

    @property
    def files(self) -> Path:
        """Made once."""
        return self.folder / "files"

    @property
    def state(self) -> Path:
        """May grow later."""
        return self.folder / "state"

    @property
    def ready(self) -> bool:
        return (self.folder / "size").exists()

    def size(self) -> int:
        try:
            return int((self.folder / "size").read_text()) + _measure(self.state)
        except (FileNotFoundError, ValueError):
            return 0

    def fill(self, make: Callable[[Path], int | None]) -> None:
        """Have `make` write the files, unless someone has. It may return their size."""
        if self.ready:
            return
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self.ready:
                return
            shutil.rmtree(self.files, ignore_errors=True)
            try:
                self.files.mkdir()
                size = make(self.files) or _measure(self.files)
                (self.folder / "size.new").write_text(str(size))
            except BaseException:
                shutil.rmtree(self.files, ignore_errors=True)
                raise
            (self.folder / "size.new").replace(self.folder / "size")

    def evict(self) -> bool:
        """Remove it, unless it is in use."""
        with suppress(BlockingIOError), _locked(self.folder, fcntl.LOCK_EX | fcntl.LOCK_NB) as held:
            if held:
                (self.folder / "size").unlink(missing_ok=True)
                shutil.rmtree(self.folder, ignore_errors=True)
            return True
        return False


@dataclass(frozen=True)
class Cache:
    folder: Path
    limit: float  # bytes; builds in use may exceed it

    def entry(self, name: str) -> Entry:
        return Entry(self.folder / BUILDS / name)

    @contextmanager
    def lease(self, name: str) -> Iterator[Entry]:
        """The entry `name`, safe from eviction, and perhaps still to be filled."""
        entry = self.entry(name)
        while True:
            with suppress(FileExistsError):
                entry.folder.mkdir(parents=True)
            with _locked(entry.folder, fcntl.LOCK_SH) as held:
                if held:
                    os.utime(entry.folder)
                    yield entry
                    return

    def make_room(self, incoming: int = 0) -> None:
        """Remove leftovers, then the least recently used entries until `incoming` more bytes fit."""
        entries = _entries(self.folder)
        sizes = {entry: entry.size() for entry in entries if entry.ready or not entry.evict()}
        excess = sum(sizes.values()) + incoming - self.limit
        free = shutil.disk_usage(self.folder).free
        if incoming > free + sum(sizes.values()):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        excess = max(excess, incoming - free)
        for entry, size in sizes.items():
            if excess > 0 and entry.evict():
                excess -= size


@dataclass(frozen=True)
class Usage:
    """Bytes on disk."""

    builds: int
    verdicts: int
    history: int

    @property
    def total(self) -> int:
        return self.builds + self.verdicts + self.history


def usage(cache_dir: Path) -> Usage:
    builds = sum(_measure(entry.folder) for entry in _entries(cache_dir))
    return Usage(builds, *(_measure(cache_dir / part) for part in OTHER_PARTS))


def clear(cache_dir: Path) -> int:
    """Remove what the bot made, except builds that are in use. Returns the bytes freed."""
    before = usage(cache_dir).total
    for entry in _entries(cache_dir):
        entry.evict()
    for part in OTHER_PARTS:
        shutil.rmtree(cache_dir / part, ignore_errors=True)
    return before - usage(cache_dir).total


def _entries(cache_dir: Path) -> list[Entry]:
    """The least recently used first."""
    used = {}
    for folder in (cache_dir / BUILDS).glob("*"):
        with suppress(FileNotFoundError):
            if _ENTRY.fullmatch(folder.name):
                used[Entry(folder)] = folder.stat().st_mtime_ns
    return sorted(used, key=used.__getitem__)


@contextmanager
def _locked(folder: Path, operation: int) -> Iterator[bool]:
    """Lock `folder`. False if it was evicted before the lock was ours."""
    with ExitStack() as stack:
        try:
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, operation)
            held = os.path.samestat(os.fstat(descriptor), folder.stat())
        except FileNotFoundError:
            held = False
        yield held


def _measure(folder: Path) -> int:
    """A file with several hard links counts in equal shares."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                status = os.lstat(f"{parent}/{name}")
                total += status.st_size // max(1, status.st_nlink)
    return total
