"""Traces a repro: on a boundary's two builds for its cause, and on a bad one for its labels."""

from __future__ import annotations

import dataclasses
import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from triagebot.blame.clues import Clues
from triagebot.blame.source import Source
from triagebot.builds.timeline import Build
from triagebot.footprint import Footprint
from triagebot.pipeline.case import Case
from triagebot.runs.trials import Trials
from triagebot.trial import pytorch
from triagebot.trial.symbols import functions_run

# The finding is kept in the bot's comment, and a script that compiles runs hundreds of files.
MOST_FILES_OF_A_FOLDER, MOST_OF_A_KIND, LONGEST_NAME = 6, 100, 120
TRACE_SECONDS = 30  # a trace that is cut short still has the files that ran until then


def clues_of(before: Build, after: Build, trials: Trials) -> Clues:
    """Trace the repro on both builds, and then what any script runs there."""
    profile, backends = trials.session.options.profile, pytorch.stages(trials.repro.script)[-1:]
    common = profile.history.baseline + "".join(pytorch.WARM_UP.format(backend=each) for each in backends)
    old, new = _traced(trials.repro.script, [before, after], trials)
    baseline = _traced(common, [before, after], trials) if common else []
    return Clues(trials.repro, profile.repository, old, new, baseline, profile.history.glue)


def trace_boundaries(case: Case) -> None:
    """Make the traces that blame starts from."""
    for boundary in case.finding.boundaries:
        clues_of(case.session.find(boundary.before), case.session.find(boundary.after), case.trials)


def _traced(script: str, builds: Sequence[Build], trials: Trials, seconds: float = math.inf) -> list[Source]:
    """Each build is traced once, though two boundaries may share it."""
    wanted = [build for build in builds if (build, script) not in trials.traces]
    for together in [wanted] if trials.jobs > 1 else [[build] for build in wanted]:
        limit = min(seconds, trials.short_seconds)
        specs = [dataclasses.replace(trials.traced_spec(b), script=script, seconds=limit) for b in together]
        for build, trace in zip(together, [trials.session.executor.submit([s]) for s in specs], strict=True):
            site, footprint = site_of(trials, build), trace.result()[0].footprint
            trials.traces[build, script] = Source(site, footprint, functions_run(site, footprint))
    return [trials.traces[build, script] for build in builds]


def note_touched(case: Case) -> None:
    """What the repro runs on a bad build, if a label depends on that. Blame has often traced one already."""
    trials, rules = case.trials, case.session.options.profile.labels.rules
    if trials.anchor and any(rule.touched or rule.subject for rule in rules):
        traced = (build for build, _ in trials.traces if trials.summary(build).hits)
        case.note(touched=touched_on(next(traced, trials.anchor), trials))


def touched_on(build: Build, trials: Trials) -> tuple[str, ...]:
    """Python files (or the folder of many), operators as `ops/add`, and native files as `native/Pool.cpp`."""
    (source,) = _traced(trials.repro.script, [build], trials, TRACE_SECONDS)
    footprint, files = source.footprint, source.without(Source(source.site, Footprint())).footprint.lines
    crowds = Counter(name.rpartition("/")[0] for name in files)
    python = {
        f"{folder}/" if crowds[folder := name.rpartition("/")[0]] > MOST_FILES_OF_A_FOLDER else name
        for name in files
    }
    glue = trials.session.options.profile.history.glue
    native = {
        f"native/{function.source}"
        for name, function in source.compiled.items()
        if function.source and not any(re.search(pattern, name) for pattern in glue)
    }
    operators = {f"ops/{name}" for name in footprint.ops}
    kept = (name for names in (python, operators, native) for name in sorted(names)[:MOST_OF_A_KIND])
    return tuple(name[:LONGEST_NAME] for name in kept)


def site_of(trials: Trials, build: Build) -> Path:
    """The build's files, which stay until the session ends."""
    return trials.session.enter_context(trials.session.installer.unpack(build))
