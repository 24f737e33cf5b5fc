"""One repro with its learned symptom, on many builds."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

from triagebot.builds.install import Environment, Unusable
from triagebot.builds.timeline import Build
from triagebot.events import Judged
from triagebot.finding import BuildResult, Stage
from triagebot.footprint import Footprint
from triagebot.model import replace
from triagebot.pipeline import records, slowdown
from triagebot.pipeline.records import Notes, Record
from triagebot.pipeline.rig import Opener, Rig, overlaid
from triagebot.pipeline.rigs import Rigs
from triagebot.repro import Symptom, Verdict
from triagebot.search.boundary import Tally, runs_needed
from triagebot.trial.judge import Judge, Judgement
from triagebot.trial.observation import Observation

# A hang is certain long before the time limit, once a good build has shown how long the script takes.
HANG_FACTOR, LEAST_HANG_SECONDS = 10, 8
# What is spent on telling whether forks of one process differ; enough for a bug that shows once in 50 runs.
BURST_RUNS, BURST_SECONDS = 300, 6


@dataclasses.dataclass(frozen=True)
class Variation:
    """How a run differs from the usual one."""

    fresh: bool = False
    fork: bool = False
    stage: Stage | None = None
    script: str | None = None


class Bench(contextlib.ExitStack):
    def __init__(self, rigs: Rigs, symptom: Symptom, anchor: Build) -> None:
        """`anchor` is the build that the symptom was learned on."""
        super().__init__()
        self.anchor = anchor
        self.rigs, self.lab, self.symptom = rigs, rigs.lab, symptom
        self.options, self.installer, self.remaining = (
            self.lab.options,
            self.lab.installer,
            self.lab.remaining,
        )
        self.repro = replace(rigs.repro, symptom=symptom)
        self.run_seconds = 1.0  # of the latest run, start-up included
        self._good_seconds = 0.0
        self._path = records.path_for(self.lab, self.repro, rigs.held)
        self._stored = records.load(self._path).records
        self._records: dict[Build, Record] = {}
        self._footprints: dict[Build, Footprint] = {}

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
        return self.record(build).tally(self._forks_vary)

    def results(self) -> dict[Build, BuildResult]:
        return {b: record.result(b.version, b.channel) for b, record in self._records.items()}

    def rig(self, build: Build) -> Rig:
        return self.rigs.get(build, self.record(build).fitting)

    def prefetch(self, build: Build) -> None:
        if not self.record(build).verdict:
            self.installer.prefetch(build, self.rigs.choices(build)[0])

    def sample(self, build: Build, runs: int, fresh: bool = False) -> None:
        """Run `build` up to `runs` more times; a run that changes its verdict is the last."""
        try:
            if not self.record(build).verdict:
                self._first_look(build)
                runs -= 1
            verdict = self.record(build).verdict
            while runs > 0 and self.record(build).verdict == verdict in ("good", "bad"):
                self._note(build, self._run(build, self.record(build), Variation(fresh=fresh)))
                runs -= 1
            self._try_forks(build)
        finally:
            self._save()

    def verdict(self, build: Build, overlay: Path | None = None) -> Verdict:
        """With as many runs as a flaky bug needs. `overlay` holds a package that replaces the build's."""
        if overlay:
            opener = self.rigs.opener(build, self.record(build).fitting)
            return self.verdict_in(build, lambda full: _overlaid(opener, full, overlay))
        with self.lab.interruptible():
            while (self.record(build).verdict or "good") == "good" and (
                missing := self.runs_needed() - self.tally(build).runs
            ) > 0:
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
        record, needed = Record(), self.runs_needed()
        while (record.verdict or "good") == "good" and record.tally(self._forks_vary).runs < needed:
            record = self._run(build, record, variation, rig)
        return record.verdict or "other"

    def runs_needed(self) -> int:
        return max(1, runs_needed(map(self.tally, self._records)))

    def site(self, build: Build) -> Path:
        """The build's files, which stay until the bench closes."""
        return self.enter_context(self.installer.unpack(build))

    def footprint(self, build: Build) -> Footprint:
        if build not in self._footprints:
            with self.lab.interruptible(), contextlib.suppress(Unusable):
                self._footprints[build] = self.rig(build).observe(self.seconds(), trace=True).footprint
        return self._footprints.get(build, Footprint())

    def seconds(self) -> float:
        """A trial's time limit."""
        limit = self.options.profile.limits.trial_seconds
        if self.symptom.kind != "hang":
            return limit
        patience = (
            max(LEAST_HANG_SECONDS, HANG_FACTOR * self._good_seconds) if self._good_seconds else limit / 4
        )
        return min(limit, patience)

    @property
    def _forks_vary(self) -> bool:
        return any(record.forked.is_mixed for record in self._records.values())

    def _first_look(self, build: Build) -> None:
        """Run the build once, and again with other packages if those may be why it cannot be judged."""
        found = Record()
        for fitting, rig in self.rigs.candidates(build):
            if isinstance(rig, Unusable):
                record = Record().after(Judgement("unusable", str(rig)))
            else:
                record = Record(key=build.key, fitting=fitting, packages=dict(rig.environment.packages))
                record = self._run(build, record, Variation(), rig)
            if not found.verdict or record.verdict in ("good", "bad"):
                found = record
            if not may_depend_on_packages(record):
                break
        self._note(build, found)

    def _run(self, build: Build, record: Record, variation: Variation, rig: Rig | None = None) -> Record:
        try:
            rig = rig or self.rigs.get(build, record.fitting)
            if self.symptom.evidence == "timing":
                return self._race(build, record, rig)
            # Until forks are seen to differ, only another process is more evidence; for a crash, always.
            must_be_apart = not (variation.fork or self._forks_vary)
            fresh = variation.fresh or not rig.runner.forkable or self.symptom.kind == "crash"
            fresh = fresh or (must_be_apart and not rig.runner.is_new)
            apart, started = fresh or rig.runner.is_new, time.monotonic()
            run = rig.observe(self.seconds(), variation.script, fresh=fresh, stage=variation.stage)
            self.run_seconds = (
                time.monotonic() - started + (must_be_apart and not fresh) * rig.runner.import_seconds
            )
            judgement = self._judge(build, rig, run, variation.script)
        except Unusable as error:
            return record.after(Judgement("unusable", str(error)))
        if judgement.verdict == "good":
            self._good_seconds = max(self._good_seconds, run.seconds)
        return record.after(judgement, run.output, apart=apart, fresh=fresh)

    def _judge(self, build: Build, rig: Rig, run: Observation, script: str | None) -> Judgement:
        symptom, position = self.symptom, self.lab.catalog.position
        if script:  # its statements may be called from elsewhere
            symptom = replace(symptom, statement=symptom.statement and symptom.statement.splitlines()[-1])
        if symptom.error and not self.repro.worked and position(build) < position(self.anchor):
            symptom = replace(symptom, wants_error=False)  # an older error is not the one asked for later
        repro = replace(self.repro, script=script or self.repro.script)
        reference = rig.reference(repro) if symptom.reference else None
        judgement = Judge(repro.script, symptom, self.options.profile.judging)(run, reference)
        refusal = judgement.verdict == "other" and self.lab.sandbox.explain(run.output)
        return Judgement("other", refusal) if refusal else judgement

    def _race(self, build: Build, record: Record, rig: Rig) -> Record:
        """Judge a slowdown against the reported build, and the first build that proved faster."""
        fast = next((b for b, each in self._records.items() if each.verdict == "good"), None)
        judgement, rounds, output = slowdown.judge(
            self.lab, rig, self.rig(self.anchor), self.rig(fast) if fast else None
        )
        for _ in range(rounds):
            record = record.after(judgement, output, fresh=True)
        return record

    def _try_forks(self, build: Build) -> None:
        """Once the bug proves flaky, see whether it varies between forks too: they are far cheaper."""
        record, deadline = self.record(build), time.monotonic() + BURST_SECONDS
        tried = any(each.forked.runs for each in self._records.values())
        if (
            tried
            or not record.apart.is_mixed
            or self.symptom.kind == "crash"
            or not self.rig(build).runner.forkable
        ):
            return
        for _ in range(BURST_RUNS):
            record = self._run(build, record, Variation(fork=True))
            if record.forked.is_mixed or time.monotonic() > deadline:
                break
        self._note(build, record)

    def _note(self, build: Build, record: Record) -> None:
        changed = self._records.get(build, Record()).verdict != record.verdict
        self._records[build] = record
        if changed:
            self.options.emit(Judged(record.result(build.version, build.channel)))

    def _save(self) -> None:
        ours = {build.version: record for build, record in self._records.items()}
        records.save(self._path, Notes(records=self._stored | ours))


def may_depend_on_packages(record: Record) -> bool:
    """Whether other versions of the other packages might let the build be judged."""
    if record.verdict == "other":
        stopped = record.detail.startswith(("did not finish", "hit the limit"))
        return not stopped and (not record.lacking or record.detail.startswith(("Import", "ModuleNotFound")))
    return record.verdict == "unusable"


@contextlib.contextmanager
def _overlaid(opener: Opener, full: bool, folder: Path) -> Iterator[Environment]:
    with opener(full) as environment:
        yield overlaid(environment, folder)
