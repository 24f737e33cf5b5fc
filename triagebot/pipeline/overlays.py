"""Runs the repro on edited copies of a boundary's two builds."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from triagebot.blame.commit import Commit
from triagebot.blame.confirm import FLIPS, Side
from triagebot.blame.overlay import Edits, Wheel, write_overlay
from triagebot.builds.timeline import Build
from triagebot.runs.line import Line
from triagebot.runs.schedule import once, settle
from triagebot.runs.spec import TrialSpec
from triagebot.runs.trials import Trials
from triagebot.search.boundary import Search
from triagebot.search.flakiness import Tally
from triagebot.trial.oracle import Judgement


def overlaid(spec: TrialSpec, folder: Path) -> TrialSpec:
    return dataclasses.replace(spec, setup=dataclasses.replace(spec.setup, overlay=folder))


def edited(trials: Trials, build: Build, site: Path, package: str, edits: Edits) -> TrialSpec:
    """The trial on a copy of the build in `site`, with `edits`. The copy stays until the session ends."""
    session, spec = trials.session, trials.spec(build)
    folder = session.enter_context(session.installer.scratch())
    with session.installer.open(build, spec.setup.needs) as environment:
        write_overlay(site, package, edits, folder, environment.site)
    return overlaid(spec, folder)


def side_of(trials: Trials, spec: TrialSpec, before: Build, after: Build) -> Side:
    """Which build a spec ends like. One that only fails to show the bug, in some other way, is neither."""
    sides: dict[tuple[str, str], Side] = {
        ending(trials.summary(before).judgement): "before",
        ending(trials.summary(after).judgement): "after",
    }
    return sides.get(ending(trials.summary(spec).judgement))


def ending(judgement: Judgement) -> tuple[str, str]:
    """What two runs share if they end alike: the verdict, and the type of any error."""
    detail = judgement.detail
    return judgement.verdict, detail.partition(":")[0] if detail.startswith("raises ") else ""


class Overlays:
    """Each distinct overlay is written once, and kept until the session ends."""

    def __init__(self, trials: Trials, builds: dict[Wheel, Build]) -> None:
        self._trials, self._builds = trials, builds
        self._before, self._after = builds.values()
        self._specs: dict[tuple[Wheel, int], TrialSpec] = {}

    def sides(self, *overlays: tuple[Wheel, Edits]) -> tuple[Side, ...]:
        specs = [self._spec(wheel, edits) for wheel, edits in overlays]
        settle(self._trials, specs)
        return tuple(map(self._side, specs))

    def flips(self, wheel: Wheel, commit: Commit) -> bool:
        """Whether the side changes with this commit. Only if it seems to are there more runs than two."""
        specs = [self._spec(wheel, wheel.edits_to(sha)) for sha in (commit.parents[0], commit.sha)]
        once(self._trials, specs)
        if tuple(map(self._side, specs)) == FLIPS:
            settle(self._trials, specs, full=True)
        return tuple(map(self._side, specs)) == FLIPS

    def bisect(self, wheel: Wheel, steps: Sequence[Commit], weights: Sequence[float]) -> Sequence[Commit]:
        """The steps among which the side changes, as it does somewhere from the first to the last."""
        trials, shas = self._trials, [steps[0].parents[0], *(step.sha for step in steps)]
        specs = {0: trials.spec(self._before), len(steps): trials.spec(self._after)}

        def subject(at: int) -> TrialSpec:
            if at not in specs:
                specs[at] = self._spec(wheel, wheel.edits_to(shas[at]))
            return specs[at]

        def tally(at: int) -> Tally | None:
            if at not in specs or not trials.summary(specs[at]).verdict:
                return None
            return trials.tally(specs[at]) if self._side(specs[at]) else Tally(skipped=True)

        start = len(steps) if trials.summary(self._after).hits else 0
        elsewhere = tuple(trials.tally(b) for b in trials.results() if b not in self._builds.values())
        line = Line(trials, Search(shas, start, weights=[0, *weights], elsewhere=elsewhere), subject, tally)
        line.run()
        found = next(filter(None, line.boundaries()), None)
        return [step for step in steps if not found or step.sha in (*found.between, found.after)]

    def _side(self, spec: TrialSpec) -> Side:
        return side_of(self._trials, spec, self._before, self._after)

    def _spec(self, wheel: Wheel, edits: Edits) -> TrialSpec:
        """An overlay that changes nothing is the build itself, whose runs are in the log already."""
        key, trials, build = (wheel, hash(frozenset(edits.items()))), self._trials, self._builds[wheel]
        if not edits:
            return trials.spec(build)
        if key not in self._specs:
            self._specs[key] = edited(trials, build, wheel.site, wheel.layout.package, edits)
        return self._specs[key]
