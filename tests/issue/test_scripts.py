import pytest

from tests.support.reports import DEMO, fence, reading

BUG = "import demo\nprint(demo.halve(3))"
FINE = "import demo\nprint(demo.halve(4))"


def scripts(body):
    return [c.script.rstrip() for c in reading(body, profile=DEMO).candidates]


@pytest.mark.parametrize(
    "lead", ["As a workaround:", "### Workaround\n", "To avoid the crash I do:", "**Suggested fix**\n"]
)
def test_a_workaround_is_never_offered(lead):
    assert scripts(f"{lead}{fence(FINE)}\n### The bug\n{fence(BUG)}") == [BUG]


@pytest.mark.parametrize("lead", ["This works:", "No error with even numbers:", "Even numbers are fine."])
def test_code_that_works_comes_last_and_is_judged_by_the_bug(lead):
    body = f"{lead}{fence(FINE)}{fence('2', '')}This does not work:{fence(BUG)}{fence('1', '')}"
    candidates = reading(body, profile=DEMO).candidates
    assert [(c.script.rstrip(), c.symptom.actual) for c in candidates] == [(BUG, "1"), (FINE, "1")]


@pytest.mark.parametrize(
    "lead",
    [
        "This worked in 1.2:",
        "This works on Linux but fails on Windows:",
        "I found no workaround. Repro:",
        "I could not find a workaround for this:",
        "The following should work:",
        "Since the fix for #12, this fails:",
    ],
)
def test_a_repro_is_not_mistaken_for_the_code_that_works(lead):
    assert scripts(f"{lead}{fence(BUG)}Compare:{fence(FINE)}")[0] == BUG


def test_a_script_with_no_result_of_its_own_must_show_the_reported_one():
    candidates = reading(f"{fence(FINE)}or{fence(BUG + '  # 1')}", profile=DEMO).candidates
    assert [c.symptom.actual for c in candidates] == ["1", "1"]


def test_blocks_are_joined_with_the_steps_between_them():
    blocks = ["import demo\nsizes = [1]", "sizes.append(3)", "print(demo.halve(sizes[-1]))"]
    assert scripts("and then".join(map(fence, blocks)))[0] == "\n\n".join(blocks)


def test_a_definition_may_follow_its_use():
    use, definition = "print(half(3))", "import demo\ndef half(n):\n    return demo.halve(n)"
    assert scripts(f"{fence(use)}where{fence(definition)}") == [f"{definition}\n\n{use}"]


def test_a_quoted_line_does_not_displace_the_whole_script():
    whole = "import demo\nn = 3\nprint(demo.halve(n))"
    assert scripts(f"{fence(whole)}The culprit is{fence('demo.halve(n)')}")[0] == whole


def test_the_block_that_shows_the_error_comes_first():
    assert scripts(f"{fence(FINE)}and{fence(BUG)}{fence('KeyError: 3', '')}") == [BUG, FINE]


def test_a_script_split_over_files_is_one_script():
    model, main = (
        "import demo\ndef half(n):\n    return demo.halve(n)",
        "from model import half\nprint(half(3))",
    )
    (script,) = scripts(f"`model.py`:{fence(model)}`main.py`:{fence(main)}")
    assert script == f"{model}\n\n# from model import half\nprint(half(3))"


def test_a_failing_import_is_a_repro():
    assert scripts(fence("import demo.extras") + fence("ImportError: no extras", "")) == [
        "import demo.extras"
    ]
