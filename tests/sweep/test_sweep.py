import dataclasses
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.github import TOKEN, connected
from tests.support.index import Index
from tests.support.nightly_project import Project, nightly, report
from triagebot.actions.jobs import Inputs, run_job
from triagebot.config import GitHub, Limits, Options, load_profile
from triagebot.errors import TriagebotError
from triagebot.events import About, Judged
from triagebot.github.state import decode
from triagebot.model import replace
from triagebot.pipeline.publish import publish
from triagebot.pipeline.reports import load_report
from triagebot.pipeline.triage import triage
from triagebot.sweep import rounds
from triagebot.sweep.digest import Digest, Row, render
from triagebot.sweep.ledger import Entry, load_ledger
from triagebot.sweep.run import sweep
from triagebot.sweep.survey import Survey, shards

pytestmark = pytest.mark.usefixtures("steady")

FILE = '# /// script\n# [tool.triagebot]\n# issue = "acme/demo#1"\n# ///\nimport demo\ndemo.join([])\n'
QUICK = report().replace("demo.split('a b')", "print(demo.DAY)")  # not reproduced, so there is no search


@pytest.fixture
def github(monkeypatch):
    with connected(monkeypatch) as github:
        yield github


@pytest.fixture
def project(tmp_path):
    with Index() as index:
        yield Project(index, tmp_path / "wheels")


