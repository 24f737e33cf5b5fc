"""Tells apart the progress of entries that run at once."""

from __future__ import annotations

import dataclasses

from triagebot.config import Options
from triagebot.events import About, Downloading, Event, Working


def begin(name: str, options: Options) -> Options:
    """Say that an entry's turn has come. The options that are returned put its name on its events."""

    def emit(event: Event) -> None:
        options.emit(event if isinstance(event, Downloading) else About(name, event))

    options.emit(Working(f"sweeping {name}"))
    return dataclasses.replace(options, emit=emit)
