"""A file on a server, read in blocks: at random for a wheel's directory, then in order and in parallel."""

from __future__ import annotations

import io
import os
import re
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

import requests

from triagebot.builds.web import Web
from triagebot.errors import TriagebotError

T = TypeVar("T")

BLOCK = 8 << 20  # large enough to hide a request's cost, small enough to fetch again
STREAMS = 4  # more gave nothing, and each holds a block in memory


def in_order(jobs: Iterable[Callable[[], T]], threads: int, ahead: int) -> Generator[T, None, None]:
    """The results of `jobs`, which run in threads and at most `ahead` before the reader."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[T]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(job))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class RemoteFile(io.RawIOBase):
    """No byte is fetched twice, so what was read at random is what `blocks` gives to be hashed."""

    def __init__(
        self,
        web: Web,
        url: str,
        scratch: Path | None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        block: int = BLOCK,
    ) -> None:
        self._web, self._url, self._scratch, self._progress, self._block = web, url, scratch, progress, block
        self._position = 0
        self._copy: IO[bytes] | None = None  # the whole file, from a server that ignores ranges
        self.size = 0
        self._kept = {0: self._fetch(0)}

    def blocks(self) -> Generator[bytes, None, None]:
        """The whole file."""
        starts = range(0, self.size, self._block)
        jobs = (partial(self._take, start) for start in starts)
        for start, block in zip(
            starts, in_order(jobs, 1 if self._copy else STREAMS, STREAMS + 1), strict=True
        ):
            self._progress(self.size if self._copy else start + len(block), self.size)
            yield block

    def read(self, size: int = -1) -> bytes:
        end = self.size if size < 0 else min(self.size, self._position + size)
        parts = []
        while self._position < end:
            start = self._position - self._position % self._block
            self._kept[start] = self._take(start)
            parts.append(self._kept[start][self._position - start : end - start])
            self._position += len(parts[-1])
        return b"".join(parts)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        if self._copy:
            self._copy.close()
        super().close()

    def _take(self, start: int) -> bytes:
        return self._kept.pop(start, None) or self._fetch(start)

    def _fetch(self, start: int) -> bytes:
        if self._copy:
            return os.pread(self._copy.fileno(), self._block, start)
        last = min(start + self._block, self.size or self._block) - 1
        headers = {"Range": f"bytes={start}-{last}", "Accept-Encoding": "identity"}
        return self._web.request(self._url, partial(self._receive, start), headers)

    def _receive(self, start: int, response: requests.Response) -> bytes:
        if response.status_code != 206:
            self._save(response)
            return self._fetch(start)
        span = re.fullmatch(rf"bytes {start}-\d+/(\d+)", response.headers.get("Content-Range", ""))
        if not span or self.size not in (0, int(span[1])):
            raise TriagebotError(f"{self._url} changed during the download; run again")
        self.size = int(span[1])
        data = response.raw.read()
        if len(data) != min(self._block, self.size - start):
            raise requests.RequestException
        return data

    def _save(self, response: requests.Response) -> None:
        with ExitStack() as unfinished:
            copy = unfinished.enter_context(tempfile.TemporaryFile(dir=self._scratch))
            for part in response.iter_content(self._block):
                copy.write(part)
                self._progress(copy.tell(), int(response.headers.get("Content-Length", 0)))
            copy.flush()
            unfinished.pop_all()
        self._copy, self.size = copy, copy.tell()
