"""Timing builds against each other, in turns, since a machine's speed drifts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from triagebot.finding import Ratio
from triagebot.pipeline.runs.lab import Lab
from triagebot.pipeline.runs.records import Trial
from triagebot.pipeline.runs.rig import Rig
from triagebot.search.timing import LOOKS, MOST_ROUNDS, compare, place
from triagebot.trial.judge import Judgement, different, obstacle
from triagebot.trial.observation import Start
from triagebot.trial.values import printed_seconds


class _Race:
    """Rounds in which each rig runs once. They end early if a run fails."""

    def __init__(self, lab: Lab, rigs: Sequence[Rig], start: Start) -> None:
        self._profile, self._rigs, self._start = lab.options.profile, rigs, start
        self.failure: Judgement | None = None
        self.output = ""  # of the first rig

    def __iter__(self) -> Iterator[list[list[float]]]:
        times: list[list[float]] = [[] for _ in self._rigs]
        for turn in range(MOST_ROUNDS):
            for at in sorted(range(len(times)), key=lambda at: (at + turn) % len(times)):
                run = self._rigs[at].observe(self._profile.limits.trial_seconds, start=self._start)
                self.output = self.output if at else run.output
                self.failure = different(run.raised, self._profile.judging) if run.raised else obstacle(run)
                if self.failure:
                    return
                times[at].append(printed_seconds(run.stdout) or run.seconds)
            yield times


def race(lab: Lab, rig: Rig, slow: Rig, fast: Rig | None = None) -> Trial:
    """Judge `rig` against the reported build, `slow`, and against one that has proved faster."""
    if rig.environment == slow.environment:
        return Trial(Judgement("bad"), start="fresh", runs=LOOKS[0])
    rounds = _Race(
        lab, [rig, slow, *([fast] if fast and fast.environment != rig.environment else [])], "fork"
    )
    for ours, slower, *faster in rounds:
        side = place(faster[0], slower, ours) if faster else compare(ours, slower).verdict
        if side != "undecided":
            # `ratio` makes the fresh runs, for both builds of a boundary at once.
            judgement = Judgement("good" if side in ("fast", "slower") else "bad")
            return Trial(judgement, rounds.output, start="fresh", runs=len(ours))
    return Trial(rounds.failure or Judgement("other", "its timings are too uneven to place"), rounds.output)


def ratio(lab: Lab, fast: Rig, slow: Rig) -> Ratio | None:
    """How many times longer `slow` takes, if it is slower at all."""
    for times in _Race(lab, [fast, slow], "fresh"):
        if (comparison := compare(*times)).verdict != "undecided":
            return comparison.ratio if comparison.verdict == "slower" else None
    return None
