"""Unpacking a wheel while it downloads: one pass, no copy of the archive on disk."""

from __future__ import annotations

import hashlib
import itertools
import os
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from isal import igzip_lib, isal_zlib

from triagebot.builds.donors import link_if_same
from triagebot.builds.download import RemoteFile, in_order
from triagebot.builds.web import Web
from triagebot.builds.wheel import Unusable, Wheel

T = TypeVar("T")

PIECE = 1 << 20  # inflated at a time; it still fits the processor's cache when it is written
LARGE = 16 << 20  # a member worth a second thread, so that inflating and writing overlap
PEEK_BLOCK = 512 << 10
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field
_DAMAGE = (zipfile.BadZipFile, EOFError, NotImplementedError, UnicodeError, zlib.error)

# Where the parts of a wheel's `.data` folder go. All else is in `site` too.
_SCHEME = {"purelib": "site", "platlib": "site", "scripts": "scripts", "headers": "headers", "data": "data"}


def unpack(
    wheel: Wheel, remote: RemoteFile, folder: Path, donor: Path | None, reserve: Callable[[int], None]
) -> int:
    """Fill `folder` from `remote`, sharing what it can with a `donor` folder of the same sort.

    Returns the bytes that this takes at most, which `reserve` is told beforehand.
    """
    try:
        members = zipfile.ZipFile(remote).infolist()
        last = {_destination(member): member for member in members if not member.is_dir()}  # as pip does
        files = sorted(last.items(), key=lambda file: file[1].header_offset)
        size = sum(member.file_size for member in members)
        reserve(size)
        for parent in sorted({path.rpartition("/")[0] for path in last}):
            (folder / parent).mkdir(parents=True, exist_ok=True)
        stream = _Stream(remote.blocks())
        for path, member in files:
            mode = 0o777 if member.external_attr >> 16 & 0o111 else 0o666
            if not (donor and link_if_same(member, mode, f"{donor}/{path}", f"{folder}/{path}")):
                _write(member, mode, stream, f"{folder}/{path}")
        if stream.finish() != (wheel.sha256 or "").lower() and wheel.sha256:
            raise zipfile.BadZipFile("its SHA-256 hash is not the one that the index gives")
    except (*_DAMAGE, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise Unusable(f"{wheel.filename} was refused: {error}".replace(f"{folder}/", "")) from None
    return size


def peek(web: Web, wheel: Wheel, wanted: Callable[[str], object]) -> bytes | None:
    """The first member whose name is `wanted`, without the rest of the wheel."""
    try:
        with RemoteFile(web, wheel.url, None, block=PEEK_BLOCK) as remote, zipfile.ZipFile(remote) as archive:
            return next(map(archive.read, filter(wanted, archive.namelist())), None)
    except _DAMAGE as error:
        raise Unusable(f"{wheel.filename} was refused: {error}") from None


def _destination(member: zipfile.ZipInfo) -> str:
    name = member.filename
    parts = name.split("/")
    if not parts[0] or ".." in parts or "\\" in name:
        raise zipfile.BadZipFile(f"the path {name!r} is outside its folder")
    if parts[0].endswith(".data") and len(parts) > 2 and parts[1] in _SCHEME:
        return "/".join([_SCHEME[parts[1]], *parts[2:]])
    return f"site/{name}"


class _Stream:
    """Reads forward through blocks without copying them, and hashes them on the way."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._hash = hashlib.sha256()
        self._blocks = _ahead(_observed(blocks, self._hash.update), 1)
        self._rest = memoryview(b"")
        self.position = 0

    def take(self, size: int) -> Iterator[memoryview]:
        if size < 0:
            raise zipfile.BadZipFile("its members overlap")
        while size:
            self._rest = self._rest or memoryview(next(self._blocks, b""))
            if not self._rest:
                raise EOFError("it ends too early")
            part, self._rest = self._rest[:size], self._rest[size:]
            size -= len(part)
            self.position += len(part)
            yield part

    def skip(self, size: int) -> None:
        for _ in self.take(size):
            pass

    def finish(self) -> str:
        for _ in self._blocks:
            pass
        return self._hash.hexdigest()


def _observed(items: Iterator[T], observe: Callable[[T], None]) -> Iterator[T]:
    for item in items:
        observe(item)
        yield item


def _ahead(items: Iterator[T], count: int) -> Iterator[T]:
    """`items`, made in another thread."""
    results = in_order(itertools.repeat(partial(next, items, None)), threads=1, ahead=count)
    return iter(partial(next, results), None)


def _write(member: zipfile.ZipInfo, mode: int, stream: _Stream, path: str) -> None:
    stream.skip(member.header_offset - stream.position)
    stream.skip(sum(_LOCAL_HEADER.unpack(b"".join(stream.take(_LOCAL_HEADER.size)))))
    pieces = _inflate(member, stream.take(member.compress_size))
    size = checksum = 0
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)  # never through a link
    try:
        for piece in _ahead(pieces, 4) if member.file_size > LARGE else pieces:
            size, checksum = size + len(piece), isal_zlib.crc32(piece, checksum)
            if size > member.file_size:
                break
            while piece:  # a write may be partial
                piece = piece[os.write(descriptor, piece) :]
    finally:
        os.close(descriptor)
    if (size, checksum) != (member.file_size, member.CRC):
        raise zipfile.BadZipFile(f"{member.filename} does not match its checksum")


def _inflate(member: zipfile.ZipInfo, parts: Iterator[memoryview]) -> Iterator[bytes | memoryview]:
    if member.compress_type == zipfile.ZIP_STORED:
        yield from parts
        return
    if member.compress_type != zipfile.ZIP_DEFLATED:
        raise NotImplementedError(f"{member.filename} is compressed with something other than deflate")
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE)
    try:
        for part in parts:
            yield inflater.decompress(part, PIECE)
            while not (inflater.needs_input or inflater.eof):
                yield inflater.decompress(b"", PIECE)
    except igzip_lib.IsalError as error:  # type: ignore[misc]  # its stub is no exception
        raise zipfile.BadZipFile(f"{member.filename} is damaged") from error
