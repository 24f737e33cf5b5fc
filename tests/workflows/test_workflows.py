"""The workflows, linted and really run. .ci/tools installs what these tests need."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
WORKFLOWS = [*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("examples/workflows/*.yml")]


def succeeds(*command):
    env = os.environ | {"PATH": f"{ROOT}/.tools/conda/bin{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode == 0


@pytest.mark.workflows
def test_actionlint_finds_nothing():
    assert succeeds("actionlint", *WORKFLOWS)


@pytest.mark.workflows
def test_zizmor_finds_nothing():
    assert succeeds("zizmor", "--offline", "--config=.github/zizmor.yml", "action.yml", *WORKFLOWS)


@pytest.mark.workflows
@pytest.mark.parametrize("scenario", ["test_issue", "test_schedule"])
def test_act_runs_it_with_nothing_but_loopback(scenario, tmp_path):
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    test = f"{Path(__file__).with_name('scenarios.py')}::{scenario}"
    assert succeeds(*isolated, sys.executable, "-m", "pytest", f"--basetemp={tmp_path}/inner", test)


@pytest.mark.parametrize("name", ["triage", "sweep"])
def test_only_the_job_that_posts_can_write(name):
    workflow = yaml.safe_load((ROOT / f".github/workflows/{name}.yml").read_text())
    for job in workflow["jobs"].values():
        steps = {step.get("with", {}).get("job") for step in job["steps"]} - {None}
        writes = [scope for scope, access in job["permissions"].items() if access == "write"]
        assert writes == (["issues"] if steps in ({"publish"}, {"sweep-digest"}) else [])
