"""The command line, run with an eye on its memory."""

from __future__ import annotations

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

GLANCE_SECONDS = 0.05


def triagebot(*words: object, folder: Path | None = None) -> tuple[str, int]:
    """What the command printed, and the most megabytes that the bot's own process held."""
    command, peak = [sys.executable, "-m", "triagebot", *map(str, words)], 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        while True:
            with suppress(subprocess.TimeoutExpired):
                output, errors = run.communicate(timeout=GLANCE_SECONDS)
                break
            with suppress(psutil.Error):
                peak = max(peak, run.memory_info().rss >> 20)
    if run.returncode:
        raise SystemExit(f"{command} failed: {errors[-2000:]}")
    return output, peak
