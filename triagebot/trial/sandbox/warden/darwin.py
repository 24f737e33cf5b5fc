"""What macOS's libproc tells in place of /proc."""

from __future__ import annotations

import ctypes

from .kernel import libc

MOST_CHILDREN = 4096  # more than macOS lets one user have


def children(pid: int) -> list[int]:
    pids = (ctypes.c_int * MOST_CHILDREN)()
    libc.proc_listchildpids(pid, pids, ctypes.sizeof(pids))
    return list(filter(None, pids))


def footprint(pid: int) -> int:
    usage = (ctypes.c_uint64 * 12)()  # struct rusage_info_v0
    libc.proc_pid_rusage(pid, 0, usage)
    return int(usage[9])  # ri_phys_footprint
