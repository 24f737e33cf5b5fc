"""The builds print made-up times, so that no test depends on this machine's speed."""

from tests.support.demo import ends

SCRIPT = "import demo\nprint(f'took {demo.milliseconds():.2f} ms')\n"


def timed(demo, times):
    demo.releases(
        [f"import random\ndef milliseconds():\n    return {t} * random.uniform(0.97, 1.03)" for t in times]
    )
    return demo.bisect(SCRIPT, "1.0", f"1.{len(times) - 1}", symptom={"kind": "slowdown"})


def test_a_slowdown_is_found_with_its_ratio(demo):
    finding = timed(demo, [100, 100, 130, 130])
    assert (finding.symptom.kind, ends(finding)[0]) == ("slowdown", ("1.1", "1.2"))
    ratio = finding.introduced.ratio
    assert 1.2 < ratio.low <= ratio.value <= ratio.high < 1.4


def test_an_unchanged_series_claims_nothing(demo):
    finding = timed(demo, [100, 100, 100])
    assert (finding.outcome, ends(finding), finding.regression) == ("not-reproduced", [None, None], None)
    assert "bad" not in {build.verdict for build in finding.builds}
