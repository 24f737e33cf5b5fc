"""Scenarios on real history. The "repro" reads the overlay: BUG in a file is bad, BROKEN does not import."""

from types import SimpleNamespace

import pytest

from tests.support.history import write_files
from triagebot.blame.commit import Commit
from triagebot.blame.confirm import FLIPS, Confirmation, confirm
from triagebot.blame.layout import layout_of
from triagebot.blame.overlay import Wheel
from triagebot.blame.rank import Lead
from triagebot.blame.span import span_between
from triagebot.blame.suspects import suspects_of


def by_text(text, on_later_wheel):
    return None if "BROKEN" in text else "after" if "BUG" in text else "before"


@pytest.fixture
def scenario(repo, profile, tmp_path):
    start = repo.commit("Start", {"demo/__init__.py": ""})

    def play(ranking=(), judge=by_text, unpushed=None):
        history = repo.history()
        span = span_between(history, start, repo.tips["main"], profile)
        sites = {sha: write_files(tmp_path / sha, repo.installed(sha)) for sha in (span.before, span.after)}
        write_files(sites[span.after], unpushed or {})
        before, after = (Wheel(history, site, layout_of(site, profile), sha) for sha, site in sites.items())

        def side(wheel, edits):
            files = repo.installed(wheel.sha) | {name: (data or b"").decode() for name, data in edits.items()}
            return judge(" ".join(files.values()), wheel is after)

        def bisect(wheel, steps, weights):
            """Only a scan: the real search has tests of its own, and the pipeline's run it on overlays."""
            play.likeliest = steps[weights.index(max(weights))].pr
            sides = [side(wheel, wheel.edits_to(step.sha)) for step in steps]
            last = sides.index("after") if "after" in sides else len(steps) - 1
            first = max((at + 1 for at in range(last) if sides[at] == "before"), default=0)
            return steps[first : last + 1]

        def flips(wheel, commit):
            return [side(wheel, wheel.edits_to(sha)) for sha in (commit.parents[0], commit.sha)] == list(
                FLIPS
            )

        play.likeliest = None
        leads = sorted((Lead(commit, commit.pr in ranking) for commit in span.net), key=lambda x: -x.score)
        overlays = SimpleNamespace(
            sides=lambda *many: tuple(side(*each) for each in many), bisect=bisect, flips=flips
        )
        result = confirm(span, leads, before, after, overlays)
        return [lead.commit.pr for lead in result.remaining], result.proof

    return play


def land(repo, *changes):
    return [
        repo.land(pr, f"Change {pr}", {f"demo/m{pr}.py": change} if isinstance(change, str) else change)
        for pr, change in enumerate(changes, 1)
    ]


def test_a_right_first_lead_needs_no_search(repo, scenario):
    land(repo, *["ok"] * 6, "BUG", *["ok"] * 13)
    assert scenario([7]) == ([7], "parent")
    assert scenario.likeliest is None


def test_the_best_lead_steers_the_search(repo, scenario):
    land(repo, *["ok"] * 6, "BUG", *["ok"] * 13)
    assert scenario([9]) == ([7], "parent")
    assert scenario.likeliest == 9


def test_a_wrong_guess_is_cleared(repo, scenario):
    land(repo, "ok", "ok", "ok", "BUG", "ok", "ok")
    assert scenario([2, 6]) == ([4], "parent")


def test_commits_that_do_not_import_are_stepped_around(repo, scenario):
    land(repo, "ok", "BROKEN", "ok", {"demo/m2.py": "mended"}, "ok", "BUG", "ok")
    assert scenario([3]) == ([6], "parent")


def test_a_culprit_among_broken_commits_is_moved_both_ways(repo, scenario):
    land(repo, "ok", "BROKEN", "BUG", {"demo/m2.py": "mended"}, "ok")
    assert scenario() == ([3], "both")


def test_a_reverted_commit_is_not_the_cause(repo, scenario):
    first, *_ = land(repo, "BUG", "ok", "ok")
    repo.revert(first, 1, "Change 1", {"demo/m1.py": None})
    repo.land(4, "Other", {"demo/m4.py": "BUG"})
    assert scenario([2]) == ([4], "parent")


def test_the_search_enters_a_merged_branch(repo, scenario):
    (fork,) = land(repo, "ok")
    repo.commit("One (#2)", {"demo/a.py": "BUG"}, "side", fork)
    side = repo.commit("Two (#3)", {"demo/b.py": "ok"}, "side")
    repo.commit("Merge branch 'side'", {"demo/a.py": "BUG", "demo/b.py": "ok"}, merge=side)
    assert scenario() == ([2], "parent")


def test_a_range_too_wide_to_overlay_is_settled_by_moving_one_commit(repo, scenario):
    land(repo, "NEW_ABI", "ok", "BUG")

    def judge(text, later):
        return by_text(text, later) if ("NEW_ABI" in text) == later else None

    assert scenario([2, 3], judge) == ([3], "both")


def test_a_verdict_that_stays_with_the_wheel_leaves_native_commits(repo, scenario):
    land(repo, "ok", {"csrc/a.cpp": "1"}, {"third_party/pin.txt": "1"}, {"test/a.cpp": "1"})
    assert scenario([1], lambda text, later: "after" if later else "before") == ([2, 3], None)


@pytest.mark.parametrize(
    "changes",
    [[{"demo/a.py": "BUG", "csrc/a.cpp": "1"}], ["BUG", {"csrc/a.cpp": "1"}]],
    ids=["same", "later"],
)
def test_python_that_needs_native_changes_to_fail_is_not_confirmed(repo, scenario, changes):
    land(repo, *changes)
    prs, proof = scenario([1], lambda text, later: "after" if later and "BUG" in text else "before")
    assert (prs[0], proof) == (1, None)


def test_a_mixed_commit_is_confirmed_if_both_wheels_agree(repo, scenario):
    land(repo, "ok", {"demo/a.py": "BUG", "csrc/a.cpp": "1"})
    assert scenario() == ([2], "parent")


def test_a_change_that_git_lacks_confirms_no_commit_and_clears_no_native_one(repo, scenario):
    land(repo, "ok", {"csrc/a.cpp": "1"})
    assert scenario([1], unpushed={"demo/m1.py": "BUG"}) == ([2], None)


def test_the_last_commit_left_is_no_suspect_if_the_cause_may_be_outside_git():
    left = [Lead(Commit("a" * 40, (), 0, "Tune (#2)"))]
    counts = [len(suspects_of(Confirmation(left, whole=whole), "a/b", False)) for whole in (True, False)]
    assert counts == [1, 0]


def test_an_undo_alone_makes_a_suspect(repo, scenario):
    land(repo, "NEW_ABI", "CALLS_KERNEL", {"csrc/kernel.cpp": "1"})

    def judge(text, later):
        return (
            ("after" if later and "CALLS_KERNEL" in text else "before")
            if ("NEW_ABI" in text) == later
            else None
        )

    prs, proof = scenario([2], judge)
    assert (prs[0], proof) == (2, None)
