"""Histories are strings with one letter a build: G good, B bad, S skipped."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triagebot.search.boundary import STRIDES, Costs, Search, Step, boundaries, next_steps
from triagebot.search.flakiness import Tally

HIT, CLEAN = Tally(1, 1), Tally(1, 0)


def costs_for(seen, run=30.0):
    return Costs(run, lambda position: 0 if position in seen else 10)


def line(size, start, *more, **named):
    return Search([str(at) for at in range(size)], start, *more, **named)


def next_step(search, seen, costs):
    return next(iter(next_steps(search, seen, costs)), None)


def steps(history, search, seen, *, run=30.0, rate=1.0, rng=random):
    """Play the search into `seen`, yielding before each step."""
    while step := next_step(search, seen, costs_for(seen, run)):
        yield step
        old, build = seen.get(step.position, Tally()), history[step.position]
        hits = sum(build == "B" and rng.random() < rate for _ in range(step.runs))
        seen[step.position] = Tally(old.runs + step.runs, old.hits + hits, skipped=build == "S")


def play(history, start, *, known=None, hints=(), **options):
    search, seen = line(len(history), start, hints), {start: HIT, **(known or {})}
    list(steps(history, search, seen, **options))
    return ends(search, seen), seen


def ends(search, seen):
    """The last good build, the first and last bad ones, and the next good one."""
    introduced, fixed = boundaries(search, seen)
    hits = [at for at in seen if seen[at].hits]
    first = (int(introduced.before), int(introduced.after)) if introduced else (None, min(hits))
    return *first, *((int(fixed.before), int(fixed.after)) if fixed else (max(hits), None))


def scan(history, start):
    """The answer from looking at every build."""
    before, after = history.rfind("G", 0, start), history.find("G", start)
    first, last = history.index("B", before + 1), history.rindex("B", 0, after if after >= 0 else None)
    return before if before >= 0 else None, first, last, after if after >= 0 else None


@st.composite
def holed_histories(draw):
    """One run of bad builds, with holes of up to three builds that are at least a stride apart."""
    builds = list("".join(letter * draw(st.integers(letter == "B", 40)) for letter in "GBG"))
    start = draw(st.sampled_from([at for at, build in enumerate(builds) if build == "B"]))
    at = draw(st.integers(0, 10))
    while at < len(builds):
        width = draw(st.integers(1, 3))
        builds[at : at + width] = "S" * len(builds[at : at + width])
        at += width + draw(st.integers(max(4, -(-len(builds) // STRIDES)), 20))
    builds[start] = "B"
    return "".join(builds), start


@settings(max_examples=200, deadline=None, derandomize=True)
@given(holed_histories())
def test_agrees_with_a_linear_scan(case):
    assert play(*case)[0] == scan(*case)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text("GBS", max_size=25), st.text("GBS", max_size=25))
def test_any_history_ends_with_claims_that_runs_showed(older, newer):
    history = older + "B" + newer
    (before, first, last, after), seen = play(history, len(older))
    assert seen[first].hits and seen[last].hits
    assert not any(seen[at].clean for at in seen if first <= at <= last)
    for good, bad, end in (before, first, 0), (after, last, len(history) - 1):
        if good is None:
            assert end in seen
        else:
            between = history[min(good, bad) + 1 : max(good, bad)]
            assert seen[good].clean
            assert len(between) > 8 or set(between) <= {"S"}


@pytest.mark.parametrize("first_good", range(1, 25))
@pytest.mark.parametrize("known", [{}, {0: HIT}])
def test_island_of_four_good_releases_is_found(first_good, known):
    history = ("B" * first_good + "GGGG").ljust(30, "B")
    assert play(history, 29, known=known)[0] == scan(history, 29)
    assert play(history[::-1], 0)[0] == scan(history[::-1], 0)


def test_far_good_build_does_not_hide_a_nearer_one():
    history = "GG" + "B" * 16 + "GGGG" + "B" * 8
    assert play(history, 28, known={0: CLEAN}, hints=(1,))[0] == scan(history, 28)


def test_bug_in_one_release_takes_three_installs():
    found, seen = play("G" * 14 + "B" + "G" * 15, 14)
    assert (found, len(seen)) == ((13, 14, 14, 15), 3)
    assert sum(tally.runs for tally in seen.values()) <= 12


@pytest.mark.parametrize("first_bad", range(1, 60, 3))
def test_given_bounds_cost_what_plain_bisection_does(first_bad):
    history = "G" * first_bad + "B" * (60 - first_bad)
    for builds, start, good in (history, 59, 0), (history[::-1], 0, 59):
        found, seen = play(builds, start, known={good: CLEAN})
        assert found == scan(builds, start)
        assert len(seen) - 2 <= math.ceil(math.log2(59))
        assert sum(tally.runs for tally in seen.values()) <= len(seen) + 9


def test_good_bound_that_is_bad_is_not_trusted():
    assert play("B" * 20, 19, known={0: CLEAN}, run=0.02)[0] == (None, 0, 19, None)


@pytest.mark.parametrize("first_bad", [0, 1, 333, 700, 990])
def test_thousand_nightlies_take_few_installs(first_bad):
    history = "G" * first_bad + "B" * (1000 - first_bad)
    found, seen = play(history, 999)
    assert found == scan(history, 999)
    assert len(seen) <= 20


@pytest.mark.parametrize("older", ["S" * 60, "S" * 57 + "GGG", "G" * 20 + "S" * 40, "S" * 57 + "GGS"])
def test_long_hole_is_crossed_without_installing_all_of_it(older):
    history = older + "B" * 20
    found, seen = play(history, 79)
    assert found == scan(history, 79)
    assert len(seen) <= 24


def test_near_hint_is_tried_first_and_a_wrong_one_does_no_harm():
    assert next_step(line(30, 20, hints=(17,)), {20: HIT}, costs_for({})) == Step(17, 1)
    history = "G" * 9 + "B" * 21
    assert play(history, 20, hints=(17, 25, -3))[0] == scan(history, 20)


def test_cached_build_near_the_middle_is_preferred():
    costs = Costs(0.02, lambda position: 0.5 if position == 20 else 10)
    assert next_step(line(60, 59), {0: Tally(30, 0), 59: Tally(30, 30)}, costs).position == 20


@pytest.mark.parametrize("rate", [0.5, 0.1, 0.02])
def test_flaky_bug_gives_both_edges(rate):
    rng, history = random.Random(0), "G" * 9 + "B" * 12 + "G" * 9
    found = [play(history, 15, run=0.018, rate=rate, rng=rng)[0] for _ in range(20)]
    assert found == [(8, 9, 20, 21)] * 20


def test_stopping_early_gives_a_true_range():
    history = "G" * 23 + "B" * 37
    search, seen, widths = line(60, 59), {0: CLEAN, 59: HIT}, []
    for _ in steps(history, search, seen):
        good, bad, *_ = ends(search, seen)
        assert good < 23 <= bad
        widths.append(bad - good)
    assert widths[0] == 59 and widths[-1] < 8


def test_a_few_clean_runs_of_a_rare_bug_name_no_good_build():
    assert boundaries(line(10, 5), {5: Tally(100, 2), 4: Tally(10, 0)}) == (None, None)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(holed_histories(), st.sampled_from([2, 3, 8]), st.randoms(use_true_random=False))
def test_several_runs_at_a_time_agree_with_a_linear_scan(case, jobs, rng):
    history, start = case
    search, seen, busy = line(len(history), start), {start: HIT}, []
    while busy := busy + next_steps(search, seen, costs_for(seen), busy, jobs):
        assert len(busy) <= jobs
        step = busy.pop(rng.randrange(len(busy)))
        old, build = seen.get(step.position, Tally()), history[step.position]
        seen[step.position] = Tally(old.runs + step.runs, old.hits + step.runs * (build == "B"), build == "S")
    assert ends(search, seen) == scan(history, start)
    assert max(tally.runs for tally in seen.values()) < 20


@pytest.mark.parametrize(
    ("jobs", "run", "cuts"),
    [(2, 30, [40, 20]), (5, 30, [50, 40, 30, 20, 10]), (2, 2, [30]), (4, 2, [40, 20])],
)
def test_the_range_is_cut_once_for_each_job_unless_installs_need_the_cores(jobs, run, cuts):
    seen = {0: Tally(9), 60: Tally(9, 9)}
    assert [step.position for step in next_steps(line(61, 60), seen, costs_for(seen, run), (), jobs)] == cuts


def test_a_free_job_cuts_what_a_build_under_way_leaves():
    seen = {0: Tally(9), 60: Tally(9, 9)}
    assert [
        step.position for step in next_steps(line(61, 60), seen, costs_for(seen, 30), [Step(40, 1)], 2)
    ] == [20]


def test_a_good_bound_is_run_only_if_the_boundary_rests_on_it():
    search, seen = line(3, 2, good=0), {2: Tally(30, 30), 1: Tally(30, 30)}
    assert boundaries(search, seen) == (None, None)
    assert next_steps(search, seen, costs_for(seen)) == [Step(0, 1)]
    assert next_steps(search, seen | {1: Tally(30)}, costs_for(seen)) == []


def test_a_likely_change_is_tried_from_both_sides_first():
    search, seen = (
        line(41, 40, weights=[0] + [0.6 if at == 7 else 0.01 for at in range(1, 41)]),
        {0: Tally(9), 40: Tally(9, 9)},
    )
    assert {step.position for step in next_steps(search, seen, costs_for(seen), (), 2)} == {6, 7}


def test_the_search_for_the_fix_goes_on_beside_that_for_the_cause():
    assert next_steps(line(30, 15), {15: HIT}, costs_for({}, 2), [Step(14, 1)], 2) == [Step(16, 1)]


def test_single_build():
    assert play("B", 0) == ((None, 0, 0, None), {0: HIT})
