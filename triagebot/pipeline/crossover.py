"""Whether a boundary is this package's doing, or that of the others installed beside it."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator

from triagebot.builds.install import Environment
from triagebot.builds.timeline import Build
from triagebot.finding import Boundary
from triagebot.model import replace
from triagebot.pipeline.extent import Crossing
from triagebot.pipeline.runs.bench import Bench
from triagebot.pipeline.runs.rig import overlaid
from triagebot.repro import Verdict


def cross_over(bench: Bench, crossing: Crossing) -> Boundary:
    """Where the two sides' packages differ, run one build with the other's: which decides?"""
    before, after, boundary = crossing.before, crossing.after, crossing.boundary
    old, new = bench.record(before).packages, bench.record(after).packages
    changes = ", ".join(
        f"{name} {old[name]} to {new[name]}" for name in old if new.get(name, old[name]) != old[name]
    )
    if not changes:
        return boundary
    for guest, host in ((before, after), (after, before)):
        verdict = _verdict_as_guest(bench, guest, host)
        if verdict == bench.record(guest).verdict:
            return boundary
        if verdict == bench.record(host).verdict:
            return replace(boundary, dependency=changes)
    return boundary.noted(
        f"Other packages also differ ({changes}), and neither build could be judged with the other's."
    )


def _verdict_as_guest(bench: Bench, guest: Build, host: Build) -> Verdict:
    @contextlib.contextmanager
    def opener(full: bool) -> Iterator[Environment]:
        with bench.opener(guest)(full) as own, bench.opener(host)(full) as borrowed:
            yield dataclasses.replace(own, python=borrowed.python, readable=own.readable + borrowed.readable)

    return bench.verdict_in(guest, overlaid(opener, bench.site(guest)))
