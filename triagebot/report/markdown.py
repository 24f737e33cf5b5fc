"""A stranger's text as Markdown that stays text, on GitHub, in a terminal and in an Actions log."""

from __future__ import annotations

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A space goes after each of these. It is visible because the Actions runner's comparisons may skip
# zero-width characters.
_ACTIVE = re.compile(
    r"""^[ \t]*:(?=:) | \#\#(?=\[)  # workflow commands
      | <!-(?=-)                    # an HTML comment, which could pass for the hidden state
      | `{32}(?=`)                  # GitHub's parser stops counting backticks in very long runs""",
    re.MULTILINE | re.VERBOSE,
)
# GitHub finds mentions, references and commits after it has removed backslashes: only code is safe.
_LINKED = r"[\w.+/-]{0,80}(?:@|#\d|://|www\.|gh-\d|\b[0-9a-f]{7,40}\b)(?:[^\s`]*[\w/])?"
_CODE = re.compile(rf"((?:`[^`\s][^`]*`|{_LINKED})+)", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def plain(text: str) -> str:
    """`text` with nothing that a terminal, a workflow or the bot itself would act on."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    text = "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
    return _ACTIVE.sub(r"\g<0> ", text)


def line(text: str) -> str:
    """`text` as one plain line."""
    return plain(" ".join(_COLOUR.sub("", text).split()))


def clip(text: str, size: int) -> str:
    """At most `size` characters, with a mark where the rest was."""
    return text if len(text) <= size else text[: size - 1] + "…"


def escape(text: str) -> str:
    """Inline text. What GitHub would link, and what was in backticks, is set as code."""
    parts = _CODE.split(line(text))
    parts[0::2] = [_MARKUP.sub(r"\\\g<0>", prose) for prose in parts[0::2]]
    parts[1::2] = [code(span.replace("`", "")) for span in parts[1::2]]
    return _NUMBERED.sub(r"\1\\\2", "".join(parts))


def code(text: str) -> str:
    """An inline code span."""
    text = line(text) or " "
    ticks, pad = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def fence(text: str, language: str = "text") -> str:
    """A code block, to be placed at the start of a line."""
    text = plain(text).strip("\n")
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
