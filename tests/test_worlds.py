"""Generated worlds with known truth: no claim may be false, and loosening a rule must be noticed."""

import re

import pytest

from benchmarks.worlds.generate import generate
from benchmarks.worlds.play import play
from benchmarks.worlds.quick import play_quickly
from triagebot.blame.confirm import Confirmation
from triagebot.trial.oracle import Judgement, errors

WORLDS, BATCH = 100, 50


def steady_worlds(seeds):
    """A flaky answer may be wrong once in a hundred, which is no fault of one test run."""
    return (world for world in map(generate, seeds) if not world.flaky and world.kind != "hang")


@pytest.mark.parametrize("first", range(0, WORLDS, BATCH))
def test_no_claim_is_false_and_most_answers_are_exact(first):
    results = [play_quickly(world, replay=True) for world in steady_worlds(range(first, first + BATCH))]
    assert {r.world.seed: r.false_claims or r.replayed for r in results if r.false_claims or r.replayed} == {}
    assert sum(r.exact for r in results) >= 0.85 * sum(r.world.answerable for r in results)


@pytest.mark.parametrize(
    "seed", [11082, 11524, 11647, 11760, 12264, 12514, 12557, 12634, 20101, 31605, 42035, 60156]
)
def test_rare_kinds_of_world_get_no_false_claim(seed):
    result = play_quickly(generate(seed), replay=True)
    assert result.bad_luck or not result.false_claims
    assert result.exact or not result.world.answerable


def test_the_answers_do_not_depend_on_the_number_of_jobs():
    answers = [
        [play_quickly(world, jobs=jobs).found for world in steady_worlds(range(15))] for jobs in (1, 2, 8)
    ]
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize("seed", [0, 23])
def test_skipping_installs_changes_no_answer(seed):
    assert play(generate(seed)).found == play_quickly(generate(seed)).found


def on_an_assert_line(failure, is_check=errors.is_check):
    return is_check(failure) or "".join(failure.stack[-1:]).startswith("assert ")


def undo_alone(leads, before, after, runs):
    undone = ((lead, after.edits_undoing(lead.commit)) for lead in leads)
    flipped = [lead for lead, edits in undone if edits and runs.sides((after, edits)) == ("before",)]
    return Confirmation(flipped, "both") if flipped else Confirmation(leads)


LOOSER_RULES = {
    "a run without the symptom is good": (
        "guard|loop",
        "trial.oracle.evidence.Evidence.passed",
        lambda self, required=(), detail="": Judgement("good", detail),
    ),
    "errors of one type are the same": (
        "^exception.*other bug",
        "trial.oracle.errors.is_same",
        lambda failure, error, message: failure.root.type == error,
    ),
    "any error on an assert line is the check": (
        "inline assert",
        "trial.oracle.errors.is_check",
        on_an_assert_line,
    ),
    "any error ends a crash": ("^crash.*other bug", "trial.oracle.errors.is_refusal", lambda *_: True),
    "any good build makes a regression": (
        "unsupported|refused",
        "claims._claim",
        lambda finding, boundary, before, starts: "regression" if starts else "fixed",
    ),
    "any build and Python can deny a bug": (
        "other Python|no such version",
        "claims._unlike_report",
        lambda *_: None,
    ),
    "an undo alone confirms a commit": ("undo hides", "blame.confirm._move", undo_alone),
}


@pytest.mark.parametrize("rule", LOOSER_RULES)
def test_a_looser_rule_is_caught_making_a_false_claim(monkeypatch, rule):
    traits, target, replacement = LOOSER_RULES[rule]
    monkeypatch.setattr(f"triagebot.{target}", replacement)
    worlds = steady_worlds(range(2000))  # the search ends at the first false claim
    likely = (world for world in worlds if re.search(traits, ", ".join(world.traits)))
    assert any(play_quickly(world).false_claims for world in likely)
