import pytest
from hypothesis import given

from tests.report.markup import PARSER, assert_inert, assert_nothing_autolinks, hostile, inline_tokens
from triagebot.report.markdown import code, escape, fence


@given(hostile)
def test_escaped_text_is_only_text_and_code(text):
    escaped = escape(text)
    assert_inert(escaped)
    assert_nothing_autolinks(escaped)
    assert [t.type for t in PARSER.parse(escaped)] in ([], ["paragraph_open", "inline", "paragraph_close"])
    assert {t.type for t in inline_tokens(escaped)} <= {"text", "code_inline"}


@given(hostile)
def test_code_is_one_span(text):
    assert_inert(code(text))
    assert [t.type for t in inline_tokens(code(text))] == ["code_inline"]


@given(hostile)
def test_a_fence_holds(text):
    assert_inert(fence(text))
    assert [t.type for t in PARSER.parse(fence(text) + "\n---")] == ["fence", "hr"]


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("Fix max_pool2d on 2.1.0", "Fix max_pool2d on 2.1.0"),
        ("Fix `a*b` (#12), thanks @octocat.", "Fix `a*b` (`#12`), thanks `@octocat`."),
        ("[inductor] __init__", r"\[inductor\] \_\_init\_\_"),
        ("\x1b[31mred\x1b[0m", "red"),
    ],
)
def test_escaped_text_stays_readable(text, escaped):
    assert escape(text) == escaped


def test_an_ordinary_script_is_unchanged():
    script = 'x = a[::2] @ b  # é\nif x:\n\tprint("```")\n'
    assert PARSER.parse(fence(script, "python"))[0].content == script


def test_a_fence_is_short_enough_for_github_to_count():
    assert "`" * 80 not in fence("`" * 300)
