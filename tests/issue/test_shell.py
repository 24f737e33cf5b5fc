import pytest

from tests.support.reports import DEMO, best, fence
from triagebot.config import Reading
from triagebot.model import replace

CODE = 'import torch\nprint(torch.ones(1), "x")\n'
COMMANDS = {
    "double quotes": r'$ OMP_NUM_THREADS=1 python -c "import torch; print(torch.ones(1), \"x\")"',
    "single quotes": "(env) me@box:~$ OMP_NUM_THREADS=1 python3.12 -u -c "
    """'import torch;print(torch.ones(1), "x")'""",
    "several lines": f"OMP_NUM_THREADS='1' \\\n  ./venv/bin/python -X faulthandler -c '\n{CODE}'",
    "indented lines": """OMP_NUM_THREADS=1 python -c '\n  import torch\n  print(torch.ones(1), "x")\n'""",
    "heredoc": f"% OMP_NUM_THREADS=1 python - <<'PY'\n{CODE}PY",
    "heredoc with prompts": "$ export OMP_NUM_THREADS=1\n$ python <<EOF\n"
    '> import torch\n> print(torch.ones(1), "x")\n> EOF',
    "written to a file": f"$ cat > t.py << EOF\n{CODE}EOF\n$ OMP_NUM_THREADS=1 python t.py",
    "listed": f"$ cat t.py\n{CODE}$ OMP_NUM_THREADS=1 python t.py",
}


@pytest.mark.parametrize("wrap", [fence, lambda text: f"See:\n\n{text}\n\nWhy?"], ids=["fenced", "bare"])
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_command_gives_its_script_variables_and_output(command, wrap):
    repro = best(wrap(f"{command}\ntensor([0.]) x"))
    assert (repro.script, repro.env) == (CODE, {"OMP_NUM_THREADS": "1"})
    assert repro.symptom.actual == "tensor([0.]) x"


def test_a_semicolon_in_a_string_or_a_loop_stays():
    repro = best("""Run `python -c "import demo; print('a;b', demo.name())"` to see.""", profile=DEMO)
    assert repro.script == "import demo\nprint('a;b', demo.name())\n"


def test_the_command_that_runs_the_file_gives_variables_and_arguments():
    script = fence("import sys, torch\nprint(torch.ones(int(sys.argv[1])))")
    repro = best(script + fence("TORCH_LOGS=+dynamo SECRET=1 python bug.py 7", "sh"))
    assert repro.env == {"TORCH_LOGS": "+dynamo"}
    assert "sys.argv[1:] = ['7']" in repro.script


def test_variables_of_a_workaround_or_a_hint_are_not_set():
    hint = fence("KeyError: 1\nSet TORCHDYNAMO_VERBOSE=1 for more", "")
    body = f"{fence(CODE)}{hint}\nAs a workaround:{fence('TORCHDYNAMO_DISABLE=1 python bug.py', '')}"
    assert best(body).env == {}


def test_no_profile_admits_variables_that_load_code():
    body = fence("LD_PRELOAD=x.so PYTHONPATH=. PATH=. DEMO_MODE=2 python -c 'import demo; demo.halve(1)'")
    assert best(body, profile=DEMO).env == {}
    assert best(body, profile=replace(DEMO, reading=Reading(variables=".*"))).env == {"DEMO_MODE": "2"}
