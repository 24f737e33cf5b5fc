"""Reports whose bug is no traceback, from their text to the boundary."""

import textwrap

import pytest

import triagebot
from tests.support.demo import ends, verdicts
from triagebot.report.summary import headline

pytestmark = pytest.mark.usefixtures("steady")

PRINTS = "import demo\nprint(demo.f())"
REGRESSION = [("1.0", "1.1"), None]


def triage(demo, bodies, title, script=PRINTS, rest="demo 1.1"):
    demo.releases([f"import random, warnings\nkept = []\ndef f(*given):\n    {body}\n" for body in bodies])
    text = f"# {title}\n\n```python\n{script}\n```\n\n{rest}\n"
    return triagebot.triage(text, demo.options())


@pytest.mark.parametrize("blocks", [("3", "4"), ("4", "3")])
def test_the_reported_build_chooses_among_outputs_in_any_language(demo, blocks):
    rest = "升级到1.1.0之后不对, 1.0.0是正常的。\n\n甲:\n```\n{}\n```\n\n乙:\n```\n{}\n```".format(*blocks)
    finding = triage(demo, ["return 3", "return 4", "return 5"], "结果不对", rest=rest)
    assert (ends(finding), finding.regression, finding.symptom.actual) == (REGRESSION, True, "4")
    assert finding.build("1.2").detail.startswith("prints '5', which is neither")


def test_an_output_that_every_build_prints_is_not_called_the_bug(demo):
    rest = "demo 1.1\n\n甲:\n```\n3\n```\n\n乙:\n```\n4\n```"
    assert triage(demo, ["return 3", "return 3"], "结果不对", rest=rest).outcome == "inconclusive"


def test_output_needs_no_fence(demo):
    rest = "The output is:\nok: False\n\nWhile it should be:\nok: True\n\ndemo 1.1"
    finding = triage(
        demo, ["return True", "return False"], "Odd", "import demo\nprint('ok:', demo.f())", rest
    )
    assert (ends(finding), finding.regression) == (REGRESSION, True)


def test_the_error_of_an_old_version_is_the_right_behaviour(demo):
    refuses, call = "raise NotImplementedError('not implemented')", ">>> import demo\n>>> x = demo.f()"
    rest = f"With demo 1.0:\n```python\n{call}\nTraceback (most recent call last):\n  ...\n"
    rest += f"NotImplementedError: not implemented\n```\n\nWith anything newer:\n```python\n{call}\n```"
    finding = triage(demo, [refuses, "pass", refuses], "Late check", ">>> import demo", rest)
    assert (ends(finding), finding.regression) == ([("1.0", "1.1"), ("1.1", "1.2")], True)


@pytest.mark.parametrize(
    ("title", "wrong"),
    [("f gives NaN", "[float('nan'), 1.0]"), ("f gives garbage", "[random.randrange(9, 99) * 1e-310, 0.0]")],
)
def test_a_flaw_needs_no_quote(demo, title, wrong):
    finding = triage(demo, ["return [2.0, 1.0]", f"return {wrong}", "return [2.0, 1.0]"], title)
    assert (ends(finding), finding.regression) == ([("1.0", "1.1"), ("1.1", "1.2")], True)
    assert finding.build("1.2").detail == "prints '[2.0, 1.0]'"


def test_a_nan_that_the_script_passes_in_is_no_flaw(demo):
    script = "import demo\nprint(demo.f(float('nan')))"
    assert triage(demo, ["return 0.0", "return given[0]"], "f and NaN", script).regression is None


def test_two_values_that_should_match(demo):
    script = "import demo\nprint('list', demo.f([1]))\nprint('tuple', demo.f((1,)))"
    differs = "return 2.5 if given[0] == [1] else 1.5"
    assert triage(demo, ["return 1.5", differs], "f is inconsistent", script).regression is True


def test_two_values_that_never_match_prove_nothing(demo):
    script = "import demo\nprint('in', demo.f(1))\nprint('out', demo.f(2))"
    assert triage(demo, ["return given[0]"] * 2, "f is inconsistent", script).outcome == "inconclusive"


WARNS = "warnings.warn('f converts a tensor to a scalar', {})"
QUOTED = "```\n/x/demo/a.py:3: {}: f converts a tensor to a scalar\n```\n\ndemo 1.1"


def test_a_spurious_warning(demo):
    bodies = ["pass", WARNS.format("UserWarning"), "warnings.warn('the tensor became a scalar')", "pass"]
    finding = triage(demo, bodies, "Spurious warning", rest=QUOTED.format("UserWarning"))
    assert verdicts(finding) == {"1.0": "good", "1.1": "bad", "1.2": "other", "1.3": "good"}
    assert (finding.symptom.kind, finding.regression) == ("warning", True)


