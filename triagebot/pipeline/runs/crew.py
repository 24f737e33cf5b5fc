"""Two runs at a time, so that a search keeps a second core busy."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Crew:
    """Jobs run in threads. The caller's thread only waits, so Ctrl-C reaches it at once."""

    hands: int  # 1 or 2
    halt: Callable[[], None]  # ends the jobs that are left running by a failure

    def map(self, do: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        with self._pool() as pool:
            return list(pool.map(do, jobs))

    def work(
        self,
        choose: Callable[[Job | None], Job | None],
        do: Callable[[Job], Result],
        take: Callable[[Job, Result], None],
    ) -> None:
        """Whenever a hand is free, `choose` a job for it, given the one that the other hand has."""
        busy: dict[Future[Result], Job] = {}
        with self._pool() as pool:
            while True:
                while len(busy) < self.hands and (job := choose(next(iter(busy.values()), None))):
                    busy[pool.submit(do, job)] = job
                if not busy:
                    return
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    take(busy.pop(future), future.result())

    @contextlib.contextmanager
    def _pool(self) -> Iterator[ThreadPoolExecutor]:
        with ThreadPoolExecutor(self.hands) as pool:
            try:
                yield pool
            except BaseException:
                self.halt()
                raise
