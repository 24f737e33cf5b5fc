"""The process between the bot and a confined command: it starts it, watches it, and kills it.

It runs in a bare interpreter, so these modules import only the standard library and each other.
"""

from __future__ import annotations

from typing import TypedDict


class Confinement(TypedDict):
    """What the Landlock sandbox allows, beside all of the working folder."""

    abi: int
    readable: list[str]
    devices: list[str]
    shm: str  # stands in for /dev/shm
    seccomp: bytes


class Launch(TypedDict, total=False):
    """The bot's order to a warden."""

    argv: list[str]
    env: dict[str, str]
    bubblewrap: bytes  # `argv` runs bwrap, which is to load this seccomp filter
    landlock: Confinement
