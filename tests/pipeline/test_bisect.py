import itertools
import signal
import subprocess
from dataclasses import replace
from datetime import datetime, timezone

import pytest

import triagebot
from tests.support.demo import CHECK, ends, verdicts
from triagebot.errors import UsageError
from triagebot.events import Judged, Reran, Settled, Working
from triagebot.finding import Finding
from triagebot.pipeline.case import Request
from triagebot.pipeline.triage import investigate
from triagebot.runs.executor import Executor
from triagebot.trial.pytorch import may_have


@pytest.mark.parametrize(
    ("history", "reported", "introduced", "fixed", "regression"),
    [
        ("gggbbbgg", "1.4", ("1.2", "1.3"), ("1.5", "1.6"), True),
        ("bbggbb", "1.5", ("1.3", "1.4"), None, True),
        ("bbbg", "1.1", None, ("1.2", "1.3"), False),
        ("mmbb", "1.3", None, None, False),
        ("oobb", "1.3", None, None, None),
        ("ggbboo", "1.2", ("1.1", "1.2"), None, True),
        ("gguobb", "1.5", ("1.1", "1.4"), None, True),
        ("gbggggg", None, ("1.0", "1.1"), ("1.1", "1.2"), True),
    ],
)
def test_finds_both_ends_of_the_reported_run(demo, steady, history, reported, introduced, fixed, regression):
    demo.releases(history)
    finding = demo.bisect(version=reported)
    assert (finding.outcome, ends(finding), finding.regression) == (
        "reproduced",
        [introduced, fixed],
        regression,
    )
    assert finding.build(finding.newest_release).version == f"1.{len(history) - 1}"


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("history", "boundary", "is_put_off"),
    [
        ("ggggggbb", ("1.5", "1.6"), True),
        ("bgggggbb", ("1.5", "1.6"), True),
        ("gbbbbbbb", ("1.0", "1.1"), False),
        ("bbbbbbbb", None, False),
    ],
)
def test_the_good_bound_is_checked_last(demo, steady, jobs, history, boundary, is_put_off):
    demo.releases(history)
    events = []
    options = demo.options(jobs=jobs, confirm=False, emit=events.append)
    finding = triagebot.bisect(demo.repro(), options, "1.0", "1.7")
    assert ends(finding)[0] == boundary
    assert ("shows the bug too" in (finding.reason or "")) == (history[0] == "b")
    told = [getattr(event, "result", None) for event in events if isinstance(event, Judged | Settled)]
    assert bool(told[-1] and told[-1].version == "1.0") == is_put_off


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_search_that_is_stopped_during_blame_has_checked_the_good_bound(demo, steady, jobs):
    def interrupt(event):
        if event == Working("moving changed code between the builds"):
            raise KeyboardInterrupt

    demo.releases("bgggggbb")
    finding = triagebot.bisect(demo.repro(), demo.options(jobs=jobs, emit=interrupt), "1.0", "1.7")
    assert "1.0 was given as good, but it shows the bug too" in finding.reason
    assert "interrupted" in finding.reason


def test_the_boundary_is_told_before_blame_starts(demo):
    demo.releases("gb")
    events = []
    triagebot.bisect(demo.repro(), demo.options(emit=events.append))
    (told,) = (event for event in events if isinstance(event, Settled))
    assert told.headline.startswith("Regression in 1.1")
    assert events.index(told) < events.index(Working("moving changed code between the builds"))


def test_a_flaky_bug_on_an_older_build_is_found_with_no_version(demo, monkeypatch):
    demo.releases("bg")
    real, runs = Executor._run, itertools.count()

    def hiding_its_first_run(executor, spec):
        is_hidden = spec.setup.build == "1.0" and not next(runs)
        return real(executor, replace(spec, setup=replace(spec.setup, build="1.1")) if is_hidden else spec)

    monkeypatch.setattr(Executor, "_run", hiding_its_first_run)
    monkeypatch.setattr("triagebot.pipeline.reproduce.FIRST_SIGHT", (1, 0.1))
    assert ends(demo.bisect()) == [None, ("1.0", "1.1")]


