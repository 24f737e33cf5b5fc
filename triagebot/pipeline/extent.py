"""How far a bug reaches: which builds to search, and what the search lets the report say."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from triagebot.builds.catalog import Catalog
from triagebot.builds.timeline import Build
from triagebot.finding import Boundary
from triagebot.pipeline.boundaries import End, refine, search
from triagebot.pipeline.runs import slowdown
from triagebot.pipeline.runs.bench import Bench


@dataclass(frozen=True)
class Crossing:
    """Two builds with opposite verdicts, the older first."""

    before: Build
    after: Build
    boundary: Boundary


@dataclass(frozen=True)
class Extent:
    searched: list[Build]
    newest: Mapping[str, str]  # by channel
    introduced: Crossing | None = None
    fixed: Crossing | None = None
    regression: bool | None = None
    doubt: str | None = None  # why the user's good build is no bound


def find_extent(bench: Bench, good: Build | None, bounded: bool) -> Extent:
    """Search around the bench's anchor, as far as `good` on its side; if `bounded`, only between the two."""
    catalog = bench.lab.catalog
    line = _line(catalog, bench.anchor, good, bounded)
    newest = [] if bounded else [*catalog.releases[-1:], *catalog.nightlies[-1:]]
    ends = search(bench, line, bench.anchor, good)
    (first, earlier), (last, later) = (refine(bench, end) for end in ends)
    bench.settle(newest)
    introduced, fixed = _crossing(bench, first), _crossing(bench, last)
    # With one end of the line set by the user, only the oldest release shows that nothing came before.
    reaches_back = not bounded or first.bad == next(iter(catalog.releases), None)
    ancient = reaches_back and _is_ancient(bench, first) and good not in (first.bad, *first.between)
    return Extent(
        searched=[*line, *earlier, *later],
        newest={build.channel: build.version for build in newest},
        introduced=introduced,
        fixed=fixed,
        regression=True if introduced else False if ancient else None,
        doubt=_doubt(bench, good) if good and not (introduced or fixed) else None,
    )


def _line(catalog: Catalog, start: Build, good: Build | None, bounded: bool) -> list[Build]:
    line = _whole_line(catalog, start)
    if not good:
        return line
    inner, at = _line_between(catalog, start, good), line.index(start)
    if bounded:
        return inner
    return inner + line[at + 1 :] if inner[0] == good else line[:at] + inner


def _whole_line(catalog: Catalog, start: Build) -> list[Build]:
    """The builds of `start`'s channel, carried on at either end by the other's."""
    releases, nightlies, position = catalog.releases, catalog.nightlies, catalog.position
    if start.channel == "release":
        line = sorted({*releases, start}, key=lambda build: build.number)
        return line + [build for build in nightlies[-1:] if position(build) > position(line[-1])]
    line = sorted({*nightlies, start}, key=position)
    older = [build for build in releases if position(build) < position(line[0])]
    return older + line + [build for build in releases if position(build) > position(line[-1])]


def _line_between(catalog: Catalog, one: Build, other: Build) -> list[Build]:
    """Two builds and those between them: releases, unless both are nightlies."""
    first, last = sorted((one, other), key=catalog.position)
    if first.channel == last.channel == "nightly":
        return [first, *catalog.nightlies_between(first, last), last]
    inside = [
        b for b in catalog.releases if catalog.position(first) < catalog.position(b) < catalog.position(last)
    ]
    return [first, *inside, last]


def _crossing(bench: Bench, end: End) -> Crossing | None:
    """A slowdown's counts only if its two builds, timed in fresh interpreters, really differ."""
    if not end.good:
        return None
    ratio = None
    if bench.symptom.evidence == "timing":
        with bench.lab.interruptible(), bench.rig(end.good) as fast, bench.rig(end.bad) as slow:
            ratio = slowdown.ratio(bench.lab, fast, slow)
        if not ratio:
            return None
    before, after = sorted((end.good, end.bad), key=bench.lab.catalog.position)
    between = tuple(build.version for build in end.between)
    confidence = min(0.999, round(end.confidence, 4))
    boundary = Boundary(
        before=before.version, after=after.version, confidence=confidence, between=between, ratio=ratio
    )
    return Crossing(before, after, boundary)


def _is_ancient(bench: Bench, end: End) -> bool:
    """Whether the bug is as old as the oldest build, or as what the script uses."""
    return not end.good and end.settled and (not end.between or bench.record(end.between[-1]).lacking)


def _doubt(bench: Bench, good: Build) -> str | None:
    record = bench.record(good)
    if record.verdict == "bad":
        return f"{good.version} was given as good, but it shows the bug too; try a bound further out"
    if record.verdict in ("other", "unusable"):
        return f"{good.version} was given as good, but could not be judged: {record.detail}"
    return None
