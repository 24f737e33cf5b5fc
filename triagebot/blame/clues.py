"""What is known about a bug, in the terms that commits are matched by."""

from __future__ import annotations

import keyword
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from triagebot.blame.source import Source
from triagebot.repro import Repro

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+(?:\d+d?)?")
_FILLER = {*keyword.kwlist, *re.findall(r"\w+", "self an the of to on by be it that when fix bug")}
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ings?|ers?|ed|es|e|(?<!s)s)$")
# How much likelier a function is to hold the bug than any other that the repro runs.
RAISES = 6.0  # it is the traceback's last frame
IN_TRACEBACK = 2.0


class Evidence(NamedTuple):
    weight: float
    reason: str


@dataclass(frozen=True)
class Clues:
    repro: Repro  # with its learned symptom
    repository: str
    before: Source
    after: Source

    @cached_property
    def files(self) -> set[str]:
        """The installed files that the repro runs on either side."""
        return {*self.before.footprint.lines, *self.after.footprint.lines}

    @cached_property
    def ops(self) -> frozenset[str]:
        return self.before.footprint.ops | self.after.footprint.ops

    @cached_property
    def frames(self) -> list[tuple[str, str]]:
        frames = self.repro.symptom.frames if self.repro.symptom else ()
        return [(frame.rpartition(":")[0], re.split("[:.]", frame)[-1]) for frame in frames]

    @cached_property
    def words(self) -> set[str]:
        """The words of the script, its title and its error."""
        message = self.repro.symptom.message if self.repro.symptom else None
        return set(words_of(f"{self.repro.script} {self.repro.title or ''} {message or ''}"))

    def in_traceback(self, file: str, function: str) -> bool:
        return (file, function.rpartition(".")[2]) in self.frames

    def relevance(self, file: str, function: str, lines: Iterable[str]) -> float:
        """How closely the changed `lines` of a running function are tied to the report."""
        named = self._echo(f"{PurePosixPath(file).stem} {function}")
        weight = (1 + named) ** 2 * (1 + self._echo(" ".join(lines)))
        if self.in_traceback(file, function):
            weight *= RAISES if (file, function.rpartition(".")[2]) == self.frames[-1] else IN_TRACEBACK
        return weight

    def _echo(self, code: str) -> float:
        return sum(self._telling.get(word, 1) for word in self.words.intersection(words_of(code)))

    @cached_property
    def _telling(self) -> dict[str, float]:
        """How well each of the report's words singles out a part of the running code."""
        functions = [
            self.words.intersection(words_of(" ".join([name, function, *lines])))
            for name in self.after.footprint.lines
            for function, lines in self.after.module(name).running.items()
        ]
        return rarity(functions)


def words_of(text: str) -> list[str]:
    """The words of prose or code, with `snake_case` and `CamelCase` split and endings dropped."""
    return list(filter(None, map(_stem, _WORD.findall(text))))


@lru_cache(maxsize=1 << 14)
def _stem(word: str) -> str:
    word = word.lower()
    return _ENDING.sub("", word) if len(word) > 1 and word not in _FILLER else ""


def rarity(groups: Collection[Iterable[str]]) -> dict[str, float]:
    """For each term, 1 if only one group has it, falling toward 0 as all do."""
    counts = Counter(term for group in groups for term in set(group))
    size = len(groups) + 1
    return {term: math.log(size / count) / math.log(size) for term, count in counts.items()}
