"""The rows that time many repros. Their scripts are those of the reports in `benchmarks/cases/torch`."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import yaml
from packaging.version import Version

from benchmarks.speed import rivals
from benchmarks.speed.timing import ROOT, Pair, ours, timed
from triagebot.builds.catalog import Catalog
from triagebot.config import Options, load_profile
from triagebot.finding import Finding
from triagebot.issue.reader import read
from triagebot.model import fingerprint, save_json
from triagebot.pipeline.reports import load_report
from triagebot.repro import Repro, dump_repro, load_repro
from triagebot.sweep.ledger import Entry, Ledger
from triagebot.trial.pytorch import compiles

KNOWN_REPROS = 200
SINCE = "2.7.0"  # the rival's cache for all releases would take 70 GB
SWEEP = [
    "sweep",
    "--config",
    "profile.yaml",
    "--cache-dir",
    "ours",
    "--pypi-only",
    "--python-version",
    "3.11",
]


def cases() -> Iterator[tuple[str, Repro, dict[str, Any]]]:
    for folder in sorted((ROOT / "benchmarks" / "cases" / "torch").iterdir()):
        report = load_report(str(folder / "issue.md"), Options(pypi_only=True))
        truth = json.loads((folder / "truth.json").read_text())
        yield folder.name, read(report, load_profile()).candidates[0], truth


def write_profile(checkout: Path, folder: Path, **limits: float) -> None:
    """PyTorch's profile, with fewer releases and room for them all."""
    profile = yaml.safe_load((checkout / "config.yaml").read_text())
    profile["releases"]["since"], profile["limits"] = SINCE, {"cache_gb": 40, **limits}
    (folder / "profile.yaml").write_text(yaml.safe_dump(profile))


def short_profile(folder: Path) -> list[str]:
    """Write the profile with no search for a patch, and return its releases."""
    write_profile(ROOT, folder, isolate_seconds=0.001)
    options = Options(load_profile(folder / "profile.yaml"), pypi_only=True)
    return [build.version for build in Catalog(options).releases]


def sweep(folder: Path, stop: bool) -> Iterator[Pair]:
    """New reports, and empty caches. The rival runs each probe, and is then told its verdict."""
    versions, told = short_profile(folder), {}
    (folder / "repros").mkdir()
    for name, repro, truth in cases():
        if bad := [version for version in versions if truth["releases"].get(version) == "bad"]:
            start = repro.version if repro.version in bad else bad[0]
            (script := folder / "repros" / f"{name}.py").write_text(
                dump_repro(repro.model_copy(update={"version": start}))
            )
            told[script] = start, truth["releases"], repro.dependencies

    def both_ends(script: Path, start: str, verdicts: dict[str, str], more: Sequence[str]) -> Iterator[str]:
        @cache
        def fails(version: str) -> bool:
            rivals.install(version, folder / "rival", more=more)
            rivals.run(script, folder / "rival")
            return (
                verdicts[max((v for v in verdicts if Version(v) <= Version(version)), key=Version)] == "bad"
            )

        at = versions.index(start)
        return (rivals.first_change(side, fails) for side in (versions[: at + 1], versions[at:]))

    mine = ours(*SWEEP, folder=folder)
    shutil.rmtree(folder / "ours")
    theirs = timed(lambda: [set(both_ends(script, *facts)) - {"no change"} for script, facts in told.items()])
    texts = {row["name"]: row["text"] for row in mine.answer["rows"]}
    named = [set(re.findall(r"\d+\.\d+\.\d+", texts[f"repros/{script.name}"])) for script in told]
    found = [ends & names for ends, names in zip(theirs.answer, named, strict=True)]
    yield f"sweep of {len(told)} reports, cold", replace(mine, answer=found), theirs


def _learned(folder: Path) -> list[Finding]:
    """For each case that does not compile, its symptom and its verdict on the newest build."""
    newest = short_profile(folder)[-1]
    for name, repro, truth in cases():
        if not (compiles(repro.script) or (saved := folder / f"learned-{name}.json").exists()):
            (folder / f"{name}.py").write_text(dump_repro(repro))
            words = ["--on", truth["first_bad"] if not repro.version else repro.version, "--on", newest]
            words += ["--cache-dir", "learning", "--pypi-only", "--python-version", "3.11"]
            saved.write_text(json.dumps(ours("run", f"{name}.py", *words, folder=folder).answer))
    shutil.rmtree(folder / "learning", ignore_errors=True)
    return [Finding.model_validate_json(path.read_text()) for path in sorted(folder.glob("learned-*.json"))]


def recheck(kept: Path, folder: Path, stop: bool) -> Iterator[Pair]:
    """Known repros, on a newest build that is not cached. The rival checks no symptom."""
    newest, findings = short_profile(folder)[-1], _learned(kept)
    (folder / "repros").mkdir()
    entries = {}
    for number, finding in enumerate(islice(cycle(findings), KNOWN_REPROS)):
        assert finding.repro
        repro = finding.repro.model_copy(update={"script": f"{finding.repro.script}\nnumber = {number}\n"})
        (folder / (name := f"repros/{number}.py")).write_text(dump_repro(repro))
        digest = fingerprint(load_repro(folder / name).identity())
        finding = finding.model_copy(update={"repro": repro, "outcome": "reproduced"})
        entries[name] = Entry(stamp=digest, digest=digest, repro=repro, triaged=True, finding=finding)
    save_json(Ledger(entries=entries), folder / "ours" / "sweeps" / "pytorch" / "pytorch.json")

    mine = ours(*SWEEP, folder=folder)
    unchanged = sum(row["news"] == "unchanged" for row in mine.answer["rows"])
    install = timed(partial(rivals.install, newest, folder / "rival"))
    # The first round of the scripts also compiles bytecode. Each later round is like the second.
    first, second = (
        timed(
            lambda: [rivals.run(folder / name, folder / "rival") for name in list(entries)[: len(findings)]]
        )
        for _ in range(2)
    )
    seconds = install.seconds + first.seconds + second.seconds * (KNOWN_REPROS / len(findings) - 1)
    verdicts = [entry.finding.builds[-1].verdict for entry in entries.values() if entry.finding]
    theirs = replace(install, answer=sum(each in ("good", "bad") for each in verdicts), seconds=seconds)
    yield f"recheck of {KNOWN_REPROS} repros", replace(mine, answer=unchanged), theirs
