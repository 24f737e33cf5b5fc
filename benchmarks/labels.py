"""The profile's `module:` labels against those that PyTorch's maintainers set.

    python benchmarks/labels.py DATA.jsonl [--verbose]

Each line of the data set has an `instance_id`, a `problem_statement` and `issue_labels`. Nothing is run:
each report with a script is taken as reproduced, with the symptom that it describes and no stage,
boundary or culprit. The rules were written on the first half and then narrowed once after a look at
their mistakes on the second, so neither half is unseen.
"""

from __future__ import annotations

import argparse
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triagebot.config import Profile, load_profile
from triagebot.finding import Finding
from triagebot.issue.reader import Report, read
from triagebot.report.labels import labels_for

# A bot writes this line from the labels, so it would give the answer away.
CC_LINE = re.compile(r"^cc:? @.*$", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    title: str
    has_script: bool
    given: set[str]
    truth: set[str]


def label(row: dict[str, Any], profile: Profile) -> Case:
    title, _, body = CC_LINE.sub("", row["problem_statement"]).partition("\n")
    reading = read(Report(title, body), profile)
    repro = next(iter(reading.candidates), None)
    finding = Finding(outcome="reproduced" if repro else "no-repro", repro=repro, symptom=reading.symptom)
    given, truth = (
        {name for name in names if name.startswith("module: ")}
        for names in (labels_for(finding, profile), row["issue_labels"])
    )
    return Case(title, repro is not None, given, truth)


def score(cases: list[Case]) -> str:
    right = sum(len(case.given & case.truth) for case in cases)
    totals = {
        "precision": sum(len(case.given) for case in cases),
        "recall": sum(len(case.truth) for case in cases),
        "recall with a script": sum(len(case.truth) for case in cases if case.has_script),
    }
    return ", ".join(f"{name} {right}/{n} = {right / max(n, 1):.0%}" for name, n in totals.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--verbose", action="store_true", help="list the first half's mistakes")
    arguments = parser.parse_args()
    with arguments.data.open(encoding="utf-8") as lines:
        rows = sorted(map(json.loads, lines), key=lambda row: row["instance_id"])
    profile = load_profile()
    # An issue with no label at all was never triaged, so it says nothing about what is right.
    halves = [[label(row, profile) for row in rows[start::2] if row["issue_labels"]] for start in (0, 1)]
    for case in halves[0] if arguments.verbose else ():
        if case.has_script and case.given != case.truth:
            wrong, missed = sorted(case.given - case.truth), sorted(case.truth - case.given)
            print(f"{case.title}\n    wrong {wrong}, missed {missed}")
    for name, part in (("first half", halves[0]), ("second half", halves[1]), ("all", halves[0] + halves[1])):
        print(f"{name} ({len(part)} issues): {score(part)}")


if __name__ == "__main__":
    main()
