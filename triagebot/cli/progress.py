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


def _log(event: Event) -> None:
    if isinstance(event, Judged):
        result = event.result
        print(
            line(f"{result.version}: {result.verdict}{f' ({result.detail})' * bool(result.detail)}"),
            file=sys.stderr,
        )
    elif isinstance(event, Working):
        print(line(event.text), file=sys.stderr)
    elif isinstance(event, Downloading) and event.done == event.total > 1e7:
        print(line(f"downloaded {event.name} ({event.total / 1e6:.0f} MB)"), file=sys.stderr)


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
