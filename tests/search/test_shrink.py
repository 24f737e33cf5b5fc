import io
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyflakes import api, reporter

from triagebot.search.shrink import shrink

BUG = ["import math", "x = 2.0", "y = 1 - x", "math.sqrt(y)"]


def shows_bug(script):
    try:
        exec(script, {"__name__": "__main__"})
    except Exception as error:
        return isinstance(error, ValueError)
    return False


def shrunk(script, holds=shows_bug):
    """The result and the candidates tried, each checked to be new and free of undefined names."""
    script, calls = textwrap.dedent(script).lstrip("\n"), []

    def checked(text):
        assert text != script and text not in calls
        compile(text, "candidate", "exec")
        assert undefined(text) <= undefined(script)
        calls.append(text)
        return holds(text)

    assert holds(script)
    return shrink(script, checked, lambda: False), calls


def undefined(text):
    out = io.StringIO()
    api.check(text, "candidate", reporter.Reporter(out, out))
    return {line.split()[-1] for line in out.getvalue().splitlines() if "undefined name '" in line}


def filler(number):
    return textwrap.dedent(f"""\
        # part {number}
        def helper{number}(x):
            y = x + {number}
            return y

        class Model{number}:
            def forward(self, x):
                return helper{number}(x)
        value{number} = Model{number}().forward({number})
        print(value{number})
        """)


@pytest.mark.parametrize("places", [(0, 1, 2, 3), (0, 4, 8, 11), (0, 5, 5, 6), (11, 11, 11, 11)])
def test_long_script_comes_down_to_its_bug_in_few_calls(places):
    script = "".join(
        filler(part) + "".join(f"{line}\n" for line, at in zip(BUG, places, strict=True) if at == part)
        for part in range(12)
    )
    result, calls = shrunk(script)
    assert result.splitlines() == BUG
    assert len(calls) <= 16


def test_bug_is_lifted_out_of_main_and_its_wrappers():
    result, calls = shrunk("""
        import contextlib, math, os
        def main():
            x = 2.0
            print("starting")
            for attempt in range(3):
                with contextlib.nullcontext():
                    y = 1 - x
                    try:
                        math.sqrt(y)
                    finally:
                        print(os.sep)
            return 0
        if __name__ == "__main__":
            main()
        """)
    assert result.splitlines() == BUG
    assert len(calls) <= 30


def test_methods_decorators_and_later_definitions():
    result, _ = shrunk("""
        from functools import cache
        from math import (
            cos,
            sqrt,
        )
        class Model:
            @cache
            def unused(self):
                return cos(1)
            @cache
            def forward(self):
                return root(-1)
        def root(x): return sqrt(x)
        Model().forward()
        """)
    assert result == textwrap.dedent("""\
        from math import sqrt
        class Model:
            def forward(self):
                return root(-1)
        def root(x): return sqrt(x)
        Model().forward()
        """)


def test_statement_that_only_mutates_is_kept_and_a_needless_redefinition_is_not():
    result, _ = shrunk("import math\nv = [1]\nv = v + [2]\nv.append(3)\nv[0] = -1\nmath.sqrt(v[0])\n")
    assert result == "import math\nv = [1]\nv[0] = -1\nmath.sqrt(v[0])\n"


def test_surviving_text_is_as_written():
    script = 'if True:\n    a = "é"; s  =  """\n\n    # é\n"""; b = 2\n    raise ValueError( s )  # here\n'
    result, _ = shrunk(script, lambda text: shows_bug(text) and "( s )" in text)
    assert result == 's  =  """\n\n    # é\n"""\nraise ValueError( s )  # here\n'


def test_star_import_and_a_name_that_was_never_defined():
    result, _ = shrunk("from math import *\nimport os\na = 1\nsqrt(-1)\n")
    assert result == "from math import *\nsqrt(-1)\n"
    assert shrunk("a = 1\nprint(missing)\n", lambda text: "missing" in text)[0] == "print(missing)\n"


def test_running_out_of_time_returns_the_best_so_far():
    script = filler(0) + "\n".join(BUG) + "\n" + filler(1)
    held = []

    def holds(text):
        if shows_bug(text):
            held.append(text)
        return text in held

    assert shrink(script, holds, lambda: len(held) == 2) == held[1] != script
    assert shrink(script, holds, lambda: True) == script


@pytest.mark.parametrize("script", ["", "def broken(:\n", "a = '\0'"])
def test_script_with_nothing_to_parse_is_returned_untried(script):
    assert shrink(script, pytest.fail, lambda: False) == script


@pytest.mark.filterwarnings("error")
def test_compiler_warnings_about_the_script_stay_quiet():
    assert shrink("a = 1\nb = '\\d'\n", lambda text: "b" in text, lambda: False) == "b = '\\d'\n"


WRAPPERS = [
    "if 1:\n{}",
    "if 0:\n\tpass\nelif 1:\n{}",
    "for i in range(2):\n{}",
    "try:\n{}\nexcept KeyError:\n\tpass",
    "def f():\n{}\nf()",
]
programs = st.recursive(
    st.sampled_from(["a = 1", "a = 2; b = a", "if 1: c = 3", "# note\npass", "raise ValueError"]),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=3).map("\n".join)
        | st.builds(
            lambda form, body: form.format(textwrap.indent(body, "\t")), st.sampled_from(WRAPPERS), inner
        )
    ),
    max_leaves=8,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(programs)
def test_any_nesting_comes_down_to_the_failing_statement(program):
    script = program + "\n" + ("" if shows_bug(program) else "raise ValueError\n")
    assert shrunk(script)[0] == "raise ValueError\n"
