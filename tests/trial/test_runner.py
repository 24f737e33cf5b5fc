import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.history import write_files
from triagebot.config import Limits
from triagebot.trial import pytorch
from triagebot.trial.runner import ImportFailedError, Runner, Target

CODE = "def f():\n    return 1\n\ndef never():\n    return 2\n"


@pytest.mark.parametrize(
    "script",
    [
        "import demo, sys\nprint(__name__, demo.f(), len(sys.argv), 'é')\nprint('oops', file=sys.stderr)",
        "import demo\nraise KeyError('k')",
        "import demo, os\nos.abort()",
        "import sys\nsys.exit('a message')",
        "import atexit\natexit.register(print, 'bye')",
        "import threading, time\nthreading.Thread(target=lambda: (time.sleep(0.1), print('late'))).start()",
        "import multiprocessing as m\nif __name__ == '__main__':\n"
        "    p = m.get_context('spawn').Process(target=print, args=['child']); p.start(); p.join()",
    ],
)
def test_forked_and_fresh_runs_agree(runner_for, script):
    with runner_for(CODE, script) as runner:
        forked, fresh = (runner.run(script, 20, start) for start in ("fork", "fresh"))
    assert (forked.stdout, forked.raised, forked.signal) == (fresh.stdout, fresh.raised, fresh.signal)
    assert forked.output or forked.signal


def test_a_fresh_run_does_its_own_imports(runner_for):
    script = "import os\nos.environ['MODE'] = 'fast'\nimport demo\nprint(demo.MODE)"
    with runner_for("import os\nMODE = os.environ.get('MODE')", script) as runner:
        assert runner.run(script, 10, "fresh").stdout == "fast\n"


def test_output_names_no_folder_of_this_machine(runner_for):
    script = "import demo\nprint(__file__, demo.__file__)"
    with runner_for(CODE, script) as runner:
        assert runner.run(script, 10).stdout == "repro.py demo/__init__.py\n"


LOOK = """
import demo, os, resource
print(sorted(os.listdir()), demo.f(), resource.getrlimit(resource.RLIMIT_NOFILE), os.nice(0))
"""


@pytest.mark.skipif(not pytorch.FORKS_SAFELY, reason="every trial has a new interpreter")
@pytest.mark.parametrize(
    "meddling",
    [
        "open('../seed/planted', 'w')",
        "resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (50, 50))",
        "os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)",
        "for n in range(3, 9):\n    with suppress(OSError):\n"
        "        os.write(os.open(f'/proc/{os.getppid()}/fd/{n}', os.O_WRONLY), b'{}\\n{}\\n')",
        "for n in (0, 1):\n    with suppress(OSError):\n"
        "        os.write(os.open(f'/proc/1/fd/{n}', os.O_WRONLY), b'{}\\n{}\\n')",
    ],
    ids=["the next folder", "a limit", "the priority", "the harness's pipes", "the sandbox's pipes"],
)
def test_one_script_cannot_change_what_the_next_sees(runner_for, meddling):
    with runner_for(CODE, LOOK) as runner:
        before = runner.run(LOOK, 10).stdout
        run = runner.run(f"import os, resource\nfrom contextlib import suppress\n{meddling}", 10)
        assert not run.limit
        assert runner.run(LOOK, 10).stdout == before != ""


@pytest.mark.skipif(sys.platform != "linux", reason="the call is Linux's")
def test_a_script_cannot_attach_to_the_processes_above_it(runner_for):
    script = (
        "import ctypes, os\nprint([ctypes.CDLL(None).ptrace(0x4206, p, 0, 0) for p in (os.getppid(), 1)])"
    )
    with runner_for(CODE, script) as runner:
        assert runner.run(script, 10).stdout == "[-1, -1]\n"


@pytest.mark.skipif(not pytorch.FORKS_SAFELY, reason="every trial has a new interpreter")
def test_scripts_share_an_interpreter_but_no_script_has_it_twice_apart(runner_for):
    with runner_for(CODE, "import demo") as runner:
        first, other, again = (runner.run(f"print({n})", 10, "apart") for n in (1, 2, 1))
    assert first.process == other.process != again.process


