import pytest

import triagebot
from triagebot.errors import UsageError
from triagebot.pipeline.minimize import minimize

CLUTTER = "".join(f"def unused_{n}(x):\n    return x + {n}\nprint(unused_{n}(1))\n" for n in range(19))
SCRIPT = f"import json\nimport demo\n{CLUTTER}values = [1, 2]\n{CLUTTER}"
SCRIPT += "got = demo.total(values)\nassert got == 3\n"
SMALLEST = ["import demo", "values = [1, 2]", "got = demo.total(values)", "assert got == 3"]


def test_keeps_only_what_the_boundary_needs(demo):
    demo.releases("gb")
    assert minimize(demo.repro(SCRIPT), demo.options(), "1.0", "1.1").script.split("\n")[:-1] == SMALLEST


def test_bounds_that_do_not_hold_are_refused(demo):
    demo.releases("gb")
    with pytest.raises(UsageError, match=r"does not show its symptom on 1\.0"):
        minimize(demo.repro(), demo.options(), "1.1", "1.0")


def test_triage_offers_a_smaller_script_that_keeps_every_boundary(demo):
    # 1.2 mends the bug only after `prepare()`, so dropping that call would move the fix.
    mended = "READY = []\nprepare = lambda: READY.append(1)\ntotal = lambda v: sum(v if READY else v[1:])"
    demo.releases([f"prepare = list\ntotal = lambda v: sum(v[{start}:])" for start in (0, 1)] + [mended])
    script = SCRIPT.replace("values = [", "demo.prepare()\nvalues = [")
    finding = triagebot.triage(
        f"# Wrong total\n```python\n{script}```\ndemo 1.1 gives a wrong result", demo.options()
    )
    assert finding.minimized.splitlines() == [SMALLEST[0], "demo.prepare()", *SMALLEST[1:]]
    assert finding.repro.script.count("unused") > 50


@pytest.mark.parametrize(("good", "kept"), [("3", []), ("READY[0]", ["demo.prepare()"])])
def test_an_error_keeps_what_only_the_good_build_needs(demo, good, kept):
    head = "READY = []\nprepare = lambda: READY.append(3)\ntotal = lambda values: "
    demo.releases([head + good, head + "1 / 0"])
    script = "import demo\ndemo.prepare()\nprint('start')\ndemo.total([1, 2])\n"
    smallest = minimize(demo.repro(script), demo.options(), "1.0", "1.1").script
    assert smallest.splitlines() == ["import demo", *kept, "demo.total([1, 2])"]
