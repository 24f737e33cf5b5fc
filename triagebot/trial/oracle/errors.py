"""When two errors are the same error, and what sort of error one is."""

from __future__ import annotations

import re
from collections.abc import Sequence

from triagebot.config import Judging
from triagebot.repro import Symptom
from triagebot.trial.observation import Error, Failure, Observation
from triagebot.trial.script import unnumbered

ALIKE = 0.75  # the share of the longer message's words that a lightly reworded one keeps
TELLING_WORDS = 5  # a shorter message could come from anywhere, so its type must agree too
GIST_LINES, GIST_CHARACTERS = 2, 400  # the first line is often only a category; later ones are hints

_WRAPPING = re.compile(r"^(?:[\w.]*(?:Error|Exception|Failed|Unsupported)\w*:\s*)*(?:.{0,60} raised:$)?")
_DECORATION = re.compile(r"\x1b\[[\d;]*m|\. Did you (mean|forget)\b.*\?")  # added when a traceback is printed
_FILLER = re.compile(r"an?|the|to|of|in|on|for|with|is|are|was|were|be|been|it|this|that|where|when")
_NOT_THE_POINT = re.compile(r'File "|Traceback |from user code|Set TORCH|Hint:|[~^]+|While executing')
_VARIABLE = re.compile(r"0x[0-9a-f]+|(?<![\w.-])[\w.-]*(?:/[\w.+-]+){2,}|\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_TESTING = re.compile(r"(^|/)(_?testing|unittest|_pytest|expecttest)/")
_MISSING = (
    r"^(ModuleNotFound|Import)Error|^AttributeError: (partially initialized )?module "
    r"|^TypeError: .*unexpected keyword argument"
)
_MISSING_IN_PRINT = r"module '[\w.]+' has no attribute|No module named|cannot import name|unexpected keyword"
_MISSING_AT_CALL = r"^(Attribute|Name)Error|^TypeError: .*(positional|required) argument"
_SETUP = re.compile(
    r"^(FileNotFound|IsADirectory|NotADirectory|Permission|Connection\w*|URL|EOF)Error|No such file"
    r"|(?i:(file|path|directory)\b.{0,200}(not found|does not exist)|environment variable \w+ .{0,20}not set)"
)
# What Python itself raises when code is wrong, as opposed to code that refuses its input.
_ACCIDENT = re.compile(
    r"^(Name|UnboundLocal|Attribute|Key|ZeroDivision|Recursion|System|Syntax|Import|ModuleNotFound)Error"
    r"|^(StopIteration|AssertionError$)|(list|tuple|string)( assignment)? index out of range|values to unpack"
    r"|^TypeError: .*(positional|keyword|required|multiple values for) argument"
    r"|'NoneType'|unsupported operand"
    r"|object (is not|has no|cannot be)|not supported between|can only concatenate|takes (no|exactly|at most)"
)
_ANNOUNCEMENT = re.compile(
    r"(?i)we (have )?changed|changed (the default|in v?\d)|default .{0,60}(has|was) changed|deprecated"
    r"|(was|were|been|is) (removed|renamed)|(removed|renamed) in |no longer (support|accept|allow|available)"
)


def _lines(message: str) -> list[str]:
    """A message's lines, without the wrappers that compilers put around it."""
    lines = (_WRAPPING.sub("", line.strip()) for line in _DECORATION.sub("", message).splitlines())
    return [line for line in lines if line]


def gist(message: str) -> str:
    """The lines of a message that say what went wrong."""
    lines = _lines(message)[:GIST_LINES]
    end = next((i for i, line in enumerate(lines) if _NOT_THE_POINT.match(line)), None)
    return "\n".join(lines[:end])[:GIST_CHARACTERS]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]+", _VARIABLE.sub(" ", text.lower()))


def _gist_words(message: str) -> list[str]:
    """A message that was cut off loses its last word, which may be half of one."""
    text = gist(message)
    is_cut = len(text) >= GIST_CHARACTERS or text.endswith(("...", "…"))
    return _words((text.rpartition(" ")[0] or text[:-40] or text) if is_cut else text)


def _says(message: str, known: str) -> bool:
    """Whether `message` holds the gist of `known`, or all but a word in four, numbers and paths aside."""
    wanted, ours = _gist_words(known), set(_gist_words(message))
    if not wanted:
        return False
    if f" {' '.join(wanted)} " in f" {' '.join(_words(' '.join(_lines(message))))} ":
        return True
    shared = len(ours.intersection(wanted))
    return shared > TELLING_WORDS and shared >= ALIKE * max(len(ours), len(set(wanted)))


