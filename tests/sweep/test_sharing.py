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


def test_a_crash_is_rechecked_in_a_fork_only_while_it_lasts(demo, monkeypatch):
    crash = "import os\ndef total(values):\n    os.abort()\n"
    demo.releases(["g", crash])
    entry = Entry(stamp="a", digest="a", repro=demo.repro())
    starts, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda *a, **k: (starts.append(a[3]), run(*a, **k))[1])

    def swept():
        nonlocal entry
        starts.clear()
        ((_, result),) = rounds(["a"], {"a": entry}, demo.options(confirm=False))
        entry = entry.model_copy(update={"triaged": True, "finding": result.finding or entry.finding})
        return result.news

    assert swept() == "triaged"
    demo.publish("1.2", crash)
    assert (swept(), starts) == ("unchanged", ["apart"])
    demo.publish("1.3", "g")
    assert swept() == "fixed" and "fresh" in starts
    demo.publish("1.4", "g")
    assert (swept(), starts) == ("unchanged", ["fresh"])
