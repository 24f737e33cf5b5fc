"""What one run of a script did, before anyone judges it."""

from __future__ import annotations

import contextlib
import json
import re
import signal
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from typing import Any, Literal

from triagebot.footprint import Footprint
from triagebot.trial.script import handlers, statement_at

# A run is forked like others before it, or as an interpreter's first (with its own luck), or not forked.
Start = Literal["fork", "apart", "fresh"]

SCRIPT = "repro.py"
_STACK_LINE = re.compile(r'^  File "(?:.*/)?(.*)", line (\d+)', re.MULTILINE)
# The kernel's ways of saying that a limit was hit, which are never the bug.
_LIMIT_SIGNALS = {"SIGKILL": "memory", "SIGXFSZ": "disk"}
_LIMIT_ERRORS = {
    "memory": re.compile(r"^MemoryError"),
    "disk": re.compile(r"No space left on device|File too large|Disk quota exceeded"),
    "processes": re.compile(r"^BlockingIOError: \[Errno 11\]|can't start new thread"),
}


@dataclass(frozen=True)
class Error:
    type: str
    message: str
    frames: tuple[str, ...] = ()  # "package/file.py:function" below the script's own frames

    def __str__(self) -> str:
        return f"{self.type}: {self.message.strip()}".removesuffix(": ")


@dataclass(frozen=True)
class Failure:
    """An exception that reached the script."""

    chain: tuple[Error, ...]  # as raised, then each one that it wraps
    stack: tuple[str, ...] = ()  # the script's statements, outermost first
    entry: tuple[str, ...] = ()  # those of them above the first library frame, which no compiler has touched
    caught: bool = False
    expected: bool = False  # caught by name, not by a catch-all

    @property
    def root(self) -> Error:
        return self.chain[-1]


@dataclass(frozen=True)
class Observation:
    stdout: str = ""
    stderr: str = ""
    raised: Failure | None = None  # a non-zero exit is a SystemExit
    caught: tuple[Failure, ...] = ()
    signal: str | None = None
    limit: str | None = None  # "time", "output", "memory", "processes" or "disk"
    stack: tuple[str, ...] = ()  # where the script was when a signal or a limit stopped it
    seconds: float = 0  # in the script itself, or the limit if it ran out
    footprint: Footprint = field(default_factory=Footprint)
    start: Start = "fresh"

    @property
    def failures(self) -> tuple[Failure, ...]:
        return (*self.caught, self.raised) if self.raised else self.caught

    @property
    def output(self) -> str:
        return self.stdout + self.stderr


def _failure(script: str, chain: Sequence[dict[str, Any]], handler: int | None = None) -> Failure:
    errors = []
    for link in chain:
        files = [file for file, _, _ in link["frames"]]
        below = len(files) - files[::-1].index(SCRIPT) if SCRIPT in files else 0
        frames = tuple(f"{file}:{function}" for file, _, function in link["frames"][below:])
        errors.append(Error(str(link["type"]), str(link["message"]), frames))
    places = list(dropwhile(lambda frame: frame[0] != SCRIPT, chain[0]["frames"]))
    return Failure(
        tuple(errors),
        stack=_statements(script, places),
        entry=_statements(script, takewhile(lambda frame: frame[0] == SCRIPT, places)),
        caught=handler is not None,
        expected=not handlers(script).get(handler or 0, True),
    )


def _statements(script: str, frames: Iterable[Sequence[Any]]) -> tuple[str, ...]:
    """Compiled code says that it is at its `def`, which tells nothing."""
    found = (statement_at(script, int(line)) for file, line, *_ in frames if file == SCRIPT)
    return tuple(statement for statement in found if not statement.startswith(("def ", "@")))


def _events(log: str) -> dict[str, list[dict[str, Any]]]:
    events = defaultdict(list)
    for line in log.splitlines():
        with contextlib.suppress(ValueError):  # a crash can cut the last line short
            event = json.loads(line)
            events[next(iter(event))].append(event)
    return events


def _limit(stopped_by: str | None, raised: Failure | None) -> str | None:
    hit = (name for name, text in _LIMIT_ERRORS.items() if raised and text.search(str(raised.root)))
    return _LIMIT_SIGNALS.get(stopped_by or "") or next(hit, None)


def from_reply(script: str, reply: dict[str, Any], allowed_seconds: float) -> Observation:
    """Read the harness's answer to one trial."""
    events, code = _events(reply["log"]), reply["code"]
    stopped_by = signal.Signals(-code).name if code < 0 else None
    raised = _failure(script, events["raised"][-1]["raised"]) if events["raised"] and code else None
    if code > 0 and not raised:
        raised = Failure((Error("SystemExit", str(code)),))
    lines = defaultdict(set)
    for event in events["line"]:
        lines[str(event["line"][0])].add(int(event["line"][1]))
    main_thread = reply["stack"].rpartition("(most recent call first):")[2]  # it is listed last
    places = _STACK_LINE.findall(main_thread)[::-1]
    return Observation(
        stdout=str(reply["stdout"]),
        stderr=str(reply["stderr"]),
        raised=raised,
        caught=tuple(_failure(script, event["caught"], event["handler"]) for event in events["caught"]),
        signal=stopped_by,
        limit=reply["limit"] or _limit(stopped_by, raised),
        stack=_statements(script, places),
        seconds=float(events["seconds"][0]["seconds"]) if events["seconds"] else allowed_seconds,
        footprint=Footprint(
            {file: frozenset(numbers) for file, numbers in lines.items()},
            frozenset(str(op) for event in events["ops"] for op in event["ops"]),
        ),
    )