def test_a_planned_warning_is_a_change(demo):
    bodies = ["pass", WARNS.format("FutureWarning")]
    finding = triage(demo, bodies, "f warns", rest=QUOTED.format("FutureWarning"))
    assert headline(finding).startswith("Changed in 1.1")


def test_a_warning_that_was_taken_back_was_not_planned(demo):
    bodies = ["pass", "warnings.warn('f converts a tensor to a scalar, which is deprecated')", "pass"]
    assert triage(demo, bodies, "f warns", rest=QUOTED.format("UserWarning")).regression is True


def test_a_missing_warning(demo):
    bodies = ["warnings.warn('size is ignored')", "pass", "warnings.warn('your compiler is old')"]
    finding = triage(demo, bodies, "No warning for an unused size", "import demo\ndemo.f(dict(size=1))")
    assert verdicts(finding) == {"1.0": "good", "1.1": "bad", "1.2": "other"}


@pytest.mark.parametrize("leak", ["kept.append(bytes(9000))", "kept.append(object())"])
def test_a_leak_is_measured(demo, leak):
    script = "import demo\nfor i in range(50):\n    demo.f()\nprint('310 MB')"
    finding = triage(demo, ["return bytes(9000)", leak], "Memory leak in f", script)
    assert (finding.symptom.kind, ends(finding)) == ("leak", REGRESSION)
    assert finding.build("1.0").detail == "memory stays flat"


def test_what_the_script_keeps_is_no_leak(demo):
    script = "import demo\nall = []\nfor i in range(5):\n    all.append(demo.f())"
    assert triage(demo, ["return [1]"] * 2, "Memory leak in f", script).outcome == "inconclusive"


def test_a_traceback_tells_its_build(demo):
    bodies = ["pass", "raise KeyError('lost its key')", *["pass"] * 5]
    frames = "  File \"/v/site-packages/demo/__init__.py\", line 5, in f\n    raise KeyError('lost its key')"
    rest = f"```\nTraceback (most recent call last):\n{frames}\nKeyError: 'lost its key'\n```"
    judged = []
    demo.options = lambda usual=demo.options: usual(emit=judged.append)
    assert triage(demo, bodies, "f fails", rest=rest).outcome == "reproduced"
    assert next(event.result.version for event in judged if hasattr(event, "result")) == "1.1"


def test_a_neighbour_stands_in_for_a_build_that_does_not_import(demo):
    demo.releases("gub")
    assert ends(demo.bisect(version="1.1")) == [("1.0", "1.2"), None]


def test_a_check_on_what_a_callback_noted_involves_the_package(demo):
    demo.releases(["def run(f):\n    pass", "def run(f):\n    f()"])
    script = "import demo\nseen = []\ndef note():\n    seen.append(1)\nx = demo.run(note)\nassert not seen"
    assert ends(demo.bisect(script)) == REGRESSION


@pytest.mark.parametrize(("history", "found"), [("gmm", REGRESSION), ("mmg", [None, None])])
def test_an_api_that_an_upgrade_took_away_is_a_bare_scripts_bug(demo, history, found):
    demo.releases(history)
    assert ends(demo.bisect()) == found


def test_a_warning_that_is_not_quoted_is_never_called_absent(demo):
    assert triage(demo, ["pass"] * 2, "Odd warning from f").outcome == "inconclusive"


def test_a_wish_for_a_warning_leaves_the_values_as_the_bug(demo):
    finding = triage(demo, ["return 4"] * 2, "f drops one, please warn", rest="```\n4\n```\ndemo 1.1")
    assert (finding.outcome, finding.symptom.kind) == ("reproduced", "wrong-result")


def test_a_scripts_own_answer_counts_though_its_numbers_differ(demo):
    script = "import demo\nprint(demo.f())\nprint('close:', demo.f() < 1)"
    rest = "```\n7.25\nclose: False\n```\ndemo 1.1"
    assert triage(demo, ["return 1.5"] * 2, "f is wrong", script, rest).outcome == "reproduced"


def test_an_import_alone_can_be_the_repro(demo):
    text = "# Import fails\n\n```\nTypeError: too few arguments\n```\n\n## Steps to reproduce\n\n"
    text += "```python\nfrom demo.kernels import f\n```\ndemo 1.1"
    assert triagebot.extract(text, demo.options()).symptom.error == "TypeError"


LOST, OTHER = "raise KeyError('the table has lost its only key')", "raise ValueError('no')"