@pytest.mark.parametrize(("seconds", "listed"), [(60, {"1.0", "1.1"}), (0, {"1.1"})])
def test_an_intermittent_bug_is_not_called_absent_from_a_build_after_one_run(
    demo, monkeypatch, seconds, listed
):
    demo.releases("gg")
    for name, value in {"SECOND_SIGHT": (3, 60), "LONG_LOOK": (3, 60), "WANDER_SECONDS": seconds}.items():
        monkeypatch.setattr(f"triagebot.pipeline.reproduce.{name}", value)
    monkeypatch.setattr("triagebot.runs.schedule.FORK_RUNS", 0)
    finding = demo.bisect(symptom={"kind": "exception", "error": "KeyError", "intermittent": True})
    assert {build.version: build.runs > 3 for build in finding.builds} == dict.fromkeys(listed, True)


def test_a_pass_that_a_flaky_bug_may_have_given_is_marked(demo, monkeypatch):
    demo.releases("ggggggbb")
    real, runs = Executor._run, itertools.count()

    def hiding_every_other_run(executor, spec):
        is_hidden = spec.setup.build >= "1.6" and next(runs) % 2
        return real(executor, replace(spec, setup=replace(spec.setup, build="1.5")) if is_hidden else spec)

    monkeypatch.setattr(Executor, "_run", hiding_every_other_run)
    finding = triagebot.bisect(demo.repro(), demo.options(jobs=1, confirm=False), "1.0", "1.7")
    assert ends(finding)[0] == ("1.5", "1.6")
    assert finding.build("1.0").detail.startswith("too few runs") and not finding.build("1.5").detail


def test_a_hole_at_the_boundary_is_listed(demo):
    demo.releases("guob")
    finding = demo.bisect(version="1.3")
    assert finding.introduced.between == ("1.1", "1.2")
    assert verdicts(finding) == {"1.0": "good", "1.1": "unusable", "1.2": "other", "1.3": "bad"}


def test_nothing_outside_both_bounds_is_run(demo):
    demo.releases("bggbbbg")
    finding = demo.bisect(good="1.1", bad="1.5")
    assert ends(finding) == [("1.2", "1.3"), None]
    assert not {name.split("-")[1] for name in demo.downloads()} & {"1.0", "1.6"}
    assert finding.newest_release is None


def test_good_after_bad_looks_for_the_fix(demo):
    demo.releases("bbbgg")
    finding = demo.bisect(good="1.4", bad="1.1")
    assert (ends(finding), finding.regression) == ([None, ("1.2", "1.3")], None)


def test_bounds_are_checked(demo, steady):
    demo.releases("gbbg")
    assert demo.bisect(good="1.0", bad="1.3").outcome == "not-reproduced"
    finding = demo.bisect(good="1.1", bad="1.2")
    assert (ends(finding), finding.regression) == ([None, None], None)
    assert "1.1 was given as good" in finding.reason
    with pytest.raises(UsageError, match=r"no demo 7\.0 .* from 1\.0 to 1\.3"):
        demo.bisect(bad="7.0")


def test_nightlies_narrow_the_releases(demo):
    demo.releases("gbg")
    demo.nightlies("1.1", 1, "ggggbb")
    demo.nightlies("1.2", 2, "bbgg")
    demo.nightlies("1.3", 3, "gg")
    finding = demo.bisect(version="1.1")
    assert ends(finding) == [("1.1.dev20260104", "1.1.dev20260105"), ("1.2.dev20260202", "1.2.dev20260203")]
    assert finding.build(finding.newest_nightly).verdict == "good"


def test_a_change_older_than_the_nightlies_is_given_in_releases(demo):
    demo.releases("gb")
    demo.nightlies("1.1", 1, "bbb")
    assert ends(demo.bisect(version="1.1")) == [("1.0", "1.1"), None]
    assert ends(demo.bisect(version="1.1.dev20260103"))[0][0] == "1.0"


def test_a_fix_that_only_nightlies_have(demo):
    demo.releases("gb")
    demo.nightlies("1.2", 2, "bbgg")
    assert ends(demo.bisect(version="1.1"))[1] == ("1.2.dev20260202", "1.2.dev20260203")


