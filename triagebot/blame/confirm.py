"""Finds the commit that changes the verdict, by running commits as overlays on the two builds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

from triagebot.blame.commit import Commit
from triagebot.blame.layout import is_compiled
from triagebot.blame.overlay import Edits, Wheel
from triagebot.blame.rank import Lead
from triagebot.blame.span import Span

# Which end of the range a run behaves like; None if neither, or if it could not be run.
Side = Literal["before", "after"] | None
FLIPS = ("before", "after")

# How many suspects are undone, one run each.
MAX_UNDONE = 8
# The prior: the best lead is the culprit this often, and each next one a third as often.
FIRST_LEAD = 0.6
NEXT_LEAD = 1 / 3
UNRANKED = 0.1


class Runs(Protocol):
    """Runs the repro on edited builds."""

    def sides(self, *overlays: tuple[Wheel, Edits]) -> tuple[Side, ...]: ...

    def flips(self, wheel: Wheel, commit: Commit) -> bool: ...

    def bisect(self, wheel: Wheel, steps: Sequence[Commit], weights: Sequence[float]) -> Sequence[Commit]: ...


@dataclass(frozen=True)
class Confirmation:
    """What the runs established."""

    remaining: Sequence[Lead]  # those that no run cleared, best first
    proof: Literal["parent", "both", "built", "patch"] | None = None  # how the first of them was confirmed
    native: bool = False  # the verdict stays with the wheel, whatever Python is laid over it
    whole: bool = True  # the cause must be among the range's commits
    notes: tuple[str, ...] = ()  # for the boundary: what kept source builds from confirming a commit


def confirm(span: Span, leads: Sequence[Lead], before: Wheel, after: Wheel, runs: Runs) -> Confirmation:
    """Try the best lead. Then bisect where overlays reproduce both ends, or else move leads one by one."""
    if leads and _is_step(span, leads[0].commit, after) and runs.flips(after, leads[0].commit):
        return _cross_check(span, leads[0], before, runs)
    for wheel, other, own in ((after, before, "after"), (before, after, "before")):
        ends = _sides(runs, wheel, before.sha, after.sha)
        if not ends[other is after]:  # no evidence either way
            continue
        if ends == (own, own):
            natives = [lead for lead in leads if _is_native(lead.commit, wheel)]
            if before.rewritten != after.rewritten:  # one build has a change that git lacks
                return Confirmation(natives, whole=False)
            return Confirmation(natives, native=True)
        if ends == FLIPS:
            leads = _bisect(span, leads, wheel, runs)
            if len(leads) == 1 and _step(runs, wheel, leads[0].commit) == FLIPS:
                return _cross_check(span, leads[0], other, runs)
            break
    return _move(leads, before, after, runs)


def _is_step(span: Span, commit: Commit, wheel: Wheel) -> bool:
    """Whether a bisection could end on this commit without going into a merge or past a revert."""
    is_lasting = not (commit.joins_branches or commit.sha in span.reverts)
    return is_lasting and _is_overlaid(commit, wheel) and commit in span.chain(span.after)


def _bisect(span: Span, leads: Sequence[Lead], wheel: Wheel, runs: Runs) -> Sequence[Lead]:
    return narrow(
        span,
        leads,
        partial(_is_overlaid, wheel=wheel),
        partial(runs.bisect, wheel),
        lambda commit: _step(runs, wheel, commit) == FLIPS,
    )


def narrow(
    span: Span,
    leads: Sequence[Lead],
    is_step: Callable[[Commit], bool],
    bisect: Callable[[Sequence[Commit], Sequence[float]], Sequence[Commit]],
    flips: Callable[[Commit], bool],
) -> Sequence[Lead]:
    """The leads left after following first parents to the change, and into a merge that holds it."""
    ranked = [lead.commit.sha for lead in leads if lead.score and is_step(lead.commit)]
    prior = {sha: FIRST_LEAD * NEXT_LEAD**place for place, sha in enumerate(ranked)}
    line = span.chain(span.after)
    while steps := [commit for commit in line if is_step(commit)]:
        left = bisect(steps, [prior.get(commit.sha, 0) + UNRANKED / len(steps) for commit in steps])
        if len(left) > 1:
            cleared = {commit.sha for commit in line} - {commit.sha for commit in left}
            return [lead for lead in leads if lead.commit.sha not in cleared]
        (found,) = left
        if found.sha in span.reverts:  # it was undone, so the lasting change comes later
            line = span.chain(span.after, since=span.reverts[found.sha])
        elif found.joins_branches:
            line = span.chain(found.parents[1])
        elif flips(found):
            return [lead for lead in leads if lead.commit.sha == found.sha] or leads
        else:
            break
    return leads


def _cross_check(span: Span, lead: Lead, other: Wheel, runs: Runs) -> Confirmation:
    """A wheel's native code is not the commit's own. Where that may matter, the other wheel must agree."""
    order, natives = list(span.commits), [commit for commit in span.net if _is_native(commit, other)]
    if not any(other.site.rglob("*.so")):  # with no library, its build files compile nothing
        natives = [commit for commit in natives if any(is_compiled(change.path) for change in commit.changes)]
    at = order.index(lead.commit.sha) if lead.commit.sha in order else 0
    unlike = order[at:] if other.sha == span.before else order[: at + 1]
    if any(commit.sha in unlike for commit in natives) and _step(runs, other, lead.commit) != FLIPS:
        reason = "its Python changes flip the verdict on one build but not on the other"
        return Confirmation([lead.given(reason), *(Lead(c) for c in natives if c != lead.commit)])
    return Confirmation([lead], "parent")


def _move(leads: Sequence[Lead], before: Wheel, after: Wheel, runs: Runs) -> Confirmation:
    """Take the best leads out of the later build and put them into the earlier one, until both flip."""
    few = len(leads) <= MAX_UNDONE
    undoable = [lead for lead in leads if _is_overlaid(lead.commit, after) and (lead.score or few)]
    remaining = list(leads)
    for lead in undoable[:MAX_UNDONE]:
        undone = after.edits_undoing(lead.commit)
        side = runs.sides((after, undone))[0] if undone else None
        if side == "before":
            applied = before.edits_applying(lead.commit)
            if applied and runs.sides((before, applied)) == ("after",):
                return Confirmation([lead], "both")
            reason = (
                "undoing it flips the verdict on the later build, but applying it to the earlier one does not"
            )
            return Confirmation([lead.given(reason), *(x for x in remaining if x is not lead)])
        if side == "after" and not _is_native(lead.commit, after):
            remaining.remove(lead)
    return Confirmation(remaining)


def _sides(runs: Runs, wheel: Wheel, *shas: str) -> tuple[Side, ...]:
    return runs.sides(*((wheel, wheel.edits_to(sha)) for sha in shas))


def _step(runs: Runs, wheel: Wheel, commit: Commit) -> tuple[Side, ...]:
    return _sides(runs, wheel, *commit.parents[:1], commit.sha)


def _is_overlaid(commit: Commit, wheel: Wheel) -> bool:
    return any(map(wheel.layout.is_overlaid, commit.changes))


def _is_native(commit: Commit, wheel: Wheel) -> bool:
    return any(map(wheel.layout.is_native, commit.changes))
