"""The row that times `triage` on unedited reports, against release 0.1.0."""

from __future__ import annotations

import datetime
import json
import shutil
import statistics
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.rivals import UV
from benchmarks.speed.sweeps import write_profile
from benchmarks.speed.timing import ROOT, Pair, Timing, ours
from triagebot.config import load_profile
from triagebot.issue.reader import Report, read

FIRST_RELEASE = "64ff9ef"
REPORTS, MOST_MINUTES = 20, 8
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
    install = [UV, "pip", "install", "-q", "--compile-bytecode", "--python", str(python)]
    subprocess.run([*install, folder, "GitPython<3.3"], check=True)  # later ones need a very new git
    return python


def _time_each(data: Path, checkout: Path, python: object, folder: Path) -> list[float]:
    """The reports share one cache, which starts empty."""
    folder.mkdir()
    write_profile(checkout, folder, search_minutes=MOST_MINUTES)
    seconds = []
    for number, text in _chosen(data):
        (folder / "issue.md").write_text(text)
        words = ["triage", "issue.md", "--config", "profile.yaml", "--cache-dir", "cache", "--no-confirm"]
        timing = ours(*words, "--pypi-only", "--python-version", "3.11", folder=folder, python=python)
        ends = [(timing.answer[name] or {}).get("after") for name in ("introduced", "fixed")]
        print(f"  {number}, {folder.name}: {timing}; {timing.answer['outcome']} {ends}", flush=True)
        seconds.append(timing.seconds)
    shutil.rmtree(folder)
    return seconds


def triage(data: Path, kept: Path, folder: Path, stop: bool) -> Iterator[Pair]:
    """Neither side confirms a cause or looks for a patch. Release 0.1.0 is timed only once."""
    if not (saved := kept / "triage-0.1.0.json").exists():
        python = _install_first_release(old := folder / "0.1.0")
        saved.write_text(json.dumps(_time_each(data, old, python, folder / "theirs")))
    sides = _time_each(data, ROOT, sys.executable, folder / "ours"), json.loads(saved.read_text())
    for name, pick in (("median", statistics.median), ("slowest", max)):
        mine, theirs = (Timing(None, pick(seconds), 0, 0) for seconds in sides)
        yield f"triage, {name} report", mine, theirs
