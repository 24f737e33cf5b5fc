"""When two errors are the same error, and what sort of error one is."""

from __future__ import annotations

import re
from collections.abc import Sequence

from triagebot.config import Judging
from triagebot.repro import Symptom
from triagebot.trial.observation import Error, Failure, Observation

# Shares of the shorter message's words. Rewordings in real releases keep more than half; unrelated
# errors from one statement keep less than a third.
ALIKE, RELATED = 0.55, 0.3
GIST_LINES = 2  # the first line alone is often only a category, and later ones are hints and dumps

_WRAPPING = re.compile(r"^(?:[\w.]*(?:Error|Exception|Failed|Unsupported)\w*:\s*)*(?:.{0,60} raised:$)?")
_NOT_THE_POINT = re.compile(r'File "|Traceback |from user code|Set TORCH|Hint:|[~^]+|While executing')
_VARIABLE = re.compile(r"0x[0-9a-f]+|(?<![\w.-])[\w.-]*(?:/[\w.+-]+){2,}|\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_FILLER = re.compile(r"\b(\w\w?|and|are|but|for|from|got|the|was|with)\b")
_TESTING = re.compile(r"(^|/)(_?testing|unittest|_pytest|expecttest)/")
_MISSING = (
    r"^(ModuleNotFound|Import)Error|^AttributeError: (partially initialized )?module "
    r"|^TypeError: .*unexpected keyword argument"
)
_MISSING_IN_PRINT = r"module '[\w.]+' has no attribute|No module named|cannot import name|unexpected keyword"
_MISSING_AT_CALL = r"^(Attribute|Name)Error|^TypeError: .*(positional|required) argument"


def _lines(message: str) -> list[str]:
    """A message's lines, without the wrappers that compilers put around it."""
    lines = (_WRAPPING.sub("", line.strip()) for line in message.splitlines())
    return [line for line in lines if line]


def gist(message: str) -> str:
    """The lines of a message that say what went wrong."""
    lines = _lines(message)[:GIST_LINES]
    end = next((i for i, line in enumerate(lines) if _NOT_THE_POINT.match(line)), None)
    return "\n".join(lines[:end])[:400]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]+", _VARIABLE.sub(" ", text.lower()))


def _says(message: str, known: str) -> bool:
    """Whether `message` holds the gist of `known`, numbers and paths aside."""
    wanted, words = _words(gist(known)), _words("\n".join(_lines(message)))
    return f" {' '.join(wanted)} " in f" {' '.join(words)} " if wanted else False


def _likeness(message: str, known: str) -> float:
    ours, theirs = (set(_words(_FILLER.sub("", gist(text).lower()))) for text in (message, known))
    return len(ours & theirs) / max(3, min(len(ours), len(theirs)))


def _place(frames: Sequence[str], judging: Judging) -> str | None:
    """The innermost frame that does more than raise on its caller's behalf."""
    return next((f for f in reversed(frames) if not any(re.search(h, f) for h in judging.helpers)), None)


def at_statement(symptom: Symptom, stack: Sequence[str]) -> bool:
    """Whether a run stopped at the symptom's statement. Compilers add and drop the inner frames."""
    if symptom.statement is None:
        return True
    known, rest = symptom.statement.splitlines(), iter(stack)
    return list(stack) == known[: len(stack) or None] or (bool(known) and all(line in rest for line in known))


def is_same(failure: Failure, symptom: Symptom) -> bool:
    """Whether this is the symptom's error, give or take numbers, paths and wrappers."""
    said = any(_says(error.message, symptom.message or "") for error in failure.chain)
    # A message of a word or two could come from anywhere.
    telling = len(_words(gist(symptom.message or ""))) > 2
    return said and (telling or (_has_type(failure, symptom) and at_statement(symptom, failure.stack)))


def _has_type(failure: Failure, symptom: Symptom) -> bool:
    return any(symptom.error in (None, e.type) or f"{symptom.error}:" in e.message for e in failure.chain)


def is_reworded(failure: Failure, symptom: Symptom, judging: Judging) -> bool:
    """Whether this is the symptom's type of error, from the same place or in much the same words."""
    if not (_has_type(failure, symptom) and at_statement(symptom, failure.stack)):
        return False
    likeness = max(_likeness(error.message, symptom.message or "") for error in failure.chain)
    place = _place(symptom.frames, judging)
    if not place:  # native code raised it, or the report has no traceback: only the words can tell
        return likeness >= RELATED or not _words(symptom.message or "")
    return likeness >= ALIKE or any(place == _place(error.frames, judging) for error in failure.chain)


def is_check(failure: Failure) -> bool:
    """Whether the script failed on purpose: its own assert, raise or exit, or a testing library's."""
    error = failure.chain[0]
    if error.type == "SystemExit":
        return True
    if error.frames:
        return error.type in ("AssertionError", "Failed") and bool(_TESTING.search(error.frames[-1]))
    return bool(failure.stack) and failure.stack[-1].startswith(("assert ", "raise "))


def is_lacking(failure: Failure, judging: Judging) -> bool:
    """Whether the build cannot do what the script asks at all."""

    def lacks(error: Error) -> bool:
        at_call = all(frame.endswith(":__getattr__") for frame in error.frames)
        patterns = [_MISSING, *judging.lacking, *([_MISSING_AT_CALL] if at_call else [])]
        return any(re.search(pattern, f"{error.type}: {gist(error.message)}") for pattern in patterns)

    return any(map(lacks, failure.chain))


def lacking_lines(run: Observation, judging: Judging) -> list[str]:
    """Printed errors of the same sort, which a test runner or a child process caught out of sight."""
    errors = re.findall(r"(?m)^\w+Error: .*", run.stderr)
    patterns = [_MISSING_IN_PRINT, *judging.lacking]
    lines = (line.strip()[:200] for line in (*run.stdout.splitlines(), *errors))
    return [line for line in lines if any(re.search(pattern, line) for pattern in patterns)]


def is_internal(message: str | None, judging: Judging) -> bool:
    """Whether an error is a crash by another name."""
    return any(re.search(pattern, message or "") for pattern in judging.internal)


def brief(failure: Failure) -> str:
    """One line that names the error."""
    if failure.root.type == "SystemExit":
        return f"exit with {gist(failure.root.message)}"
    return str(Error(failure.root.type, gist(failure.root.message).partition("\n")[0][:200]))
