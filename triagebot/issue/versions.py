"""The versions that a report gives: the project's, the one that worked, Python's and other packages'."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from triagebot.config import Profile
from triagebot.issue.passages import Passage
from triagebot.issue.wording import ENVIRONMENT, FAILS, words

_NUMBER = (
    r"[0-9]{1,4}(?:\.[0-9]{1,4}){1,3}(?:(?:a|b|rc)[0-9]{1,3})?(?:\.post[0-9]{1,3})?(?:\.dev[0-9]{1,14})?"
)
_VERSION = re.compile(
    rf"(?<![\d.])(?P<number>{_NUMBER})(?P<local>\+[\w.]+)?(?!\.?\d| ?(?:%|[mµ]?s\b|[KMG]i?B)|[x\w])"
)
_JOINT = r"[`*]{0,2}(?:\.__version__|[ _]version)?[`*]{0,2}(?: is)?[ :=|@`*'\"(-]{0,40}v?"
_PREPOSITION = re.compile(
    r"(?:\b(?:on|in|since|with|from|to|until|before|after|and|or|what|version|release|nightly|using) |\bv|\(|^\W*)$",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"[,;\n]|[.!?] | but | while | whereas | and (?=\w+s |now )|\((?=[a-z])")
_WORKED = words(
    r"work(?:s|ed|ing)?\b|ok\b|fine\b|good\b|pass(?:es|ed)?\b|correct|succe|did\b|ran\b|trace(?:d|able)|compiled\b",
    r"previous|used to|no (?:such )?(?:problem|issue|error)|gives|gave\b|fast\b|unaffected|regression from",
)
_UNRELEASED = words(r"main\b|master\b|nightly|trunk")
_PYTHON = (
    re.compile(r"(?i)\bpython(?: version)?[ :=|`*]{1,8}(3\.[0-9]{1,2})(?!\d)"),
    re.compile(r"(?i)\bpython(3\.[0-9]{1,2})[/\\]"),
)


@dataclass(frozen=True)
class _Mention:
    number: str
    is_named: bool  # the project's name stands before it
    worked: bool
    in_environment: bool
    in_prose: bool


def project_versions(
    title: str, passages: Sequence[Passage], profile: Profile
) -> tuple[str | None, str | None]:
    """The version that shows the bug, and the one that is said to work."""
    names = {profile.package, profile.import_name, *profile.reading.names}
    names |= {source.package for source in (profile.releases, profile.nightlies) if source and source.package}
    named = re.compile(
        rf"(?<![\w.-])(?<!build )(?:{'|'.join(map(re.escape, sorted(names)))}){_JOINT}$", re.IGNORECASE
    )
    mentions, unreleased = [], False
    for passage in passages:
        block = passage.block
        if block.form != "inline":
            is_environment = bool(ENVIRONMENT.search(block.heading)) or "Is debug build" in block.text
            text = passage.output if passage.code else block.text
            mentions += _mentions(text, named, is_environment, block.form in ("prose", "heading"))
            unreleased |= is_environment and bool(_UNRELEASED.search(text[:40]))
    mentions = [m for m in mentions + list(_mentions(title, named, False, True)) if _is_plausible(m, profile)]
    bad = [m for m in mentions if not m.worked and (m.in_environment or not unreleased)]
    best = max(bad, key=lambda m: (m.in_environment, m.is_named, m.is_named and not m.in_prose), default=None)
    version = best.number if best else None
    return version, next((m.number for m in mentions if m.worked and m.number != version), None)


def _mentions(text: str, named: re.Pattern[str], in_environment: bool, in_prose: bool) -> Iterator[_Mention]:
    for clause in _CLAUSE.split(re.sub(r"https?://\S+", "", text)):
        says_worked = None
        for match in _VERSION.finditer(clause):
            before, after = clause[max(0, match.start() - 60) : match.start()], clause[match.end() :][:20]
            is_named = bool(named.search(before))
            is_introduced = (in_prose or in_environment) and _PREPOSITION.search(before)
            is_printed = match[0] == clause and match["number"].count(".") > 1
            of_other = not is_named and re.search(r"(?i)\w version $|\w \($", before) and in_environment
            if is_named or is_printed or (is_introduced and not of_other):
                if says_worked is None:
                    says_worked = bool(_WORKED.search(clause)) and not FAILS.search(
                        re.sub(r"no \w+", "", clause)
                    )
                is_origin = re.search(r"from (?:\w+ )?v?$", before) and after.startswith(" to ")
                is_target = re.search(r"\b(?:to|since) (?:\w+ )?v?$", before)
                worked = bool(is_origin or (says_worked and not is_target))
                yield _Mention(match["number"], is_named, worked, in_environment, in_prose)


def _is_plausible(mention: _Mention, profile: Profile) -> bool:
    """A number without the project's name may be a learning rate, or Python's version."""
    since = profile.releases.since if profile.releases else None
    return mention.is_named or not since or mention.number.partition(".")[0] == since.partition(".")[0]


def python_version(text: str) -> str | None:
    return next((match[1] for pattern in _PYTHON if (match := pattern.search(text))), None)


def package_version(name: str, text: str) -> str | None:
    spelled = "[-_.]".join(map(re.escape, re.split(r"[-_.]", name)))
    found = re.finditer(
        rf"(?<![\w.-]){spelled}(?P<joint>{_JOINT})(?P<number>{_NUMBER})(?![\w.]*\w)", text, re.I
    )
    # A pip list is exact, where prose may round or speak of another machine.
    best = max(found, key=lambda match: "==" in match["joint"], default=None)
    return best["number"] if best and (best["number"].count(".") > 1 or "==" in best["joint"]) else None
