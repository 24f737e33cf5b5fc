"""One repro with its learned symptom, on many builds."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from triagebot.builds.install import Unusable
from triagebot.builds.timeline import Build
from triagebot.events import Judged
from triagebot.finding import BuildResult
from triagebot.footprint import Footprint
from triagebot.model import replace
from triagebot.pipeline import records, slowdown
from triagebot.pipeline.records import Notes, Record, Trial
from triagebot.pipeline.rig import Opener, Rig, overlaid
from triagebot.pipeline.rigs import Rigs
from triagebot.pipeline.trials import Trials, Variation
from triagebot.repro import Symptom, Verdict
from triagebot.search.boundary import Tally, runs_needed

T = TypeVar("T")

# What is spent on telling whether forks of one process differ; enough for a bug that shows once in 50 runs.
BURST_RUNS, BURST_SECONDS = 300, 5
PAIRING_SECONDS = 0.5  # a run that takes longer is worth a second one beside it, on another core


class Bench(contextlib.ExitStack):
    def __init__(self, rigs: Rigs, symptom: Symptom, anchor: Build) -> None:
        """`anchor` is the build that the symptom was learned on."""
        super().__init__()
        self.rigs, self.symptom, self.anchor = rigs, symptom, anchor
        self.lab, self.options = rigs.lab, rigs.lab.options
        self.repro = replace(rigs.repro, symptom=symptom)
        self.trials = Trials(self.lab, self.repro, symptom, anchor)
        self._path = records.path_for(self.lab, self.repro, rigs.held)
        self._stored = records.load(self._path).records
        self._records: dict[Build, Record] = {}
        self._footprints: dict[Build, Footprint] = {}

    @cached_property
    def build_bytes(self) -> int:
        """Every build is about the size of the first."""
        return self.lab.installer.size(self.anchor)

    def record(self, build: Build) -> Record:
        stored = self._stored.get(build.version)
        if build not in self._records and stored and stored.key == build.key:
            self._note(build, stored)
        return self._records.get(build, Record())

    def adopt(self, build: Build, record: Record) -> None:
        """Count the runs in which the symptom was learned."""
        if not self.record(build).verdict:
            self._note(build, replace(record, fitting=0))
            self._save()

    def tally(self, build: Build) -> Tally:
        return self.record(build).tally(self.trials.forks_vary)

    def results(self) -> dict[Build, BuildResult]:
        return {build: record.result(build.version, build.channel) for build, record in self._records.items()}

    def rig(self, build: Build) -> Rig:
        return self.rigs.get(build, self.record(build).fitting)

    def opener(self, build: Build) -> Opener:
        return self.rigs.opener(build, self.record(build).fitting)

    def site(self, build: Build) -> Path:
        """The build's files, which stay until the bench closes."""
        return self.enter_context(self.lab.installer.unpack(build))

    def sample(self, build: Build, runs: int, *, fresh: bool = False, beside: Build | None = None) -> None:
        """Run `build` up to `runs` more times, or until its verdict changes. A spare core runs `beside`."""
        verdict = self.record(build).verdict
        try:
            while runs > 0 and self.record(build).verdict == verdict in (None, "good", "bad"):
                partner = beside or (build if verdict and runs > 1 else None)
                pair = [build, partner] if partner and self._can_pair() else [build]
                steps = [self._step(each, fresh=fresh or second > 0) for second, each in enumerate(pair)]
                for each, result in zip(pair, _together(steps), strict=True):
                    self._note(
                        each, result if isinstance(result, Record) else self.record(each).after(result)
                    )
                runs, beside, verdict = runs - pair.count(build), None, verdict or self.record(build).verdict
            self._try_forks(build)
        finally:
            self._save()

    def verdict(self, build: Build, overlay: Path | None = None) -> Verdict:
        """With as many runs as a flaky bug needs. `overlay` holds a package that replaces the build's."""
        if overlay:
            return self.verdict_in(build, overlaid(self.opener(build), overlay))
        with self.lab.interruptible():
            while missing := self._missing_runs(self.record(build)):
                self.sample(build, missing)
            return self.record(build).verdict or "other"
        return "other"

    def verdict_in(self, build: Build, opener: Opener) -> Verdict:
        """The verdict in an environment that was made from `build`."""
        with self.lab.interruptible():
            try:
                with Rig(self.lab, self.repro, opener) as rig:
                    return self.verdict_on(build, rig, Variation())
            except Unusable:
                return "unusable"
        return "other"

    def verdict_on(self, build: Build, rig: Rig, variation: Variation) -> Verdict:
        """The verdict on runs that the build's record must not count."""
        record = Record()
        while self._missing_runs(record, variation.fork):
            record = record.after(self._trial(build, rig, variation))
        return record.verdict or "other"

    def footprints(self, builds: Sequence[Build]) -> list[Footprint]:
        """What the repro touches in each build."""

        def trace(build: Build) -> None:
            with contextlib.suppress(Unusable):
                self._footprints[build] = (
                    self.rig(build).observe(self.trials.time_limit(), trace=True).footprint
                )

        with self.lab.interruptible():
            _together([partial(trace, build) for build in builds if build not in self._footprints])
        return [self._footprints.get(build, Footprint()) for build in builds]

    def _missing_runs(self, record: Record, forks_count: bool = False) -> int:
        """How many more clean runs it takes to call a build good."""
        if record.verdict not in (None, "good"):
            return 0
        while True:
            tallies = [self.tally(build) for build in self._records]
            needed, measured = runs_needed(tallies), sum(tally.runs for tally in tallies if tally.hits)
            # Until about as many runs have measured the rate, one on a bad build saves several clean ones.
            if not 0 < measured < needed:
                break
            self.sample(self.anchor, 1 + measured // 2)
        return max(0, max(1, needed) - record.tally(forks_count or self.trials.forks_vary).runs)

    def _can_pair(self) -> bool:
        """Runs that are judged by the clock, or that share a GPU, go one at a time."""
        alone = (
            self.symptom.kind in ("hang", "slowdown") or self.repro.device != "cpu" or self.trials.forks_vary
        )
        return not alone and (os.cpu_count() or 1) > 1 and self.trials.run_seconds > PAIRING_SECONDS

    def _step(self, build: Build, fresh: bool) -> Callable[[], Record | Trial]:
        """One more run of `build`, as work for any thread. The first also chooses its other packages."""

        def look(rig: Rig, record: Record) -> Record:
            return record.after(self._trial(build, rig, Variation()))

        if not self.record(build).verdict:
            return partial(self.rigs.first_fit, build, look)
        return partial(self._trial, build, self.rig(build), Variation(fresh=fresh))

    def _trial(self, build: Build, rig: Rig, variation: Variation) -> Trial:
        try:
            if self.symptom.evidence != "timing":
                return self.trials.run(build, rig, variation)
            fast = next((b for b, record in self._records.items() if record.verdict == "good"), None)
            return slowdown.race(self.lab, rig, self.rig(self.anchor), self.rig(fast) if fast else None)
        except Unusable as error:
            return records.unusable(error)

    def _try_forks(self, build: Build) -> None:
        """Once the bug proves flaky, see whether it varies between forks too: they are far cheaper."""
        record, deadline = self.record(build), time.monotonic() + BURST_SECONDS
        tried = any(each.forked.runs for each in self._records.values())
        if tried or not record.apart.is_mixed or not (rig := self.rig(build)).may_fork(self.symptom):
            return
        while record.forked.runs < BURST_RUNS and not record.forked.is_mixed and time.monotonic() < deadline:
            record = record.after(self._trial(build, rig, Variation(fork=True)))
        self._note(build, record)

    def _note(self, build: Build, record: Record) -> None:
        changed = self._records.get(build, Record()).verdict != record.verdict
        self._records[build] = record
        self.trials.forks_vary |= record.forked.is_mixed
        if changed:
            self.options.emit(Judged(record.result(build.version, build.channel)))

    def _save(self) -> None:
        if self.symptom.evidence == "timing":  # it says as much about the machine that day
            return
        ours = {build.version: record for build, record in self._records.items()}
        records.save(self._path, Notes(records=self._stored | ours))


def _together(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """The first job runs in this thread, where Ctrl-C reaches it."""
    pool = ThreadPoolExecutor()
    try:
        others = [pool.submit(job) for job in jobs[1:]]
        return [*(job() for job in jobs[:1]), *(future.result() for future in others)]
    finally:
        pool.shutdown(wait=False)
