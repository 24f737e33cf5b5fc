"""Reading reports that a test writes in place."""

import os
import subprocess
import sys

from triagebot.config import Profile, load_profile
from triagebot.issue.reader import Report, read

TORCH = load_profile()
DEMO = Profile(package="demo", repository="acme/demo")
DEMO_SOURCE = """
def halve(n):
    return n // 2

def name():
    return "demo"
"""


def fence(code, language="python"):
    return f"\n```{language}\n{code}\n```\n"


def reading(body, title="", profile=TORCH, comments=()):
    return read(Report(title, body, comments), profile)


def best(body, title="", profile=TORCH):
    return reading(body, title, profile).candidates[0]


def run_with_demo(script, folder):
    """Run `script` against a real package `demo`, whose `halve` rounds down."""
    (folder / "demo.py").write_text(DEMO_SOURCE)
    (folder / "repro.py").write_text(script, encoding="utf-8")
    command = [sys.executable, "repro.py"]
    return subprocess.run(command, cwd=folder, env=os.environ, capture_output=True, text=True, check=False)