@pytest.fixture
def options(github, project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("repros").mkdir()
    config = project.write_profile(tmp_path / "demo.yaml")
    return Options(load_profile(config), config, cache_dir=tmp_path / "cache", confirm=False)


def news(digest):
    return {row.name: row.news for row in digest.rows}


def capped(options, **caps):
    return dataclasses.replace(options, profile=replace(options.profile, github=GitHub(**caps)))


def posted(github, number):
    [body] = github.said(number)
    return decode(body).finding


def output(name):
    return dict(line.split("=", 1) for line in Path("output").read_text().splitlines())[name]


def forget(options):
    (options.cache_dir / "sweeps/acme/demo.json").unlink()


def test_a_bug_is_triaged_then_fixed_then_comes_back(github, project, options):
    options = dataclasses.replace(options, confirm=True)
    github.open(body=report())
    assert news(sweep(options, posting=True)) == {"#1": "triaged"}
    cause = posted(github, 1).introduced
    assert (cause.after, github.labels_on(1)) == (nightly(3), ["module: regression"])

    project.night("split")
    github.requests.clear()
    assert news(sweep(options, posting=True)) == {"#1": "unchanged"}
    assert github.writes == []

    for broken in ["split", "", ""]:
        project.night(broken)
    project.withdraw(2)
    assert news(sweep(options, posting=True)) == {"#1": "fixed"}
    finding = posted(github, 1)
    assert (finding.introduced, finding.fixed.before, finding.fixed.after) == (cause, nightly(6), nightly(7))
    assert [(suspect.pr, suspect.confirmed) for suspect in finding.fixed.suspects] == [(107, True)]
    assert nightly(7) in github.said(1)[0].partition("\n")[0]

    forget(options)
    project.night("split")
    project.night("split")
    assert news(sweep(options, posting=True)) == {"#1": "back"}
    assert posted(github, 1).introduced.after == nightly(9) and "come back" in github.said(1)[0]
    assert github.issues[1]["state"] == "open"


def test_a_vanished_or_broken_nightly_is_no_news_and_does_not_hide_a_later_fix(github, project, options):
    github.open(body=report())
    sweep(options, posting=True)
    github.requests.clear()
    project.withdraw(4)
    assert news(sweep(options, posting=True)) == {"#1": "unclear"}
    project.night(source="raise ImportError('half built')")
    assert news(sweep(options, posting=True)) == {"#1": "unclear"}
    assert github.writes == []

    project.night()
    assert news(sweep(options, posting=True)) == {"#1": "fixed"}
    assert posted(github, 1).fixed.after == nightly(6)


def test_a_second_sweep_over_500_issues_reads_little_and_writes_nothing(github, options):
    for _ in range(497):
        github.comment(github.open(), "Same here.")
    github.open(body=report(), pull=True)
    github.open(body=report(), locked=True)
    github.open(body=report())
    assert news(sweep(options, posting=True)) == {"#500": "triaged"}

    github.requests.clear()
    assert news(sweep(options, posting=True)) == {"#500": "unchanged"}
    assert github.writes == [] and len(github.requests) == 5 + 2  # the pages; and #500, now commented on

    forget(options)
    github.remaining = 1000
    assert news(sweep(options, posting=True)) == {"#500": "unchanged"}
    assert github.writes == []


def test_it_stops_reading_in_time_to_post_and_goes_on_next_time(github, options):
    for _ in range(2):
        github.comment(github.open(body=QUICK), "Same here.")
    github.remaining = 201
    assert news(sweep(options, posting=True)) == {"#2": "triaged", "#1": "waiting"}
    github.remaining = 1000
    assert news(sweep(options, posting=True)) == {"#1": "triaged"}


def test_posts_are_capped(github, options):
    github.open(body=QUICK)
    github.open(body=QUICK)
    for total in (1, 2):
        assert sweep(capped(options, sweep_posts=1), posting=True).posts == 1
        assert len(github.said(1) + github.said(2)) == total


def test_only_an_edit_to_the_repro_brings_a_new_triage(github, options):
    github.open(body=QUICK)
    sweep(options, posting=True)
    github.edit(1, body=QUICK + "\nThanks!")
    assert news(sweep(options, posting=True)) == {}
    github.edit(1, body=QUICK.replace("DAY", "BROKEN"))
    assert news(sweep(options, posting=True)) == {"#1": "triaged"}
    assert "demo.BROKEN" in posted(github, 1).repro.script


def test_bad_issues_and_files_do_not_stop_the_rest(github, options):
    for _ in range(3):
        github.comment(github.open(body=QUICK), "Same here.")
    github.fail("GET", "/3/comments", 500, times=9)
    github.fail("POST", "/2/comments", 422)
    Path("repros/broken.py").write_text("def")
    digest = sweep(options, posting=True)
    assert news(digest) == {"#1": "triaged", "#2": "failed", "#3": "failed", "repros/broken.py": "failed"}
    assert digest.exit_code == 0
    assert news(sweep(options, posting=True))["#2"] == "triaged"


def test_known_repros_all_use_the_newest_build_before_any_search(github, project, options):
    github.open(body=report("join"))
    github.open(body=report("split"))
    sweep(options, posting=True)
    project.night("join")
    project.night("join")
    events = []
    project.index.requests.clear()
    assert news(sweep(dataclasses.replace(options, emit=events.append))) == {"#2": "fixed", "#1": "unchanged"}
    told = [each.event for each in events if isinstance(each, About)]
    assert [each.result.version for each in told if isinstance(each, Judged)][:2] == [nightly(6)] * 2
    fetched = Counter(path for verb, path in project.index.requests if verb == "GET" and ".whl" in path)
    assert len(fetched) == 2 and len(set(fetched.values())) == 1  # two repros cost no more than one


def test_a_file_tells_its_closed_issue_that_the_bug_is_back(github, project, options):
    github.open(state="closed")
    Path("repros/join.py").write_text(
        FILE.replace("# ///\nimport", f'# version = "{nightly(3)}"\n# ///\nimport')
    )
    project.night()
    assert news(sweep(options, posting=True)) == {"repros/join.py": "triaged"}
    assert github.writes == []
    project.night("join")
    assert news(sweep(options, posting=True)) == {"repros/join.py": "back"}
    assert posted(github, 1).introduced.after == nightly(6)


def test_pypi_only_sweeps_the_files_alone(github, options, monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL")
    Path("repros/join.py").write_text(FILE)
    digest = sweep(dataclasses.replace(options, pypi_only=True))
    assert list(news(digest)) == ["repros/join.py"] and "--pypi-only" in render(digest)


def test_the_command_writes_nothing_without_post_and_hides_the_token_from_repros(github, options):
    github.open(body=QUICK.replace("import demo\n", "import os, demo\nprint(dict(os.environ))\n"))
    flags = [f"--config={options.config}", f"--cache-dir={options.cache_dir}"]
    command = [Path(sys.executable).with_name("triagebot"), "sweep", *flags]
    assert json.loads(subprocess.check_output([*command, "--json"]))["posts"] == 1
    assert github.writes == [] and not (options.cache_dir / "sweeps").exists()
    assert subprocess.check_output([*command, "--post"], text=True).startswith("# Sweep of acme/demo")
    finding = posted(github, 1).to_json()
    assert "'PATH'" in finding and TOKEN not in finding


def test_shards_are_split_by_device_then_by_size(options):
    devices = {"a": "cpu", "b": "cuda", "c": "mps", "d": "cpu"}
    entries = {name: Entry(stamp="", device=device) for name, device in devices.items()}
    profile = capped(options, runners={"cuda": "gpu"}, sweep_shard_size=2).profile
    split = shards(Survey(entries=entries, work=tuple(entries), rows=()), profile)
    expected = [("ubuntu-latest", ("a", "d")), ("ubuntu-latest", ("c",)), ("gpu", ("b",))]
    assert [(shard.runner, shard.work) for shard in split] == expected


def test_the_digest_job_survives_a_lost_shard_but_not_a_changed_survey(
    github, options, tmp_path, monkeypatch
):
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("GITHUB_OUTPUT", "output")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    options = capped(options, sweep_shard_size=1)
    github.open(body=QUICK)
    github.open(body=QUICK)
    run_job("sweep-plan", Inputs(), options)
    inputs = Inputs(seal=output("seal"), post=True)
    run_job("sweep-shard", inputs, options)
    assert github.writes == []
    run_job("sweep-digest", inputs, options)
    assert (len(github.said(2)), len(github.said(1))) == (1, 0) and "left no result" in Path(
        "summary"
    ).read_text()

    run_job("sweep-plan", Inputs(), options)
    survey = tmp_path / "triagebot/survey.json"
    assert json.loads(survey.read_text())["work"] == ["#1"]
    inputs = Inputs(seal=output("seal"), post=True)
    survey.write_text(survey.read_text().replace('"issue":2', '"issue":1'))
    with pytest.raises(TriagebotError, match="sealed"):
        run_job("sweep-digest", inputs, options)


def test_the_digest_keeps_text_as_text_and_fits_a_step_summary():
    rows = [Row(name=f"#{n}", news="failed", text="@all <b>\n::error::" + "<" * 9000) for n in range(2000)]
    digest = Digest(repository="acme/demo", seen=2000, posts=0, dry_run=True, rows=rows)
    text = render(digest)
    assert "2000 failed" in text and "`@all`" in text and "<b>" not in text and "\n::" not in text
    assert len(text.encode()) < 1 << 20 and digest.exit_code == 1


@pytest.mark.parametrize("part", ["/comments", "/labels"])
def test_a_write_that_fails_is_made_by_the_next_sweep_without_a_new_search(
    github, options, monkeypatch, part
):
    github.open(body=report())
    github.fail("POST", part, 502, times=4)
    assert news(sweep(options, posting=True)) == {"#1": "failed"}
    monkeypatch.delattr(rounds, "triage")
    assert news(sweep(options, posting=True)) == {"#1": "triaged"}
    assert (len(github.said(1)), github.labels_on(1)) == (1, ["module: regression"])


def test_a_sweep_adds_the_labels_that_a_publisher_could_not_but_none_that_were_removed(github, options):
    github.open(body=report())
    github.fail("POST", "/labels", 502, times=4)
    with pytest.raises(TriagebotError):
        publish(triage(load_report("1", options), options), "1", options)
    sweep(options, posting=True)
    assert github.labels_on(1) == ["module: regression"]

    github.label(1, "module: regression", remove=True)
    github.requests.clear()
    assert news(sweep(options, posting=True)) == {"#1": "unchanged"} and github.writes == []


@pytest.mark.parametrize("edited_back", [False, True])
def test_a_repro_that_is_edited_during_a_sweep_never_gets_the_other_s_finding(github, options, edited_back):
    github.open(body=QUICK)
    other = QUICK.replace("DAY", "BROKEN")
    github.before("GET", "/issues/1", lambda: github.edit(1, body=other))
    assert news(sweep(options, posting=True)) == {"#1": "waiting"} and github.writes == []
    if edited_back:
        github.edit(1, body=QUICK)
    assert news(sweep(options, posting=True)) == {"#1": "triaged"}
    assert ("demo.DAY" in posted(github, 1).repro.script) == edited_back


@pytest.mark.parametrize(("limit", "budgets"), [(100, [100, 100, 100]), (1000, [160, 160])])
def test_a_shard_stops_in_time_and_the_rest_waits(github, options, tmp_path, monkeypatch, limit, budgets):
    spent = []

    def slow_triage(report, options):
        spent.append(options.profile.limits.search_minutes)
        return triage(report, options)

    monkeypatch.setattr(rounds, "triage", slow_triage)
    monkeypatch.setattr(rounds, "time", SimpleNamespace(monotonic=lambda: 60 * sum(spent)))
    for name, value in {
        "RUNNER_TEMP": tmp_path,
        "GITHUB_OUTPUT": "output",
        "GITHUB_STEP_SUMMARY": "summary",
    }.items():
        monkeypatch.setenv(name, str(value))
    options = dataclasses.replace(
        options, profile=replace(options.profile, limits=Limits(search_minutes=limit)), jobs=1
    )
    for _ in range(4):
        github.open(body=QUICK)
    run_job("sweep-plan", Inputs(), options)
    for job in ("sweep-shard", "sweep-digest"):
        run_job(job, Inputs(seal=output("seal"), post=True), options)
    assert spent == budgets and output("posts") == str(len(budgets))
    entries = load_ledger(tmp_path / "triagebot/ledger.json").entries.values()
    assert [entry.failures for entry in entries if entry.is_new] == [0] * (4 - len(budgets))


def test_a_dry_run_holds_back_only_the_kinds_that_would_be_posted(github, options):
    github.open(body=QUICK)
    assert sweep(capped(options, post=["regression"])).posts == 0
