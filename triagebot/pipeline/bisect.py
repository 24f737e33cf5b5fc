"""How far a bug reaches: releases first, then the nightlies between two of them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from itertools import pairwise

from triagebot.builds.catalog import Catalog
from triagebot.builds.install import Unusable
from triagebot.builds.listing import STALE
from triagebot.builds.timeline import Build
from triagebot.events import Searching
from triagebot.finding import Boundary
from triagebot.model import replace
from triagebot.pipeline.case import BOUNDARIES, Case
from triagebot.runs import slowdown
from triagebot.runs.line import Line
from triagebot.runs.schedule import once, prepare, settle
from triagebot.search.boundary import Search

PATCH_WEIGHT = 0.1  # the odds that a change came with a patch release, against a new series


def bisect(case: Case) -> None:
    """Search around the anchor, up to the user's good build on its side; with both bounds, only between."""
    trials, catalog, (good, bad) = case.trials, case.session.catalog, case.bounds
    assert trials.anchor
    worked = catalog.find(trials.repro.worked) if trials.repro.worked and not (good and bad) else None
    newest = [] if good and bad else _newest(catalog)
    case.note(**{f"newest_{build.channel}": build.version for build in newest})
    if (
        (trusted := (case.request.trusted and good) or worked)
        and trusted != trials.anchor
        and _is_printed(case)
    ):
        settle(trials, [trusted])
        _trust(case, trusted)

    for build in newest:
        prepare(trials, build)
    line = _line(catalog, trials.anchor, good, bool(good and bad))
    _search(case, line, trials.anchor, ("introduced", "fixed"), good, worked)
    _refine(case, "introduced")
    _refine(case, "fixed")
    if not (good and bad) or line[0] == next(iter(catalog.releases), None):
        _look_for_origin(case, line)
    if good and not case.finding.boundaries:
        _doubt_bound(case, good)
    settle(trials, newest)
    if not case.finding.fixed and any(_is_later_and_good(case, build) for build in newest):
        _search(case, line, trials.anchor, (None, "fixed"))  # both ends were bad, so the fix was passed over
        _refine(case, "fixed")
    _trust_agreeing_sides(case)
    _find_return(case)
    if trials.oracle.kind == "slowdown":
        case.note(**{name: _timed(case, getattr(case.finding, name)) for name in BOUNDARIES})


def _newest(catalog: Catalog) -> list[Build]:
    """The newest release and nightly, unless there are newer ones that cannot be used here."""
    releases = sorted([*catalog.releases, *catalog.left_out()], key=lambda build: build.number)[-1:]
    released = releases[0].date if releases else None
    nightlies = [b for b in catalog.nightlies[-1:] if not (b.date and released and released - b.date > STALE)]
    return [*(build for build in releases if build in catalog.releases), *nightlies]


def _search(
    case: Case,
    line: Sequence[Build],
    start: Build,
    names: tuple[str | None, str | None],
    good: Build | None = None,
    hint: Build | None = None,
) -> None:
    """Note both ends of the run of bad builds that holds `start` under these names, even if stopped."""
    trials, search = case.trials, _on_builds(case, line, start, good, hint)
    case.searched.update(line)
    case.lines.append(search)
    case.session.options.emit(Searching(tuple(search.search.names)))
    try:
        # A good build shows how long the script should take, which the other verdicts then go by.
        if trials.oracle.kind in ("hang", "slowdown"):
            (once if good else settle)(trials, [good or (hint if hint in line and hint else line[-1])])
        search.run()
    finally:
        case.note(**{name: found for name, found in zip(names, search.boundaries(), strict=True) if name})


def _on_builds(
    case: Case, line: Sequence[Build], start: Build, good: Build | None, hint: Build | None = None
) -> Line:
    trials, hints = case.trials, tuple(at for at, build in enumerate(line) if build == hint)
    weights = [0, *(PATCH_WEIGHT if _is_patch(before, build) else 1 for before, build in pairwise(line))]
    names = [build.version for build in line]
    search = Search(names, line.index(start), hints, weights, good=line.index(good) if good else None)
    return Line(
        trials,
        search,
        line.__getitem__,
        lambda at: trials.tally(line[at]) if trials.summary(line[at]).verdict else None,
        of_builds=True,
    )


def _is_patch(before: Build, build: Build) -> bool:
    is_release = before.channel == build.channel == "release"
    return is_release and before.number.release[:2] == build.number.release[:2]


def look_ahead(case: Case, bad: Build) -> None:
    """Run the build that will come next, while the one that should show the bug has its first runs."""
    trials, session = case.trials, case.session
    if trials.jobs == 1:
        return
    with contextlib.suppress(Unusable), session.installer.open(bad, trials.spec(bad).setup.needs) as opened:
        if (following := _first_after(case, bad)) and following != bad:
            prepare(trials, trials.spec_beside(following, bad, opened.packages))


def _first_after(case: Case, bad: Build) -> Build | None:
    """The first probe between two bounds. Without them, the newest build, which every search runs."""
    catalog, good = case.session.catalog, case.bounds[0]
    if not (good and case.request.bad):
        return next(reversed(_newest(catalog)), None)
    line = _line(catalog, bad, good, bounded=True)
    first = _on_builds(case, line, bad, good).first_probe()
    return None if first is None else line[first]


