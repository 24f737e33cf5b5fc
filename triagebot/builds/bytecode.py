"""Neighbouring builds share most of their Python, so a new one takes its bytecode from those in the cache."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

FOLDER = "__pycache__"


def inherit_bytecode(site: Path, donors: Iterable[Path]) -> None:
    """Link the bytecode in the `donors` into `site`, for each module whose source is the same."""
    for donor in donors:
        for parent, folders, _ in os.walk(donor):
            if FOLDER in folders:
                folders.remove(FOLDER)
                with suppress(OSError):  # the package is gone, or the donor has just been evicted
                    _inherit(Path(parent), site / Path(parent).relative_to(donor))
            elif Path(parent) != donor:
                folders.clear()  # nothing was imported from here, and torch has 10,000 headers


def _inherit(old: Path, new: Path) -> None:
    (new / FOLDER).mkdir(exist_ok=True)
    for compiled in (old / FOLDER).glob("*.pyc"):
        name, link = f"{compiled.name.partition('.')[0]}.py", new / FOLDER / compiled.name
        with suppress(FileNotFoundError):
            if not link.exists() and (old / name).read_bytes() == (new / name).read_bytes():
                # Bytecode is valid for its source's time and size.
                os.utime(new / name, ns=((old / name).stat().st_mtime_ns,) * 2)
                link.hardlink_to(compiled)
