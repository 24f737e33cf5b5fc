"""A warden's life."""

from __future__ import annotations

import array  # noqa: F401 (send_fds would import it when Landlock no longer allows that)
import marshal
import os
import resource
import signal
import socket
import sys
import threading
import warnings  # noqa: F401 (as would execvpe)
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from . import Launch, broker, family, kernel, watchdog

CANNOT_START = 127  # as in a shell


def main(lifeline: int) -> NoReturn:
    """Run what the bot orders over `lifeline`, until it ends, passes a limit, or the bot hangs up."""
    os.set_inheritable(lifeline, False)
    with os.fdopen(lifeline, "rb", buffering=0, closefd=False) as file:
        launch, ceilings = marshal.load(file)
    ending, busy = threading.Event(), threading.Event()
    busy.set()

    def listen() -> None:
        while word := os.read(lifeline, 1):
            busy.set() if word[0] else busy.clear()

    def end(*_: object) -> None:
        ending.set()
        family.kill()

    def report(limit: str | None) -> None:
        if limit:
            with suppress(OSError):
                os.write(lifeline, f"{limit}\n".encode())

    def guard(job: Callable[[], object]) -> None:
        """The command never runs on without one of its guards, however that one stops."""

        def run() -> None:
            try:
                job()
            finally:
                end()

        threading.Thread(target=run, daemon=True).start()

    signal.signal(signal.SIGTERM, end)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    child, listener = _start(launch, ceilings["disk"])
    guard(listen)
    guard(lambda: report(watchdog.watch(watchdog.processes_or_memory, ceilings, busy)))
    guard(lambda: report(watchdog.watch(watchdog.disk, ceilings, busy)))
    if listener is not None:
        guard(lambda: broker.serve(listener, launch["landlock"]["shm"], ending))

    status = family.wait_for(child)
    ending.set()
    family.bury(child)
    report(watchdog.disk(ceilings))  # a quick writer is done before the watchdog's first look
    os._exit(status if status >= 0 else 128 - status)


def _start(launch: Launch, disk: int) -> tuple[int, int | None]:
    """Fork the command. Returns its pid, and under Landlock the descriptor that the broker listens on."""
    if sys.platform == "linux":
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
    if "landlock" in launch:
        kernel.drop_capabilities()  # here, so that the broker has none to lend
    ours, theirs = socket.socketpair()
    if child := os.fork():
        theirs.close()
        return child, next(iter(socket.recv_fds(ours, 1, 1)[1]), None)
    try:
        _limit(disk)
        _become(launch, theirs)
    except Exception as error:
        os.write(2, f"cannot start {launch['argv'][0]}: {error}\n".encode(errors="replace"))
    finally:
        os._exit(CANNOT_START)


def _limit(disk: int) -> None:
    os.setsid()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # Only a core limit of exactly 1 also stops dumps that are piped to a crash reporter.
    # The file limit is a backstop, set above the watchdog's so that the watchdog names the cause.
    for kind, most in ((resource.RLIMIT_CORE, 1), (resource.RLIMIT_FSIZE, 2 * disk)):
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(kind, (most, most))
    with suppress(OSError):  # Linux only
        Path("/proc/self/oom_score_adj").write_text("1000")


def _become(launch: Launch, warden: socket.socket) -> NoReturn:
    program, *arguments = launch["argv"]
    if sys.platform == "linux":
        kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    if "bubblewrap" in launch:
        kernel.freeze_device_nodes()
        seccomp, write = os.pipe()
        os.write(write, launch["bubblewrap"])
        os.set_inheritable(seccomp, True)
        arguments = ["--seccomp", str(seccomp), *arguments]
    if rules := launch.get("landlock"):
        kernel.restrict_files(rules["abi"], rules["readable"], rules["devices"], writable=".")
        socket.send_fds(warden, [b"."], [kernel.filter_calls(rules["seccomp"], rules["abi"])])
    os.execvpe(program, [program, *arguments], launch["env"])
