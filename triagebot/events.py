"""Progress that stages report, from any thread, and that only the CLI draws."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from triagebot.finding import BuildResult


@dataclass(frozen=True)
class Downloading:
    name: str
    done: int
    total: int


@dataclass(frozen=True)
class Searching:
    """The builds now under search, oldest first."""

    versions: tuple[str, ...]


@dataclass(frozen=True)
class Judged:
    result: BuildResult


@dataclass(frozen=True)
class Working:
    """A step has begun, such as "ranking 3,012 commits"."""

    text: str


@dataclass(frozen=True)
class Reran:
    """Something that had been run before has run again."""

    name: str
    runs: int
    hits: int  # the runs that showed the bug
    goal: int | None = None  # how many are needed, as far as is known now


@dataclass(frozen=True)
class Settled:
    """The search of the builds is over. What follows only explains it."""

    headline: str


@dataclass(frozen=True)
class About:
    """The progress of one entry of a sweep, which may run several at once."""

    name: str
    event: Event


@dataclass(frozen=True)
class Finished:
    """The work is over, and the result is about to be printed."""


Event = Downloading | Searching | Judged | Working | Reran | Settled | About | Finished
Emit = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener for callers that want no progress."""
