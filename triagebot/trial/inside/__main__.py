"""The harness: imports a build once, then starts one process for each trial, forked or new.

It reads JSON requests from standard input and answers each with one line. The first names the modules to
import, and is answered before any of a repro's text has arrived.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import importlib
import json
import os
import resource
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path
from typing import IO, Any, NoReturn

from . import bytecode, ranks, torch_hooks, tracer, tracing, witness

PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 4, 36
POLL_SECONDS = 0.05  # how soon a trial that passes a limit is noticed
KEPT_BYTES = 1 << 17  # of each end of a stream: enough to judge by, and to hold in the bot's memory
SCRATCH = Path.cwd()
WORK, SEED, ATTACHED = SCRATCH / "work", SCRATCH / "seed", SCRATCH / "attached"
SCRIPT = WORK / "repro.py"


def preload(module: str | None, others: list[str]) -> dict[str, Any]:
    """Import the package under test, and whatever else the script is going to."""
    gc.disable()  # a fifth of torch's import is spent looking for garbage
    try:
        with bytecode.collected(SCRATCH):
            if module:
                importlib.import_module(module)
            brought = list(sys.modules)
            for name in others:
                with contextlib.suppress(Exception):  # the script meets the same error, and is judged on it
                    importlib.import_module(name)
    except BaseException:
        return {"error": traceback.format_exc()}
    gc.freeze()
    gc.enable()
    # Every trial starts from the folder as the imports left it.
    shutil.copytree(WORK, SEED, dirs_exist_ok=True)
    return {"version": str(getattr(sys.modules.get(module or ""), "__version__", "")), "brought": brought}


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def inheritance() -> object:
    """What a trial can change of this process from outside, and later trials would inherit."""
    kinds = [getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")]
    cores = (os.sched_getaffinity(0), os.sched_getscheduler(0)) if sys.platform == "linux" else ()
    return list(map(resource.getrlimit, kinds)), cores, os.getpriority(os.PRIO_PROCESS, 0)


def wait(
    pids: list[int], alive: int, streams: list[IO[bytes]], request: dict[str, Any]
) -> list[tuple[int, str | None]]:
    """The exit code of each of the trial's processes, and the limit that stopped it."""
    deadline = time.monotonic() + request["seconds"]
    codes: dict[int, int] = {}
    while True:
        if select.select([alive], [], [], POLL_SECONDS)[0]:
            time.sleep(0.0005)  # its files are closed, so it is about to exit
        for pid in set(pids) - set(codes):
            done, status = os.waitpid(pid, os.WNOHANG)
            if done:
                codes[pid] = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        if any(codes.values()):
            deadline = min(deadline, time.monotonic() + ranks.GRACE_SECONDS)
        flooded = sum(os.fstat(stream.fileno()).st_size for stream in streams) > request["output_bytes"]
        if flooded or len(codes) == len(pids) or time.monotonic() > deadline:
            break
    for pid in set(pids) - set(codes):
        os.kill(pid, tracer.WHERE_ARE_YOU)
    time.sleep(0.1 if len(codes) < len(pids) else 0)
    for pid in set(pids) - set(codes):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    return [(codes.get(pid, 0), "output" if flooded else None if pid in codes else "time") for pid in pids]


def has_survivors() -> bool:
    """Whether the trial left a process running."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def ends(file: IO[bytes], kept: int = KEPT_BYTES) -> str:
    """A file's text, without the middle if it is long."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(kept)
    file.seek(max(len(head), size - kept))
    return (head + (b"\n...\n" if size > 2 * kept else b"") + file.read(kept)).decode(errors="replace")


def run_script(request: dict[str, Any], log: IO[bytes], stack: IO[bytes]) -> int:
    os.chdir(WORK)
    os.environ.update(request["variables"])
    with bytecode.collected(SCRATCH) if request["own"] else contextlib.nullcontext():
        return witness.run(SCRIPT, request, log, stack)


def fork(request: dict[str, Any], files: list[IO[bytes]], channels: list[IO[str]]) -> int:
    """Start the trial in a copy of this process, and return its pid."""
    if pid := os.fork():
        return pid
    prctl(PR_SET_DUMPABLE, 1)
    out, err, log, stack = files
    for channel in channels:
        channel.close()
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    if processes := sys.modules.get("multiprocessing.process"):
        processes._children.clear()  # what an import started is the harness's, and cannot be joined here
    code = run_script(request, log, stack)
    # The parts of a shutdown that a script can see; tearing down torch would take ten times the trial.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    os._exit(code)


