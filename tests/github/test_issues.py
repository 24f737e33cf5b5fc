import datetime

import pytest

from tests.support.github import BOT
from triagebot.config import Profile
from triagebot.errors import UsageError
from triagebot.github.issues import Issue, fetch, locate
from triagebot.github.state import State, encode

PROFILE = Profile(package="demo", repository="acme/profile")


@pytest.mark.parametrize(
    ("reference", "repository"),
    [
        ("12", "acme/demo"),
        ("#12", "acme/demo"),
        ("a-b/.c_d#12", "a-b/.c_d"),
        ("https://github.com/a/b/issues/12", "a/b"),
        ("https://www.github.com/a/b/issues/12#issuecomment-5", "a/b"),
        ("http://127.0.0.1:8000/a/b/issues/12/", "a/b"),
    ],
)
def test_each_way_to_name_an_issue(github, reference, repository):
    assert locate(reference, PROFILE) == (repository, 12)


def test_the_repository_defaults_to_the_profiles(monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    assert locate("3", PROFILE) == ("acme/profile", 3)


@pytest.mark.parametrize(
    "reference", ["", "bug", "a/b", "a/..#1", "a/b/c#1", "https://tracker.invalid/a/b/issues/1"]
)
def test_anything_else_is_refused(github, reference):
    with pytest.raises(UsageError):
        locate(reference, PROFILE)


def test_an_issue_comes_with_every_comment_but_the_bots(github):
    number = github.open("Title", None)
    github.comment(number, f"Regression.\n\n{encode(State(digest='d'))}", BOT)
    for n in range(101):
        github.comment(number, f"comment {n}")
    comments = tuple(f"comment {n}" for n in range(101))
    assert fetch("1", PROFILE) == Issue("Title", None, comments, datetime.date(2025, 1, 20), "acme/demo#1")


def test_a_transferred_issue_is_followed(github):
    github.transfer(github.open())
    assert fetch("1", PROFILE).ref == "acme/other#1"


@pytest.mark.parametrize(("number", "message"), [(1, "pull request"), (2, "deleted"), (3, "no issue")])
def test_what_is_not_an_issue_is_named(github, number, message):
    github.open(pull=True)
    github.deleted.add(github.open())
    with pytest.raises(UsageError, match=message):
        fetch(str(number), PROFILE)
