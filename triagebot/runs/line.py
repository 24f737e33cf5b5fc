"""The search, on a line of real builds or commits."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from triagebot.builds.timeline import Build
from triagebot.finding import Boundary
from triagebot.runs.schedule import Request, drive, lacks_full_run
from triagebot.runs.trials import Subject, Trials
from triagebot.search.boundary import Costs, Search, Step, boundaries, next_steps
from triagebot.search.flakiness import Tally

BYTES_A_SECOND = 150e6  # of a wheel, to fetch and unpack it. Rough: it only steers the choice of a run.


@dataclass(frozen=True)
class Line:
    """`subject` may do the work of making an overlay, so it is called only for positions that are run."""

    trials: Trials
    search: Search
    subject: Callable[[int], Subject]
    tally: Callable[[int], Tally | None]  # None for one that has no verdict yet
    of_builds: bool = False  # rather than of overlays or commits, which cost work just to name
    one_at_a_time: bool = False  # a subject costs too much to make one that may not be needed

    def boundaries(self) -> tuple[Boundary | None, Boundary | None]:
        """What the runs so far show, whether or not the search has ended."""
        return boundaries(self.search, self._seen())

    def first_probe(self) -> int | None:
        """The position that will be run first, once the start has shown the bug."""
        return next((step.position for step, _ in self._steps([], 1, [])), None)

    def run(self) -> None:
        positions: dict[Subject, int] = {}

        def plan(busy: Sequence[Request], jobs: int) -> Iterable[Request]:
            if busy and self.one_at_a_time:
                return
            jobs = 1 if self.one_at_a_time else jobs
            steps = self._steps([Step(positions[r.subject], r.runs) for r in busy], jobs, busy)
            for step, full in steps:
                positions[subject := self.subject(step.position)] = step.position
                yield Request(subject, step.runs, "fresh" if full else None)

        drive(self.trials, plan)

    def _seen(self) -> dict[int, Tally]:
        return {at: tally for at in range(self.search.size) if (tally := self.tally(at))}

    def _steps(
        self, under_way: Sequence[Step], jobs: int, busy: Sequence[Request]
    ) -> Iterable[tuple[Step, bool]]:
        """The next steps, and whether each starts with a full run."""
        seen, good, given = self._seen(), self.search.good, list[int]()

        def is_due_full(at: int) -> bool:
            given.append(at)
            return given.count(at) == 1 and lacks_full_run(self.trials, self.subject(at), busy)

        if self.search.start in seen and not seen[self.search.start].hits:
            return []  # further runs took its verdict back, so there is nothing to search around
        if good is not None and good in seen and seen[good].hits and self.trials.oracle.kind != "slowdown":
            return [(Step(good, 1), True)] * (
                self.trials.summary(self.subject(good)).is_provisional and is_due_full(good)
            )
        steps = next_steps(self.search, seen, self._costs(), under_way, jobs)
        if steps or any(step.position not in seen for step in under_way):
            return [(step, step.at_edge and is_due_full(step.position)) for step in steps]
        names = [name for each in boundaries(self.search, seen) if each for name in (each.before, each.after)]
        named = list(map(self.search.names.index, names))
        if self.trials.oracle.kind == "hang":  # the oldest bad build is named too
            named += [at for at, tally in seen.items() if tally.hits][:1]
        return [(Step(at, 1), True) for at in named if is_due_full(at)]

    def _costs(self) -> Costs:
        trials, session = self.trials, self.trials.session
        start = session.executor.import_seconds
        script = max((run.seconds for each in trials.summaries for run, _ in each.judged[-1:]), default=0)
        fetch = session.installer.download_size(trials.anchor) / BYTES_A_SECOND if trials.anchor else 0

        @functools.cache
        def install_seconds(position: int) -> float:
            build = self.subject(position) if self.of_builds else None
            if not isinstance(build, Build):
                return start
            return (
                0
                if session.executor.is_open(build.version)
                else start + fetch * (not session.installer.is_cached(build))
            )

        return Costs(script + start * (not (trials.forks_vary and trials.may_fork)), install_seconds)
