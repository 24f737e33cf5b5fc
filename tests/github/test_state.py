import random

import pytest

from tests.support.findings import REPRO, SAMPLES, build
from triagebot.github.state import MAX_CHARACTERS, State, decode, encode, is_from_later_version, is_marked
from triagebot.model import replace

NOISE = random.Random(0).randbytes(MAX_CHARACTERS).hex()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_finding_survives_the_round_trip(name):
    state = State(digest="abc", finding=SAMPLES[name])
    assert decode(f"Text.\r\n\r\n{encode(state)}\r\n") == state


def test_no_text_can_close_the_html_comment():
    line = encode(State(digest="--> <b>", finding=replace(SAMPLES["both"], reason="--!> -->\n")))
    assert line.startswith("<!-- triagebot") and line.endswith(" -->")
    assert set(line[4:-3]).isdisjoint("->\n")


def test_a_large_finding_sheds_its_output_and_a_huge_one_is_left_out():
    large = replace(SAMPLES["both"], builds=(build("2.1.0", "bad", output=NOISE),))
    kept = decode(encode(State(digest="d", finding=large))).finding
    assert (kept.repro, kept.builds[0].output) == (REPRO, "")
    huge = replace(large, repro=replace(REPRO, script=NOISE))
    assert decode(encode(State(digest="d", finding=huge))) == State(digest="d")


def test_only_the_last_line_counts():
    line = encode(State(digest="d"))
    assert not is_marked(f"```\n{line}\n```")
    assert not is_marked(f"> {line}")


@pytest.mark.parametrize("data", ["", "AAAA", "not base64!", "é"])
def test_damaged_state_is_no_state(data):
    body = f"<!-- triagebot:v1 {data} -->"
    assert is_marked(body) and decode(body) is None and not is_from_later_version(body)
