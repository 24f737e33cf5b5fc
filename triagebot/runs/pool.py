"""The interpreters that are idle. They may outlive a search, and serve the next repro of a sweep."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from triagebot.trial.runner import Runner, Target


@dataclass(eq=False)
class Open:
    """An interpreter, with what keeps its environment from being evicted."""

    runner: Runner
    resources: contextlib.ExitStack


class Pool(contextlib.ExitStack):
    def __init__(self, size: int, jobs: int) -> None:
        super().__init__()
        self.jobs = threading.Semaphore(jobs)  # held for each run, with its install
        self._size, self._lock = size, threading.Lock()
        self._idle: list[Open] = []  # the least recently used first
        self._closer = self.enter_context(ThreadPoolExecutor(1))  # no run waits for an interpreter to die
        self.callback(self._keep_at_most, 0)

    def has(self, target: Target) -> bool:
        return any(each.runner.serves(target) for each in tuple(self._idle))

    def take(self, target: Target, suits: Callable[[Runner], bool]) -> Open | None:
        with self._lock:
            fit = (each for each in reversed(self._idle) if each.runner.serves(target) and suits(each.runner))
            found = next(fit, None)
            self._idle = [each for each in self._idle if each is not found]
        return found

    def give(self, opened: Open) -> None:
        with self._lock:
            self._idle.append(opened)
        self._keep_at_most(self._size)

    def _keep_at_most(self, count: int) -> None:
        with self._lock:
            extra = max(0, len(self._idle) - count)
            spare, self._idle = self._idle[:extra], self._idle[extra:]
        for each in spare:
            self._closer.submit(each.resources.close)