def test_trials_leave_nothing_for_the_next(runner_for):
    script = "import demo, os\nprint(os.path.exists('x'), hasattr(demo, 'x'))\nopen('x', 'w')\ndemo.x = 1"
    with runner_for(CODE, script) as runner:
        assert [runner.run(script, 10).stdout for _ in range(2)] == ["False False\n"] * 2


def test_shared_memory_is_not_left_for_the_next_trial_either(runner_for):
    script = "import os\nprint(os.path.exists('/dev/shm/x'))\nopen('/dev/shm/x', 'w')"
    with runner_for(CODE, script) as runner:
        assert [runner.run(script, 10).stdout for _ in range(2)] == ["False\n"] * 2


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("while True: print('x' * 1000)", "output"),
        ("import time\ntime.sleep(60)", "time"),
        ("import signal, time\nsignal.signal(signal.SIGUSR2, signal.SIG_IGN)\ntime.sleep(60)", "time"),
        ("import os, time\nos.kill(os.getppid(), 9)\ntime.sleep(60)", "harness"),
    ],
)
def test_a_limit_ends_the_trial_and_not_the_runner(runner_for, script, limit):
    with runner_for(CODE, script, output_mb=0.1) as runner:
        assert runner.run(script, 5 if limit != "time" else 0.2).limit == limit
        assert runner.run("print(1)", 10).stdout == "1\n"


def test_a_process_that_the_import_started_leaves_no_trace(runner_for):
    code = "import multiprocessing as m, time\n"
    code += "m.get_context('fork').Process(target=time.sleep, args=[0.5]).start()"
    with runner_for(code, "import demo") as runner:
        assert runner.run("import demo", 10).output == ""


def test_a_trace_holds_the_lines_that_ran_even_before_a_crash(runner_for):
    script = "import demo, os\ndemo.f()\nos.abort()"
    with runner_for(CODE, script) as runner:
        assert runner.run(script, 10, trace=True).footprint.lines == {"demo/__init__.py": {2}}


def test_bytecode_is_kept_from_the_import_and_never_from_a_repro(runner_for):
    script = "import demo\nprint(demo.__cached__[::-1])"
    with runner_for(CODE, script) as runner:
        cached = runner.run(script, 10).stdout.strip()[::-1]
        with open(cached, "rb") as file:  # noqa: PTH123
            assert file.read()
        assert runner.run(f"open({cached!r}, 'wb')", 10).raised


@pytest.mark.parametrize(
    "code", ["raise RuntimeError('broken')", "import os; os.write(2, b'broken'); os._exit(1)"]
)
def test_a_package_that_does_not_import(runner_for, code):
    with pytest.raises(ImportFailedError, match="broken"):
        runner_for(code, "")


@pytest.fixture
def fork_aware(tmp_path):
    """A build in which `sys.forked` tells a bare fork, and whose compiler writes that down."""
    site = tmp_path / "site"
    site.mkdir()
    (site / "demo.py").write_text("")
    (site / "sitecustomize.py").write_text(
        "import os, sys\nsys.forked = False\n"
        "os.register_at_fork(after_in_child=lambda: setattr(sys, 'forked', True))"
    )
    (site / "torch.py").write_text(
        "import pathlib, sys\nones = int\n"
        "def compile(function, backend):\n"
        "    return lambda _: pathlib.Path('warmed').write_text(str(sys.forked))"
    )
    readable, env = (site, Path(sys.prefix), Path(sys.base_prefix)), {"PYTHONPATH": str(site)}
    return Target(Path(sys.executable), readable, env, "demo", "cpu", warm_up="inductor", state=tmp_path)


