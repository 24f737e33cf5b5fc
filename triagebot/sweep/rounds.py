"""The part of a sweep that runs repros. It writes nothing to GitHub."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from itertools import takewhile

from packaging.version import Version

from triagebot import bisect
from triagebot.claims import conclude, only_changed
from triagebot.config import Options
from triagebot.errors import UsageError
from triagebot.finding import BuildResult, Finding
from triagebot.github.issues import fetch
from triagebot.model import Model, replace
from triagebot.pipeline.case import Request
from triagebot.pipeline.reports import report_of
from triagebot.pipeline.run import run
from triagebot.pipeline.triage import investigate, triage
from triagebot.report.summary import headline
from triagebot.runs.session import default_jobs
from triagebot.shared import Shared
from triagebot.sweep import glance
from triagebot.sweep.digest import News, describe
from triagebot.sweep.ledger import Entry, last_judged
from triagebot.sweep.progress import begin

SHARD_MINUTES = 320  # a shard's step is killed after 340
MOST_SEARCHES = 4  # at once; each keeps its boundaries' builds on disk


class Result(Model):
    news: News
    text: str
    finding: Finding | None = None  # set when there is something new to say
    newest: BuildResult | None = None  # set when the newest build was judged


def rounds(
    work: Sequence[str], entries: Mapping[str, Entry], options: Options, minutes: float = SHARD_MINUTES
) -> Generator[tuple[str, Result], None, None]:
    """Run each entry, in an order that keeps the builds it needs in the cache. Closing it stops the work.

    Every known repro has its turn on the newest build before any search can evict that. Searches for
    what changed come next, all near the newest build, and then new reports, neighbours by version.
    An entry that might not end within `minutes` is left waiting.
    """
    with Shared() as shared:
        options = dataclasses.replace(options, answer_on_interrupt=False, shared=shared)
        yield from _rounds(work, entries, options, shared, minutes)


def _rounds(
    work: Sequence[str], entries: Mapping[str, Entry], options: Options, shared: Shared, minutes: float
) -> Iterator[tuple[str, Result]]:
    deadline = time.monotonic() + 60 * minutes

    def budget(searches: int) -> float:
        """No entry gets more than half of the time, or a long limit would keep it waiting in every sweep."""
        return min(options.profile.limits.search_minutes, minutes / 2 / searches)

    def has_time(searches: int) -> bool:
        return time.monotonic() + 60 * budget(searches) * searches <= deadline

    def attempt(name: str, step: Callable[..., Result], *more: BuildResult) -> Result:
        # Tracing a change may need a whole search too, and so may a CPU that stands in for a device.
        searches = 2 if step is _trace or entries[name].device != "cpu" else 1
        if not has_time(searches):
            return Result(news="waiting", text="Its shard had no time left for it.")
        try:
            return step(entries[name], begin(name, _within(budget(searches), options)), *more)
        except Exception as error:  # one bad issue never stops the rest
            return Result(news="failed", text=describe(error))

    def each(names: Sequence[str], search: Callable[[str], Result]) -> Iterator[tuple[str, Result]]:
        """One search leaves jobs idle, or spends them on guesses, so several run at once where they may."""
        alone = [name for name in names if entries[name].runs_alone or options.build]
        most = min(options.jobs or default_jobs(options), MOST_SEARCHES)
        for group, width in (([name for name in names if name not in alone], most), (alone, 1)):
            yield from shared.side_by_side(lambda name: (name, search(name)), group, width)

    names = sorted(work, key=lambda name: entries[name].locality)
    known, changed = [name for name in names if not entries[name].is_new], dict[str, BuildResult]()
    plain = takewhile(lambda _: has_time(1), glance.in_order(entries, known))
    for name, seen in glance.unchanged(entries, plain, _within(budget(1), options)):
        known.remove(name)
        yield name, _unchanged(seen)
    for name, result in each(known, lambda name: attempt(name, _recheck)):
        if result.newest and result.news != "unchanged":
            changed[name] = result.newest
        else:
            yield name, result
    yield from each(list(changed), lambda name: attempt(name, _trace, changed[name]))
    yield from each([name for name in names if entries[name].is_new], lambda name: attempt(name, _triage))


def _within(minutes: float, options: Options) -> Options:
    limits = replace(options.profile.limits, search_minutes=minutes)
    return dataclasses.replace(options, profile=replace(options.profile, limits=limits))


def _triage(entry: Entry, options: Options) -> Result:
    if entry.repro:
        finding = bisect(entry.repro, options)
    else:
        finding = triage(report_of(fetch(str(entry.issue), options.profile, options.pypi_only)), options)
        if finding.digest != entry.digest:
            return Result(news="waiting", text="Its repro was edited during the sweep.")
    return Result(news="triaged", text=headline(finding), finding=finding)


def _recheck(entry: Entry, options: Options) -> Result:
    last = last_judged(entry.finding)
    assert last and entry.finding and entry.finding.repro
    check = run(entry.finding.repro, options, ["newest"])
    newest = check.builds[-1] if check.builds else None
    if not newest or newest.verdict not in ("good", "bad"):
        return Result(news="unclear", text=headline(check))
    if Version(newest.version) < Version(last.version):  # as when the nightly index is down
        return Result(news="unclear", text=f"The newest build in reach is older than {last.version}.")
    if newest.verdict == last.verdict:
        return _unchanged(newest)
    return Result(news="fixed" if newest.verdict == "good" else "back", text=headline(check), newest=newest)


def _unchanged(newest: BuildResult) -> Result:
    return Result(news="unchanged", text=f"Still {newest.verdict} on {newest.version}.", newest=newest)


def _trace(entry: Entry, options: Options, newest: BuildResult) -> Result:
    """Find where the verdict changed. One odd run is no news: the search has to bear it out."""
    earlier, last = entry.finding, last_judged(entry.finding)
    assert last and earlier and earlier.repro
    since, mended = entry.checked or last.version, newest.verdict == "good"
    good, bad = (newest.version, since) if mended else (since, newest.version)
    try:
        search = investigate([earlier.repro], options, Request(good, bad, trusted=False))
    except UsageError:  # the index has dropped the nightly that was last checked
        finding = bisect(earlier.repro, options)
    else:
        finding = _up_to(_fixed(earlier, last, search) if mended else _back(earlier, search), newest)
        if only_changed(search) and not only_changed(earlier):  # only a whole search can tell what is right
            finding = bisect(earlier.repro, options)
    now = last_judged(finding)
    if not (
        now
        and now.verdict == newest.verdict
        and (finding.fixed if mended else finding.returned or finding.introduced)
    ):
        text = f"One run on {newest.version} was {newest.verdict}, but a search did not bear that out."
        return Result(news="unclear", text=text)
    news: News = "triaged" if only_changed(finding) else "fixed" if mended else "back"
    return Result(news=news, text=headline(finding), finding=conclude(finding))


def _fixed(earlier: Finding, last: BuildResult, search: Finding) -> Finding:
    """The earlier finding carried on to the fix, since the nightlies behind its cause may be gone by now."""
    builds = (*takewhile(lambda build: build != last, earlier.builds), last, *search.builds)
    timeline = (*takewhile(lambda version: version != last.version, earlier.timeline), last.version)
    return replace(
        earlier,
        introduced=earlier.returned or earlier.introduced,
        fixed=search.fixed,
        returned=None,
        builds=tuple({build.version: build for build in builds}.values()),
        timeline=tuple(dict.fromkeys(timeline + search.timeline)),
        minimized=None,  # it was never checked on this boundary
    )


def _back(earlier: Finding, search: Finding) -> Finding:
    gone = f" It had been gone since {earlier.fixed.after}." if earlier.fixed else ""
    notes = (f"This bug has come back.{gone}", *search.notes)
    return replace(search, notes=notes)


def _up_to(finding: Finding, newest: BuildResult) -> Finding:
    nightly, release = (newest.version, None) if newest.channel == "nightly" else (None, newest.version)
    return replace(finding, newest_nightly=nightly, newest_release=release)
