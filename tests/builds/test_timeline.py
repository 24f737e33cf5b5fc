from datetime import datetime, timedelta, timezone

import pytest
from packaging.version import Version

from triagebot.builds.timeline import Build, Timeline, date_in
from triagebot.builds.wheel import Wheel


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def build(version, channel="release", date=None):
    wheel = Wheel(f"demo-{version}-py3-none-any.whl", version)
    return Build(version, channel, day(date) if date else date_in(version), wheel, "")


def daily(base, first, last):
    days = [day(first) + timedelta(days=n) for n in range((day(last) - day(first)).days + 1)]
    return [build(f"{base}.dev{each:%Y%m%d}", "nightly") for each in days]


def ends(builds):
    return builds[0].version, builds[-1].version


BUMPED = daily("2.9.0", "2025-08-01", "2025-09-09") + daily("2.10.0", "2025-09-10", "2025-12-14")
BUMPED += daily("2.11.0", "2025-12-15", "2026-01-31")
RELEASED = {"2.7.0": "2025-04-22", "2.8.0": "2025-08-06", "2.9.0": "2025-10-14", "2.9.1": "2025-11-11"}
RELEASED["2.10.0"] = "2026-01-20"


@pytest.fixture(params=["dated", "undated"])
def torch(request):
    releases = {v: build(v, date=date if request.param == "dated" else None) for v, date in RELEASED.items()}
    return Timeline(releases.values(), reversed(BUMPED)), releases


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("2.9.0.dev20250801", day("2025-08-01")),
        ("3.7.0.dev2024121503", day("2024-12-15T03:00")),
        ("2025.4.1", day("2025-04-01")),
        ("0.8.0", None),
        ("1.0.dev20251399", None),
    ],
)
def test_date_in_a_version(version, expected):
    assert date_in(version) == expected


def test_a_release_sits_at_the_base_bump(torch):
    timeline, releases = torch
    order = [each.version for each in sorted([*releases.values(), *BUMPED], key=timeline.position)]
    assert order[:3] == ["2.7.0", "2.8.0", "2.9.0.dev20250801"]
    at = order.index("2.9.0")
    assert order[at - 1 : at + 3] == ["2.9.0.dev20250909", "2.9.0", "2.9.1", "2.10.0.dev20250910"]


def test_nightlies_between_releases_go_from_bump_to_bump(torch):
    timeline, releases = torch
    found = timeline.between(releases["2.9.1"], releases["2.10.0"])
    assert ends(found) == ("2.10.0.dev20250910", "2.10.0.dev20251214")


def test_no_nightlies_between_patches_or_releases_older_than_all(torch):
    timeline, releases = torch
    assert timeline.between(releases["2.9.0"], releases["2.9.1"]) == ()
    assert timeline.between(releases["2.7.0"], releases["2.8.0"]) == ()


def test_nightlies_as_bounds_are_exact(torch):
    assert torch[0].between(BUMPED[3], BUMPED[6]) == (BUMPED[4], BUMPED[5])


def test_a_base_that_lags_the_release_gives_way_to_dates():
    nightlies = daily("3.5.0", "2024-08-12", "2024-10-02") + daily("3.6.0", "2024-10-03", "2024-11-25")
    before, after = build("3.5.0", date="2024-08-12"), build("3.6.0", date="2024-10-03")
    timeline = Timeline([before, after], nightlies)
    assert ends(timeline.between(before, after)) == ("3.5.0.dev20240813", "3.6.0.dev20241003")


def test_patches_with_nightlies_of_their_own_came_from_main():
    nightlies = daily("0.5.1", "2025-09-01", "2025-09-10") + daily("0.5.2", "2025-09-11", "2025-09-20")
    before, after = build("0.5.1", date="2025-09-10T12:00"), build("0.5.2", date="2025-09-20T12:00")
    assert set(Timeline([before, after], nightlies).between(before, after)) >= set(nightlies[10:])


def test_calendar_nightlies_go_by_date_and_a_stray_by_its_upload():
    dates = {"2025.10.1": None, "0.8.0": "2025-04-20", "2025.4.10": None, "2025.9.30": None}
    timeline = Timeline([], [build(version, "nightly", date) for version, date in dates.items()])
    assert [each.version for each in timeline.nightlies] == ["2025.4.10", "0.8.0", "2025.9.30", "2025.10.1"]


def test_numbered_nightlies_need_no_dates():
    nightlies = [build(f"1.{minor}.dev{n}", "nightly") for minor in (1, 2) for n in (1, 2, 10)]
    releases = [build("1.0"), build("1.1")]
    timeline = Timeline(releases, nightlies)
    builds = [*releases, *nightlies]
    assert sorted(builds, key=timeline.position) == sorted(builds, key=lambda each: each.number)
    assert ends(timeline.between(*releases)) == ("1.1.dev1", "1.1.dev10")


@pytest.mark.parametrize(
    ("version", "date", "expected"),
    [
        ("2.10.0a0", "2025-09-26T12:00", ["2.10.0.dev20250926", "2.10.0.dev20250927", "2.10.0", "2.9.1"]),
        ("2.8.0.dev20250501", None, ["2.8.0", "2.7.0"]),
        ("2.7.1", None, ["2.7.0", "2.8.0"]),
        ("1.13.0", None, ["2.7.0"]),
        (None, "2025-05-01", ["2.7.0", "2.8.0"]),
        (None, None, ["2.10.0", "2.11.0.dev20260131"]),
    ],
)
def test_builds_around_one_that_is_missing(version, date, expected):
    timeline = Timeline([build(v, date=when) for v, when in RELEASED.items()], BUMPED)
    found = timeline.around(version and Version(version), date and day(date))
    assert [each.version for each in found] == expected
