"""Each row learns a symptom from a real run on one build, and judges a real run on another."""

import textwrap

import pytest

from triagebot.config import load_profile
from triagebot.repro import Repro, Symptom
from triagebot.trial.judge import Judge, reference_from
from triagebot.trial.learn import Lesson

JUDGING = load_profile().judging
CALL = "import demo\ndemo.setup()\ndemo.f()\n"
CAUGHT = (
    "import demo\ntry:\n    demo.f()\n    print('fine')\nexcept Exception as e:\n    print('FAILED', e)\n"
)
CHECKED = "import demo\nassert demo.setup() is None\nassert demo.f() == 1\n"
PRINTED = "import demo\nprint('version', demo.__file__, object())\nprint('got', demo.f())\n"
COMPLAINS = "import demo\nprint('Bug seen' if demo.f() else 'No Bug seen')\n"
UNITTEST = (
    "import demo, unittest\nclass T(unittest.TestCase):\n"
    "    def test(self):\n        self.assertEqual(demo.f(), 1)\nunittest.main()\n"
)
RAISES = "raise ValueError('size 3 of /a/b/c is too large')"
SEGFAULT = "os.kill(os.getpid(), 11)"
IN_A_NATIVE_THREAD = (
    "import ctypes, time\nlibc = ctypes.CDLL(None)\n"
    "libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.abort, None)\ntime.sleep(9)"
)


def build(f, setup="pass"):
    functions = {"setup": setup, "f": f, "g": "raise ValueError('no such colour')"}
    return "import os\n" + "".join(
        f"def {name}():\n{textwrap.indent(body, '    ')}\n" for name, body in functions.items() if body
    )


@pytest.fixture
def observe(runner_for):
    def once(code, script):
        with runner_for(code, script) as runner:
            return runner.run(script, 10)

    return once


@pytest.fixture
def learn(observe):
    def on(code, script, told, reference=None):
        repro = Repro(script=script, symptom=told and Symptom(**told))
        return Lesson(
            repro, JUDGING, observe(code, script), lambda: observe(code, script), lambda: reference
        ).learn()

    return on


ERROR = {"kind": "exception", "error": "ValueError", "message": "size 7 of /x/y/z is too large"}
CRASH = {"kind": "crash"}
WRONG = {"kind": "wrong-result"}
OUTPUT = WRONG | {"actual": "tensor([0., 0.])", "expected": "[1, 1]"}
WRAPPED = "raise RuntimeError('backend raised:') from ValueError('size 9 of /q/r/s is too large')"


@pytest.mark.parametrize(
    ("script", "told", "reported", "other", "verdict"),
    [
        (CALL, ERROR, RAISES, build("pass"), "good"),
        (CALL, ERROR, RAISES, build(WRAPPED), "bad"),
        (CALL, ERROR, RAISES, build("raise ValueError('quite new words')"), "bad"),
        (CALL, ERROR, RAISES, build("g()"), "other"),
        (CALL, ERROR, RAISES, build("raise KeyError(1)"), "other"),
        (CALL, ERROR, RAISES, build(RAISES, setup="raise ValueError('earlier')"), "other"),
        (CALL, ERROR, RAISES, build(None), "other"),
        (CALL, ERROR, RAISES, build(SEGFAULT), "other"),
        (CALL, ERROR | {"wants_error": True}, RAISES, build("raise TypeError('say why')"), "good"),
        (CALL, ERROR | {"wants_error": True}, RAISES, build(None), "other"),
        (
            CALL,
            None,
            "raise ValueError('\\nfrom user code: x')",
            build("raise KeyError('from user code: x')"),
            "other",
        ),
        (CAUGHT, ERROR, RAISES, build(RAISES), "bad"),
        (CAUGHT, ERROR, RAISES, build("pass"), "good"),
        (CAUGHT, ERROR, RAISES, build(None), "other"),
        (CAUGHT, WRONG, RAISES, build("raise OSError('Python 3.11+ not yet supported')"), "other"),
        (CALL, CRASH, SEGFAULT, build("os.abort()"), "bad"),
        (CALL, CRASH, SEGFAULT, build("raise RuntimeError('x INTERNAL ASSERT FAILED')"), "bad"),
        (CALL, CRASH, SEGFAULT, build(RAISES), "good"),
        (CALL, CRASH, SEGFAULT, build(None), "other"),
        (CALL, CRASH, IN_A_NATIVE_THREAD, build(RAISES), "good"),
        (CALL, CRASH, SEGFAULT, build("pass", setup=SEGFAULT), "other"),
        (CALL, CRASH, SEGFAULT, build("os.kill(os.getpid(), 9)"), "other"),
        (CALL, CRASH, SEGFAULT, build("raise MemoryError"), "other"),
        (CHECKED, None, "return 2", build("return 3"), "bad"),
        (CHECKED, None, "return 2", build("return 1"), "good"),
        (CHECKED, None, "return 2", build("return 2", setup="return 1"), "other"),
        (CHECKED, None, "return 2", build("assert False"), "other"),
        ("import demo\nexit(demo.f())", None, "return 1", build("return 2"), "bad"),
        ("import demo\nexit(demo.f())", None, "return 1", build("return 125"), "other"),
        (UNITTEST, None, "return 2", build("return 3"), "bad"),
        (UNITTEST, None, "return 2", build(None), "other"),
        ("import demo\ndemo.f()", None, "os._exit(1)", build("os._exit(1)"), "bad"),
        (COMPLAINS, WRONG | {"complaint": "Bug seen"}, "return 1", build("return 1"), "bad"),
        (COMPLAINS, WRONG | {"complaint": "Bug seen"}, "return 1", build("return 0"), "good"),
        (PRINTED, OUTPUT, "return [0.0, 0.0]", build("return [0, 0.00000001]"), "bad"),
        (PRINTED, OUTPUT, "return [0.0, 0.0]", build("return [1.0, 1.0]"), "good"),
        (PRINTED, OUTPUT, "return [0.0, 0.0]", build("return [5.0, 1.0]"), "other"),
        (PRINTED, WRONG | {"actual": "0"}, "return [0]", build("return [0, 1]"), "good"),
        (
            PRINTED,
            WRONG | {"actual": "1.00001", "expected": "1.0"},
            "return 1.00001",
            build("return 1.0"),
            "good",
        ),
        (PRINTED, WRONG | {"actual": "2", "wants_error": True}, "return 2", build(RAISES), "good"),
        (PRINTED, WRONG | {"actual": "0.0"}, "return 0.0", build("return 1e-30"), "good"),
        (PRINTED, WRONG | {"actual": "2"}, "return 2", build(RAISES), "other"),
    ],
)
def test_verdicts(learn, observe, script, told, reported, other, verdict):
    symptom = learn(build(reported), script, told)
    assert isinstance(symptom, Symptom)
    assert Judge(script, symptom, JUDGING)(observe(other, script)).verdict == verdict


