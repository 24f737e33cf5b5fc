"""Hostile text, and a reading of Markdown that finds whatever GitHub or a workflow would act on."""

import re

from hypothesis import strategies as st
from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *("@octocat", "@org/team", "#12", "GH-12", "acme/demo#12", "deadbeef12", "&#64;octocat", "a@b.example"),
    *("https://evil.example/x", "www.evil.example", "[a](b)", "![a](b)", "[a]: b", "<img src=x>"),
    *("</details>", "<details>", "<!-- triagebot", "<!--", "-->", "::error::", "##[error]", "`" * 300),
    *("```", "~~~", "\x1b[31m", "\x1b]0;", "1.", "---", "**", "    ", "word", "12"),
    *"\n\r\t `\\*_|#:@$[]<>-+=!&\x00\x85\u2028\u202e\u200b",
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join)
LIVE = re.compile(r"@\w|#\d|gh-\d|://|www\.|\b[0-9a-f]{7,40}\b", re.IGNORECASE)


def assert_inert(text):
    """Nothing in the raw text is a command, a terminal escape or the hidden state."""
    assert "<!--" not in text
    assert "##[" not in text
    assert not any(row.lstrip().startswith("::") for row in text.splitlines())
    assert all(c.isprintable() or c in "\n\t" for c in text)


def inline_tokens(text):
    return [child for token in PARSER.parse(text) for child in token.children or ()]


def assert_nothing_autolinks(text):
    in_link = False
    for token in inline_tokens(text):
        in_link = token.type == "link_open" or (in_link and token.type != "link_close")
        assert in_link or token.type != "text" or not LIVE.search(token.content)
