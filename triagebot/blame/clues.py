"""What is known about a bug, in the terms that commits are matched by."""

from __future__ import annotations

import keyword
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from triagebot.blame.source import Source
from triagebot.repro import Repro

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+(?:\d+d?)?")
_FILLER = {"a", "an", "the", "of", "to", "on", "by", "be", "it", "that", "when", "must", "fix", "bug", "self"}
# How much likelier a function is to hold the bug than any other that the repro runs.
RAISES = 6.0  # it is the traceback's last frame
IN_TRACEBACK = 2.0
NAMED = 3.0  # every word of its name is in the report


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

    def relevance(self, file: str, function: str) -> float:
        """How closely a function that runs is tied to the report."""
        owner, _, name = function.rpartition(".")
        own = words_of(owner if name.startswith("__") else name)
        weight = 1 + (NAMED - 1) * self._share(own) + self._share(words_of(file.rpartition("/")[2][:-3]))
        if self.in_traceback(file, function):
            weight *= RAISES if (file, name) == self.frames[-1] else IN_TRACEBACK
        return weight

    def _share(self, words: Collection[str]) -> float:
        return sum(word in self.words for word in words) / max(len(words), 1)


def words_of(text: str) -> list[str]:
    """The words of prose or code, with `snake_case` and `CamelCase` split and plurals dropped."""
    words = (word.lower() for word in _WORD.findall(text))
    return [
        re.sub(r"(?<=\w\w[^s])s$", "", word)
        for word in words
        if len(word) > 1 and word not in _FILLER and not keyword.iskeyword(word)
    ]


def rarity(groups: Collection[Iterable[str]]) -> dict[str, float]:
    """For each term, 1 if only one group has it, falling toward 0 as all do."""
    counts = Counter(term for group in groups for term in set(group))
    size = len(groups) + 1
    return {term: math.log(size / count) / math.log(size) for term, count in counts.items()}
