"""Keeps what is slow to make, such as a list of builds or a warm interpreter, for several searches."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Shared(ExitStack):
    """For searches with the same profile, cache and sandbox. They may run on several threads."""

    def __init__(self) -> None:
        super().__init__()
        self._made: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        self._halts: set[Callable[[], None]] = set()
        self._running: set[int] = set()
        self._is_halted = False

    def get(self, key: Hashable, make: Callable[[], T], keep: Callable[[T], bool] = lambda _: True) -> T:
        with self._lock:
            found: T = self._made[key] if key in self._made else make()
            if keep(found):
                self._made[key] = found
        return found

    @property
    def searches(self) -> int:
        """How many are running side by side, and so share the jobs."""
        return max(1, len(self._running))

    @contextmanager
    def halting(self, halt: Callable[[], None]) -> Iterator[None]:
        """During this block, `halt` is called if nobody waits for the searches any longer."""
        self._halts.add(halt)
        try:
            if self._is_halted:
                halt()
            yield
        finally:
            self._halts.discard(halt)

    def side_by_side(self, search: Callable[[T], U], subjects: Iterable[T], most: int) -> Iterator[U]:
        """The results in order. An interrupt, or closing the iterator, halts the searches under way."""

        def counted(subject: T) -> U:
            self._running.add(threading.get_ident())
            try:
                return search(subject)
            finally:
                self._running.discard(threading.get_ident())

        with ThreadPoolExecutor(most) as threads:
            try:
                yield from threads.map(counted, subjects) if most > 1 else map(search, subjects)
            except BaseException:
                self._is_halted = True
                for halt in list(self._halts):
                    halt()
                raise
