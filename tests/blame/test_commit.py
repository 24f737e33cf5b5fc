import pytest

from tests.support.history import PULLS
from triagebot.blame.commit import Commit


def commit(message, **fields):
    return Commit("a" * 40, ("b" * 40,), 0, message, **fields)


@pytest.mark.parametrize(
    ("message", "pr", "title"),
    [
        (f"Add a (#5)\n\nPull Request resolved: {PULLS}/5\nghstack dependencies: #3, #4", 5, "Add a"),
        (f"Add a\n\nPull-Request-resolved: {PULLS}/6", 6, "Add a"),
        (f"Add a\n\nPull-Request: {PULLS}/7", 7, "Add a"),
        ("Add a\n\nPull Request resolved: #8", 8, "Add a"),
        (f"Again (#9)\n\nPull Request resolved: {PULLS}/2\n\nPull Request resolved: {PULLS}/9", 9, "Again"),
        ("Add a (Fixes #1) (#10)", 10, "Add a (Fixes #1)"),
        ("Add a (#1) (#11)", 11, "Add a"),
        ("Merge pull request #12 from fork/branch\n\nAdd a", 12, "Add a"),
        ('Revert "Add a (#1)" (#13)', 13, 'Revert "Add a (#1)"'),
        (f'Revert "Add a (#1)"\n\nReverted {PULLS}/1 on behalf of x', None, 'Revert "Add a (#1)"'),
        ('Reapply "Add a (#14)"', 14, 'Reapply "Add a (#14)"'),
        ("Follow up on #1\n\nDifferential Revision: D123", None, "Follow up on #1"),
        ("", None, ""),
    ],
)
def test_pull_request_and_title(message, pr, title):
    assert (commit(message).pr, commit(message).title) == (pr, title)


def test_a_pick_names_the_original():
    assert commit("Add a (#1) (#11)", picked=True).pr == 1


@pytest.mark.parametrize(
    ("body", "fixes", "blames"),
    [
        ("Fixes #1, #2 and #3", (1, 2, 3), ()),
        ("closes: https://github.com/acme/demo/issues/4\nFixed acme/demo#4", (4,), ()),
        ("Fixes #ISSUE_NUMBER", (), ()),
        ("Fixes other/repo#5, fixes https://github.com/other/repo/issues/6", (), ()),
        (f"This fixes regression introduced by {PULLS}/7\nPull Request resolved: {PULLS}/9", (), (7,)),
        ("Adds a regression test, see #8", (), ()),
        ("Extends the flag introduced in #8", (), ()),
        ("The crash was caused by #8", (), (8,)),
    ],
)
def test_links(body, fixes, blames):
    found = commit(f"Title\n\n{body}")
    assert (found.fixes("acme/demo"), found.blames("acme/demo")) == (fixes, blames)
