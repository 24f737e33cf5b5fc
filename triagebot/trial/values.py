"""Printed output, compared as values and not as text."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from triagebot.config import Judging

# float32 results differ this much between kernels that are both right.
RELATIVE, ABSOLUTE = 1e-4, 1e-5
ANYTHING = "<varies>"  # stands for a line that differs between two runs of one build

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"{ANYTHING}|-?\binf\b|[^\W\d]\w*|{_NUMBER}")
_VALUE = re.compile(rf"{_NUMBER}|-?inf|nan|True|False|None")
_DURATION = re.compile(rf"({_NUMBER})\s*(ns|us|µs|ms|s|sec|secs|seconds)\b(?!/)")
_TIME_WORD = re.compile(
    rf"(?i)(?:(?:time|elapsed|took|latency|duration|seconds)[^\d\n]{{0,20}}?|^)({_NUMBER})$"
)
_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3}
# Versions, addresses, and the sandbox's folder.
_BY_NATURE = re.compile(r"\b\d+\.\d+\.\d+[\w.+]*|0x[0-9a-f]{6,}|(?<![\w.])(?:/[\w.+-]+){2,}")


def lines(output: str, judging: Judging) -> list[str]:
    """The lines of `output` that hold something, without what differs by nature."""
    for pattern in (*judging.noise, _BY_NATURE.pattern, _DURATION.pattern):
        output = re.sub(pattern, "", output)
    return [line for line in output.splitlines() if _TOKEN.search(line)]


def _rounding(number: str) -> float:
    """How far a printed number may be from what it stands for."""
    digits, _, exponent = number.partition("e")
    decimals = len(digits.partition(".")[2])
    return 1.01 * 10.0 ** min(int(exponent[:5] or 0) - decimals, 300) if decimals >= 3 else 0


def _equal(a: str, b: str, exact: bool) -> bool:
    if a == b or not (re.fullmatch(_NUMBER, a) and re.fullmatch(_NUMBER, b)):
        return a == b
    x, y, rounding = float(a), float(b), max(_rounding(a), _rounding(b))
    if x == y == 0 and (exact or not rounding or "e" in a):  # a zero that is not rounded has a real sign
        return math.copysign(1, x) == math.copysign(1, y)
    if exact or not re.search(r"[.e]", a + b):
        return x == y
    return math.isclose(x, y, rel_tol=RELATIVE, abs_tol=max(ABSOLUTE, rounding))


def _tokens(text: Sequence[str]) -> list[str]:
    return _TOKEN.findall("\n".join(text))


def _all_equal(ours: Sequence[str], theirs: Sequence[str], exact: bool) -> bool:
    return len(ours) == len(theirs) and all(_equal(x, y, exact) for x, y in zip(ours, theirs, strict=True))


def same(a: Sequence[str], b: Sequence[str], exact: bool = False) -> bool:
    """Whether two outputs hold the same values. A line that varies equals any line."""
    if len(a) == len(b):
        kept = [pair for pair in zip(a, b, strict=True) if ANYTHING not in pair]
        a, b = [x for x, _ in kept], [y for _, y in kept]
    return _all_equal(_tokens(a), _tokens(b), exact)


def has_lines(output: Sequence[str], wanted: Sequence[str], exact: bool) -> bool:
    """Whether `output` holds each of the `wanted` lines whole, in order."""
    rest = iter(output)
    return all(any(same([line], [target], exact) for line in rest) for target in wanted)


def quoted_lines(output: Sequence[str], quote: Sequence[str], exact: bool) -> list[str]:
    """The lines of `output` that a report quotes, or none if it lacks part of the quote.

    People retype and relabel what they quote, so words count only if `exact`, or if there is nothing else.
    """
    by_value = not exact and any(_VALUE.fullmatch(token) for token in _tokens(quote))

    def tokens(line: str) -> list[str]:
        return [token for token in _tokens([line]) if not by_value or _VALUE.fullmatch(token)]

    flat = [(number, token) for number, line in enumerate(output) for token in tokens(line)]
    found: set[int] = set()
    earliest = 0
    for wanted in filter(None, map(tokens, quote)):
        starts = [
            start
            for start in range(earliest, len(flat))
            if _equal(flat[start][1], wanted[0], exact)
            and _all_equal([token for _, token in flat[start : start + len(wanted)]], wanted, exact)
        ]
        if not starts:
            return []
        earliest = starts[0] + len(wanted)
        found.update(number for start in starts for number, _ in flat[start : start + len(wanted)])
    return [output[number] for number in sorted(found)]


def needs_exact(actual: Sequence[str], expected: Sequence[str]) -> bool:
    """Whether the tolerance, or ignoring words, would hide what tells the wrong output from the right one."""
    if expected:
        return bool(actual) and quoted_lines(actual, expected, exact=False) == list(actual)
    numbers = [float(token) for token in _tokens(actual) if re.fullmatch(_NUMBER, token)]
    return len(actual) == 1 and bool(numbers) and max(map(abs, numbers)) < ABSOLUTE


def steady(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """One output, with the lines masked on which a second run of the same build disagrees."""
    if len(first) != len(second):
        return [line if line in second else ANYTHING for line in first]
    return [a if same([a], [b]) else ANYTHING for a, b in zip(first, second, strict=True)]


def printed_seconds(output: str) -> float | None:
    """The last duration in `output`. A number without a unit is taken as it is: only ratios are used."""
    for line in reversed(output.splitlines()):
        if found := _DURATION.findall(line):
            return float(found[-1][0]) * _UNITS.get(found[-1][1], 1) or None
        if match := _TIME_WORD.search(line.strip()):
            return float(match[1]) or None
    return None