@pytest.mark.parametrize(
    ("forks_safely", "start", "expected"),
    [
        (True, "fork", ("apart", "True True\n")),
        (True, "fresh", ("fresh", "True False\n")),
        *((False, start, ("fresh", "False False\n")) for start in ("fork", "apart", "fresh")),
    ],
)
def test_where_forks_are_unsafe_the_warm_up_and_each_trial_are_new_programs(
    best_sandbox, fork_aware, monkeypatch, forks_safely, start, expected
):
    monkeypatch.setattr(pytorch, "FORKS_SAFELY", forks_safely)
    with Runner(best_sandbox, fork_aware, Limits()) as runner:
        run = runner.run("import sys\nprint(open('warmed').read(), sys.forked)", 10, start)
    assert (run.start, run.stdout) == expected


@pytest.mark.parametrize(("compiles_with_it", "kept"), [(True, "True"), (False, "False")])
def test_a_cpu_check_of_another_build_is_kept_only_if_the_warm_up_passes_with_it(
    best_sandbox, fork_aware, tmp_path, compiles_with_it, kept
):
    (tmp_path / "builds/one/state/warm-inductor").mkdir(parents=True)
    (tmp_path / "builds/one/state/warm-inductor/.passed-1").touch()
    (state := tmp_path / "builds/other/state").mkdir(parents=True)
    with (tmp_path / "site/torch.py").open("a") as torch:
        torch.write(f"\nassert {compiles_with_it} or not pathlib.Path('.passed-1').exists()")
    with Runner(best_sandbox, replace(fork_aware, state=state), Limits()) as runner:
        run = runner.run("import os\nprint(os.path.exists('warmed'), os.path.exists('.passed-1'))", 10)
    assert run.stdout == f"True {kept}\n"


@pytest.mark.parametrize(("is_linked", "expected"), [(True, "wheel"), (False, "environment")])
def test_inductor_compiles_against_the_wheel_from_each_environment(
    best_sandbox, tmp_path, is_linked, expected
):
    builder = (
        "class BuildOptionsBase:\n"
        "    def get_include_dirs(self):\n"
        "        return [__file__.replace('_inductor/cpp_builder.py', 'include'), '/usr/include']\n"
    )
    for site in ("wheel", "environment"):
        write_files(tmp_path / site, {"torch/__init__.py": "", "torch/_inductor/cpp_builder.py": builder})
    (tmp_path / "wheel/torch/include").mkdir()
    include = tmp_path / "environment/torch/include"
    include.symlink_to(tmp_path / "wheel/torch/include") if is_linked else include.mkdir()
    readable, env = (
        (tmp_path, Path(sys.prefix), Path(sys.base_prefix)),
        {"PYTHONPATH": str(include.parents[1])},
    )
    script = "from torch._inductor.cpp_builder import *\nprint(*BuildOptionsBase().get_include_dirs())"
    with Runner(best_sandbox, Target(Path(sys.executable), readable, env, "json", "cpu"), Limits()) as runner:
        assert runner.run(script, 10).stdout == f"{expected}/torch/include /usr/include\n"


def test_a_fresh_run_is_traced_and_held_to_its_limits(runner_for):
    with runner_for(CODE, "import demo", output_mb=0.1) as runner:
        traced = runner.run("import demo\ndemo.f()", 10, "fresh", trace=True)
        assert traced.footprint.lines == {"demo/__init__.py": {2}}
        assert runner.run("while True: print('x' * 1000)", 10, "fresh").limit == "output"
        assert runner.run("import time\ntime.sleep(60)", 0.2, "fresh").limit == "time"


@pytest.mark.parametrize(
    ("check", "error"),
    [
        ("raise RuntimeError('no shader compiler for {device}')", "no shader compiler for mps"),
        ("import os\nos.abort()", "SIGABRT"),
    ],
)
def test_a_failed_device_check_shows_its_own_error(demo, monkeypatch, check, error):
    monkeypatch.setattr(pytorch, "FORKS_SAFELY", False)
    monkeypatch.setattr(pytorch, "may_have", lambda device: True)
    monkeypatch.setattr(pytorch, "DEVICE_CHECK", check)
    demo.releases("g")
    finding = demo.bisect(version="1.0", device="mps")
    assert finding.outcome == "needs-hardware"
    assert error in finding.reason
