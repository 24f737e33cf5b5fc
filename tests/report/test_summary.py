import pytest

from tests.support.findings import FIX, SAMPLES, boundary, regression, searched
from triagebot.model import replace
from triagebot.report.summary import criterion, headline
from triagebot.repro import Symptom


def test_headlines(snapshot):
    assert {name: headline(finding) for name, finding in SAMPLES.items()} == snapshot


@pytest.mark.parametrize("name", ["fails-differently", "newest-unusable", "change", "stand-in"])
def test_only_a_good_build_of_the_reported_kind_is_a_fix(name):
    assert "fixed" not in headline(SAMPLES[name]).lower()


def test_a_fix_in_another_package_is_not_this_ones():
    text = headline(searched("b...bg.g", regression=False, fixed=replace(FIX, dependency="numpy 1 to 2")))
    assert text.startswith("Gone in 2.3.0 because of another package")


@pytest.mark.parametrize("name", ["change", "dependency", "run"])
def test_no_regression_is_claimed(name):
    assert "regression" not in headline(SAMPLES[name]).lower()


def test_bounds_leave_out_the_newest():
    assert "newest" not in headline(replace(regression(), newest_release=None))


def test_an_unjudgeable_build_before_a_bad_one_is_not_the_end():
    assert "differently" not in headline(regression("ggb.o..b"))


def test_a_fix_followed_by_other_failures_says_both():
    text = headline(searched("b...bgoo", regression=False, fixed=boundary("2.2.0", "2.3.0")))
    assert "Fixed in 2.3.0" in text
    assert "fails differently from 2.4.0 on" in text


def test_many_builds_are_counted():
    assert "8 builds from 2.0.0 to 2.5.0" in headline(searched("g" * 8, outcome="not-reproduced"))


def test_the_headline_is_one_harmless_line():
    text = headline(replace(SAMPLES["no-repro"], reason="a\n::error::b \x1b]0;title\x07 ##[group]"))
    assert text == r"No repro to run: a ::error::b \x1b]0;title\x07 ## [group]."


@pytest.mark.parametrize(
    ("symptom", "words"),
    [
        ({"kind": "exception", "error": "KeyError", "statement": "f()"}, "raises `KeyError` at `f()`"),
        ({"kind": "crash", "signal": "SIGSEGV"}, "crashes with SIGSEGV"),
        ({"kind": "crash", "error": "RuntimeError", "message": "ASSERT"}, "`RuntimeError: ASSERT`"),
        ({"kind": "hang"}, "time limit"),
        ({"kind": "slowdown"}, "slower"),
        ({"evidence": "check", "error": "AssertionError"}, "own check fails with `AssertionError`"),
        ({"evidence": "check", "complaint": "BUG"}, "prints `BUG`"),
        ({"evidence": "output", "actual": "4", "expected": "1"}, "prints `4`, where the report expects `1`"),
        ({"evidence": "reference", "reference": "eager"}, "in eager mode"),
        ({"evidence": "reference", "reference": "cpu"}, "on the CPU"),
        ({"evidence": "change"}, "Nothing says which output is right"),
        ({"wants_error": True}, "without the error that the report asks for"),
    ],
)
def test_criterion(symptom, words):
    assert words in criterion(Symptom(**{"kind": "wrong-result", **symptom}))
