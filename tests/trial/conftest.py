import sys
import textwrap
from pathlib import Path

import pytest

from triagebot.config import Limits
from triagebot.trial.runner import Runner, Target
from triagebot.trial.sandbox import choose


@pytest.fixture(scope="session")
def best_sandbox():
    return choose()


@pytest.fixture
def runner_for(best_sandbox, tmp_path_factory):
    """Starts a real harness on a `demo` package made of `code`."""

    def start(code, script, **limits):
        site = tmp_path_factory.mktemp("site")
        (site / "demo").mkdir()
        (site / "demo/__init__.py").write_text(textwrap.dedent(code))
        readable = (site, Path(sys.prefix), Path(sys.base_prefix))
        target = Target(Path(sys.executable), readable, {"PYTHONPATH": str(site)}, "demo", "cpu", cache=site)
        return Runner(best_sandbox, target, script, Limits(**limits))

    return start
