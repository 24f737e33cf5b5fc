import pytest

from triagebot.search.flakiness import Tally, flakiness, runs_needed


def test_bug_that_has_proved_steady_needs_one_run():
    assert runs_needed([Tally(10, 10), Tally(10, 10)]) == 1


def test_one_hit_does_not_prove_steadiness():
    assert runs_needed([Tally(1, 1)]) > runs_needed([Tally(4, 4)]) > 1


@pytest.mark.parametrize("rate", [0.5, 0.1, 0.02])
def test_measured_rate_needs_about_the_textbook_number(rate):
    runs = runs_needed([Tally(round(100 / rate), 100)])
    assert 0.001 < (1 - rate) ** runs < 0.016


def test_only_bad_builds_say_anything_about_the_rate():
    assert flakiness([Tally(9, 3), Tally(500, 0), Tally(skipped=True)]) == flakiness([Tally(9, 3)])