def spawn(request: dict[str, Any], files: list[IO[bytes]], held: int) -> int:
    """Start the trial in a new interpreter, and return its pid.

    On macOS, a process that was forked without an exec may not reach Metal's shader compiler.
    """
    out, err, log, stack = (file.fileno() for file in files)
    with tempfile.TemporaryFile("w+", dir=SCRATCH) as order:
        json.dump(request, order)
        order.seek(0)
        passed = [order.fileno(), log, stack, held]
        for descriptor in passed:
            os.set_inheritable(descriptor, True)
        argv = [sys.executable, "-m", Path(__file__).parent.name, *map(str, passed)]
        streams = [(os.POSIX_SPAWN_DUP2, out, 1), (os.POSIX_SPAWN_DUP2, err, 2)]
        return os.posix_spawn(sys.executable, argv, os.environ, file_actions=streams)


def run_spawned(order: int, log: int, stack: int, held: int) -> NoReturn:
    """The new interpreter's side of `spawn`."""
    for descriptor in (log, stack, held):
        os.set_inheritable(descriptor, False)
    with os.fdopen(order) as file:
        request = json.load(file)
    # The files stay open through a real shutdown, where some bugs live.
    sys.exit(run_script(request, *(os.fdopen(each, "ab", 0, closefd=False) for each in (log, stack))))


def trial(request: dict[str, Any], channels: list[IO[str]]) -> dict[str, Any]:
    """Run the script once, in a clean folder."""
    shutil.rmtree(WORK)
    shutil.copytree(SEED, WORK, symlinks=True)
    if ATTACHED.is_dir():
        shutil.copytree(ATTACHED, WORK, dirs_exist_ok=True)
        importlib.invalidate_caches()
    SCRIPT.write_text(request["script"], encoding="utf-8")
    alive, held = os.pipe()
    before = inheritance()
    orders = [{**request, "variables": each} for each in ranks.variables(request["ranks"])]
    streams: list[list[IO[bytes]]] = [
        [tempfile.TemporaryFile("a+b", 0, dir=SCRATCH) for _ in range(4)]  # noqa: SIM115
        for _ in orders
    ]
    # While a fork runs, it may neither write to this process's memory nor open its pipes.
    prctl(PR_SET_DUMPABLE, int(request["fresh"]))
    pids = [
        spawn(orders[rank], files, held) if request["fresh"] else fork(orders[rank], files, channels)
        for rank, files in enumerate(streams)
    ]
    os.close(held)
    endings = wait(pids, alive, [file for files in streams for file in files[:2]], request)
    os.close(alive)
    results = [result(files, *endings[rank]) for rank, files in enumerate(streams)]
    left_traces = has_survivors() or inheritance() != before
    prctl(PR_SET_DUMPABLE, int(not left_traces))
    shutil.rmtree(tracing.FOLDER, ignore_errors=True)
    return {**ranks.combined(results), "left_traces": left_traces}


def result(files: list[IO[bytes]], code: int, limit: str | None) -> dict[str, Any]:
    out, err, log, stack = files
    with out, err, log, stack:
        texts = {"stdout": ends(out), "stderr": ends(err), "stack": ends(stack), "log": ends(log, 1 << 22)}
    return {**texts, "code": code, "limit": limit}


def main() -> None:
    sys.path[0] = str(WORK)
    sys.meta_path.insert(0, torch_hooks.ShareCompilerWork())
    if sys.argv[1:]:
        run_spawned(*map(int, sys.argv[1:]))
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    # Nothing reads the bot's pipes between requests, and imports may be noisy.
    for stream in range(3):
        os.dup2(
            os.open(SCRATCH / "noise" if stream else os.devnull, os.O_RDWR | os.O_CREAT | os.O_APPEND), stream
        )
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    print(json.dumps(preload(**json.loads(requests.readline()))), file=replies, flush=True)
    while line := requests.readline():
        print(json.dumps(trial(json.loads(line), [requests, replies])), file=replies, flush=True)
    os._exit(0)


main()
