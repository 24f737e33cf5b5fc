"""All that a report says of one script, sorted into words, the buggy run's output and the right output."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from triagebot.issue import checks, syntax
from triagebot.issue.failures import raised_in, strip_log_prefixes
from triagebot.issue.passages import Passage
from triagebot.issue.shell import without_commands
from triagebot.issue.values import labelled_lines, leading_value, notes, sides
from triagebot.issue.wording import OUTPUT, output_role

# A longer output is a log or a dump, which no run will print again.
MAX_OUTPUT_CHARACTERS = 4000


@dataclass(frozen=True)
class Account:
    code: str
    title: str
    prose: str
    outputs: tuple[str, ...]  # of buggy runs, the script's own first
    actual: str
    expected: str

    @property
    def remarks(self) -> str:
        """The reporter's words, apart from the title."""
        return f"{syntax.comments(self.code)}\n{self.prose}"


def account_of(code: str, shown: Sequence[Passage], passages: Sequence[Passage], title: str) -> Account:
    """The account of `code`, from the passages `shown` with it and then from the report's other `passages`."""
    near = set(map(id, shown))
    labels = checks.labels(code)
    prose: list[str] = []
    outputs: dict[str, list[str]] = defaultdict(list)  # by role
    own: dict[str, str] = {}  # the first of each role that is surely this script's
    for passage in [*shown, *(p for p in passages if id(p) not in near)]:
        role = None if passage.code else output_role(passage.block)
        if text := _output(passage, labels):
            outputs[role or "actual"].append(text)
            has_section = role and not passage.block.lead
            if (id(passage) in near or has_section) and len(text) <= MAX_OUTPUT_CHARACTERS:
                own.setdefault(role or "actual", text)
        elif passage.block.form == "prose" and role != "environment":
            prose.append(passage.block.text)

    # "On CPU:" introduces a control only if there is something to hold against it.
    buggy = "actual" if outputs["actual"] else "control"
    printed = own.pop(buggy, "") if syntax.prints(code) else ""
    actual, expected = _values(code, printed, prose, labels)
    expected = own.get("expected") or own.get("control") or expected
    failures = outputs[buggy] or ([] if actual else outputs["variant"])
    return Account(code, title, "\n\n".join(prose), tuple(failures), actual, expected)


def _output(passage: Passage, labels: tuple[str, ...]) -> str:
    """What a program printed in `passage`. A paragraph counts if it reads like output and not like prose."""
    block = passage.block
    if block.form != "prose":
        return without_commands(passage.output)
    text = strip_log_prefixes(block.text)
    is_introduced = OUTPUT.search(block.lead or block.heading) or block.lead.endswith(":")
    is_printed = text.startswith(labels) or leading_value(text) or re.match(r"\w+: [-\d]", text)
    return text if raised_in(text) or (is_introduced and is_printed) else ""


def _values(code: str, printed: str, prose: list[str], labels: tuple[str, ...]) -> tuple[str, str]:
    """The actual and expected values: as `printed`, or else as noted in comments and labelled lines."""
    noted = [sides(note) for _, note in notes(code)]
    if not any(label.lower().startswith(("expected", "actual")) for label in labels):
        if all(both := sides(labelled_lines(printed))):
            noted, printed = [both], ""
        elif not any(map(any, noted)):
            noted = [sides(labelled_lines("\n".join(prose))[:MAX_OUTPUT_CHARACTERS])]
    actual, expected = ("\n".join(value for pair in noted for value in pair[side]) for side in (0, 1))
    return printed or actual, expected