def test_an_index_that_is_down_is_named_and_the_search_goes_on(demo):
    demo.releases("gb")
    demo.fail("/nightly/", 500, times=100)
    finding = demo.bisect(version="1.1")
    assert ends(finding) == [("1.0", "1.1"), None]
    assert "127.0.0.1" in " ".join(finding.notes)


@pytest.mark.parametrize(
    "code",
    [
        "import random\ndef total(values):\n    return sum(values) + (random.random() < 0.25)\n",
        "import os\nLUCK = os.urandom(1)[0] < 128\ndef total(values):\n    return sum(values) + LUCK\n",
    ],
    ids=["by run", "by process"],
)
def test_flaky_bugs_are_rerun_until_the_boundary_is_sure(demo, code):
    demo.releases(["g", code])
    finding = demo.bisect(good="1.0", bad="1.1")
    assert ends(finding) == [("1.0", "1.1"), None]
    assert finding.introduced.confidence >= 0.99
    assert finding.build("1.0").runs > 2


def test_a_hang_is_the_bug_only_if_it_was_reported(demo):
    demo.releases(["g", "def total(values):\n    while True: pass\n"])
    demo.configure(limits={"trial_seconds": 0.3})
    assert ends(demo.bisect(version="1.1", symptom={"kind": "hang"})) == [("1.0", "1.1"), None]
    finding = demo.bisect(version="1.1")
    assert (finding.outcome, finding.exit_code) == ("inconclusive", 3)


def test_a_change_in_another_package_is_not_blamed_on_this_one(demo):
    for version, code in (("1", "g"), ("2", "b")):
        demo.publish(version, code, name="engine")
    for version, pin in (("1.0", "engine==1"), ("1.1", "engine==2")):
        demo.publish(version, "from engine import total", requires=[pin])
    introduced = demo.bisect(version="1.1").introduced
    assert (introduced.dependency, introduced.suspects) == ("engine 1 to 2", ())


def test_a_change_in_this_package_survives_the_crossover(demo):
    for number, code in enumerate("gb"):
        demo.publish(str(number), "", name="engine")
        demo.publish(f"1.{number}", code, requires=[f"engine=={number}"])
    assert demo.bisect(version="1.1").introduced.dependency is None


def test_an_old_build_gets_the_packages_of_its_date(demo):
    old, new = (datetime(year, 1, 1, tzinfo=timezone.utc) for year in (2024, 2026))
    demo.publish("1", "old_name = sum", name="engine", uploaded=old)
    demo.publish("2", "", name="engine", uploaded=new)
    demo.publish(
        "1.0", "from engine import old_name as total", requires=["engine"], uploaded=old.replace(day=2)
    )
    demo.publish("1.1", "b", requires=["engine"], uploaded=new.replace(day=2))
    finding = demo.bisect(version="1.1")
    assert ends(finding) == [("1.0", "1.1"), None]
    assert finding.build("1.0").packages == {"engine": "1"}


def test_an_error_that_other_packages_did_not_mend_is_not_tried_with_them_again(demo, monkeypatch):
    for number, code in enumerate("ooob"):
        day = datetime(2023 + number, 1, 1, tzinfo=timezone.utc)
        demo.publish(str(number), "", name="engine", uploaded=day)
        demo.publish(f"1.{number}", code, requires=["engine"], uploaded=day.replace(day=2))
    real, tried = Executor._run, set()
    monkeypatch.setattr(Executor, "_run", lambda self, spec: tried.add(spec.setup) or real(self, spec))
    finding = triagebot.bisect(demo.repro(version="1.3"), demo.options(jobs=1))
    assert verdicts(finding) == {"1.0": "other", "1.1": "other", "1.2": "other", "1.3": "bad"}
    assert sorted(setup.build for setup in tried) == ["1.0", "1.1", "1.2", "1.2", "1.3"]


