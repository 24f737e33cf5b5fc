"""Progress on standard error: live in a terminal, plain lines in a log."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from triagebot.events import About, Downloading, Emit, Event, Finished, Judged, Reran, Settled, Working
from triagebot.report.markdown import line

if TYPE_CHECKING:
    from triagebot.cli.live import Board

NOTABLE_BYTES = 10**7
QUIET_SECONDS = 10  # a log tells of reruns only when it has said nothing for this long


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def reruns(event: Reran) -> str:
    goal = f" of {event.goal}" if event.goal and event.goal >= event.runs else ""
    return f"rerunning {event.name}: {event.runs}{goal} runs, {event.hits} with the bug"


def log_line(event: Event, elapsed: float | None = None) -> str:
    """A rerun has a line only if the `elapsed` seconds are given."""
    if isinstance(event, About):
        text = log_line(event.event, elapsed)
        return text and f"{event.name}: {text}"
    if isinstance(event, Reran) and elapsed is not None:
        return f"{reruns(event)} ({clock(elapsed)} elapsed)"
    if isinstance(event, Judged):
        result = event.result
        return f"{result.version}: {result.verdict}" + (f" ({result.detail})" if result.detail else "")
    if isinstance(event, Settled):
        return f"so far: {event.headline}"
    if isinstance(event, Downloading) and event.done == event.total > NOTABLE_BYTES:
        return f"downloaded {event.name} ({event.total / 1e6:.0f} MB)"
    return event.text if isinstance(event, Working) else ""


@contextlib.contextmanager
def progress() -> Iterator[Emit]:
    """The listener for one command. A terminal's board appears with the first event."""
    lock, boards = threading.Lock(), list["Board"]()
    started = last_line = time.monotonic()

    def log(event: Event) -> None:
        nonlocal last_line
        now = time.monotonic()
        if text := log_line(event, now - started if now - last_line >= QUIET_SECONDS else None):
            last_line = now
            sys.stderr.write(f"{line(text)}\n")  # one write, since threads report at once

    def draw(event: Event) -> None:
        with lock:
            if isinstance(event, Finished):  # or the board would be drawn over the result
                stack.close()
                return
            if not boards:
                from triagebot.cli.live import Board

                boards.append(stack.enter_context(Board(started)))
            boards[0].update_with(event)

    with contextlib.ExitStack() as stack:
        yield draw if sys.stderr.isatty() else log
