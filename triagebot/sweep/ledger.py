"""What one sweep leaves for the next, so that an unchanged issue costs no request and no triage."""

from __future__ import annotations

import re
from pathlib import Path

from pydantic import ValidationError

from triagebot.finding import BuildResult, Finding
from triagebot.model import Model
from triagebot.repro import Kind, Repro
from triagebot.runs.trials import runs_alone
from triagebot.sweep.digest import News


class Entry(Model):
    """An open issue, or a file in repros/."""

    stamp: str  # changes with anything that happens to it
    digest: str = ""  # of its repro; empty if there is nothing to run
    issue: int | None = None  # where its news goes
    repro: Repro | None = None  # a file's; an issue is read again when its turn comes
    device: str = "cpu"
    version: str | None = None
    kind: Kind | None = None  # of the symptom that an issue reports
    triaged: bool = False
    finding: Finding | None = None
    checked: str | None = None  # the newest build that was seen to agree with the finding
    failures: int = 0
    unposted: News | None = None  # the issue may not show `finding` in full yet, and this is its news

    @property
    def is_new(self) -> bool:
        return bool(self.digest) and not self.triaged

    @property
    def runs_alone(self) -> bool:
        symptom = (self.finding and self.finding.symptom) or (self.repro and self.repro.symptom)
        return runs_alone(symptom.kind if symptom else self.kind, self.device)

    @property
    def locality(self) -> tuple[bool, str, str, list[int]]:
        """Sorts entries that want the same builds next to each other."""
        python = self.finding.environment.get("python", "") if self.finding else ""
        numbers = [int(part) for part in re.findall(r"\d{1,9}", self.version or "")]
        return self.is_new, self.device, python, numbers


class Ledger(Model):
    entries: dict[str, Entry] = {}  # by "#12" or "repros/name.py"


def last_judged(finding: Finding | None) -> BuildResult | None:
    """Where a reproduced bug stands: on the newest build that was either good or bad."""
    if not (finding and finding.repro and finding.outcome == "reproduced"):
        return None
    return next((build for build in reversed(finding.builds) if build.verdict in ("good", "bad")), None)


def load_ledger(path: Path) -> Ledger:
    """Without a ledger that can be read, a sweep starts again from the state in the bot's comments."""
    try:
        return Ledger.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return Ledger()
