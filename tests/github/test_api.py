import time

import pytest

from tests.support.github import DESCRIPTION, REPO, TOKEN, GitHub, violations
from triagebot.errors import TriagebotError, UsageError
from triagebot.github.api import Api, Refused

ISSUE = "/repos/acme/demo/issues/1"


def test_a_list_is_read_to_its_last_page(github):
    for _ in range(205):
        github.open()
    issues = list(Api(False).pages("/repos/acme/demo/issues", state="open"))
    assert [issue["number"] for issue in issues] == list(range(205, 0, -1))
    assert len(github.requests) == 3


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "Slow down", {"Retry-After": 17}, 17),
        (429, "Slow down", {"Retry-After": 17}, 17),
        (429, "Slow down", {}, 60),
        (403, "You have exceeded a secondary rate limit.", {}, 60),
        (502, "Bad Gateway", {}, 1),
    ],
)
def test_it_waits_as_long_as_github_asks(github, status, message, headers, wait):
    github.open()
    github.fail("GET", "/1", status, message, headers)
    assert Api(False).get(ISSUE)["number"] == 1
    assert github.waits == [wait]


def test_it_waits_for_an_hourly_limit_that_is_about_to_lift(github):
    github.open()
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 200}
    github.fail("GET", "/1", 403, "API rate limit exceeded", headers)
    Api(False).get(ISSUE)
    assert github.waits == [pytest.approx(200, abs=60)]


def test_it_does_not_wait_out_an_hour(github):
    github.remaining = 0
    with pytest.raises(TriagebotError, match="rate limit lifts in"):
        Api(False).get(ISSUE)
    assert (len(github.requests), github.waits) == (1, [])


def test_an_outage_ends_in_an_error(github):
    github.fail("GET", "/1", 503, times=9)
    with pytest.raises(TriagebotError, match=r"503.*try again later"):
        Api(False).get(ISSUE)


def test_a_refusal_is_not_repeated_and_hides_the_token(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "stale-token")
    with pytest.raises(Refused, match="401 Bad credentials") as caught:
        Api(False).get(ISSUE)
    assert len(github.requests) == 1
    assert "stale-token" not in str(caught.value)


def test_a_malformed_token_is_not_quoted(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", f"{TOKEN}\nmore")
    with pytest.raises(TriagebotError) as caught:
        Api(False).get(ISSUE)
    assert TOKEN not in str(caught.value)


def test_a_redirect_never_takes_the_token_to_another_server(github):
    with GitHub() as other:
        github.fail("GET", "/1", 301, headers={"Location": other.url + ISSUE})
        with pytest.raises(TriagebotError, match="another server"):
            Api(False).get(ISSUE)
        assert other.requests == []


def test_pypi_only_needs_an_explicit_server(github, monkeypatch):
    github.open()
    assert Api(pypi_only=True).get(ISSUE)["number"] == 1
    monkeypatch.delenv("GITHUB_API_URL")
    with pytest.raises(UsageError, match="GITHUB_API_URL"):
        Api(pypi_only=True)


def test_reading_needs_no_token_but_writing_does(github, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    github.open()
    assert Api(False).get(ISSUE)["number"] == 1
    with pytest.raises(UsageError, match="GITHUB_TOKEN"):
        Api(False).write("POST", f"{ISSUE}/comments", {"body": "hello"})


@pytest.mark.skipif(not DESCRIPTION.exists(), reason="run .ci/tools to install GitHub's OpenAPI description")
def test_the_stand_in_is_held_to_githubs_description(github):
    reply, path = github.comment(github.open(), "hello"), REPO + "/issues/{issue_number}/comments"
    assert not violations("POST", path, {}, {"body": "hello"}, 201, reply)
    assert violations("POST", path, {}, {"text": "hello"}, 201, reply)
    assert violations("POST", path, {}, {"body": "hello"}, 201, reply | {"id": "seven"})
    assert violations("POST", path, {"mode": "x"}, {"body": "hello"}, 201, reply)
    assert violations("POST", path, {}, {"body": "hello"}, 200, reply)
