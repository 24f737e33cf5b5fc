"""How many unedited reports give a script that compiles.

    python benchmarks/reading.py DATA.jsonl [--verbose]

Each line of the data set has an `instance_id` and a `problem_statement` whose first line is the title.
Comments are not read. Nothing is run.
"""

from __future__ import annotations

import argparse
import ast
import json
import re
import time
from pathlib import Path

from triagebot.config import load_profile
from triagebot.issue.reader import Report, read

# Independent of the reader, and generous: quoted library code counts, although no repro can come of it.
HOLDS_CODE = re.compile(r"^\s*(?:```\s*py|>>> |import \w|from [\w.]+ import )|python[\d.]* -c ", re.MULTILINE)
IMPORTS_TORCH = re.compile(r"^(?:>>> )?\s*(?:import|from) torch\b", re.MULTILINE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--verbose", action="store_true", help="say why each report with code gave no script")
    arguments = parser.parse_args()

    profile = load_profile()
    rows = [json.loads(line) for line in arguments.data.read_bytes().splitlines()]
    results: list[tuple[str, bool]] = []
    slowest = 0.0
    for row in rows:
        title, _, body = row["problem_statement"].partition("\n")
        started = time.process_time()
        reading = read(Report(title, body), profile)
        slowest = max(slowest, time.process_time() - started)
        for repro in reading.candidates:
            compile(ast.parse(repro.script), row["instance_id"], "exec")
        results.append((body, bool(reading.candidates)))
        if arguments.verbose and not reading.candidates and HOLDS_CODE.search(body):
            print(f"{row['instance_id']}: {reading.reason}")

    print(f"{sum(found for _, found in results)} of {len(rows)} reports give a script that compiles")
    for name, pattern in (("hold any Python", HOLDS_CODE), ("import torch", IMPORTS_TORCH)):
        share = [found for body, found in results if pattern.search(body)]
        print(f"{sum(share)} of the {len(share)} that {name} ({sum(share) / max(len(share), 1):.0%})")
    print(f"The slowest took {slowest * 1000:.0f} ms of CPU time")


if __name__ == "__main__":
    main()
