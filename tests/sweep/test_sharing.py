"""The repros of a sweep share each build's interpreter."""

import pytest

from triagebot.sweep.ledger import Entry
from triagebot.sweep.rounds import rounds
from triagebot.trial.runner import Runner

pytestmark = pytest.mark.usefixtures("steady")

SCRIPT = "import demo\nassert not hasattr(demo, 'mark')\ndemo.mark = {n}\nassert demo.total([1, 2]) == 3\n"


def known(demo, count):
    demo.releases("gb")
    repros = {f"repros/{n}.py": demo.repro(SCRIPT.format(n=n)) for n in range(count)}
    entries = {name: Entry(stamp=name, digest=name, repro=repro) for name, repro in repros.items()}
    results = dict(rounds(list(entries), entries, demo.options(confirm=False)))
    assert [result.finding.introduced.after for result in results.values()] == ["1.1"] * count
    return {
        name: entry.model_copy(update={"triaged": True, "finding": results[name].finding})
        for name, entry in entries.items()
    }


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_recheck_imports_the_newest_build_once_for_each_job(demo, monkeypatch, jobs):
    entries, starts, start = known(demo, 4), [], Runner._start
    monkeypatch.setattr(Runner, "_start", lambda runner: (starts.append(runner), start(runner)))
    demo.publish("1.2", "b")
    results = dict(rounds(list(entries), entries, demo.options(jobs=jobs)))
    assert [result.text for result in results.values()] == ["Still bad on 1.2."] * 4
    assert 1 <= len(starts) <= jobs


def test_a_change_is_still_searched_in_full(demo):
    entries = known(demo, 2)
    demo.publish("1.2", "g")
    results = dict(rounds(list(entries), entries, demo.options(confirm=False))).values()
    assert [(result.news, result.finding.fixed.after) for result in results] == [("fixed", "1.2")] * 2


def test_a_fix_is_seen_on_a_build_that_crashes_only_when_forked(demo):
    crash = "import os\nPID = os.getpid()\ndef total(values):\n    return os.abort() if {} else 3\n"
    demo.releases(["g", crash.format(True)])
    entry = Entry(stamp="a", digest="a", repro=demo.repro())

    def swept():
        nonlocal entry
        ((_, result),) = rounds(["a"], {"a": entry}, demo.options(confirm=False))
        entry = entry.model_copy(update={"triaged": True, "finding": result.finding or entry.finding})
        return result.news

    assert swept() == "triaged"
    demo.publish("1.2", crash.format(True))
    assert swept() == "unchanged"
    demo.publish("1.3", crash.format("os.getpid() != PID"))
    assert swept() == "fixed"
