"""Times triagebot and a rival side by side, on the same case and bounds, and checks that they agree.

python -m benchmarks.speed [--cpu-wheel FILE] [--clones DIR] [--reports DATA] [--repeats N] [ROW ...]

The torch rows need up to 50 GB of free disk, most of it for the rival's cache. `triage` takes hours.
"""

from __future__ import annotations

import argparse
import os
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.speed import reports, searches, sweeps
from benchmarks.speed.nightly_series import serve_series
from benchmarks.speed.timing import Pair

# Given an empty folder, and whether our side may be stopped as soon as it has answered.
Row = Callable[[Path, bool], Iterator[Pair]]


def compare(row: Row, repeats: int) -> bool:
    """Only the last run goes on to the end, which shows what blame costs."""
    ratios: dict[str, list[float]] = {}
    agreed = True
    for left in reversed(range(repeats)):
        with tempfile.TemporaryDirectory() as folder:
            for name, ours, theirs in row(Path(folder), left > 0):
                ratios.setdefault(name, []).append(theirs.seconds / ours.seconds)
                agreed &= (same := ours.answer == theirs.answer)
                verdict = "they agree" if same else f"they DISAGREE: {ours.answer} and {theirs.answer}"
                print(f"  {name}: triagebot {ours}; rival {theirs}; {verdict}", flush=True)
    for name, each in ratios.items():
        print(f"{name}: {statistics.median(each):.1f}x, the median of {len(each)}", flush=True)
    return agreed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", help="eager, compiled, trials, sweep, recheck, nightlies, prs, triage"
    )
    parser.add_argument("--cpu-wheel", type=Path, help="a CPU wheel of torch, for the nightlies row")
    parser.add_argument(
        "--clones", type=Path, help="holds clones named onnxscript and keras, for the prs row"
    )
    parser.add_argument("--reports", type=Path, help="pt-agent-bench.jsonl, for the triage row")
    parser.add_argument("--keep", type=Path, help="a folder for untimed preparation, which later runs reuse")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or children of a background job ignore it
    for name in ("PYTHONDONTWRITEBYTECODE", "TRIAGEBOT_PYPI_ONLY"):
        os.environ.pop(name, None)
    with ExitStack() as stack:
        kept = (given.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        rows: dict[str, Row] = {
            "eager": searches.eager,
            "compiled": partial(searches.compiled, kept),
            "trials": searches.trials,
            "sweep": sweeps.sweep,
            "recheck": partial(sweeps.recheck, kept),
        }
        if given.clones:
            rows["prs"] = partial(searches.pull_requests, given.clones)
        if given.reports:
            rows["triage"] = partial(reports.triage, given.reports, kept)
        if given.cpu_wheel:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()), "series")
            rows["nightlies"] = partial(
                searches.nightlies, *stack.enter_context(serve_series(given.cpu_wheel, folder))
            )
        agreed = [compare(rows[name], given.repeats) for name in given.rows or rows]
    return not all(agreed)


if __name__ == "__main__":
    sys.exit(main())
