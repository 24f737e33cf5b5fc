import textwrap

import pytest

from tests.support.reports import DEMO, best, fence, reading
from triagebot.issue.reader import read, report_from_text

CODE = "import demo\n\n# odd numbers\nfor n in (1, 3):\n    print(demo.halve(n) < 1)"


def indented(text, prefix):
    return textwrap.indent(text, prefix, lambda line: True)


SHAPES = {
    "tagged": fence(CODE),
    "untagged": fence(CODE, ""),
    "wrong tag": fence(CODE, "bash"),
    "tag with attributes": fence(CODE, 'python title="repro.py"'),
    "tildes": f"~~~py\n{CODE}\n~~~",
    "long fence": f"````\n{CODE}\n````",
    "never closed": f"```python\n{CODE}",
    "never closed before prose": f"```python\n{CODE}\n\nIt is wrong, I think.\n\n### Versions\n\n1.2",
    "glued to prose": f"Run this: ```python\n{CODE}\n```",
    "glued to the code": f"```{CODE}```",
    "in a list": "1. Install it.\n2. Run:\n" + indented(fence(CODE), "   "),
    "on a list marker": "- ```python\n" + indented(f"{CODE}\n```", "  "),
    "in a quote": indented(fence(CODE), "> "),
    "in details": f"<details><summary>Script</summary>{fence(CODE)}</details>",
    "in pre": f"<pre><code>{CODE.replace('<', '&lt;')}\n</code></pre>",
    "indented": f"Run this:\n\n{indented(CODE, '    ')}\n\nand look.",
    "no fence": f"Run this:\n\n{CODE}\n\nfrom there on it is wrong.",
    "no fence and no blank lines": f"Run this\n{CODE}\nThen look at it.",
    "after a template's example": f"<!-- Like so:\n{fence('import demo; demo.example()')}-->\n{fence(CODE)}",
    "among other scripts": f"复现代码\n\n{CODE}\n\n結果が違います",
}


@pytest.mark.parametrize("body", SHAPES.values(), ids=SHAPES)
def test_the_script_is_found_as_written(body):
    assert [c.script for c in reading(body, profile=DEMO).candidates] == [CODE + "\n"]


@pytest.mark.parametrize(
    "mangle",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("import", "\u200bimport").replace("KeyError", "\x1b[31mKeyError\x1b[0m"),
    ],
)
def test_what_editors_add_unseen_changes_nothing(mangle):
    text = f"# It fails\n{fence(CODE)}{fence('KeyError: 3', '')}\n### Versions\n\ndemo 1.2.0\n"
    plain = read(report_from_text(text), DEMO)
    assert (plain.version, plain.symptom.error, plain.candidates[0].title) == (
        "1.2.0",
        "KeyError",
        "It fails",
    )
    assert read(report_from_text(mangle(text)), DEMO) == plain


def test_unfenced_code_keeps_its_decorators_brackets_strings_and_clauses():
    code = '''import demo

@demo.wrap
def f(
    n,
):
    """One.

Two."""
    return n

sizes = [
1, 2]
try:
    f(sizes)
except KeyError:
    pass
# the end'''
    assert best(f"Look:\n\n{code}\n\n## Versions", profile=DEMO).script == code + "\n"


def test_output_under_unfenced_code_is_not_part_of_it():
    repro = best("import torch\nprint(torch.ones(1))\n\ntensor([0.])\n\nThat is wrong.")
    assert repro.script == "import torch\nprint(torch.ones(1))\n"
    assert repro.symptom.actual == "tensor([0.])"
