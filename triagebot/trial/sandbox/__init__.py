"""Runs a stranger's code where it can do no harm. docs/security.md gives the model."""

from __future__ import annotations

import os
import sys

from triagebot.errors import TriagebotError, UsageError
from triagebot.trial.sandbox.box import Box, Sandbox
from triagebot.trial.sandbox.linux import Bubblewrap, Landlock
from triagebot.trial.sandbox.macos import Seatbelt
from triagebot.trial.sandbox.policy import Policy

__all__ = ["Box", "Policy", "Sandbox", "choose"]


def choose(enabled: bool = True) -> Sandbox:
    """The best sandbox that works here, or the one that TRIAGEBOT_SANDBOX names."""
    if not enabled:
        return Sandbox()
    candidates: list[Sandbox] = [Seatbelt()] if sys.platform == "darwin" else [Bubblewrap(), Landlock()]
    if forced := os.environ.get("TRIAGEBOT_SANDBOX"):
        names = [sandbox.name for sandbox in candidates]
        if forced not in names:
            raise UsageError(f"TRIAGEBOT_SANDBOX is '{forced}'; unset it, or set it to {' or '.join(names)}")
        candidates = [candidates[names.index(forced)]]
    faults = []
    for sandbox in candidates:
        if (fault := sandbox.fault()) is None:
            return sandbox
        faults.append(f"{sandbox.name}: {fault}. It needs {sandbox.needs}.")
    raise TriagebotError(
        "\n".join(["no sandbox works here.", *faults, "For a script that you trust, pass --no-sandbox."])
    )
