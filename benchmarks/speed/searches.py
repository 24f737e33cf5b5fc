"""The rows that time one search between two bounds."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.speed.rivals import install_script_bisect, script_bisect, uv_loop
from benchmarks.speed.timing import ROOT, Pair, Timing, ours, timed
from triagebot.builds.catalog import Catalog
from triagebot.config import Options
from triagebot.repro import Repro
from triagebot.runs.session import Session
from triagebot.runs.trials import Trials
from triagebot.trial.observation import Start

# torch.load stopped taking arbitrary objects by default in 2.6.0.
EAGER = """import fractions, io, torch
file = io.BytesIO()
torch.save(fractions.Fraction(1, {n}), file)
torch.load(io.BytesIO(file.getvalue()))
"""
COMPILED = """import torch
def f(t):
    t.tan_()
    return t.t().argmin()
t = torch.ones(4, {n})
t[1, 0] = -1
assert torch.compile(f)(t.clone()) == f(t.clone())
"""
PULL_REQUESTS = ("onnxscript-initializer-output", "onnxscript-reverse-slice", "keras-metrics-dict-labels")


def change(folder: Path, script: Path, good: str, bad: str, *more: object, stop: bool) -> Timing:
    words = ["bisect", script, "--good", good, "--bad", bad, "--cache-dir", folder / "ours", *more]
    timing = ours(*words, until="so far:", stop=stop)
    boundary = timing.answer["introduced"] or timing.answer["fixed"]
    return replace(timing, answer=boundary["after"] if boundary else "no change")


def _release_pair(name: str, template: str, good: str, bad: str, folder: Path, stop: bool) -> Iterator[Pair]:
    """One search with a repro that neither side has seen, on whatever builds `folder` holds."""
    versions = [build.version for build in Catalog(Options(pypi_only=True)).releases]
    first, last = sorted(map(versions.index, (good, bad)))
    earlier = len(list(folder.glob(f"{name}_*.py")))
    (script := folder / f"{name}_{earlier}.py").write_text(template.format(n=6 + earlier))
    mine = change(folder, script, good, bad, "--pypi-only", stop=stop)
    theirs = timed(partial(uv_loop, script, versions[first : last + 1], folder / "rival"))
    yield f"{name}, {'cached' if earlier else 'cold'}", mine, theirs


def eager(folder: Path, stop: bool) -> Iterator[Pair]:
    for _ in ("cold", "cached"):
        yield from _release_pair("eager", EAGER, "2.1.0", "2.9.1", folder, stop)


def compiled(kept: Path, folder: Path, stop: bool) -> Iterator[Pair]:
    """Only the first run is cold."""
    for _ in range(1 if any(kept.glob("compiled_*.py")) else 2):
        yield from _release_pair("compiled", COMPILED, "2.14.0", "2.11.0", kept, stop)


def nightlies(index: str, versions: Sequence[str], folder: Path, stop: bool) -> Iterator[Pair]:
    script, profile = folder / "series.py", folder / "series.yaml"
    script.write_text("import torch\nassert torch.version.day < 6\n")
    settings = {"releases": None, "nightlies": {"index": index}, "requires": [{"install": "numpy"}]}
    settings["history"] = {"url": index}  # there is none, and GitHub must not be asked
    profile.write_text(json.dumps({"package": "torch", "repository": "pytorch/pytorch", **settings}))
    mine = change(folder, script, versions[0], versions[-1], "--config", profile, stop=stop)
    yield "CPU nightlies, cold", mine, timed(partial(uv_loop, script, versions, folder / "rival", index))


def pull_requests(clones: Path, folder: Path, stop: bool) -> Iterator[Pair]:
    tool = install_script_bisect(folder / "tool")
    for name in PULL_REQUESTS:
        script = ROOT / "benchmarks" / "cases" / "nightly" / name / "repro.py"
        truth = json.loads(script.with_name("truth.json").read_text())
        project, good, bad = truth["project"], truth["search_from"], truth["search_to"]
        clone, config = clones / project, ROOT / "examples" / f"{project}.yaml"
        profile = ["--config", config, "--repo", clone, "--pypi-only"]
        words = ["bisect", script, "--good", good, "--bad", bad, "--cache-dir", folder / name / "ours"]
        mine = ours(*words, *profile, until="Confirmed:", stop=stop)
        confirmed = [
            each["commit"][:12] for each in mine.answer["introduced"]["suspects"] if each["confirmed"]
        ]
        # The rival takes git refs, which it is given for free.
        span = ours("prs", good, bad, *profile, "--cache-dir", folder / "refs").answer
        refs = span["before_commit"], span["after_commit"]
        theirs = timed(partial(script_bisect, tool, script, project, refs, clone, folder / name))
        yield name, replace(mine, answer="".join(confirmed)), theirs


def trials(folder: Path, stop: bool) -> Iterator[Pair]:
    """Forks against new interpreters, for a bug that needs many runs."""
    repro = Repro(script="import torch\nassert torch.rand(1) > 0.02\n")
    with Session(Options(cache_dir=folder / "ours", pypi_only=True)) as session:
        spec = Trials(session, repro).spec(session.find("2.9.1"))
        session.executor.run(spec)

        def hundred(start: Start, runs: int) -> Timing:
            timing = timed(
                lambda: bool(session.executor.submit([replace(spec, start=start)] * runs).result())
            )
            return replace(timing, seconds=timing.seconds * 100 / runs)

        yield "a hundred trials", hundred("fork", 100), hundred("fresh", 4)
