"""How many unedited reports reproduce on the CPU with nobody's help.

python benchmarks/unattended.py pt-agent-bench.jsonl [ISSUE ...]
"""

from __future__ import annotations

import datetime
import json
import sys
from collections import Counter
from pathlib import Path

from triagebot.config import Options
from triagebot.issue.reader import Report, read
from triagebot.pipeline.reproduce import Attempt, Miss, reproduce
from triagebot.pipeline.runs.lab import Lab
from triagebot.trial.learn import needs_contrast


def attempt(report: Report, options: Options) -> tuple[str, str]:
    """What one run of each script gives on the reporter's build, or on the releases around it."""
    reading = read(report, options.profile)
    if not reading.runnable or reading.device != "cpu":
        return "not for a CPU", reading.reason or reading.device
    with Lab(options, reading.candidates[0]) as lab:
        builds = lab.catalog.near(reading.version, report.date)
        found = reproduce(lab, reading.candidates, [(build, Attempt()) for build in builds])
        if isinstance(found, Miss):
            runs = [f"{build.version} {each.verdict} {each.detail}" for build, each in found.records.items()]
            passed = any(record.verdict == "good" for record in found.records.values())
            return "not reproduced" if passed else "inconclusive", "; ".join(runs)
        shown = f"{found.anchor.version} {found.symptom.evidence} {found.record(found.anchor).detail}"
        # With no more than its output to go by, a build is not yet known to be bad.
        return "inconclusive" if needs_contrast(found.symptom) else "reproduced", shown


def main(path: str, *numbers: str) -> None:
    options, totals = Options(pypi_only=True, python_version="3.11"), Counter[str]()
    for row in map(json.loads, Path(path).read_text().splitlines()):
        number = row["issue_url"].rpartition("/")[2]
        if number in (numbers or [number]):
            title, _, body = row["problem_statement"].partition("\n")
            date = datetime.date.fromisoformat(row["issue_created_at"][:10])
            outcome, detail = attempt(Report(title, body, date=date), options)
            totals[outcome] += 1
            print(f"{number} {outcome}: {detail[:250]}", flush=True)
    print(dict(totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
