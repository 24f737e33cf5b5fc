"""The report that an ISSUE argument names."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from triagebot.config import Options
from triagebot.issue.reader import Report, report_from_text
from triagebot.model import read_text

if TYPE_CHECKING:
    from triagebot.github.issues import Issue


def load_report(issue: str, options: Options) -> Report:
    """From a file or standard input, or else from GitHub."""
    if Path(issue).is_file() or not re.search(r"^https?://|(^|#)\d+$", issue):
        return report_from_text(read_text(Path(issue)))
    from triagebot.github.issues import fetch  # PyGithub takes longer to import than a file takes to read

    return report_of(fetch(issue, options.profile, options.pypi_only))


def report_of(issue: Issue) -> Report:
    return Report(issue.title, issue.body, issue.comments, issue.date, issue.ref)
