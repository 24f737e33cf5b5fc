"""The runs of one repro so far, build by build. They are kept in the cache, so a search resumes."""

from __future__ import annotations

import contextlib
import importlib.metadata
import shutil
from dataclasses import dataclass
from pathlib import Path

from triagebot.builds.timeline import Build
from triagebot.finding import BuildResult
from triagebot.model import Model, fingerprint, replace, save_json
from triagebot.pipeline.runs.lab import Lab
from triagebot.repro import Repro, Symptom, Verdict
from triagebot.search.flakiness import Tally
from triagebot.trial.judge import Judgement
from triagebot.trial.observation import Start

KEPT_OUTPUT = 3000  # characters: the end of a traceback, or a few printed tensors


@dataclass(frozen=True)
class Trial:
    """One judged run."""

    judgement: Judgement
    output: str = ""
    start: Start = "apart"
    runs: int = 1  # a slowdown is judged on many


def unusable(error: Exception) -> Trial:
    return Trial(Judgement("unusable", str(error)))


class Count(Model):
    runs: int = 0
    hits: int = 0

    def plus(self, runs: int, hit: bool) -> Count:
        return Count(runs=self.runs + runs, hits=self.hits + runs * hit)

    @property
    def is_mixed(self) -> bool:
        return 0 < self.hits < self.runs


class Record(Model):
    key: str = ""  # of the wheel
    fitting: int = 0  # which choice of other packages was used
    packages: dict[str, str] = {}
    apart: Count = Count()  # runs that each had a process of their own
    fresh: Count = Count()  # those among them that were not forked at all
    forked: Count = Count()  # further forks of one process, which share whatever luck it had at its start
    unjudged: int = 0
    verdict: Verdict | None = None
    detail: str = ""
    lacking: bool = False
    final: bool = False
    output: str = ""
    symptom: Symptom | None = None  # if it was learned on this build

    def after(self, trial: Trial) -> Record:
        """The record with one more trial. One hit makes a build bad; it is good while most runs are."""
        judgement, hit = trial.judgement, trial.judgement.verdict == "bad"
        if judgement.verdict in ("good", "bad") or self.verdict == "bad":
            names = {"fork": ["forked"], "apart": ["apart"], "fresh": ["apart", "fresh"]}[trial.start]
            record = replace(self, **{name: getattr(self, name).plus(trial.runs, hit) for name in names})
        else:
            record = replace(self, unjudged=self.unjudged + 1)
        mostly_good = record.apart.runs + record.forked.runs > record.unjudged
        verdict = "bad" if hit or self.verdict == "bad" else "good" if mostly_good else judgement.verdict
        if verdict == self.verdict or verdict != judgement.verdict:
            return record
        return replace(record, **vars(judgement), output=trial.output[-KEPT_OUTPUT:])

    @property
    def may_depend_on_packages(self) -> bool:
        return self.verdict in ("other", "unusable") and not self.final

    def tally(self, forks_count: bool) -> Tally:
        runs, hits = self.apart.runs, self.apart.hits
        if forks_count or (self.forked.hits and not hits):
            runs, hits = runs + self.forked.runs, hits + self.forked.hits
        return Tally(runs, hits, skipped=self.verdict in ("other", "unusable"))

    def result(self, build: Build | str) -> BuildResult:
        """A build that the user already has is known only by its version."""
        return BuildResult(
            version=build if isinstance(build, str) else build.version,
            channel="local" if isinstance(build, str) else build.channel,
            verdict=self.verdict or "other",
            runs=self.apart.runs + self.forked.runs + (self.verdict != "unusable") * self.unjudged,
            hits=self.apart.hits + self.forked.hits,
            detail=self.detail,
            output=self.output,
            packages=self.packages,
        )


class Notes(Model):
    """One file of the cache."""

    records: dict[str, Record] = {}  # by version


def path_for(lab: Lab, repro: Repro, *more: object) -> Path:
    """Where the runs are kept. The name covers all that could change a verdict."""
    profile = lab.options.profile
    facts = (
        importlib.metadata.version("triagebot"),
        repro.model_dump(include={"script", "device", "dependencies", "env", "symptom", "date"}),
        profile.model_dump(include={"module", "requires", "env", "judging"}),
        profile.limits.model_dump(exclude={"search_minutes", "minimize_seconds", "cache_gb"}),
        (lab.describe(), lab.catalog.python.path, shutil.which("c++"), more),
    )
    return lab.options.cache_dir / "verdicts" / f"{fingerprint(facts)}.json"


def load(path: Path) -> Notes:
    try:
        return Notes.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return Notes()


def save(path: Path, notes: Notes) -> None:
    """Keep the verdicts that would be the same another day. If they cannot be kept, they are found again."""
    lasting = {v: r for v, r in notes.records.items() if r.verdict in ("good", "bad") or r.lacking}
    with contextlib.suppress(OSError):
        save_json(replace(notes, records=lasting), path)
