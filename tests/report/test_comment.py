import re
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.report.markup import PARSER, assert_inert, assert_nothing_autolinks, hostile, inline_tokens
from tests.support.findings import BOTH, CULPRIT, REPRO, SAMPLES, SUSPECTS, regression, searched
from triagebot.finding import Finding, Outcome
from triagebot.model import replace
from triagebot.report.comment import render, worth_posting
from triagebot.report.summary import headline

KEYWORDS = {"outcome", "kind", "evidence", "verdict", "channel", "stage", "reference"}
OUR_HTML = re.compile(r"<details><summary>[\w ,]+</summary>|</details>|</?sub>")


def visible(finding):
    return render(finding).partition("<details>")[0]


@pytest.mark.parametrize("name", SAMPLES)
def test_what_shows_before_the_folds(name, snapshot):
    assert visible(SAMPLES[name]) == snapshot


@pytest.mark.parametrize("name", ["confirmed", "functions"])
def test_whole_comment(name, snapshot):
    assert render(SAMPLES[name]) == snapshot


@pytest.mark.parametrize("finding", SAMPLES.values(), ids=SAMPLES)
def test_it_opens_with_the_headline_and_says_it_is_automated(finding):
    first = render(finding).partition("\n")[0]
    assert "".join(token.content for token in inline_tokens(first)) == headline(finding)
    assert "Automated" in render(finding)


def test_suspects_get_no_blame_and_no_backlink():
    text = render(regression(suspects=SUSPECTS))
    assert "Caused by" not in text
    assert "//github.com" not in text
    assert text.count("redirect.github.com") == 3


@pytest.mark.parametrize("name", ["change", "stand-in"])
def test_a_confirmed_end_is_not_always_a_fix(name):
    assert "Fixed" not in render(SAMPLES[name])


def test_another_packages_fault_blames_no_pull_request():
    assert "pull/" not in render(regression(dependency="einops 1 to 2", suspects=(CULPRIT,)))


def test_only_links_to_github_are_followed():
    assert "evil" not in render(regression(commits=3, compare_url="https://evil.example/a/b/compare/c"))


def test_two_hundred_nightlies_fit_a_line():
    assert visible(SAMPLES["nightlies"]).count("⬜") < 20


def test_a_huge_script_costs_nothing_else():
    text = render(replace(BOTH, repro=replace(REPRO, script="x = 1\n" * 50_000)))
    assert len(text) <= 65536
    assert "Cut short" in text
    assert "left out" not in text


def test_the_least_useful_goes_first():
    text = render(BOTH, 1500)
    assert "Fixed by" in text
    assert "Environment" not in text
    assert "left out" in text


@pytest.mark.parametrize("name", SAMPLES)
def test_worth_posting(name):
    assert worth_posting(SAMPLES[name]) == (name != "no-repro")


def test_nothing_run_is_not_worth_posting():
    assert not worth_posting(searched("....u...", outcome="inconclusive"))


@st.composite
def hostile_findings(draw):
    """A sample with any of its strings replaced. Equal ones stay equal, so versions still match up."""
    pool, swaps = draw(st.lists(hostile, min_size=1, max_size=5)), {}
    choose = draw(st.randoms(use_true_random=True)).choice

    def spoil(value, key=None):
        if isinstance(value, dict):
            free = key in ("environment", "packages", "env")
            return {spoil(k) if free else k: spoil(v, k) for k, v in value.items()}
        if isinstance(value, tuple):
            return [spoil(item) for item in value]
        if key in ("reason", "stands_in_for", "recipe", "complaint", "actual"):
            return choose([value, *pool])
        if isinstance(value, str) and key not in KEYWORDS:
            return swaps.setdefault(value, choose([value, *pool]))
        return value

    data = spoil(SAMPLES[draw(st.sampled_from(list(SAMPLES)))].model_dump(by_alias=True))
    outcome = draw(st.sampled_from([data["outcome"]] * 5 + list(get_args(Outcome))))
    return Finding.model_validate({**data, "outcome": outcome, "notes": pool})


@settings(max_examples=150, deadline=None)
@given(hostile_findings(), st.just(65536) | st.integers(0, 4000))
def test_any_finding_stays_text_within_the_limit(finding, limit):
    text = render(finding, limit)
    assert len(text) <= limit
    assert_inert(text)
    assert_nothing_autolinks(text)
    tokens = PARSER.parse(text + "\n\n---") + inline_tokens(text)
    html = [token.content.strip() for token in tokens if token.type.startswith("html")]
    assert all(OUR_HTML.fullmatch(tag) for tag in html)
    assert [tag == "</details>" for tag in html if "details" in tag] == [False, True] * html.count(
        "</details>"
    )
    assert [token.type for token in tokens].count("hr") == 1
    assert not any(token.type == "image" for token in tokens)
    links = [token.attrs["href"] for token in tokens if token.type == "link_open"]
    assert all(re.match(r"https://(redirect\.)?github\.com/", link) for link in links)
