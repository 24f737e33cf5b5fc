"""Finds the commit that changes the verdict, by running commits as overlays on the two builds."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from triagebot.blame.commit import Commit
from triagebot.blame.overlay import Edits, Wheel
from triagebot.blame.rank import Lead
from triagebot.blame.span import Span

# Which end of the range a run behaves like; None if neither, or if it could not be run.
Side = Literal["before", "after"] | None
Run = Callable[[Wheel, Sequence[Edits]], tuple[Side, ...]]  # they may run side by side
FLIPS = ("before", "after")

# Twice what halving 3,000 commits takes; more would mean that most of them cannot be judged.
MAX_PROBES = 24
# How many suspects are undone, one run each.
MAX_UNDONE = 8
# The prior: the best lead is the culprit this often, and each next one a third as often.
FIRST_LEAD = 0.6
NEXT_LEAD = 1 / 3
UNRANKED = 0.1


@dataclass(frozen=True)
class Confirmation:
    """What the runs established."""

    remaining: Sequence[Lead]  # those that no run cleared, best first
    proof: Literal["parent", "undo"] | None = None  # how the first of them was confirmed
    native: bool = False  # the verdict stays with the wheel, whatever Python is laid over it


def confirm(span: Span, leads: Sequence[Lead], before: Wheel, after: Wheel, run: Run) -> Confirmation:
    """Bisect where overlays reproduce both ends of the range; otherwise undo the best leads one by one."""
    for wheel, other, own in ((after, before, "after"), (before, after, "before")):
        ends = _sides(run, wheel, before.sha, after.sha)
        if not ends[other is after]:  # no evidence either way
            continue
        if ends == (own, own):
            if before.rewritten != after.rewritten:  # one build has a change that git lacks
                return Confirmation([])
            return Confirmation([lead for lead in leads if _is_native(lead.commit, wheel)], native=True)
        if ends == FLIPS:
            leads = _bisect(span, leads, wheel, run)
            if len(leads) == 1 and _step(run, wheel, leads[0].commit) == FLIPS:
                return _cross_check(span, leads[0], other, run)
            break
    return _undo(leads, after, run)


def _bisect(span: Span, leads: Sequence[Lead], wheel: Wheel, run: Run) -> Sequence[Lead]:
    """The leads left after following first parents to the change, and into a merge that holds it."""
    ranked = [lead.commit.sha for lead in leads if lead.score and _is_overlaid(lead.commit, wheel)]
    prior = {sha: FIRST_LEAD * NEXT_LEAD**place for place, sha in enumerate(ranked)}
    line = span.chain(span.after)
    while steps := [commit for commit in line if _is_overlaid(commit, wheel)]:
        weights = [prior.get(commit.sha, 0) + UNRANKED / len(steps) for commit in steps]
        if ranked and len(steps) > 1:  # the first probes are mostly these two
            _step(run, wheel, next(lead.commit for lead in leads if lead.commit.sha == ranked[0]))
        left = narrow(steps, weights, lambda commit: _sides(run, wheel, commit.sha)[0])
        if len(left) > 1:
            cleared = {commit.sha for commit in line} - {commit.sha for commit in left}
            return [lead for lead in leads if lead.commit.sha not in cleared]
        (found,) = left
        if found.sha in span.reverts:  # it was undone, so the lasting change comes later
            line = span.chain(span.after, since=span.reverts[found.sha])
        elif found.joins_branches:
            line = span.chain(found.parents[1])
        elif _step(run, wheel, found) == FLIPS:
            return [lead for lead in leads if lead.commit.sha == found.sha] or leads
        else:
            break
    return leads


def _cross_check(span: Span, lead: Lead, other: Wheel, run: Run) -> Confirmation:
    """A wheel's native code is not the commit's own. Where that may matter, the other wheel must agree."""
    natives = [commit for commit in span.net if _is_native(commit, other)]
    if any(commit.time >= lead.commit.time for commit in natives):
        again = _step(run, other, lead.commit)
        if again != FLIPS and (lead.commit in natives or None not in again):
            reason = "its Python changes flip the verdict on one build but not on the other"
            return Confirmation([lead.given(reason), *(Lead(c) for c in natives if c != lead.commit)])
    return Confirmation([lead], "parent")


def narrow(
    steps: Sequence[Commit], weights: Sequence[float], side: Callable[[Commit], Side]
) -> Sequence[Commit]:
    """The steps among which the side changes. Each probe halves the weight, keeping clear of skipped ones."""
    mass = [0, *itertools.accumulate(weights)]
    low, high = 0, len(steps) - 1
    skipped: list[int] = []
    for _ in range(MAX_PROBES):
        middle = (mass[low] + mass[high + 1]) / 2
        options = [
            (any(abs(index - skip) < len(skipped) for skip in skipped), abs(mass[index + 1] - middle), index)
            for index in range(low, high)
            if index not in skipped
        ]
        if not options:
            break
        probe = min(options)[2]
        match side(steps[probe]):
            case "before":
                low = probe + 1
            case "after":
                high = probe
            case None:
                skipped.append(probe)
    return steps[low : high + 1]


def _undo(leads: Sequence[Lead], after: Wheel, run: Run) -> Confirmation:
    """Take the best leads out of the later build, one at a time, until it behaves like the earlier one."""
    few = len(leads) <= MAX_UNDONE
    undoable = [lead for lead in leads if _is_overlaid(lead.commit, after) and (lead.score or few)]
    if not undoable or run(after, [{}]) != ("after",):
        return Confirmation(leads)
    remaining = list(leads)
    for lead in undoable[:MAX_UNDONE]:
        edits = after.edits_undoing(lead.commit)
        side = run(after, [edits])[0] if edits else None
        if side == "before" and not _is_native(lead.commit, after):
            return Confirmation([lead], "undo")
        if side == "before":
            reason = "undoing its Python changes flips the verdict, but its native changes cannot be undone"
            return Confirmation([lead.given(reason), *(x for x in remaining if x is not lead)])
        if side == "after" and not _is_native(lead.commit, after):
            remaining.remove(lead)
    return Confirmation(remaining)


def _sides(run: Run, wheel: Wheel, *shas: str) -> tuple[Side, ...]:
    return run(wheel, [wheel.edits_to(sha) for sha in shas])


def _step(run: Run, wheel: Wheel, commit: Commit) -> tuple[Side, ...]:
    return _sides(run, wheel, *commit.parents[:1], commit.sha)


def _is_overlaid(commit: Commit, wheel: Wheel) -> bool:
    return any(map(wheel.layout.is_overlaid, commit.changes))


def _is_native(commit: Commit, wheel: Wheel) -> bool:
    return any(map(wheel.layout.is_native, commit.changes))
