"""Evidence from compiled code, which cannot be traced: operator names, and the device."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from triagebot.blame.clues import Clues, Evidence, rarity, words_of
from triagebot.blame.commit import Commit
from triagebot.blame.history import History, Hunk
from triagebot.blame.layout import Layout

_DEVICE = re.compile(r"cuda|cudnn|\.cuh?$|\bmps|\.mm$|\.metal$|xpu|vulkan|rocm|\bhip\b|\bcpu\b|mkl", re.I)
_DEVICE_OF = {
    "cudnn": "cuda",
    ".cu": "cuda",
    ".cuh": "cuda",
    "rocm": "cuda",
    "hip": "cuda",
    "mkl": "cpu",
    ".mm": "mps",
    ".metal": "mps",
}
# Most changed files whose diffs are read, since a partial clone must download each one.
MAX_DIFFS = 2000
# An operator that the script names, beside one that is only dispatched on its behalf or only named.
CALLED_AND_DISPATCHED = 3.0
# A name in a file's or function's name, beside one in a title or a changed line.
DEFINES = 2.0
MENTIONS = 0.7
SAME_DEVICE = 2.0
OTHER_DEVICE = 0.2
# The longest operator names, such as scaled_dot_product_flash_attention, in words.
MAX_NAME_WORDS = 6

Terms = Mapping[tuple[str, ...], Evidence]
Mentions = dict[tuple[str, ...], Evidence]


def native_evidence(
    history: History, commits: Sequence[Commit], layout: Layout, clues: Clues
) -> dict[str, list[Evidence]]:
    """For each commit, the repro's operators that its native changes name."""
    terms, device = _terms(clues, layout.package), clues.repro.device
    paths = {c.sha: found for c in commits if (found := [x.path for x in c.changes if layout.is_native(x)])}
    native = [commit for commit in commits if commit.sha in paths]
    mentions: dict[str, Mentions] = defaultdict(dict)

    def note(sha: str, text: str, weight: float, reason: str) -> None:
        for term in _named(text, terms):
            found = Evidence(weight * terms[term].weight, f"{reason} {terms[term].reason}")
            mentions[sha][term] = max(found, mentions[sha].get(term, found))

    for commit in native:
        fit = max(_fit(path, device) for path in paths[commit.sha])
        note(commit.sha, commit.title, fit, "changes native code, and its title names")
        for path in paths[commit.sha]:
            note(
                commit.sha,
                PurePosixPath(path).stem,
                DEFINES * _fit(path, device),
                f"changes `{path}`, named for",
            )

    native.sort(
        key=lambda c: (not mentions[c.sha], -max(_fit(p, device) for p in paths[c.sha]), len(paths[c.sha]))
    )
    chosen, room = [], MAX_DIFFS
    for commit in native:
        if len(paths[commit.sha]) <= room:
            chosen.append(commit)
            room -= len(paths[commit.sha])
    for sha, path, hunk in history.hunks(chosen, {path for commit in chosen for path in paths[commit.sha]}):
        if function := _function(hunk):
            note(sha, function, DEFINES * _fit(path, device), f"changes `{path}:{function}`, named for")
        edits = " ".join(line for line in hunk.lines if line[0] != " ")
        note(sha, edits, MENTIONS * _fit(path, device), f"changes lines of `{path}` that mention")

    rare = rarity([[" ".join(term) for term in mentions[commit.sha]] for commit in native])
    return {
        sha: [Evidence(weight * rare[" ".join(term)], reason) for term, (weight, reason) in found.items()]
        for sha, found in mentions.items()
        if found
    }


def _terms(clues: Clues, package: str) -> Terms:
    """The operators that the repro dispatches or calls, by their words."""
    ops = {*clues.before.footprint.ops, *clues.after.footprint.ops}
    calls = set(re.findall(r"(\w+)\(", clues.repro.script)) - {"print", "range", "len", package}
    called = {tuple(words_of(name)): name for name in sorted(calls)}
    terms = {words: Evidence(1, f"`{name}`, which the repro calls") for words, name in called.items()}
    for op in sorted(ops):
        words = tuple(words_of(op))
        weight = CALLED_AND_DISPATCHED if words in called else 1
        terms[words] = Evidence(weight, f"`{op}`, an operator that the repro runs")
    return terms


def _named(text: str, terms: Terms) -> list[tuple[str, ...]]:
    words = words_of(text)
    runs = {tuple(words[i : i + n + 1]) for i in range(len(words)) for n in range(MAX_NAME_WORDS)}
    return sorted(runs & terms.keys())


def _function(hunk: Hunk) -> str | None:
    """The name of the function that a hunk changes: the last one to start before its first edit."""
    first = next((i for i, line in enumerate(hunk.lines) if line[0] != " "), 0)
    starts = [hunk.heading, *(line[1:] for line in hunk.lines[: first + 1])]
    names = [found[1] for line in starts if (found := re.match(r"(?=\w|- func)[^(]*?([\w:]+) ?\(", line))]
    return names[-1] if names else None


def _fit(path: str, device: str) -> float:
    """How well a file suits the repro's device. Most files serve every device."""
    devices = {_DEVICE_OF.get(mark.lower(), mark.lower()) for mark in _DEVICE.findall(path)}
    if not devices:
        return 1
    if device not in devices:
        return OTHER_DEVICE
    return 1 if device == "cpu" else SAME_DEVICE
