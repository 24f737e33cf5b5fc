"""Neighbouring builds share most of their files, so a new one links those and their bytecode."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from isal import isal_zlib

BYTECODE = "__pycache__"


def link_if_same(member: zipfile.ZipInfo, mode: int, old: str, new: str) -> bool:
    """Link `old` as `new` if it has the member's size, checksum and right to be run."""
    with suppress(OSError):  # there is no such file, or its build has just been evicted
        status = os.stat(old)  # noqa: PTH116 (pathlib would double the cost of torch's 12,000 files)
        if (status.st_size, status.st_mode & 0o100) == (member.file_size, mode & 0o100):
            checksum = 0
            with open(old, "rb", buffering=0) as file:  # noqa: PTH123
                for piece in iter(partial(file.read, min(status.st_size, 1 << 20)), b""):
                    checksum = isal_zlib.crc32(piece, checksum)
            if checksum == member.CRC:
                os.link(old, new)
                return True
    return False


def link_bytecode(site: Path, donors: Iterable[Path]) -> None:
    """Link what the `donors` have compiled, for each module whose source `site` shares with them."""
    for donor in donors:
        for parent, folders, _ in os.walk(donor):
            if BYTECODE in folders:
                folders.remove(BYTECODE)
                _link_package(Path(parent), site / Path(parent).relative_to(donor))
            elif Path(parent) != donor:
                folders.clear()  # nothing was imported from here


def _link_package(old: Path, new: Path) -> None:
    with suppress(OSError):
        (new / BYTECODE).mkdir(exist_ok=True)
        for name in {*os.listdir(old / BYTECODE)} - {*os.listdir(new / BYTECODE)}:  # noqa: PTH208
            source = f"{name.partition('.')[0]}.py"
            with suppress(OSError):
                if (old / source).samefile(new / source):
                    (new / BYTECODE / name).hardlink_to(old / BYTECODE / name)
