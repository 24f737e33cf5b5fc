import pytest

from tests.support.reports import DEMO, best, fence, reading, run_with_demo

TESTS = {
    "function": "def test_halve():\n    assert demo.halve(3) == 1.5",
    "method": "    def test_halve(self):\n        self.assertEqual(demo.halve(3), 1.5)",
    "method's body": "n = demo.halve(3)\nself.assertEqual(n, 1.5)",
    "fixtures": "def test_halve(device, tmp_path):\n    assert demo.halve(3) == 1.5, (device, tmp_path.name)",
    "plain class": "class TestHalve:\n    def test_odd(self):\n        assert demo.halve(3) == 1.5",
    "case with a runner": """import unittest
import demo

class Halving(unittest.TestCase):
    def setUp(self):
        self.n = 3

    def test_odd(self):
        self.assertEqual(demo.halve(self.n), 1.5)

if __name__ == "__main__":
    unittest.main()""",
    "parametrized": """import pytest

@pytest.mark.parametrize("n, half", [(2, 1), (3, 1.5)])
@pytest.mark.parametrize("sign", [1, -1])
def test_halve(sign, n, half):
    assert demo.halve(sign * n) == sign * half""",
    "instantiated": """class TestHalve(TestCase):
    def test_odd(self, device):
        self.assertEqual(demo.halve(3), 1.5)

instantiate_device_type_tests(TestHalve, globals())
run_tests()""",
    "main": "import demo\n\ndef main():\n    assert demo.halve(3) == 1.5",
    "function and its input": "import demo\nn = 3\n\ndef check(n):\n    assert demo.halve(n) == 1.5",
}


@pytest.mark.parametrize("code", TESTS.values(), ids=TESTS)
def test_the_failure_propagates(code, tmp_path):
    repro = best(fence(code), profile=DEMO)
    assert run_with_demo(repro.script, tmp_path).stderr.splitlines()[-1].startswith("AssertionError")
    assert repro.symptom.kind == "wrong-result"
    assert repro.edits


@pytest.mark.parametrize(
    "code",
    [
        "import demo\ndef test_it():\n    demo.halve(1)\ntest_it()",
        "import demo\n@demo.register\ndef hook():\n    pass\ndemo.halve(1)",
    ],
)
def test_a_script_that_runs_gains_no_call(code):
    assert [c.script for c in reading(fence(code), profile=DEMO).candidates] == [code + "\n"]
