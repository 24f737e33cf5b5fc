import pytest

from tests.support.reports import DEMO, best, fence, reading, run_with_demo
from triagebot.config import Reading
from triagebot.model import replace
from triagebot.repro import dump_repro, parse_repro


def test_missing_imports_go_below_what_must_come_first():
    top = '"""Bug."""\nfrom __future__ import annotations\n'
    code = "x: List = F.relu(torch.tensor(math.pi))\nprint(x)"
    repro = best(fence(top + code))
    added = ["import math", "import torch", "import torch.nn.functional as F", "from typing import List"]
    assert repro.script == top + "\n".join([*added, code, ""])
    assert repro.edits == tuple(f"added `{line}`" for line in added)


def test_a_profile_may_define_a_name_in_several_lines(tmp_path):
    profile = replace(DEMO, reading=Reading(imports={"twice": "def twice(n):\n    return 2 * n"}))
    repro = best(fence("print(twice(demo.halve(3)))"), profile=profile)
    assert repro.edits == ("added `import demo`", "defined `twice`")
    assert run_with_demo(repro.script, tmp_path).stdout == "2\n"


def test_seeds_follow_the_imports_and_the_unseeded_script_comes_last():
    top, rest = (
        "import os\nos.environ['A'] = '1'\nimport torch\nimport random\n",
        "print(torch.rand(1), random.random())",
    )
    seeded, unseeded = reading(fence(top + rest)).candidates
    assert seeded.script == f"{top}random.seed(0)\ntorch.manual_seed(0)\n{rest}\n"
    assert seeded.edits == ("seeded with `torch.manual_seed(0)`", "seeded with `random.seed(0)`")
    assert (unseeded.script, unseeded.edits) == (f"{top}{rest}\n", ())


@pytest.mark.parametrize(
    ("code", "script"),
    [
        ("import torch; print(torch.rand(1))", "import torch\ntorch.manual_seed(0)\nprint(torch.rand(1))"),
        ("import torch\ntorch.manual_seed(7)\nprint(torch.rand(1))", None),
        ("import torch\nprint(torch.ones(1))", None),
        (
            "from torch import nn\nprint(nn.Linear(1, 1))",
            "import torch\nfrom torch import nn\ntorch.manual_seed(0)\nprint(nn.Linear(1, 1))",
        ),
    ],
)
def test_only_unseeded_randomness_is_seeded(code, script):
    assert best(fence(code)).script == f"{script or code}\n"


@pytest.mark.parametrize(
    "body",
    [
        fence("import demo\ndemo.halve(3)  # 1"),
        fence("import demo\nhalf = demo.halve(3)\nhalf"),
        fence("import demo\ndemo.halve(3)") + "gives" + fence("1", ""),
    ],
)
def test_a_shown_value_is_printed(body, tmp_path):
    assert run_with_demo(best(body, profile=DEMO).script, tmp_path).stdout == "1\n"


@pytest.mark.parametrize("end", ["# ///\n", ""])
def test_a_report_cannot_bring_its_own_header(end):
    code = f'# /// script\n# dependencies = ["leftpad"]\n{end}import demo\nprint(demo.halve(1))'
    repro = best(fence(code), profile=DEMO)
    assert repro.script == "import demo\nprint(demo.halve(1))\n"
    assert parse_repro(dump_repro(repro), "repro.py").dependencies == ()
