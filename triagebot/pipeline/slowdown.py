"""Timing builds against each other, in turns, since a machine's speed drifts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from triagebot.finding import Ratio
from triagebot.pipeline.lab import Lab
from triagebot.pipeline.rig import Rig
from triagebot.search.timing import LOOKS, MOST_ROUNDS, compare, place
from triagebot.trial.judge import Judgement, different, obstacle
from triagebot.trial.values import printed_seconds


class _Race:
    """Rounds in which each rig runs once. They end early if a run fails."""

    def __init__(self, lab: Lab, rigs: Sequence[Rig], fresh: bool) -> None:
        self._profile, self._rigs, self._fresh = lab.options.profile, rigs, fresh
        self.failure: Judgement | None = None
        self.output = ""  # of the first rig

    def __iter__(self) -> Iterator[list[list[float]]]:
        times: list[list[float]] = [[] for _ in self._rigs]
        for turn in range(MOST_ROUNDS):
            for at in sorted(range(len(times)), key=lambda at: (at + turn) % len(times)):
                run = self._rigs[at].observe(self._profile.limits.trial_seconds, fresh=self._fresh)
                self.output = self.output if at else run.output
                self.failure = different(run.raised, self._profile.judging) if run.raised else obstacle(run)
                if self.failure:
                    return
                times[at].append(printed_seconds(run.stdout) or run.seconds)
            yield times


def judge(lab: Lab, rig: Rig, slow: Rig, fast: Rig | None) -> tuple[Judgement, int, str]:
    """The verdict on `rig`, the rounds that it took, and what it printed. `slow` is the reported build."""
    if rig is slow:
        return Judgement("bad"), LOOKS[0], ""
    race = _Race(lab, [rig, slow, *([fast] if fast and fast is not rig else [])], fresh=False)
    for ours, slower, *faster in race:
        side = place(faster[0], slower, ours) if faster else compare(ours, slower).verdict
        if side != "undecided":
            return Judgement("good" if side in ("fast", "slower") else "bad"), len(ours), race.output
    return race.failure or Judgement("other", "its timings are too uneven to place"), 1, race.output


def ratio(lab: Lab, fast: Rig, slow: Rig) -> Ratio | None:
    """How many times longer `slow` takes, if it is slower at all."""
    for times in _Race(lab, [fast, slow], fresh=True):
        if (comparison := compare(*times)).verdict != "undecided":
            return comparison.ratio if comparison.verdict == "slower" else None
    return None
