"""What the bot remembers about an issue, hidden in the last line of its comment."""

from __future__ import annotations

import base64
import re
import zlib

from triagebot.finding import Finding
from triagebot.model import MAX_INPUT_BYTES, Model, replace

VERSION = 1
MAX_CHARACTERS = 24_000  # leaves the visible text most of a comment's 65,536

# Base64 has neither `-` nor `>`, so no state can close the HTML comment.
_MARKER = re.compile(r"^<!-- triagebot:v(?P<version>\d{1,9}) (?P<data>[^\n]*) -->\s*\Z", re.MULTILINE)


class State(Model):
    digest: str  # of the repro that the issue held, to tell when an edit changes it
    finding: Finding | None = None  # holds the repro, its learned symptom and the last verdicts


def encode(state: State) -> str:
    """The hidden line. A large finding sheds its output, and a huge one is left out."""
    finding = state.finding
    brief = finding and replace(finding, builds=tuple(replace(b, output="") for b in finding.builds))
    for kept in (finding, brief, None):
        text = replace(state, finding=kept).model_dump_json(by_alias=True, exclude_defaults=True).encode()
        data = base64.b64encode(zlib.compress(text, 9)).decode()
        if len(data) <= MAX_CHARACTERS and len(text) <= MAX_INPUT_BYTES:
            break
    return f"<!-- triagebot:v{VERSION} {data} -->"


def decode(body: str | None) -> State | None:
    """The state in a comment, unless it is damaged or of another version."""
    match = _MARKER.search(body or "")
    if not match or int(match["version"]) != VERSION:
        return None
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(match["data"]), MAX_INPUT_BYTES)
        return State.model_validate_json(text)
    except (ValueError, zlib.error):
        return None


def is_marked(body: str | None) -> bool:
    return bool(_MARKER.search(body or ""))


def is_from_later_version(body: str | None) -> bool:
    match = _MARKER.search(body or "")
    return bool(match and int(match["version"]) > VERSION)
