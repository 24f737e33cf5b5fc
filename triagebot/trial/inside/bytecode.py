"""Keeps the bytecode that imports would have written, had the build not been read-only."""

from __future__ import annotations

import contextlib
import zipfile
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path

ARCHIVE = "bytecode.zip"


@contextlib.contextmanager
def collected(folder: Path) -> Iterator[None]:
    """Put each .pyc made in this block into an archive in `folder`, under the path that it belongs at."""
    made: dict[str, bytes] = {}
    original = SourceFileLoader.set_data
    SourceFileLoader.set_data = lambda _, path, data, **__: made.update({path: bytes(data)})  # type: ignore[method-assign]
    try:
        yield
    finally:
        SourceFileLoader.set_data = original  # type: ignore[method-assign]
        with zipfile.ZipFile(folder / ARCHIVE, "w") as archive:
            for path, data in made.items():
                archive.writestr(path, data)
