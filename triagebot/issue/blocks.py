"""A report's text, cut into prose and quoted blocks.

This is not a CommonMark parser, because reports are not CommonMark: fences are glued to text or left open,
and much code has no fence at all.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from triagebot.issue.pytorch import PRINTED_VALUE
from triagebot.syntax import parse

Form = Literal["heading", "prose", "fenced", "bare", "inline"]

# What introduces a block is said at the end of the paragraph before it.
LEAD_CHARACTERS = 300

_INVISIBLE = re.compile(
    r"(?:\x1b|\^\[)\[[\d;]*[A-Za-z]|[\x00\x0c\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]"
)
_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f\u3000]")
_FENCE = re.compile(r"(?P<before>[^`]*)(?P<mark>`{3,})(?P<info>[^`]*)")
_TILDES = re.compile(r"(?P<before>[\s>*+\d.-]*)(?P<mark>~{3,5})(?P<info> ?\w*)")
_PRE = re.compile(r"\s*<pre\b[^<>]*>(?:<code\b[^<>]*>)?")
_LANGUAGE = re.compile(r"[\w+#-]*$|(?:python3?|py) (?!-)(?:\w+=\".*|\{.*)?")
_HEADING = re.compile(
    r"#{1,6} (.+)|\*\*([^*]+)\*\*:?|(?:<details>)? *<summary>(.*)</summary>|(Versions|Environment)"
)
_SESSION = re.compile(
    r"\s*(?:>>> |In \[\d+\]:|diff --git |@@ -\d|(?:\(\S+\) )?(?:\w+@\S+)?[$%] \w|[A-Z_]+=\S* \\$"
    r"|(?:\w+=\S* )*(?:\S*/)?python[\d.]* -)"
)
_TRACEBACK = re.compile(
    r".{0,120}?(?:Traceback \(most recent|During handling of the|The above exception was)"
)
_CLAUSE = re.compile(r"\s*(?:(?:else|elif|except|finally)\b|[)\]}])")
_INLINE = re.compile(r"`([^`\n]+)`")
STATEMENT = re.compile(
    rf"\s*(?!\s|{PRINTED_VALUE})"
    r"(?:(?:import|from|def|class|assert|del|raise|async) |(?:for|while|with|if|try)\b[^#]*[:(](?:$| )"
    r"|@[\w.]+(?:$|\()|[\w.]+[(\[]|[\w(\[][\w.,()\[\] ]{0,80}(?:: [\w.\[\], ]{1,40})?[-+*/|&@]?=[^=])"
)


@dataclass(frozen=True)
class Block:
    text: str
    form: Form
    language: str = ""
    heading: str = ""  # of the section that holds it
    lead: str = ""  # the sentence that introduces it


def clean(text: str) -> str:
    """`text` without what editors, browsers and terminals add unseen."""
    lines = re.split(r"\r\n?|\n", _SPACE.sub(" ", _INVISIBLE.sub("", text)))
    return "\n".join(line.rstrip() for line in lines)


def split_blocks(text: str) -> Iterator[Block]:
    """The blocks of clean `text`, in order. Inline code follows its paragraph."""
    heading = lead = ""
    for block in _fences(text.split("\n")):
        yield Block(block.text, block.form, block.language, heading, lead)
        if block.form == "heading":
            heading, lead = block.text[:LEAD_CHARACTERS], ""
        elif block.form == "prose":
            lead = re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n\s*[-*] ", block.text[-LEAD_CHARACTERS:])[-1]
            for span in _INLINE.findall(block.text):
                yield Block(span, "inline", "", heading, lead)
        else:
            lead = ""


def _fences(lines: list[str]) -> Iterator[Block]:
    outside: list[str] = []
    rest = iter(lines)
    for line in rest:
        if line.lstrip().startswith("<!--"):  # a template's advice, which readers never see
            outside.append(_until("-->", line, rest)[1])
        elif pre := _PRE.match(line):
            yield from _unfenced(outside)
            inside, after = _until("</pre>", line[pre.end() :], rest)
            yield Block(html.unescape(inside.replace("</code>", "")).strip("\n"), "fenced")
            outside = [after]
        elif fence := _FENCE.fullmatch(line) or _TILDES.fullmatch(line):
            yield from _unfenced([*outside, fence["before"].strip(" >*+-.0123456789")])
            yield _fenced(fence, rest)
            outside = []
        else:
            outside.append(line)
    yield from _unfenced(outside)


def _until(mark: str, line: str, rest: Iterator[str]) -> tuple[str, str]:
    """The text up to `mark`, and what follows it on its line."""
    lines = [line]
    while mark not in lines[-1] and (following := next(rest, None)) is not None:
        lines.append(following)
    inside, _, after = "\n".join(lines).partition(mark)
    return inside, after


def _fenced(fence: re.Match[str], rest: Iterator[str]) -> Block:
    mark, info = fence["mark"], fence["info"].strip()
    tag = language[0] if (language := _LANGUAGE.match(info)) else ""
    lines = [info[len(tag) :]]
    quoted = fence["before"].lstrip().startswith(">")
    for line in rest:
        line = re.sub(r"^\s*> ?", "", line) if quoted else line
        if line.strip() == mark or (mark[0] == "`" and line.lstrip().startswith(mark)):
            break
        if mark[0] == "`" and line.endswith(mark):
            lines.append(line.rstrip("`"))
            break
        lines.append(line)
    return Block("\n".join(lines).strip("\n"), "fenced", tag.partition(" ")[0].lower())


def _unfenced(lines: list[str]) -> Iterator[Block]:
    start = 0
    while start < len(lines):
        line, end = lines[start], start + 1
        if _SESSION.match(line) or _TRACEBACK.match(line):
            end = _session_end(lines, start)
            yield Block("\n".join(lines[start:end]), "bare")
        elif STATEMENT.match(line):
            end, is_code = _code_end(lines, start)
            yield Block("\n".join(lines[start:end]).rstrip(), "bare" if is_code else "prose")
        elif heading := _HEADING.fullmatch(line.strip()):
            yield Block(heading[heading.lastindex or 0], "heading")
        elif line and not re.fullmatch(r"\s*</?\w+>", line):
            while end < len(lines) and lines[end] and not _interrupts(lines[end - 1], lines[end]):
                end += 1
            yield Block("\n".join(lines[start:end]), "prose")
        start = end


def _interrupts(previous: str, line: str) -> bool:
    """Whether `line` starts a new block although no blank line precedes it."""
    starts_code = STATEMENT.match(line) and (previous.endswith(":") or line.startswith(("import ", "from ")))
    return bool(starts_code or _SESSION.match(line) or _HEADING.fullmatch(line.strip()))


def _session_end(lines: list[str], start: int) -> int:
    """A terminal session, a diff or a traceback runs until a blank line, unless more of it follows."""
    more = (_TRACEBACK,) if _TRACEBACK.match(lines[start]) else (_TRACEBACK, _SESSION, STATEMENT, _CLAUSE)
    for end in range(start + 1, len(lines) - 1):
        following = lines[end + 1]
        if lines[end] or not following or following.startswith((" ", "+", "Out[")):
            continue
        if not any(pattern.match(following) for pattern in more):
            return end
    return len(lines)


def _code_end(lines: list[str], start: int) -> tuple[int, bool]:
    """Where the run of statements at `start` ends, and whether it holds any that is Python."""
    margin, end, position = _indent(lines[start]), start, start
    while position < len(lines) and STATEMENT.match(lines[position]):
        stop = _statement_end(lines, position, margin)
        if not parse("\n".join(line[min(margin, _indent(line)) :] for line in lines[position:stop])):
            return (end, True) if end > start else (stop, False)
        end = position = stop
        while position < len(lines) and re.match(r"$|\s*#(?!#)", lines[position]):
            position += 1
            if position == end + 1 and lines[end]:  # a comment right under a statement belongs to it
                end = position
    return end, True


def _statement_end(lines: list[str], start: int, margin: int) -> int:
    end, in_string = start + 1, False
    for position in range(start + 1, len(lines)):
        previous, line = lines[position - 1], lines[position]
        in_string ^= (previous.count('"""') + previous.count("'''")) % 2 == 1
        is_open = in_string or previous.endswith(tuple(",([{\\")) or previous.lstrip().startswith("@")
        if line and not (is_open or _indent(line) > margin or _CLAUSE.match(line)):
            break
        end = position + 1 if line else end
    return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
