"""Evidence from Python: changes to the lines that a repro runs."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from triagebot.blame.clues import Clues, Evidence
from triagebot.blame.commit import Commit
from triagebot.blame.history import History, Hunk
from triagebot.blame.layout import Layout
from triagebot.blame.source import Module

_NAME = re.compile(r"[A-Za-z_]\w{3,}")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w{3,}) *(?::[^=]+)?=")
# Beside one changed line that runs: a change elsewhere in a function that runs, and a changed constant.
NEARBY = 0.2
CONSTANT = 0.5
# A function that runs on one side only is more often an effect of the change than its cause.
ONE_SIDED = 0.5
# How many changed functions are worth a maintainer's look.
MAX_FUNCTIONS = 5


def line_evidence(
    history: History, commits: Sequence[Commit], layout: Layout, clues: Clues
) -> dict[str, list[Evidence]]:
    """For each commit, the running functions that it changes."""
    used = set(_NAME.findall(clues.repro.script))
    for name in clues.files:
        module = clues.after.module(name)
        used.update(_NAME.findall(" ".join(line for n, line in enumerate(module.lines) if n in module.ran)))
    # A module that running code names, such as `config`, matters though none of its lines run.
    installed = {
        path: target
        for path in {change.path for commit in commits for change in commit.changes}
        if (target := layout.installed(path))
        and (target in clues.files or (target.endswith(".py") and PurePosixPath(target).stem in used))
    }
    by_file = defaultdict(list)
    for sha, path, hunk in history.hunks(commits, installed):
        by_file[installed[path]].append((sha, hunk))

    evidence = defaultdict(list)
    for name, hunks in by_file.items():
        old, new = clues.before.module(name), clues.after.module(name)
        touched: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for sha, hunk in hunks:
            for sign, module, other in (("-", old, new), ("+", new, old)):
                for function, ran in _changed_lines(hunk, sign, module, other):
                    touched[sha, function][sign] += ran
            for constant in _constants(hunk, old, new) & used:
                evidence[sha].append(
                    Evidence(CONSTANT, f"changes `{name}:{constant}`, a name that the repro's code uses")
                )
        for (sha, function), counts in touched.items():
            weight = _weight(counts.total(), name, function, old, new, clues)
            evidence[sha].append(Evidence(weight, _reason(max(counts.values()), name, function, clues)))
    return evidence


def changed_functions(clues: Clues) -> tuple[str, ...]:
    """The running functions that differ between the two builds, likeliest first. Needs no history."""
    weights = {}
    for name in sorted(clues.files):
        old, new = clues.before.module(name), clues.after.module(name)
        if old.text == new.text:
            continue
        for function in sorted({*old.running, *new.running}):
            edited = old.bodies.get(function, set()) ^ new.bodies.get(function, set())
            ran = edited & {*old.running.get(function, ()), *new.running.get(function, ())}
            if any(map(_is_code, edited)):
                weights[f"{name}:{function}"] = _weight(len(ran), name, function, old, new, clues)
    return tuple(sorted(weights, key=lambda function: -weights[function])[:MAX_FUNCTIONS])


def _changed_lines(hunk: Hunk, sign: str, module: Module, other: Module) -> Iterator[tuple[str, bool]]:
    """For each line that a hunk adds or removes in a running function: the function, and whether it runs."""
    side = [line for line in hunk.lines if line[0] in (" ", sign)]
    texts = [line[1:].strip() for line in side]
    moved = {line[1:].strip() for line in hunk.lines if line[0] not in (" ", sign)}
    for line, text, number in zip(side, texts, module.place(texts), strict=True):
        if line[0] == sign and number is not None and _is_code(text):
            function = module.owners[number]
            if function in module.running:
                same = text in moved and text in other.running.get(function, ())
                yield function, number in module.ran and not same


def _constants(hunk: Hunk, old: Module, new: Module) -> set[str]:
    """The names outside any function that a hunk gives a new value."""
    before, after = old.bodies.get("", set()), new.bodies.get("", set())
    texts = (line[1:].strip() for line in hunk.lines if line[0] != " ")
    return {
        found[1]
        for text in texts
        if text in before and text not in after and (found := _ASSIGNMENT.match(text))
    }


def _is_code(line: str) -> bool:
    return not line.startswith("#") and any(character.isalnum() for character in line)


def _weight(ran: int, name: str, function: str, old: Module, new: Module, clues: Clues) -> float:
    size = 1 + math.log(ran) / 2 if ran else NEARBY
    both = function in old.running and function in new.running
    return size * clues.relevance(name, function) * (1 if both else ONE_SIDED)


def _reason(ran: int, name: str, function: str, clues: Clues) -> str:
    where = f"`{name}:{function}`" + (" (in the traceback)" if clues.in_traceback(name, function) else "")
    if not ran:
        return f"changes {where}, which the repro calls"
    return f"changes {ran} line{'s' * (ran > 1)} of {where} that the repro runs"