def is_logged(error: Error, logs: str) -> bool:
    """Whether `logs` hold an error's first line, and that is long enough to come from nowhere else."""
    line = gist(error.message).partition("\n")[0]
    forms = (_gist_words(line), _gist_words(line) and _words(error.type) + _gist_words(line))
    text = f" {' '.join(_words(logs))} "
    return any(len(words) >= TELLING_WORDS and f" {' '.join(words)} " in text for words in forms)


def _is_reworded(message: str, known: str) -> bool:
    """Whether two first lines use nearly the same words, in any order and with any endings."""
    ours, theirs = (
        {word[:4] for word in _gist_words(gist(text).partition("\n")[0]) if not _FILLER.fullmatch(word)}
        for text in (message, known)
    )
    shared = len(ours & theirs)
    return shared > TELLING_WORDS and shared >= ALIKE * max(len(ours), len(theirs))


def at_statement(symptom: Symptom, stack: Sequence[str]) -> bool:
    """Whether a run stopped at the symptom's statement. Compilers add and drop the inner frames."""
    if symptom.statement is None:
        return True
    known, rest = symptom.statement.splitlines(), iter(stack)
    if not (known and stack):
        return not stack
    starts_alike = all(ours in (name, unnumbered(name)) for ours, name in zip(known, stack, strict=False))
    return starts_alike or all(any(ours in (name, unnumbered(name)) for name in rest) for ours in known)


def is_same(failure: Failure, error: str | None, message: str | None) -> bool:
    """Whether a failure is this error, give or take numbers, paths, wrappers and a cut-off end."""
    has_type = any(error in (None, each.type) or f"{error}:" in each.message for each in failure.chain)
    words = _gist_words(message or "")
    if not (words or error):  # nothing but numbers, which may as well be a printed result
        return gist(failure.root.message) == gist(message or "")
    if not words:
        return has_type and not _gist_words(failure.root.message)
    if failure.root.type == error and _is_reworded(failure.root.message, message or ""):
        return True
    said = any(_says(each.message, message or "") for each in failure.chain)
    return said and (has_type or len(words) >= TELLING_WORDS)


def is_check(failure: Failure) -> bool:
    """Whether the script failed on purpose: its own assert, raise or exit, or a testing library's."""
    error, statement = failure.chain[0], "".join(failure.stack[-1:])
    if error.type == "SystemExit":
        return True
    if error.frames:
        return error.type in ("AssertionError", "Failed") and bool(_TESTING.search(error.frames[-1]))
    own = "assert " if error.type == "AssertionError" else None
    return bool(re.match(rf"raise (\w+\.)*{re.escape(error.type)}\b", statement)) or statement[:7] == own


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


def is_setup(failure: Failure, run: Observation) -> bool:
    """Whether the script wants a file, an argument or a variable that only the reporter has."""
    if failure.is_exit:
        return bool(re.search(r"(?im)^usage: ", f"{run.output}\n{failure.root.message}"))
    is_lookup = failure.root.type in ("KeyError", "IndexError", "ValueError")
    asks = is_lookup and re.search(r"\b(environ\[|argv\b)", "".join(failure.stack[-1:]))
    return bool(asks or _SETUP.search(str(failure.root)))


def is_internal(message: str | None, judging: Judging) -> bool:
    """Whether an error is a crash by another name."""
    return any(re.search(pattern, message or "") for pattern in judging.internal)


def is_refusal(failure: Failure, judging: Judging) -> bool:
    """Whether the package turned its input down on purpose."""
    mistaken = _ACCIDENT.search(str(failure.root)) or is_internal(failure.root.message, judging)
    return not (
        mistaken or is_check(failure) or is_lacking(failure, judging) or _SETUP.search(str(failure.root))
    )


def is_announced(failure: Failure) -> bool:
    """Whether the error says that it comes from a change made on purpose."""
    return any(_ANNOUNCEMENT.search(error.message) for error in failure.chain)


def brief(failure: Failure) -> str:
    """One line that names the error."""
    if failure.is_exit:
        return f"exit with {gist(failure.root.message)}"
    return str(Error(failure.root.type, gist(failure.root.message).partition("\n")[0][:200]))
