"""Work done ahead in the background, which gives way to work that someone is waiting for."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from triagebot.builds.store import Abandoned, Turn
from triagebot.errors import TriagebotError

GOODBYE_SECONDS = 2  # for removing a half-made entry; otherwise the next run does


class Prefetcher:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._wishes: dict[Hashable, Callable[[Turn], None] | None] = {}  # None once it has begun
        self._awaited: Counter[Hashable] = Counter()
        self._urgent_downloads = 0
        self._closed = False
        self._worker: threading.Thread | None = None

    def add(self, subject: Hashable, work: Callable[[Turn], None]) -> None:
        with self._changed:
            self._wishes.setdefault(subject, work)
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, name="prefetch", daemon=True)
                self._worker.start()
            self._changed.notify_all()

    def keep_only(self, subjects: Container[Hashable]) -> None:
        with self._changed:
            self._wishes = {subject: work for subject, work in self._wishes.items() if subject in subjects}

    @contextmanager
    def awaiting(self, subject: Hashable) -> Iterator[None]:
        """Background work on `subject` is not dropped meanwhile."""
        with self._changed:
            self._awaited[subject] += 1
        try:
            yield
        finally:
            with self._changed:
                self._awaited[subject] -= 1
                self._wishes.pop(subject, None)

    @contextmanager
    def urgent_turn(self) -> Iterator[Callable[[], None]]:
        """Only a running download holds others back. One that waits for a lock might be waiting for them."""
        with self._changed:
            self._urgent_downloads += 1
        try:
            yield self._stop_if_closed
        finally:
            with self._changed:
                self._urgent_downloads -= 1
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._worker:
            self._worker.join(GOODBYE_SECONDS)

    def _stop_if_closed(self) -> None:
        if self._closed:
            raise Abandoned

    @contextmanager
    def _background_turn(self, subject: Hashable) -> Iterator[Callable[[], None]]:
        self._give_way(subject)
        yield partial(self._give_way, subject)

    def _give_way(self, subject: Hashable) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or not self._urgent_downloads)
            if self._closed or not (subject in self._wishes or self._awaited[subject]):
                raise Abandoned

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or any(self._wishes.values()))
                if self._closed:
                    return
                subject, work = next((subject, work) for subject, work in self._wishes.items() if work)
                self._wishes[subject] = None
            # If the failure matters, whoever opens the build meets it again.
            with suppress(Abandoned, TriagebotError):
                work(partial(self._background_turn, subject))