@pytest.mark.parametrize(("older", "regression"), [(OTHER, False), ("import gone", None)])
def test_a_call_that_always_raised_is_no_regression(demo, older, regression):
    finding = triage(demo, [older, LOST], "f fails", rest="```\nKeyError: 'lost its only key'\n```\ndemo 1.1")
    assert (finding.outcome, finding.regression) == ("reproduced", regression)


def test_a_run_picks_its_error_out_of_the_logs(demo):
    rest = "```\nOSError: no space\n```\n\nand\n\n```\n[7] the table has lost its only key\n```\ndemo 1.1"
    assert ends(triage(demo, ["pass", LOST], "f fails", rest=rest)) == REGRESSION


@pytest.mark.parametrize(("message", "fixed"), [("cannot sorted", ("1.0", "1.1")), ("no", None)])
def test_an_unquoted_error_of_an_old_build_must_name_what_the_title_does(demo, message, fixed):
    bodies = [f"raise KeyError({message!r})", "pass"]
    script = "import demo\ndef job():\n    sorted([])\ndemo.f(job)"
    assert ends(triage(demo, bodies, "Error with sorted", script, rest="")) == [None, fixed]


def test_a_printed_comparison_is_a_check(demo):
    script = "import demo\nprint(demo.f())\nprint('same:', demo.f() == 2)"
    finding = triage(demo, ["return 2", "return 3"], "f is wrong", script)
    assert (ends(finding), finding.regression) == (REGRESSION, True)


def test_a_false_that_no_comparison_prints_is_not_the_bug(demo):
    script = "import demo\nprint('gpu:', bool(demo.f() * 0))\nprint('ok:', demo.f() == demo.f(), demo.f())"
    assert verdicts(triage(demo, ["return 2", "return 3"], "f is wrong", script))["1.0"] == "good"


def test_a_flaw_is_looked_for_beyond_the_newest_build(demo):
    finding = triage(demo, ["return float('nan')", "return 1.0"], "f gives NaN", rest="")
    assert finding.fixed.claim == "fixed"


def test_silence_is_the_bug_if_the_title_asks_for_an_error(demo):
    finding = triage(demo, ["pass"] * 2, "f should raise an error", "import demo\ndemo.f(-1)")
    assert (finding.outcome, finding.regression) == ("reproduced", False)


def test_an_error_that_the_script_shows_on_a_plain_object_is_no_missing_api(demo):
    control = "try:\n    object().c = 1\nexcept AttributeError:\n    pass\nelse:\n    assert 0"
    body = textwrap.indent(f"{control}\ndemo.f()", "    ")
    script = f"import demo\ndef main():\n{body}\nmain()"
    rest = "This causes it to not raise anymore.\n\ndemo 1.1"
    assert ends(triage(demo, [OTHER, "pass"], "Slots", script, rest)) == REGRESSION


def test_optional_packages_are_tried_before_the_bug_is_denied(demo):
    demo.configure(reading={"optional": ["speedup"]})
    demo.publish("1.0", "", name="speedup")
    uses = f"import importlib.util\n    if importlib.util.find_spec('speedup'): {LOST}"
    finding = triage(
        demo, ["pass", uses], "f fails", rest="```\nKeyError: 'lost its only key'\n```\ndemo 1.1"
    )
    assert (ends(finding), finding.repro.dependencies) == (REGRESSION, ("speedup",))


@pytest.mark.parametrize("version", ["1.2.0a0", "1.90"])
def test_a_version_that_is_no_build_leads_further_than_its_neighbours(demo, version):
    demo.publish("1.1.1", "def f():\n    pass")
    rest = f"```\nKeyError: 'lost its only key'\n```\ndemo {version}"
    assert ends(triage(demo, ["pass", LOST, "pass"], "f fails", rest=rest))[1] == ("1.1", "1.1.1")


def test_a_printed_false_is_not_the_bug_where_a_true_may_be(demo):
    script = "import demo\nprint(demo.f() == 1)  # False\nprint(demo.f() == 2)  # True"
    rest = "It worked in 1.0.\n\n### Versions\n\ndemo 1.1"
    assert ends(triage(demo, ["return 3", "return 2"], "Odd", script, rest)) == REGRESSION


@pytest.mark.parametrize("error", ["TypeError('floats are not supported')", "TypeError", "KeyError(0)"])
def test_a_caught_error_that_the_report_does_not_show_is_not_its_output(demo, error):
    script = "import demo, random\nprint('noise', random.random())\n"
    script += "try:\n    print(demo.f())\nexcept Exception as e:\n    print(e)"
    bodies = ["return 7.5", f"raise {error}"]
    finding = triage(demo, bodies, "A wrong result", script, "I get:\n\n```\nnoise 81\n6.0\n```")
    assert finding.outcome == "inconclusive" and "bad" not in verdicts(finding).values()
