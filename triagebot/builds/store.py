"""Installs each wheel once into the cache, where all environments share it."""

from __future__ import annotations

import tempfile
import zipfile
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from triagebot.builds import venv
from triagebot.builds.cache import Cache, Entry
from triagebot.builds.download import BLOCK, ZIP_ERRORS, Arrival
from triagebot.builds.interpreter import Interpreter
from triagebot.builds.unpack import complete_record, identity, is_plain, unpack
from triagebot.builds.web import Web
from triagebot.builds.wheel import Wheel
from triagebot.events import Downloading, Emit
from triagebot.model import fingerprint

DOWNLOAD_SIZE = "download"  # a file in each entry
INSTALLS_AT_ONCE = 4
MOST_TWINS = 4  # cached builds of a package in which a new one's files are looked for


def entry_name(wheel: Wheel, python: Interpreter, cuda: bool) -> str:
    return f"{wheel.name}-{wheel.version.public}-{fingerprint(wheel.key, python, cuda)}"


class Store(ExitStack):
    """Gives access to cache entries, and keeps them from being evicted until it is closed."""

    def __init__(self, cache: Cache, python: Interpreter, web: Web, emit: Emit, cuda: bool) -> None:
        super().__init__()
        self._cache, self._python, self._web, self._emit, self._cuda = cache, python, web, emit, cuda
        self._entries: dict[str, Entry] = {}
        self._list_name = f"members-{fingerprint(python, cuda)}"  # only builds with the same one share files
        self._threads = ThreadPoolExecutor(INSTALLS_AT_ONCE)
        self._installs: dict[str, Future[None]] = {}
        self._metadata: dict[str, Future[bytes]] = {}

    def __exit__(self, *exception: Any) -> bool | None:
        if isinstance(exception[1], KeyboardInterrupt):
            self._web.close()
        self._threads.shutdown(cancel_futures=True)  # an install needs its lease to the end
        return super().__exit__(*exception)

    def entry(self, name: str) -> Entry:
        if name not in self._entries:
            self._entries[name] = self.enter_context(self._cache.lease(name))
        return self._entries[name]

    def uv_cache(self) -> Path:
        entry = self.entry(f"uv-{fingerprint()}")
        entry.fill(lambda folder: None)
        return entry.state

    def installed(self, wheels: Sequence[Wheel]) -> list[Entry]:
        """For each wheel, the entry whose files are an environment with that wheel alone."""
        entries = list(map(self._begin, wheels))
        for wheel in wheels:
            self._installs[wheel.key].result()
        return entries

    def site(self, wheel: Wheel) -> Path:
        return venv.site_packages(self.installed([wheel])[0].files, self._python)

    def metadata(self, wheel: Wheel) -> bytes:
        """This starts the install, and need not wait for its end."""
        self._begin(wheel)
        early = self._metadata[wheel.key]
        either: list[Future[Any]] = [early, self._installs[wheel.key]]
        wait(either, return_when=FIRST_COMPLETED)
        return early.result() if early.done() else _metadata_in(self.site(wheel), wheel)

    def _begin(self, wheel: Wheel) -> Entry:
        entry = self.entry(entry_name(wheel, self._python, self._cuda))
        if wheel.key not in self._installs:
            self._metadata[wheel.key] = Future()
            self._installs[wheel.key] = self._threads.submit(
                entry.fill, lambda _: self._install(wheel, entry)
            )
        return entry

    def _install(self, wheel: Wheel, entry: Entry) -> int:
        def progress(done: int, total: int) -> None:
            if done <= BLOCK:  # the first block
                self._cache.make_room(temporary=total)
            self._emit(Downloading(f"{wheel.name} {wheel.spelling}", done, total))

        with (
            tempfile.TemporaryDirectory(dir=entry.files) as scratch,
            Arrival(self._web, wheel, Path(scratch, "download"), progress) as arrival,
        ):
            try:
                size = self._unpack(wheel, arrival, entry, Path(scratch))
            except ZIP_ERRORS as error:
                arrival.finish()  # a wrong hash is the plainer reason
                raise wheel.refused(error) from None
            except (FileExistsError, IsADirectoryError, NotADirectoryError):
                raise wheel.refused("two of its files have the same path") from None
            (entry.folder / DOWNLOAD_SIZE).write_text(str(arrival.finish()))
        return size

    def _unpack(self, wheel: Wheel, arrival: Arrival, entry: Entry, scratch: Path) -> int:
        archive, site = arrival.archive(), venv.site_packages(entry.files, self._python)
        members = list({member.filename: member for member in archive.infolist()}.values())
        for name in archive.namelist():
            if name.startswith("/") or ".." in name.split("/") or "\\" in name:
                raise wheel.refused(f"the path {name!r} is outside its folder")
        size, plain = sum(member.file_size for member in members), list(filter(is_plain, members))
        self._cache.make_room(size)
        with zipfile.ZipFile(scratch / wheel.filename, "w") as rest:
            for member in (member for member in members if not is_plain(member)):
                copy = zipfile.ZipInfo(member.filename)
                copy.external_attr = member.external_attr
                rest.writestr(copy, archive.read(member))
        # uv goes first: it starts the environment's Python, which would run a `.pth` file of the wheel.
        venv.install(wheel, scratch, entry.files, self._python)
        self._metadata[wheel.key].set_result(_metadata_in(site, wheel))
        for record in site.glob("*.dist-info/RECORD"):
            complete_record(record, archive)
        with ExitStack() as leases:
            size -= unpack(arrival.read, plain, site, self._twins(wheel, leases), self._cuda)
        (entry.folder / self._list_name).write_text("\n".join(map(identity, plain)), encoding="utf-8")
        return size

    def _twins(self, wheel: Wheel, leases: ExitStack) -> dict[str, Path]:
        """The files of the package's most recently used builds, each with its site-packages."""
        others = [
            entry
            for entry in self._cache.entries(f"{wheel.name}-[0-9]*")
            if (entry.folder / self._list_name).exists()
        ]
        twins: dict[str, Path] = {}
        # A build that has been run has bytecode, so it comes last and wins.
        for other in sorted(others[-MOST_TWINS:], key=lambda entry: any(entry.state.glob("*"))):
            if leases.enter_context(self._cache.lease(other.folder.name)).ready:
                names = (other.folder / self._list_name).read_text(encoding="utf-8").split("\n")
                twins |= dict.fromkeys(names, venv.site_packages(other.files, self._python))
        return twins


def _metadata_in(site: Path, wheel: Wheel) -> bytes:
    for path in site.glob("*.dist-info/METADATA"):
        return path.read_bytes()
    raise wheel.refused("it has no METADATA")
