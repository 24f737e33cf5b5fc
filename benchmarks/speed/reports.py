"""The row that times `triage` on unedited reports, against release 0.1.0."""

from __future__ import annotations

import datetime
import json
import statistics
import subprocess
import sys
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.rivals import UV
from benchmarks.speed.sweeps import write_profile
from benchmarks.speed.timing import ROOT, Pair, Timing, ours
from triagebot.config import load_profile
from triagebot.issue.reader import Report, read

FIRST_RELEASE = "64ff9ef"
REPORTS = 20
FILED_SINCE = "2025-06"  # so that the reporter's release is among the profile's few


def _chosen(data: Path) -> list[tuple[str, str]]:
    """The numbers and texts of reports that have a script for the CPU, in an order that nobody chose."""
    found = {}
    for row in map(json.loads, data.read_text().splitlines()):
        title, _, body = row["problem_statement"].partition("\n")
        filed = row["issue_created_at"][:10]
        reading = read(Report(title, body, date=datetime.date.fromisoformat(filed)), load_profile())
        if filed >= FILED_SINCE and reading.runnable and reading.device == "cpu":
            found[row["issue_url"].rpartition("/")[2]] = f"# {title}\n{body}"
    return sorted(found.items(), key=lambda item: zlib.crc32(item[0].encode()))[:REPORTS]


def _install_first_release(folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", FIRST_RELEASE], cwd=folder, check=True)
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, folder / ".venv"], check=True)
    python = folder / ".venv" / "bin" / "python"
    subprocess.run([UV, "pip", "install", "-q", "--compile-bytecode", "--python", python, folder], check=True)
    return python


def triage(data: Path, folder: Path, stop: bool) -> Iterator[Pair]:
    """Each side keeps one cache, which starts empty. Neither confirms a cause or looks for a patch."""
    old = folder / "0.1.0"
    sides = {folder / "ours": (ROOT, sys.executable), folder / "theirs": (old, _install_first_release(old))}
    timings: dict[Path, list[Timing]] = {side: [] for side in sides}
    for number, text in _chosen(data):
        for side, (checkout, python) in sides.items():
            side.mkdir(exist_ok=True)
            write_profile(checkout, side)
            (side / "issue.md").write_text(text)
            words = ["triage", "issue.md", "--config", "profile.yaml", "--cache-dir", "cache", "--no-confirm"]
            timing = ours(*words, "--pypi-only", "--python-version", "3.11", folder=side, python=python)
            ends = [(timing.answer[name] or {}).get("after") for name in ("introduced", "fixed")]
            print(f"  {number}, {side.name}: {timing}; {timing.answer['outcome']} {ends}", flush=True)
            timings[side].append(replace(timing, answer=None))  # 0.1.0's answers are no standard
    for name, pick in (("median", statistics.median), ("slowest", max)):
        mine, theirs = (Timing(None, pick([t.seconds for t in each]), 0, 0) for each in timings.values())
        yield f"triage, {name} report", mine, theirs
