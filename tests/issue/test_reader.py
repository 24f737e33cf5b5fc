import datetime
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.reports import DEMO, TORCH, fence, reading
from triagebot.issue.reader import MAX_CANDIDATES, Report, read, report_from_text
from triagebot.repro import dump_repro, parse_repro

SCRIPT = fence("import torch\nprint(torch.ones(1))")
PARTS = [
    *(
        "\n",
        "\n\n",
        " ",
        "    ",
        "\t",
        "\r",
        "\0",
        "\x0c",
        "\u2028",
        "é",
        "\ud800",
        "\\",
        '"',
        "'''",
        "(",
        ")",
    ),
    *("```", "\n```python\n", "\n```\n", "~~~", "`", "> ", "- ", "# ", "<!--", "<pre>", "### Versions\n"),
    *(">>> ", "... ", "In [1]: ", "$ python -c '", "python - <<E\n", "\nE\n", "OMP_X=1 ", "python a.py 1"),
    *("import torch\n", "import torch; ", "x = torch.rand(1)\n", "print(x)", "x", "torch.f(x)\n", "; ", ":"),
    *("def test_a(self):\n    ", "class T(TestCase):\n    ", "try:\n    ", "if x: ", "@", "unittest.main()"),
    *(
        "# /// script\n",
        "# ///\n",
        "from __future__ import annotations\n",
        "  # 1, should be 2",
        "assert x\n",
    ),
    *("Traceback (most recent call last):\n", '  File "a", line 1, in f\n', "KeyError: ", "torch 2.1.0"),
    *("Expected:", "Workaround", "works", "Segmentation fault", SCRIPT),
]
TEXTS = st.lists(st.sampled_from(PARTS) | st.text(max_size=4), max_size=30).map("".join)


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def test_a_first_heading_is_the_title():
    assert report_from_text("# It broke\n\nBody") == Report("It broke", "\nBody")
    assert report_from_text("### Describe the bug") == Report("", "### Describe the bug")


def test_a_repro_knows_its_report():
    date = datetime.date(2026, 1, 2)
    (repro,) = read(Report("Ones", SCRIPT, date=date, issue="a/b#1"), TORCH).candidates
    assert (repro.title, repro.date, repro.issue) == ("Ones", date, "a/b#1")


@pytest.mark.parametrize(
    ("title", "body", "reason"),
    [
        ("Broken", None, "no text"),
        ("DISABLED test_add (__main__.TestOps)", SCRIPT, "CI notice"),
        ("[RFC] Add fold", SCRIPT, "feature request"),
        ("Add fold", f"### 🚀 The feature, motivation and pitch\n{SCRIPT}", "feature request"),
        ("How do I fold a tensor?", SCRIPT, "question"),
        ("Broken", "It is broken.", "no script"),
        ("Broken", fence("print(torch.compile(model)(batch))"), "never defines batch, model"),
    ],
)
def test_no_repro_comes_with_the_reason(title, body, reason):
    found = reading(body, title)
    assert (found.candidates, found.runnable) == ((), False)
    assert reason in found.reason


def test_comments_are_read_only_if_the_body_has_no_repro():
    comments = ("Same here.", f"Smaller:{fence('torch.zeros(1).fold()')}")
    (repro,) = reading("I get `KeyError: 3` on torch 2.4.0.", comments=comments).candidates
    assert repro.script == "import torch\ntorch.zeros(1).fold()\n"
    assert (repro.version, repro.symptom.error) == ("2.4.0", "KeyError")
    assert reading(SCRIPT, comments=comments) == reading(SCRIPT)


@seeded(250)
@given(TEXTS, TEXTS, st.sampled_from([TORCH, DEMO]))
def test_any_text_gives_a_reason_or_repros_that_can_be_saved(text, code, profile):
    found = read(report_from_text(text + fence(f"import {profile.package}\n{code}")), profile)
    assert found.candidates or found.reason
    assert len(found.candidates) <= MAX_CANDIDATES
    for repro in found.candidates:
        assert parse_repro(dump_repro(repro), "repro.py") == repro


def work(text):
    """The number of Python lines that reading `text` executes."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        reading(text)
    finally:
        sys.settrace(previous)
    return count


@seeded(20)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map("".join), st.sampled_from(["", "```\n"]))
def test_work_grows_no_faster_than_the_text(unit, opening):
    small, large = (work(f"{opening}import torch\n{unit * count}\n# {unit!a}") for count in (100, 400))
    assert large <= 6 * small  # four times the text; quadratic work would be sixteen times
