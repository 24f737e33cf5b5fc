"""The warden's descendants. On Linux it adopts their orphans, so none can leave the family."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from . import darwin

KERNEL_LISTS_CHILDREN = Path(f"/proc/self/task/{os.getpid()}/children").exists()


def proc(pid: int, name: str) -> bytes:
    """A file about a process; empty if the process is gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def field(pid: int, name: str, key: str, base: int = 10) -> int:
    """The number after `key` in such a file, or 0."""
    _, found, rest = proc(pid, name).partition(f"\n{key}:".encode())
    return int(rest.split(None, 1)[0], base) if found else 0


def entries(pid: int, name: str) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/{name}")  # noqa: PTH208 (called forty times a second)
    except OSError:
        return []


def _children(pid: int) -> list[int]:
    if sys.platform == "darwin":
        return darwin.children(pid)
    if not KERNEL_LISTS_CHILDREN:
        everyone = (int(folder.name) for folder in Path("/proc").glob("[0-9]*"))
        return [other for other in everyone if field(other, "status", "PPid") == pid]
    return [
        int(child) for task in entries(pid, "task") for child in proc(pid, f"task/{task}/children").split()
    ]


def members() -> Iterator[int]:
    """Parents first, and lazily, so that a caller can act on the start of a fork bomb."""
    parents = [os.getpid()]
    for parent in parents:
        children = _children(parent)
        yield from children
        parents += children


def includes(pid: int) -> bool:
    while pid > 1:
        pid = field(pid, "status", "PPid")
        if pid == os.getpid():
            return True
    return False


def group_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getpgid(pid)
    return None


def kill() -> None:
    """Kill by process group, which no fork can outrun."""
    for pid in list(members()) if sys.platform == "darwin" else members():  # there, orphans are lost
        with suppress(OSError):
            group = os.getpgid(pid)
            os.kill(pid if group == os.getpgrp() else -group, signal.SIGKILL)


def wait_for(child: int) -> int:
    """The exit code of `child`; orphans that end meanwhile are reaped."""
    while True:
        pid, status = os.wait()
        if pid == child:
            return os.waitstatus_to_exitcode(status)


def bury(group: int) -> None:
    """Return when the first process's `group`, and every other member, is dead."""
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            kill()
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            time.sleep(0.001)
