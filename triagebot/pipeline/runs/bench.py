"""One repro with its learned symptom, on many builds."""

from __future__ import annotations

import contextlib
import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from triagebot.builds.install import Unusable
from triagebot.builds.timeline import Build
from triagebot.events import Judged
from triagebot.finding import BuildResult
from triagebot.footprint import Footprint
from triagebot.model import replace
from triagebot.pipeline.runs import records, slowdown
from triagebot.pipeline.runs.crew import Crew
from triagebot.pipeline.runs.records import Notes, Record, Trial
from triagebot.pipeline.runs.rig import Opener, Rig
from triagebot.pipeline.runs.rigs import Anchor, Rigs
from triagebot.pipeline.runs.trials import Trials, Variation
from triagebot.repro import Symptom, Verdict
from triagebot.search.flakiness import Tally, runs_needed

# What is spent on telling whether forks of one process differ; enough for a bug that shows once in 50 runs.
BURST_RUNS, BURST_SECONDS = 300, 5


@dataclass(frozen=True)
class Order:
    """Run a build up to this many more times, or until its verdict changes."""

    build: Build
    runs: int = 1
    fresh: bool = False  # the first of them in a fresh interpreter


class Bench(contextlib.ExitStack):
    def __init__(self, rigs: Rigs, symptom: Symptom, anchor: Build, learned: Record) -> None:
        """`learned` holds the runs on `anchor` in which the symptom was learned."""
        super().__init__()
        rigs.anchor = Anchor(anchor, learned.packages)
        self.rigs, self.symptom, self.anchor = rigs, symptom, anchor
        self.lab, self.options = rigs.lab, rigs.lab.options
        self.repro = replace(rigs.repro, symptom=symptom)
        self.trials = Trials(self.lab, self.repro, symptom, anchor)
        # Runs that are judged by the clock, or that would share a GPU, go one at a time.
        alone = symptom.kind in ("hang", "slowdown") or self.repro.device != "cpu"
        self.crew = Crew(1 if alone else self.lab.hands, self.lab.halt)
        self._path = records.path_for(self.lab, self.repro, learned.packages)
        self._stored = records.load(self._path).records
        self._records: dict[Build, Record] = {}
        self._footprints: dict[Build, Footprint] = {}
        if learned.verdict and not self.record(anchor).verdict:
            self._note(anchor, learned)

    @functools.cached_property
    def build_bytes(self) -> int:
        """Every build is about the size of the first."""
        return self.lab.installer.size(self.anchor)

    @property
    def is_steady(self) -> bool:
        return not any(record.apart.is_mixed for record in self._records.values())

    def record(self, build: Build) -> Record:
        stored = self._stored.get(build.version)
        if build not in self._records and stored and stored.key == build.key:
            self._note(build, stored)
        return self._records.get(build, Record())

    def tally(self, build: Build) -> Tally:
        return self.record(build).tally(self.trials.forks_vary)

    def results(self) -> dict[Build, BuildResult]:
        return {build: record.result(build) for build, record in self._records.items()}

    def rig(self, build: Build) -> contextlib.AbstractContextManager[Rig]:
        return self.rigs.use(build, self.record(build).fitting)

    def opener(self, build: Build) -> Opener:
        return self.rigs.opener(build, self.record(build).fitting)

    def site(self, build: Build) -> Path:
        """The build's files, which stay until the bench closes."""
        return self.enter_context(self.lab.installer.unpack(build))

    def work(self, choose: Callable[[Order | None], Order | None]) -> None:
        """Carry out orders until there are none. `choose` is told which one is under way."""
        with self.lab.interruptible():
            self.crew.work(choose, self._carry_out, self._count)

    def settle(self, builds: Sequence[Build]) -> None:
        """Give each build a verdict, with as many runs as a flaky bug needs."""

        def choose(busy: Order | None) -> Order | None:
            def coming(build: Build) -> int:
                return busy.runs if busy and busy.build == build else 0

            if new := [build for build in builds if not (self.record(build).verdict or coming(build))]:
                return Order(new[0])
            tallies = list(map(self.tally, self._records))
            needed, measured = runs_needed(tallies), sum(tally.runs for tally in tallies if tally.hits)
            for build in builds:
                missing = needed - self.tally(build).runs - coming(build)
                if self.record(build).verdict == "good" and missing > 0:
                    # Until as many runs have measured the rate, one on a bad build saves several clean ones.
                    if 0 < measured < needed and not coming(self.anchor):
                        return Order(self.anchor, 1 + measured // 2)
                    return Order(build, min(math.ceil(missing / 2), 1 + measured))
            return None

        self.work(choose)

    def verdict_in(self, build: Build, opener: Opener) -> Verdict:
        """The verdict in an environment that was made from `build`."""
        try:
            with Rig(self.lab, self.repro, opener) as rig:
                return self.verdict_on(build, rig, Variation())
        except Unusable:
            return "unusable"

    def verdict_on(self, build: Build, rig: Rig, variation: Variation) -> Verdict:
        """The verdict on runs that the build's record must not count."""
        needed, record = max(1, runs_needed(map(self.tally, self._records))), Record()
        forks_count = variation.start == "fork" or self.trials.forks_vary
        while record.verdict in (None, "good") and record.tally(forks_count).runs < needed:
            record = record.after(self._trial(build, rig, variation))
        return record.verdict or "other"

    def footprints(self, builds: Sequence[Build]) -> list[Footprint]:
        """What the repro touches in each build."""

        def trace(build: Build) -> Footprint:
            with contextlib.suppress(Unusable), self.rig(build) as rig:
                return rig.observe(self.trials.time_limit(), trace=True).footprint
            return Footprint()

        new = [build for build in builds if build not in self._footprints]
        with self.lab.interruptible():
            self._footprints |= zip(new, self.crew.map(trace, new), strict=True)
        return [self._footprints.get(build, Footprint()) for build in builds]

    def _carry_out(self, order: Order) -> tuple[Record, list[Trial]]:
        """The build's record before the trials. A new build's first run also chooses its other packages."""
        build, runs = order.build, order.runs
        first = self._records.get(build, Record())
        if not first.verdict:
            runs -= 1
            first = self.rigs.first_fit(build, lambda rig, r: r.after(self._trial(build, rig, Variation())))
        record, trials = first, list[Trial]()
        while len(trials) < runs and record.verdict == first.verdict in ("good", "bad"):
            with self.rigs.use(build, first.fitting) as rig:
                variation = Variation("fresh") if order.fresh and not trials else Variation()
                trials.append(self._trial(build, rig, variation))
            record = record.after(trials[-1])
        return first, trials

    def _count(self, order: Order, result: tuple[Record, list[Trial]]) -> None:
        first, trials = result
        self._note(order.build, functools.reduce(Record.after, trials, self._records.get(order.build, first)))
        self._try_forks(order.build)
        if self.symptom.evidence != "timing":  # which says as much about the machine that day
            ours = {build.version: record for build, record in self._records.items()}
            records.save(self._path, Notes(records=self._stored | ours))

    def _trial(self, build: Build, rig: Rig, variation: Variation) -> Trial:
        try:
            if self.symptom.evidence != "timing":
                return self.trials.run(build, rig, variation)
            fast = [each for each, record in self._records.items() if record.verdict == "good"]
            with contextlib.ExitStack() as stack:
                rivals = [stack.enter_context(self.rig(each)) for each in (self.anchor, *fast[:1])]
                return slowdown.race(self.lab, rig, *rivals)
        except Unusable as error:
            return records.unusable(error)

    def _try_forks(self, build: Build) -> None:
        """Once the bug proves flaky, see whether it varies between forks too: they are far cheaper."""
        record = self.record(build)
        if not record.apart.is_mixed or any(each.forked.runs for each in self._records.values()):
            return
        with self.rig(build) as rig:
            deadline = time.monotonic() + BURST_SECONDS * rig.may_fork(self.symptom)
            while record.forked.runs < BURST_RUNS and time.monotonic() < deadline:
                record = record.after(self._trial(build, rig, Variation("fork")))
                if record.forked.is_mixed:
                    break
        self._note(build, record)

    def _note(self, build: Build, record: Record) -> None:
        changed = self._records.get(build, Record()).verdict != record.verdict
        self._records[build] = record
        self.trials.forks_vary |= record.forked.is_mixed
        if changed:
            self.options.emit(Judged(record.result(build)))
