"""Times one side of a row."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Timing:
    answer: Any
    seconds: float  # until the answer was given
    received: int
    disk: int
    total: float | None = None  # until the command ended, if it went on after its answer

    def __str__(self) -> str:
        total = f" ({self.total:.1f} s to its end)" if self.total else ""
        return (
            f"{self.seconds:.1f} s{total}, {self.received / 1e9:.2f} GB down, {self.disk / 1e9:.2f} GB disk"
        )


Pair = tuple[str, Timing, Timing]  # the name of a row, our side and the rival's


def timed(work: Callable[[], object]) -> Timing:
    def received() -> int:
        return sum(card.bytes_recv for card in psutil.net_io_counters(pernic=True).values())

    os.sync()  # or this side pays for writing out the other's files
    temporary = tempfile.gettempdir()
    started, before, used = time.perf_counter(), received(), shutil.disk_usage(temporary).used
    answer = work()
    return Timing(
        answer, time.perf_counter() - started, received() - before, shutil.disk_usage(temporary).used - used
    )


def ours(
    *words: object,
    folder: Path | None = None,
    until: str = "",
    stop: bool = False,
    python: object = sys.executable,
) -> Timing:
    """Time a command, up to the first line of progress that holds `until`. The answer is its JSON.

    With `stop`, the command is interrupted at that line, and so gives what it has by then.
    """
    told: list[float] = []

    def work() -> object:
        command, started = (
            [str(python), "-m", "triagebot", *map(str, words), "--json"],
            time.perf_counter(),
        )
        with (
            tempfile.TemporaryFile("w+") as output,
            subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.PIPE, text=True) as run,
        ):
            line = ""
            for line in run.stderr or ():
                if until and until in line and not told:
                    told.append(time.perf_counter() - started)
                    run.send_signal(signal.SIGINT if stop else 0)
            output.seek(0)
            return json.loads(output.read() or sys.exit(f"{command} failed: {line}"))

    whole = timed(work)
    return replace(whole, seconds=told[0], total=None if stop else whole.seconds) if told else whole