@pytest.mark.parametrize(
    ("script", "told", "reported", "verdict"),
    [
        (CALL, ERROR, "pass", "good"),
        (CALL, ERROR, "raise KeyError('unrelated')", "other"),
        (CALL, CRASH, "pass", "good"),
        (CALL, WRONG, "pass", "other"),
        (CALL, None, None, "other"),
        (CALL, None, "exit(125)", "other"),
        (PRINTED, OUTPUT, "return [1, 1]", "good"),
        (PRINTED, WRONG | {"actual": "1.00001", "expected": "1.0"}, "return 1.0", "good"),
        (CAUGHT, ERROR, None, "other"),
    ],
)
def test_a_build_without_the_reported_symptom_teaches_none(learn, script, told, reported, verdict):
    assert learn(build(reported), script, told).verdict == verdict


def test_a_failed_comparison_is_a_wrong_result(learn):
    symptom = learn(build("return 2"), CHECKED, None)
    assert (symptom.kind, symptom.evidence, symptom.statement) == (
        "wrong-result",
        "check",
        "assert demo.f() == 1",
    )


def test_lines_that_vary_are_not_a_change(learn, observe):
    script = "import demo, os\nprint(os.urandom(8).hex())\nprint(demo.f())\n"
    judge = Judge(script, learn(build("return 1"), script, WRONG), JUDGING)
    assert [judge(observe(build(f"return {n}"), script)).verdict for n in (1, 2)] == ["bad", "good"]


def test_a_reference_run_outranks_an_exit_code_and_a_control(learn, observe):
    script = (
        "import demo, sys\n"
        "try:\n    demo.g()\nexcept Exception as e:\n    print('plain:', e)\n"
        "try:\n    print('fast:', demo.f())\nexcept Exception as e:\n    print('fast:', e)\n    sys.exit(1)\n"
    )
    reference = reference_from(*(observe(build("g()"), script) for _ in range(2)), JUDGING)
    told = {"kind": "exception", "error": "ValueError", "message": "no such colour"}
    symptom = learn(build("return 7"), script, told, reference)
    assert symptom.evidence == "reference"
    judge = Judge(script, symptom, JUDGING)
    others = [build("return 8"), build("raise IndexError('now refused as well')"), build(None)]
    assert [judge(observe(code, script), reference).verdict for code in others] == ["bad", "good", "other"]
    assert learn(build("g()"), script, WRONG, reference).verdict == "good"


def test_a_failure_matches_its_reference_whatever_line_compiled_code_reports(observe):
    script = (
        "import demo\n"
        "def model(line):\n    if line:\n        demo.g()\n    return demo.g()\n"
        "try:\n    demo.compile(model)\nexcept Exception as e:\n    print(e)\n"
    )
    plain, compiled = (build("pass") + f"def compile(model):\n    model({line})\n" for line in (0, 1))
    reference = reference_from(*(observe(plain, script) for _ in range(2)), JUDGING)
    symptom = Symptom(kind="wrong-result", evidence="reference", reference="eager")
    assert Judge(script, symptom, JUDGING)(observe(compiled, script), reference).verdict == "good"
