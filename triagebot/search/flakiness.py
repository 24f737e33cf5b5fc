"""What the runs so far say about how often a bad build shows the symptom."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable
from dataclasses import dataclass

CONFIDENCE = 0.99

# Most bugs are steady, but a prior that said so would take a flaky bug's first lucky hits for
# steadiness. Doubting it costs a steady bug one or two more runs.
STEADY_SHARE = 0.2
# From nine runs in ten down to one in ten thousand, close enough together to stand for all between.
FLAKY_RATES = tuple(0.9 * 0.75**step for step in range(33))
# Enough clean runs to rule out the lowest of those rates.
MOST_RUNS = 100_000


@dataclass(frozen=True)
class Tally:
    """The runs on one build, and how many showed the symptom. A skipped build could not be judged."""

    runs: int = 0
    hits: int = 0
    skipped: bool = False

    @property
    def clean(self) -> bool:
        return self.runs > 0 and not self.hits and not self.skipped


@dataclass(frozen=True)
class Flakiness:
    """A belief about the failure rate: the probability of each rate."""

    weights: dict[float, float]

    @property
    def mean(self) -> float:
        return sum(weight * rate for rate, weight in self.weights.items())

    def miss(self, runs: int) -> float:
        """The chance that a bad build gets through this many runs without the symptom."""
        return sum(weight * (1 - rate) ** runs for rate, weight in self.weights.items())


def flakiness(tallies: Iterable[Tally]) -> Flakiness:
    """The belief after the runs on builds that are certainly bad."""
    bad = [tally for tally in tallies if tally.hits]
    hits = sum(tally.hits for tally in bad)
    misses = sum(tally.runs for tally in bad) - hits
    # The square root is Jeffreys' prior for rare events, on a geometric grid.
    scale = (1 - STEADY_SHARE) / sum(map(math.sqrt, FLAKY_RATES))
    logs = {
        rate: math.log(scale * math.sqrt(rate)) + hits * math.log(rate) + misses * math.log1p(-rate)
        for rate in FLAKY_RATES
    }
    if not misses:
        logs[1.0] = math.log(STEADY_SHARE)
    peak = max(logs.values())
    total = sum(math.exp(log - peak) for log in logs.values())
    return Flakiness({rate: math.exp(log - peak) / total for rate, log in logs.items()})


def runs_needed(tallies: Iterable[Tally]) -> int:
    """How many clean runs make one more build good, given the tallies of this repro on others."""
    belief = flakiness(tallies)
    return bisect.bisect(range(MOST_RUNS), False, key=lambda runs: belief.miss(runs) <= 1 - CONFIDENCE)
