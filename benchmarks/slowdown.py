"""A planted 30% slowdown, and 20 searches over an unchanged series, with another core kept busy.

python -m benchmarks.slowdown
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.demo import Demo, ends

SCRIPT = "import demo\ndemo.work()\n"
STEPS = 400_000  # some tens of milliseconds
SEARCHES = 20


def search(costs: list[float]) -> str:
    with tempfile.TemporaryDirectory() as folder, Demo(Path(folder)) as demo:
        os.environ.update(
            PIP_INDEX_URL=demo.url(), TRIAGEBOT_CACHE_DIR=f"{folder}/cache", TRIAGEBOT_PYPI_ONLY="1"
        )
        demo.releases(
            [f"def work():\n    sum(i * i for i in range({int(STEPS * cost)}))\n" for cost in costs]
        )
        finding = demo.bisect(SCRIPT, "1.0", f"1.{len(costs) - 1}", symptom={"kind": "slowdown"})
        ratio = finding.introduced and finding.introduced.ratio
        return f"{ends(finding)[0]}, {ratio}" if ratio else str(finding.outcome)


def main() -> None:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as load:
        try:
            print("1.5 and later are 30% slower:", search([1] * 5 + [1.3] * 3), flush=True)
            print("unchanged:", dict(Counter(search([1] * 8) for _ in range(SEARCHES))))
        finally:
            load.kill()


if __name__ == "__main__":
    main()
