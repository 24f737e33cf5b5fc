"""Answers the system calls that Landlock can't judge and that ordinary scripts need.

A caller can change a path after it was read here. So the kernel is told to go on with a call only if
Landlock will still judge it, or if its arguments are plain numbers; any other call the broker makes itself.
"""

from __future__ import annotations

import errno
import fcntl
import os
import re
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import family, kernel

RECEIVE, SEND, ADD_FD, SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
NOTIFICATION = struct.Struct("QIIiIQ6q")
AT_FDCWD, AT_SYMLINK_NOFOLLOW = -100, 0x100
PATH_MAX = 4096

SHM_FILE = re.compile(r"/dev/shm/([^/]+)")
# Nothing here is a link that leads out of /proc.
PROC_FILE = re.compile(
    r"/proc/(\d+)(/task/\d+)?/(stat|statm|status|maps|smaps|smaps_rollup|numa_maps|cmdline|comm|children"
    r"|cgroup|limits|io|mounts|mountinfo|task|fd)/?"
)

Answer = int | None  # what the call returns; None lets the kernel go on with it


def _int(word: int) -> int:
    """The kernel ignores the upper half of an int argument, so a check must too."""
    return (word + 2**31) % 2**32 - 2**31


def _refusal(code: int = errno.EPERM) -> OSError:
    return OSError(code, os.strerror(code))


