"""Repros that need a device: whether this machine has one, and whether the CPU can stand in."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from triagebot.builds.install import Unusable
from triagebot.builds.timeline import Build
from triagebot.pipeline.reproduce import Attempt, Miss, reproduce
from triagebot.pipeline.runs.bench import Bench
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.runs.records import Record
from triagebot.pipeline.runs.rig import Rig
from triagebot.pipeline.runs.rigs import Rigs
from triagebot.report.summary import hardware_name
from triagebot.repro import Repro, Symptom
from triagebot.trial import pytorch


class NoDeviceError(Exception):
    """The repro's device is absent, or does not work."""


def check_device(lab: Lab, rig: Rig, device: str) -> None:
    """A device counts only if a small computation on it comes out right."""
    if device != "cpu":
        run = rig.observe(
            lab.options.profile.limits.trial_seconds, pytorch.DEVICE_CHECK.format(device=device)
        )
        if run.raised or run.signal or run.limit:
            raise NoDeviceError


def require_device(lab: Lab, repro: Repro, build: Build) -> None:
    if not pytorch.may_have(repro.device):
        raise NoDeviceError
    if repro.device != "cpu":
        # If the build is unusable, the search will say so.
        with contextlib.suppress(Unusable), Rigs(lab, repro) as rigs, rigs.use(build) as rig:
            check_device(lab, rig, repro.device)


def control(lab: Lab, candidates: Sequence[Repro], build: Build) -> Bench | Miss:
    """Run CPU versions of a device's repro. They stand in for it only if they show the reported symptom."""
    attempt = Attempt(seconds=lab.options.profile.limits.control_seconds)
    found = reproduce(lab, candidates, [(build, attempt)])
    if isinstance(found, Miss) or _is_as_reported(found.symptom, found.rigs.repro.symptom):
        return found
    record = found.record(build)
    unclear = Record(unjudged=1, verdict="other", detail=record.detail, output=record.output)
    return Miss(candidates[0], {build: unclear})


def _is_as_reported(shown: Symptom, told: Symptom | None) -> bool:
    """Code for a GPU may be slow on a CPU, or not run there: neither says anything about the report."""
    if shown.kind == "exception":
        return bool(told and told.message)
    if shown.evidence == "output":
        return bool(shown.actual)
    return shown.kind in ("crash", "wrong-result") and shown.evidence != "change"


def shortfall(device: str, miss: Miss | None, command: str | None) -> str:
    """Why there is no answer here, and how to get one."""
    controls = [
        f"As a control, the script was run on the CPU with {build.version}, where "
        + ("it passed. " if record.verdict == "good" else f"it could not be judged ({record.detail}). ")
        for build, record in (miss.records if miss else {}).items()
    ]
    remedy = f"On a machine with {hardware_name(device)}, run " + (
        f"`{command}`" if command else "the same command"
    )
    return f"There is no working {device} device here. {''.join(controls)}{remedy}"