def _refine(case: Case, name: str) -> None:
    """Narrow a boundary down to nightlies, where they cover it."""
    catalog, coarse = case.session.catalog, getattr(case.finding, name)
    if not coarse:
        return
    before, after = map(case.session.find, (coarse.before, coarse.after))
    nightlies = (
        () if before.channel == after.channel == "nightly" else catalog.nightlies_between(before, after)
    )
    if not nightlies:
        return
    start, names = (before, (None, name)) if name == "fixed" else (after, (name, None))
    try:
        _search(case, [before, *nightlies, after], start, names)
    finally:
        finer = getattr(case.finding, name)
        ends = (
            [case.session.find(version).channel for version in (finer.before, finer.after)] if finer else []
        )
        # A release is off the main line, so next to a nightly it marks no range of commits.
        if ends.count("nightly") < (2 if before.channel == after.channel else 1):
            case.note(**{name: coarse})


def _find_return(case: Case) -> None:
    """Search between the fix and the newest bad build after it, if there is one."""
    fixed, position = case.finding.fixed, case.session.catalog.position
    bad = [build for build in case.trials.results() if case.trials.summary(build).hits]
    if fixed and position(bad[-1]) > position(good := case.session.find(fixed.after)):
        _search(case, _line_between(case.session.catalog, good, bad[-1]), bad[-1], ("returned", None), good)
        _refine(case, "returned")


def _is_printed(case: Case) -> bool:
    symptom = case.trials.oracle.symptom
    return bool(
        symptom and (symptom.evidence in ("output", "change", "reference", "flaw") or symptom.wants_error)
    )


def _trust(case: Case, good: Build) -> None:
    """Take what a build prints for the right output, where the report gave none."""
    trials = case.trials
    assert trials.anchor
    runs = [run for run, _ in trials.summary(good).judged if not (run.raised or run.was_stopped)]
    shown = trials.summary(trials.anchor).hits
    trials.use(
        trials.oracle.trusting(shown[0], runs, trials.references(trials.spec(good)))
        if shown
        else trials.oracle
    )


def _trust_agreeing_sides(case: Case) -> None:
    """If the builds before and after the reported output print the same, that is the right output."""
    trials, introduced, fixed = case.trials, case.finding.introduced, case.finding.fixed
    if introduced and fixed and (oracle := trials.oracle).symptom and oracle.symptom.evidence == "change":
        _trust(case, case.session.find(introduced.before))
        if trials.summary(case.session.find(fixed.after)).verdict != "good":
            trials.use(oracle)


def _timed(case: Case, boundary: Boundary | None) -> Boundary | None:
    """A slowdown's boundary counts only if its two builds, timed in fresh interpreters, really differ."""
    if not boundary:
        return None
    builds = sorted(
        map(case.session.find, (boundary.before, boundary.after)),
        key=lambda b: bool(case.trials.summary(b).hits),
    )
    ratio = slowdown.ratio(case.trials, *map(case.trials.spec, builds))
    return replace(boundary, ratio=ratio) if ratio else None


def _is_later_and_good(case: Case, build: Build) -> bool:
    position, anchor = case.session.catalog.position, case.trials.anchor
    return (
        bool(anchor and position(build) > position(anchor)) and case.trials.summary(build).verdict == "good"
    )


def _look_for_origin(case: Case, line: Sequence[Build]) -> None:
    """There is no regression if the bug is as old as the oldest build, or as what the script uses."""
    summaries = list(map(case.trials.summary, line))
    first = next((at for at, summary in enumerate(summaries) if summary.hits), None)
    if first is None or case.finding.introduced or case.bounds[0] in line[: first + 1]:
        return
    if first and not summaries[first - 1].judgement.lacking:
        return
    catalog, position = case.session.catalog, case.session.catalog.position
    older = [build for build in catalog.left_out() if position(build) < position(line[first])]
    if older and (not first or position(older[-1]) > position(line[first - 1])):
        return
    nightlies = catalog.nightlies_between(line[first - 1], line[first]) if first else ()
    if not nightlies:
        case.note(regression=False)
        return
    finer = [line[first - 1], *nightlies, line[first]]  # a new function may have worked in its first days
    _search(case, finer, finer[-1], ("introduced", None))
    _look_for_origin(case, finer)


@contextlib.contextmanager
def checking_good_bound(case: Case) -> Iterator[None]:
    """Run the user's good build beside this block, if the search has found its answer without."""
    good = case.bounds[0]
    unrun = [good] if good and not case.trials.summary(good).verdict else []
    for build in unrun:
        prepare(case.trials, build)
    yield
    once(case.trials, unrun)
    for build in unrun:
        if case.trials.summary(build).hits:
            _doubt_bound(case, build)


def _doubt_bound(case: Case, good: Build) -> None:
    result = case.trials.result(good)
    if result.verdict == "bad" and case.trials.oracle.kind != "slowdown":
        case.doubt(f"{good.version} was given as good, but it shows the bug too; try a bound further out")
    elif result.verdict in ("other", "unusable"):
        case.doubt(f"{good.version} was given as good, but could not be judged: {result.detail}")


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
    listed = nightlies or (start,)
    first, last = position(listed[0]), position(listed[-1])
    return sorted(
        {*nightlies, start, *(b for b in releases if not first <= position(b) <= last)}, key=position
    )


def _line_between(catalog: Catalog, one: Build, other: Build) -> list[Build]:
    """Two builds and those between them: releases, unless both are nightlies."""
    first, last = sorted((one, other), key=catalog.position)
    if first.channel == last.channel == "nightly":
        return [first, *catalog.nightlies_between(first, last), last]
    low, high = catalog.position(first), catalog.position(last)
    return [first, *(build for build in catalog.releases if low < catalog.position(build) < high), last]