class Call:
    """One system call, whose thread waits for the answer."""

    def __init__(self, listener: int, shm: int, notification: bytearray) -> None:
        self._listener, self._shm = listener, shm
        self._id, self._pid, _, self.number, _, _, *self._arguments = NOTIFICATION.unpack(notification)

    def answer(self, handler: Callable[..., Answer]) -> None:
        try:
            result, error = handler(self, *self._arguments), 0
        except OSError as failure:
            result, error = 0, failure.errno or errno.EPERM
        except (OverflowError, ValueError):
            result, error = 0, errno.EINVAL
        with suppress(OSError):  # the caller was killed meanwhile
            fcntl.ioctl(
                self._listener, SEND, struct.pack("QqiI", self._id, result or 0, -error, result is None)
            )

    def open(self, address: int, flags: int, mode: int) -> Answer:
        """Give the family a /dev/shm of its own, and its own part of /proc."""
        path, flags = self._path(address), _int(flags)
        if shm := SHM_FILE.fullmatch(path):
            return self._give(os.open(shm[1], flags | os.O_NOFOLLOW, mode & 0o777, dir_fd=self._shm), flags)
        if (proc := PROC_FILE.fullmatch(path)) and family.includes(int(proc[1])):
            return self._give(
                os.open(path, flags & os.O_ACCMODE if proc[3] == "comm" else os.O_RDONLY), flags
            )
        return None

    def link(self, old_address: int, new_address: int) -> Answer:
        old, new = (SHM_FILE.fullmatch(self._path(address)) for address in (old_address, new_address))
        if not (old and new):
            return None
        os.link(old[1], new[1], src_dir_fd=self._shm, dst_dir_fd=self._shm, follow_symlinks=False)
        return 0

    def unlink(self, address: int) -> Answer:
        if not (shm := SHM_FILE.fullmatch(self._path(address))):
            return None
        os.unlink(shm[1], dir_fd=self._shm)
        return 0

    def chmod(self, folder: int, address: int, mode: int) -> Answer:
        with self._in_scratch(folder, self._path(address)) as file:
            file.chmod(mode & 0o777)
        return 0

    def truncate(self, address: int, length: int) -> Answer:
        with self._in_scratch(AT_FDCWD, self._path(address)) as file:
            os.truncate(file, length)
        return 0

    def utime(self, folder: int, address: int, times: int, flags: int) -> Answer:
        with self._in_scratch(folder, self._path(address), follow=not flags & AT_SYMLINK_NOFOLLOW) as file:
            stamps = self._read(times, 32).ljust(32, b"\0") if times else None
            return kernel.checked(kernel.libc.utimensat(AT_FDCWD, bytes(file), stamps, 0))

    def connect(self, descriptor: int, address: int, length: int) -> Answer:
        """Connect to a socket file in scratch, and put that connection in place of the caller's socket."""
        path = os.fsdecode(self._read(address, length % PATH_MAX)[2:].partition(b"\0")[0])
        if not path:  # an abstract address, which belongs to the whole machine
            raise _refusal(errno.ENETDOWN)
        flags = family.field(self._pid, f"fdinfo/{_int(descriptor)}", "flags", base=8)
        with self._in_scratch(AT_FDCWD, path) as file, socket.socket(socket.AF_UNIX) as connection:
            connection.setblocking(not flags & os.O_NONBLOCK)
            connection.connect(str(file))
            self._give(connection.detach(), flags, replacing=_int(descriptor))
        return 0

    def _read(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self._pid}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def _path(self, address: int) -> str:
        """The path at `address`, as it would read from this process; empty for a null pointer."""
        path = os.fsdecode(self._read(address, PATH_MAX).partition(b"\0")[0]) if address else ""
        if path.startswith("/proc/self/"):
            return path.replace("self", str(family.field(self._pid, "status", "Tgid")), 1)
        return path

    @contextmanager
    def _in_scratch(self, folder: int, path: str, follow: bool = True) -> Iterator[Path]:
        """A name for the file that can't be swapped for another, once it is known to be in scratch."""
        start = Path(f"/proc/{self._pid}", "cwd" if _int(folder) == AT_FDCWD else f"fd/{_int(folder)}")
        descriptor = os.open(start / path, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
        try:
            pinned = Path(f"/proc/self/fd/{descriptor}")
            if not pinned.readlink().is_relative_to(Path.cwd()):
                raise _refusal()
            yield pinned
        finally:
            os.close(descriptor)

    def _give(self, descriptor: int, flags: int, replacing: int | None = None) -> int:
        """Move a descriptor of ours to the caller, and return its number there."""
        place = (replacing is not None, descriptor, replacing or 0, flags & os.O_CLOEXEC)
        try:
            return kernel.checked(
                kernel.libc.ioctl(self._listener, ADD_FD, struct.pack("QIIiI", self._id, *place))
            )
        finally:
            os.close(descriptor)


def _aim(pid: int) -> None:
    """Refuse a target outside the family. As for kill(), 0 is the caller and a negative one a group."""
    pid = _int(pid)
    if pid == 0 or family.includes(abs(pid)) or -pid in map(family.group_of, family.members()):
        return
    os.kill(pid, 0)  # "no such process", where that is so
    raise _refusal()


AIMED_AT_A_PROCESS = """
    kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo prlimit64
    sched_setaffinity sched_setparam sched_setscheduler sched_setattr
"""

CALLS: dict[str, Callable[..., Answer]] = {
    "open": lambda call, path, flags, mode, *_: call.open(path, flags, mode),
    "openat": lambda call, _folder, path, flags, mode, *_: call.open(path, flags, mode),
    "link": lambda call, old, new, *_: call.link(old, new),
    "linkat": lambda call, _old_folder, old, _new_folder, new, *_: call.link(old, new),
    "unlink": lambda call, path, *_: call.unlink(path),
    "unlinkat": lambda call, _folder, path, *_: call.unlink(path),
    "chmod": lambda call, path, mode, *_: call.chmod(AT_FDCWD, path, mode),
    "fchmod": lambda call, file, mode, *_: call.chmod(file, 0, mode),
    "fchmodat": lambda call, folder, path, mode, *_: call.chmod(folder, path, mode),
    "truncate": lambda call, path, length, *_: call.truncate(path, length),
    "utimensat": lambda call, folder, path, times, flags, *_: call.utime(folder, path, times, flags),
    "connect": lambda call, file, address, length, *_: call.connect(file, address, length),
    "setpriority": lambda _call, _kind, pid, *_: _aim(pid),
    **dict.fromkeys(AIMED_AT_A_PROCESS.split(), lambda _call, pid, *_: _aim(pid)),
    # Always allowed; but the broker falls silent at the end, so no new group can flee from the kill.
    **dict.fromkeys(("setsid", "setpgid"), lambda *_: None),
}


def serve(listener: int, shm: str, ending: threading.Event) -> None:
    numbers = kernel.numbers()
    handlers = {numbers[name]: handler for name, handler in CALLS.items()}
    shm_folder = os.open(shm, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
    with suppress(OSError):  # from Linux 6.6, hands the core straight over
        fcntl.ioctl(listener, SET_FLAGS, 1)
    while not ending.is_set():
        notification = bytearray(NOTIFICATION.size)
        with suppress(FileNotFoundError, InterruptedError):  # the caller was killed meanwhile
            fcntl.ioctl(listener, RECEIVE, notification)
            call = Call(listener, shm_folder, notification)
            if call.number == numbers["connect"]:  # it waits while the listener's queue is full
                threading.Thread(target=call.answer, args=[handlers[call.number]], daemon=True).start()
            else:
                call.answer(handlers[call.number])
