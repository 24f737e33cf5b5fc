"""The repros of a sweep share the jobs, and each build's interpreter."""

import re
import threading

import pytest

from triagebot.cli.progress import log_line
from triagebot.events import About, Working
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


def new(demo, scripts, **fields):
    return {
        name: Entry(stamp=name, digest=name, repro=demo.repro(script), **fields)
        for name, script in scripts.items()
    }


def test_two_searches_run_at_once_and_each_names_its_own_verdicts(demo):
    demo.releases("gb")
    entries = new(demo, {"a": SCRIPT.format(n=1), "b": "import demo\nassert demo.total([1, 2]) == 2\n"})
    both, lines = threading.Barrier(2, timeout=60), []

    def emit(event):
        lines.append(log_line(event).partition(" (")[0])
        if isinstance(event, Working):
            both.wait()

    results = dict(rounds(list(entries), entries, demo.options(confirm=False, jobs=2, emit=emit)))
    assert (results["a"].finding.introduced.after, results["b"].finding.fixed.after) == ("1.1", "1.1")
    assert {"a: 1.0: good", "a: 1.1: bad", "b: 1.0: bad", "b: 1.1: good"} <= set(lines)


def test_a_search_that_goes_by_the_clock_runs_alone(demo):
    demo.releases("gb")
    entries = new(demo, {"a": SCRIPT.format(n=1)}, kind="hang") | new(
        demo, dict.fromkeys("bc", SCRIPT.format(n=2))
    )
    events = []
    list(rounds(list(entries), entries, demo.options(confirm=False, jobs=2, emit=events.append)))
    names = "".join(event.name for event in events if isinstance(event, About))
    assert set(names.rstrip("a")) == {"b", "c"} and names.endswith("a")


def test_a_sweep_that_is_closed_ends_the_searches_under_way_and_starts_no_other(demo):
    demo.releases("gb")
    endless = "import demo, time\ntime.sleep(600)\nassert demo.total([1, 2]) == 3\n"
    entries, events = new(demo, {"a": SCRIPT.format(n=1), **dict.fromkeys("bcd", endless)}), []
    results = rounds(list(entries), entries, demo.options(confirm=False, jobs=2, emit=events.append))
    assert next(results)[0] == "a"
    results.close()
    assert Working("sweeping b") in events and Working("sweeping d") not in events
    assert not any(re.match(r"b: .* did not finish", log_line(event)) for event in events)
