"""The example callers under act. test_workflows.py starts these in a network namespace of their own."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.github import TOKEN, GitHub
from tests.support.history import commit_all, git
from tests.support.index import Index
from tests.support.nightly_project import Project, nightly, report

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"


@pytest.fixture
def github():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "act must not be able to reach GitHub"
    with GitHub() as github:
        yield github


@pytest.fixture
def act(github, tmp_path):
    """Runs an example in a project's checkout, and returns the log."""
    bot, checkout = tmp_path / "triagebot", tmp_path / "checkout"
    for folder in ("triagebot", ".github"):
        shutil.copytree(ROOT / folder, bot / folder)
    for file in ("action.yml", "pyproject.toml", "README.md", "config.yaml"):
        shutil.copy(ROOT / file, bot)
    for path in bot.glob(".github/workflows/*.yml"):  # act 0.2.87 rejects this key, and never queues anyway
        path.write_text(re.sub(r"(?m)^ +queue: max\b.*\n", "", path.read_text()))
    git(tmp_path, "init", checkout)
    commit_all(checkout, "Start")
    shutil.copytree(ROOT / "examples/workflows", checkout / ".github/workflows")
    used = "".join(path.read_text() for path in bot.rglob("*.yml"))
    stand_ins = [
        f"{use}={Path(__file__).with_name('actions') / name}"
        for use, name in set(re.findall(r"uses: ([\w-]+/(setup-uv|\w+-artifact)@\w+)", used))
    ]
    variables = github.env | {
        "ARTIFACTS": tmp_path / "artifacts",
        "TRIAGEBOT_CACHE_DIR": tmp_path / "cache",
        "RUNNER_ENVIRONMENT": "self-hosted",  # so that the Action leaves this machine as it is
        "UV_CACHE_DIR": tmp_path / "uv",
        "UV_FIND_LINKS": TOOLS / "wheels",
        "UV_OFFLINE": "1",
        "TEST_PYTHON": sys.executable,
    }
    del variables["GITHUB_TOKEN"]

    def run(workflow, event, payload):
        (tmp_path / "event.json").write_text(json.dumps(payload))
        command = [
            *(TOOLS / "conda/bin/act", event, f"--workflows=.github/workflows/{workflow}.yml"),
            *("--platform=ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server"),
            *(
                "--artifact-server-addr=127.0.0.1",
                "--cache-server-addr=127.0.0.1",
                "--container-daemon-socket=-",
            ),
            *(f"--eventpath={tmp_path}/event.json", f"--secret=GITHUB_TOKEN={TOKEN}"),
            *(f"--local-repository={each}" for each in [f"OWNER/triagebot@v0={bot}", *stand_ins]),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        env = {"PATH": os.environ["PATH"], "HOME": tmp_path, "ACT_DISABLE_VERSION_CHECK": "1"}
        done = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True, timeout=300)
        print(done.stdout, done.stderr)
        assert done.returncode == 0
        return done.stdout

    with Index() as index:
        profile = checkout / ".github/triagebot.yaml"
        Project(index, tmp_path / "wheels").write_profile(profile, github={"sweep_shard_size": 1})
        yield run


def test_issue(github, act, tmp_path):
    number = github.open(body=report())
    log = act("triage", "issues", {"action": "opened", "issue": github.issues[number]})
    [comment] = github.said(number)
    assert comment.startswith("**Regression") and nightly(3) in comment.partition("\n")[0]
    assert github.labels_on(number) == ["module: regression"]
    assert f"first-bad={nightly(3)}" in log and "culprit=103" in log
    assert {path.name for path in tmp_path.glob("artifacts/triagebot-finding/*")} == {
        "finding.json",
        "repro.py",
    }


def test_comment(github, act):
    number = github.open(body=report(), state="closed")  # only a request starts a run on a closed issue
    github.writers.add("ada")
    comment = github.comment(number, f"/triagebot bisect {nightly(2)} {nightly(3)}", "ada")
    log = act(
        "triage", "issue_comment", {"action": "created", "issue": github.issues[number], "comment": comment}
    )
    assert f"good={nightly(2)}" in log and f"bad={nightly(3)}" in log
    [answer] = github.said(number)
    assert answer.startswith("**Regression") and nightly(3) in answer.partition("\n")[0]


def test_dispatch_with_summary_only(github, act, tmp_path):
    caller = tmp_path / "checkout/.github/workflows/triage.yml"
    caller.write_text(caller.read_text().replace("summary-only: false", "summary-only: true"))
    number = github.open(body=report())
    log = act("triage", "workflow_dispatch", {"inputs": {"issue": str(number), "good": nightly(2)}})
    assert f"good={nightly(2)}" in log and f"first-bad={nightly(3)}" in log
    assert "Summary - **Regression" in log
    assert github.writes == []


def test_doctor(github, act):
    log = act("doctor", "workflow_dispatch", {"inputs": {"runner": "ubuntu-latest"}})
    assert "**sandbox: " in log and "**token: " in log
    assert github.requests and github.writes == []


def test_two_sweeps(github, act, tmp_path):
    numbers = [github.open(body=report(function)) for function in ("split", "join")]
    question = github.open(body="A question.")
    github.comment(question, "An answer.")
    reading_it = ("GET", f"/repos/acme/demo/issues/{question}/comments")
    log = act("sweep", "schedule", {"schedule": "17 13 * * 1"})
    assert [len(list(shard.iterdir())) for shard in tmp_path.glob("artifacts/triagebot-results-*")] == [1, 1]
    assert [len(github.said(number)) for number in numbers] == [1, 1]
    assert "Summary - # Sweep of acme/demo" in log and "2 triaged" in log
    assert github.requests.count(reading_it) == 1

    # Only the first run's ledger can tell the second that the question is unchanged.
    (tmp_path / "artifacts").rename(tmp_path / "artifacts-7")
    github.upload("triagebot-ledger", run=7)
    for number in numbers:
        github.edit(number, state="closed")
    assert "ledger-run=7" in act("sweep", "schedule", {"schedule": "17 13 * * 1"})
    assert github.requests.count(reading_it) == 1
    ledger = json.loads((tmp_path / "artifacts/triagebot-ledger/ledger.json").read_text())
    assert list(ledger["entries"]) == [f"#{question}"]
