"""Times each feature from an issue to its posted comment, through the CLI and through the Action's jobs.

python -m benchmarks.features [FEATURE ...]

Each has a small input and a large one, on a small package, so that the time is the bot's own.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.support.demo import BEHAVIOURS, CHECK, Demo
from tests.support.findings import SAMPLES
from tests.support.github import BOT, GitHub
from triagebot.model import replace
from triagebot.pipeline.answers import Answer

Scene = Callable[[Demo, GitHub, int], str]  # publishes the releases, and gives the body of the issue
INTERFACES = {
    "CLI": [["triage", "{}", "--post"]],
    "Action": [["job", "run", "--issue", "{}"], ["job", "publish", "--issue", "{}"]],
}


def body(script: str = CHECK, output: str = "AssertionError", words: str = "") -> str:
    return f"{words}\n\n```python\n{script}```\n\n```\n{output}\n```\n\ndemo version: 1.1\n"


def reading(demo: Demo, github: GitHub, paragraphs: int) -> str:
    demo.releases("gb")
    aside = "I also looked at step {0}, and its log says:\n\n```\nINFO step {0} took {0}.5 ms\n```\n\n"
    return body(words="".join(map(aside.format, range(paragraphs))))


def shortening(demo: Demo, github: GitHub, lines: int) -> str:
    demo.releases("gb")
    return body("".join(f"value{n} = list(range({n}))\n" for n in range(lines)) + CHECK)


def patch(demo: Demo, github: GitHub, functions: int) -> str:
    """Every function changes and runs, and only one change matters."""
    for version, letter in (("1.0", "g"), ("1.1", "b")):
        steps = "".join(f"def step{n}():\n    return {n} + {version}\n" for n in range(functions))
        calls = "".join(f"    step{n}()\n" for n in range(functions))
        demo.publish(version, f"{steps}def prepare():\n{calls}{BEHAVIOURS[letter]}")
    return body(CHECK.replace("assert", "demo.prepare()\nassert"))


def warning(demo: Demo, github: GitHub, releases: int) -> str:
    noisy = "import warnings\ndef total(values):\n    warnings.warn('a copy was made')\n    return 3\n"
    demo.releases(["g", *[noisy] * (releases - 1)])
    return body("import demo\ndemo.total([1, 2])\n", "UserWarning: a copy was made")


def leak(demo: Demo, github: GitHub, releases: int) -> str:
    leaky = "kept = []\ndef total(values):\n    kept.append(b'x' * 100_000)\n"
    demo.releases(["g", *[leaky] * (releases - 1)])
    script = "import demo\nfor _ in range(100):\n    demo.total([1, 2])\n"
    return body(script, "", "RSS keeps growing.")


def duplicates(demo: Demo, github: GitHub, issues: int) -> str:
    demo.releases("gb")
    earlier = Answer("digest", replace(SAMPLES["suspects"], repository="acme/demo")).body()
    for _ in range(issues):
        github.comment(github.open(), earlier, BOT)
    return body()


TITLES: dict[Scene, str] = {warning: "A spurious warning in total", leak: "Memory leak in total"}
FEATURES: dict[Scene, tuple[int, int]] = {
    reading: (1, 600),
    shortening: (10, 500),
    patch: (10, 1000),
    warning: (3, 100),
    leak: (3, 100),
    duplicates: (10, 1000),
}


def measure(scene: Scene, size: int, commands: list[list[str]]) -> str:
    with tempfile.TemporaryDirectory() as folder, Demo(Path(folder)) as demo, GitHub() as github:
        os.environ.update(github.env, PIP_INDEX_URL=demo.url(), TRIAGEBOT_PYPI_ONLY="1", RUNNER_TEMP=folder)
        for name in ("TRIAGEBOT_CACHE_DIR", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            os.environ[name] = f"{folder}/{name}"
        number = github.open(TITLES.get(scene, "A wrong total"), scene(demo, github, size))
        started = time.perf_counter()
        errors = [demo.cli(*(word.format(number) for word in words)).stderr for words in commands]
        seconds, said = time.perf_counter() - started, github.said(number) or errors
        return f"{seconds:5.1f} s  {said[0].splitlines()[0]:.70}"


def main(*names: str) -> None:
    for scene, sizes in FEATURES.items():
        for size in sizes if scene.__name__ in (names or [scene.__name__]) else ():
            for interface, commands in INTERFACES.items():
                print(
                    f"{scene.__name__:11}{size:5} {interface:7}{measure(scene, size, commands)}", flush=True
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
