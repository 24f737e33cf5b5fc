"""The pull requests between two builds."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import partial

from triagebot.blame.clone import open_history
from triagebot.blame.history import History
from triagebot.blame.layout import layout_of
from triagebot.blame.locate import embedded_sha
from triagebot.blame.rank import Lead, rank
from triagebot.blame.span import Span
from triagebot.blame.suspects import suspect
from triagebot.builds.timeline import Build
from triagebot.config import Options
from triagebot.errors import UsageError
from triagebot.finding import Boundary
from triagebot.model import replace
from triagebot.pipeline.blame import clues_of, find_span, with_span
from triagebot.pipeline.reproduce import Attempt, reproduce
from triagebot.pipeline.runs.bench import Bench
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.runs.records import Record
from triagebot.pipeline.runs.rigs import Rigs
from triagebot.repro import Repro, Symptom
from triagebot.trial import pytorch


def prs(before: str, after: str, options: Options, repro: Repro | None = None) -> Boundary:
    """Every change between two builds as a suspect: oldest first, or best first for a `repro`."""
    profile = options.profile
    if options.pypi_only and not options.repo:
        raise UsageError(
            "listing pull requests needs git history; with --pypi-only, give a clone with --repo"
        )
    # Without a repro nothing runs, so no sandbox is needed.
    lab = (
        Lab(options, _runnable(repro))
        if repro
        else Lab(dataclasses.replace(options, sandbox=False), Repro(script=""))
    )
    with lab:
        builds = old, new = lab.find(before), lab.find(after)
        if lab.catalog.position(old) > lab.catalog.position(new):
            raise UsageError(f"{old.version} comes after {new.version}; give the earlier build first")
        embedded = [embedded_sha(partial(lab.installer.peek, build), profile) for build in builds]
        history = open_history(options, embedded, lab.remaining)
        span, notes = find_span(history, builds, embedded, lab.installer, profile)
        leads = _ranked(history, span, builds, lab, repro) if repro else map(Lead, span.net)
        suspects = tuple(suspect(lead, profile.repository) for lead in leads)

    reverted = dict.fromkeys(f"#{c.pr}" if (c := span.commits[sha]).pr else sha[:10] for sha in span.reverts)
    if reverted:
        notes.append(f"Landed and reverted within the range: {', '.join(reverted)}.")
    boundary = Boundary(before=old.version, after=new.version, confidence=1, suspects=suspects)
    return with_span(boundary, span, profile).noted(*notes, *lab.notes())


def _runnable(repro: Repro) -> Repro:
    """The CPU stands in for a missing device: it runs much the same Python and operators."""
    return repro if pytorch.may_have(repro.device) else pytorch.on_cpu(repro)


def _ranked(history: History, span: Span, builds: Sequence[Build], lab: Lab, repro: Repro) -> list[Lead]:
    """The symptom sharpens the ranking if either build shows it, but what the repro touches is enough."""
    runnable = _runnable(repro)
    bench = reproduce(lab, [runnable], [(build, Attempt()) for build in reversed(builds)])
    if not isinstance(bench, Bench):
        rigs = lab.enter_context(Rigs(lab, runnable))
        symptom = repro.symptom or Symptom(kind="wrong-result")
        bench = lab.enter_context(Bench(rigs, symptom, builds[1], Record()))
    clues = clues_of(builds[0], builds[1], bench)
    clues = dataclasses.replace(clues, repro=replace(clues.repro, device=repro.device))
    return rank(history, span.net, layout_of(clues.after.site, lab.options.profile), clues)
