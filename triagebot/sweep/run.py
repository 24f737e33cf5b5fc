"""A pass over the open issues and repros/: survey them, run what is due, and post what changed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path

from triagebot.config import Options, Profile
from triagebot.github.api import may_contact
from triagebot.github.issues import home_repository
from triagebot.github.tracker import Tracker
from triagebot.model import replace, save_json
from triagebot.pipeline.duplicates import Archive
from triagebot.pipeline.publish import Posted, gets_only_labels, post
from triagebot.report.comment import is_chosen, worth_posting
from triagebot.report.summary import headline
from triagebot.sweep.digest import Digest, Row, describe
from triagebot.sweep.ledger import Entry, Ledger, load_ledger
from triagebot.sweep.rounds import Result, rounds
from triagebot.sweep.survey import Survey, survey


def sweep(options: Options, posting: bool = False) -> Digest:
    """The whole sweep, on this machine."""
    profile, repository = options.profile, home_repository(options.profile)
    tracker = Tracker(repository, options.pypi_only) if posting or may_contact(options.pypi_only) else None
    if tracker and posting:
        tracker.api.require_token()
    ledger = options.cache_dir / "sweeps" / f"{repository.lower()}.json"
    found = survey(tracker, load_ledger(ledger), profile, most_new=profile.github.daily_runs)
    with closing(rounds(found.work, found.entries, options, minutes=math.inf)) as results:
        digest = settle(found, results, tracker if posting else None, profile, ledger, reader=tracker)
    return digest if tracker else replace(digest, notes=("Issues were not read, because of --pypi-only.",))


def settle(
    found: Survey,
    results: Iterable[tuple[str, Result]],
    tracker: Tracker | None,
    profile: Profile,
    ledger: Path,
    reader: Tracker | None = None,
) -> Digest:
    """Post the news, up to the cap, and note it in the ledger. Without a tracker, write nothing.

    A dry run looks for duplicates among closed issues too if it has a `reader`.
    """
    entries, written, unsure = dict(found.entries), set[str](), 0
    archive = Archive(home_repository(profile), tracker or reader)
    for entry in entries.values():
        _file_away(entry, archive)
    rows = {name: Row(name=name, news="waiting") for name in found.work}
    told: set[str] = set()
    # Reports that only get labels come last, so that a backlog of them holds back no comment.
    late, unrun = _unposted(entries, ran=True), _unposted(entries, ran=False)
    for name, result in chain(late, results, _newly_linked(entries, rows, archive), unrun):
        entry, posted = entries[name], None
        if result.finding and entry.issue and not _is_late(entry, result):
            duplicates, _ = archive.duplicates(result.finding, entry.issue)
            result = replace(result, finding=replace(result.finding, duplicates=duplicates))
        try:
            posted = _tell(entry, result, tracker, profile, archive)
            row = Row(name=name, news=result.news, text=result.text, action=posted.what)
            written.update([name] * posted.wrote)
        except Exception as error:  # one bad issue never stops the rest
            row = Row(name=name, news="failed", text=describe(error))
            unsure += not entry.unposted  # the comment may have been written, so it counts towards the cap
        entries[name] = _noted(entry, result, posted)
        _file_away(entries[name], archive)
        if result.finding and (noted := entries[name].finding):
            row = replace(row, duplicates=noted.duplicates)
        if not posted or posted.wrote:
            told.add(name)
            rows[name] = row
        elif name not in told and not _is_late(entry, result):  # a late post is news only if it wrote
            rows[name] = row
        if len(written) + unsure >= profile.github.sweep_posts:
            break
    if tracker:
        save_json(Ledger(entries=entries), ledger)
    return Digest(
        repository=home_repository(profile),
        seen=len(entries.keys() | {row.name for row in found.rows}),
        posts=len(written),
        dry_run=not tracker,
        rows=(*rows.values(), *found.rows),
    )


def _unposted(entries: Mapping[str, Entry], ran: bool) -> list[tuple[str, Result]]:
    """What earlier sweeps and publishers found, but could not write in full; or what needed no run."""
    return [
        (name, Result(news=entry.unposted, text=headline(entry.finding), finding=entry.finding))
        for name, entry in entries.items()
        if entry.unposted and entry.finding and bool(entry.digest) == ran
    ]


def _file_away(entry: Entry, archive: Archive) -> None:
    if entry.issue and entry.finding and entry.finding.outcome != "no-repro" and not entry.repro:
        archive.add(entry.issue, entry.finding)


def _newly_linked(
    entries: dict[str, Entry], rows: Mapping[str, Row], archive: Archive
) -> Iterator[tuple[str, Result]]:
    """Issues that were triaged before an earlier one that they repeat. Their entries get the link."""
    for name, entry in list(entries.items()):
        if not (entry.issue and entry.finding) or entry.repro or entry.unposted:
            continue
        named = {each.issue.lower() for each in entry.finding.duplicates}
        known = archive.known_duplicates(entry.finding, entry.issue)
        if new := [each for each in known if each.issue.lower() not in named]:
            finding = replace(entry.finding, duplicates=(*entry.finding.duplicates, *new))
            entries[name] = replace(entry, finding=finding)
            news = rows[name].news if name in rows and rows[name].news in ("fixed", "back") else "triaged"
            yield name, Result(news=news, text=headline(finding), finding=finding)


def _is_late(entry: Entry, result: Result) -> bool:
    return result.finding is not None and result.finding is entry.finding


def _tell(
    entry: Entry, result: Result, tracker: Tracker | None, profile: Profile, archive: Archive
) -> Posted:
    # What a file's first run shows is no news to its closed issue.
    if not (result.finding and entry.issue) or (entry.repro and entry.is_new):
        return Posted("")
    if not tracker:
        if gets_only_labels(result.finding, profile):
            return Posted("would add labels", wrote=True)
        is_due = worth_posting(result.finding) and is_chosen(result.finding, profile)
        return Posted("would post", wrote=True) if is_due else Posted("")
    digest = "" if entry.repro else entry.digest
    return post(result.finding, tracker, entry.issue, profile, digest, result.news == "back", archive)


def _noted(entry: Entry, result: Result, posted: Posted | None) -> Entry:
    """`posted` is None if posting failed."""
    if result.finding:
        finding = posted.shown if posted and posted.shown and not entry.repro else result.finding
        unposted = result.news if not posted or posted.outdated else None
        checked = entry.checked if _is_late(entry, result) else None
        return replace(entry, triaged=True, finding=finding, checked=checked, failures=0, unposted=unposted)
    if result.newest:
        return replace(entry, checked=result.newest.version)
    return entry if result.news == "waiting" else replace(entry, failures=entry.failures + 1)