def test_with_no_version_each_series_gets_a_run_before_the_newest_gets_many(demo):
    demo.releases("bg")
    events = []
    finding = triagebot.bisect(demo.repro(), demo.options(emit=events.append, confirm=False))
    assert ends(finding) == [None, ("1.0", "1.1")]
    first, second, *_ = (event for event in events if isinstance(event, Judged | Reran))
    assert (first.result.version, second.result.version) == ("1.1", "1.0")


@pytest.mark.parametrize("dependency", ["left-pad", "demo @ http://127.0.0.1/demo.whl", "--index-url x"])
def test_a_repro_from_an_issue_cannot_choose_what_is_installed(demo, dependency):
    with pytest.raises(UsageError, match=r"dependency|does not allow"):
        investigate([demo.repro(dependencies=[dependency])], demo.options(), Request())
    assert not demo.requests


def test_a_second_search_runs_nothing_again(demo):
    demo.releases("ggbb")
    first = demo.bisect(version="1.3")
    assert demo.bisect(version="1.3").builds == first.builds


def test_an_interrupted_search_gives_the_range_so_far_and_resumes(demo):
    demo.releases("g" * 6 + "b" * 7)

    def interrupt(event):
        if isinstance(event, Judged) and event.result.version not in ("1.0", "1.12"):
            raise KeyboardInterrupt

    finding = triagebot.bisect(demo.repro(), demo.options(emit=interrupt), "1.0", "1.12")
    assert "interrupted" in finding.reason
    assert not finding.introduced or len(finding.introduced.between) > 1
    assert ends(demo.bisect(good="1.0", bad="1.12"))[0] == ("1.5", "1.6")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_a_search_loses_nothing(demo, stop):
    demo.releases("gggbbb")
    words = ["bisect", demo.file("import time; time.sleep(0.05)\n" + CHECK), "--good", "1.0", "--bad", "1.5"]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A test run that was started in the background inherits an ignored SIGINT.
    how["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(demo.command(*words, "--json"), **how) as process:
        next(line for line in process.stderr if line.startswith("1.0: good"))
        process.send_signal(stop)
        printed = process.communicate()[0]
    if stop == signal.SIGINT:
        assert "interrupted" in Finding.model_validate_json(printed).reason
    assert demo.json(*words)["introduced"]["after"] == "1.3"


def test_nothing_is_downloaded_after_an_interrupt(demo):
    demo.releases("gbbbbbbbb")

    def interrupt(event):
        if isinstance(event, Judged) and event.result.version != "1.1":
            raise KeyboardInterrupt

    finding = triagebot.bisect(demo.repro(version="1.1"), demo.options(emit=interrupt, jobs=1))
    assert "interrupted" in finding.reason
    assert not [name for name in demo.downloads() if "-1.8-" in name]  # the newest, which comes last


def test_an_interrupt_also_ends_the_run_beside_it(demo):
    demo.releases(["import time\ndef total(values):\n    time.sleep(3600)\n", "b", "b"])
    demo.configure(limits={"trial_seconds": 3600})

    def interrupt(event):
        if isinstance(event, Judged) and event.result.version == "1.1":
            raise KeyboardInterrupt

    finding = triagebot.bisect(demo.repro(), demo.options(emit=interrupt, jobs=2), "1.0", "1.2")
    assert "interrupted" in finding.reason
    assert verdicts(finding).get("1.0") != "good"


def test_a_spent_budget_claims_nothing(demo):
    demo.releases("gb")
    demo.configure(limits={"search_minutes": 1e-9})
    finding = demo.bisect(version="1.1")
    assert finding.outcome == "inconclusive"
    assert "used up" in finding.reason


DEVICE_SCRIPT = "import demo\nassert demo.total([1, 2]) == 3, 'mps'\n"


@pytest.mark.skipif(may_have("mps"), reason="this machine has the device")
def test_the_cpu_stands_in_for_a_device_only_if_it_shows_the_symptom(demo):
    demo.releases("gbg")
    absent = demo.bisect(DEVICE_SCRIPT, version="1.0", device="mps")
    assert (absent.outcome, absent.exit_code, verdicts(absent)) == ("needs-hardware", 3, {"1.0": "good"})
    assert "Apple GPU" in absent.reason
    present = demo.bisect(DEVICE_SCRIPT, version="1.1", device="mps")
    assert (present.stands_in_for, ends(present)[0]) == ("mps", ("1.0", "1.1"))
    assert triagebot.bisect(present.repro, demo.options()).stands_in_for == "mps"


def test_output_that_nothing_explains_is_only_a_change(demo):
    told = {"script": "import demo\nprint(demo.total([1, 2]))\n", "symptom": {"kind": "wrong-result"}}
    demo.releases("bb")
    assert demo.bisect(**told, version="1.1").outcome == "inconclusive"
    demo.publish("1.2", "g")
    finding = demo.bisect(**told, version="1.1")
    assert (finding.symptom.evidence, ends(finding)[1]) == ("change", ("1.1", "1.2"))


def test_a_build_that_is_gone_gives_way_to_the_neighbour_that_prints_what_was_quoted(demo):
    demo.releases("gbg")
    told = {"kind": "wrong-result", "actual": "2"}
    finding = demo.bisect("import demo\nprint(demo.total([1, 2]))\n", version="1.2a0", symptom=told)
    assert (finding.symptom.evidence, ends(finding)) == ("output", [("1.0", "1.1"), ("1.1", "1.2")])


def test_a_bug_that_came_back_has_its_own_boundary(demo):
    demo.releases("bbggggbbbb")
    finding = demo.bisect(version="1.1")
    assert (ends(finding), finding.returned.before, finding.returned.after) == (
        [None, ("1.1", "1.2")],
        "1.5",
        "1.6",
    )


def test_a_slow_good_build_is_not_taken_for_a_hang(demo, monkeypatch):
    monkeypatch.setattr("triagebot.runs.trials.LEAST_HANG_SECONDS", 0.2)
    waits = [
        f"import time\ndef total(values):\n    time.sleep({seconds})\n    return 3\n" for seconds in (0.6, 99)
    ]
    demo.releases([waits[0], waits[0], waits[1]])
    demo.configure(limits={"trial_seconds": 2})
    assert ends(demo.bisect(version="1.2", symptom={"kind": "hang"})) == [("1.1", "1.2"), None]


def test_stored_runs_are_judged_again_when_the_report_changes(demo):
    demo.releases(["def total(values):\n    raise ValueError('no sum of these')\n", "o"])
    told = {"kind": "exception", "error": "KeyError", "message": "'something else'", "wants_error": True}
    findings = [demo.bisect(version="1.1", symptom=told, worked=worked) for worked in (None, "1.0")]
    assert [verdicts(finding)["1.0"] for finding in findings] == ["other", "good"]


def test_an_error_in_blame_keeps_the_search(demo, monkeypatch):
    monkeypatch.setattr("triagebot.pipeline.blame.changed_functions", lambda clues: {}["numpy/core"])
    demo.releases("gbg")
    finding = demo.bisect(version="1.1")
    assert ends(finding) == [("1.0", "1.1"), ("1.1", "1.2")]
    assert "KeyError" in finding.notes[-1]


def test_releases_after_a_stale_nightly_are_searched(demo):
    demo.configure(nightlies={"index": demo.url("/nightly/"), "unlisted_days": 1})
    demo.releases("gbbg")
    demo.nightlies("1.1", 1, "b")
    demo.nightlies("1.4", 9, "gg")
    assert ends(demo.bisect(version="1.1.dev20260101"))[1] == ("1.2", "1.3")


@pytest.mark.parametrize(("intermittent", "runs"), [(False, 1), (True, 3)])
def test_a_bug_that_is_said_to_be_intermittent_gets_more_runs(demo, monkeypatch, intermittent, runs):
    monkeypatch.setattr("triagebot.runs.schedule.FORK_RUNS", 0)
    monkeypatch.setattr("triagebot.pipeline.reproduce.FIRST_SIGHT", (0, 60))
    monkeypatch.setattr("triagebot.pipeline.reproduce.SECOND_SIGHT", (2, 60))
    demo.releases("g")
    repro = demo.repro(version="1.0", symptom={"kind": "wrong-result", "intermittent": intermittent})
    assert triagebot.bisect(repro, demo.options(jobs=1)).builds[0].runs == runs
