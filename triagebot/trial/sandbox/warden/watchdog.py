"""Measures what the family uses. Resource limits can't: they count by process or by user, and spare root."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate, chain, islice
from pathlib import Path
from threading import Event

from . import darwin, family

# Between two looks a script can take some 50 MB or fork some 50 times.
SHORTEST_PAUSE = 0.025
# A look that is slow is taken less often, to keep to this share of a core; but not less than twice a second.
CPU_SHARE, LONGEST_PAUSE = 0.05, 0.5
# A third of the process ids that Linux has by default.
MOST_THREADS = 10_000
# The least that a file is charged, so that endless empty ones reach the limit too.
FILE_BYTES = 16 << 10

Ceilings = Mapping[str, int]


def watch(look: Callable[[Ceilings], str | None], ceilings: Ceilings, busy: Event) -> str:
    """Wait until `look` names a limit that was passed."""
    while True:
        busy.wait(LONGEST_PAUSE)
        started = time.thread_time()
        if limit := look(ceilings):
            return limit
        time.sleep(min(max(SHORTEST_PAUSE, (time.thread_time() - started) / CPU_SHARE), LONGEST_PAUSE))


def processes_or_memory(ceilings: Ceilings) -> str | None:
    pids = list(islice(family.members(), ceilings["processes"] + 1))
    threads = sum(len(family.entries(pid, "task")) for pid in pids)
    if len(pids) > ceilings["processes"] or threads > MOST_THREADS:
        return "processes"
    # The quick measure counts the pages that forks share once for each; the slow one settles it.
    if all(sum(map(measure, pids)) > ceilings["memory"] for measure in (_resident, _proportional)):
        return "memory"
    return None


def _resident(pid: int) -> int:
    if sys.platform == "darwin":
        return darwin.footprint(pid)
    return (family.field(pid, "status", "VmRSS") + family.field(pid, "status", "VmSwap")) << 10


def _proportional(pid: int) -> int:
    share = family.field(pid, "smaps_rollup", "Pss") + family.field(pid, "status", "VmSwap")
    return share << 10 or _resident(pid)


def disk(ceilings: Ceilings) -> str | None:
    sizes = (max(file.st_blocks * 512, FILE_BYTES) for file in chain(_named_files(), _nameless_files()))
    try:
        return "disk" if any(total > ceilings["disk"] for total in accumulate(sizes)) else None
    except OSError:  # a folder too deep or locked to measure could hide anything
        return "disk"


def _named_files() -> Iterator[os.stat_result]:
    folders = ["."]
    while folders:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    yield entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)


def _nameless_files() -> Iterator[os.stat_result]:
    """Files that were deleted while open, or that only ever were in memory."""
    files = {}
    for pid in family.members():
        for descriptor in family.entries(pid, "fd"):
            with suppress(OSError):
                file = Path(f"/proc/{pid}/fd/{descriptor}").stat()
                if stat.S_ISREG(file.st_mode) and not file.st_nlink:
                    files[file.st_dev, file.st_ino] = file
    yield from files.values()
