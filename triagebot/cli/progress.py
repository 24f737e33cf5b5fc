"""Progress on standard error: live in a terminal, plain lines in a log."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from triagebot.events import Downloading, Emit, Event, Judged, Working
from triagebot.report.markdown import line

if TYPE_CHECKING:
    from triagebot.cli.live import Board

NOTABLE_BYTES = 10**7


def _log(event: Event) -> None:
    if isinstance(event, Judged):
        result = event.result
        text = f"{result.version}: {result.verdict}" + (f" ({result.detail})" if result.detail else "")
    elif isinstance(event, Working):
        text = event.text
    elif isinstance(event, Downloading) and event.done == event.total > NOTABLE_BYTES:
        text = f"downloaded {event.name} ({event.total / 1e6:.0f} MB)"
    else:
        return
    sys.stderr.write(f"{line(text)}\n")  # one write, since threads report at once


@contextlib.contextmanager
def progress() -> Iterator[Emit]:
    """The listener for one command. A terminal's board appears with the first event."""
    lock, boards = threading.Lock(), list["Board"]()

    def draw(event: Event) -> None:
        with lock:
            if not boards:
                from triagebot.cli.live import Board

                boards.append(stack.enter_context(Board()))
            boards[0].update_with(event)

    with contextlib.ExitStack() as stack:
        yield draw if sys.stderr.isatty() else _log
