"""The first part of a sweep: what is open, and which of it needs a run. No repro runs here."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from triagebot.config import Profile
from triagebot.github import state
from triagebot.github.issues import as_issue, off_limits
from triagebot.github.tracker import Ticket, Tracker
from triagebot.issue.reader import read
from triagebot.model import Model, fingerprint, replace
from triagebot.pipeline.identity import digest_of
from triagebot.pipeline.publish import missing_labels, unrun_finding
from triagebot.pipeline.reports import report_of
from triagebot.report.labels import is_routed
from triagebot.repro import load_repro
from triagebot.sweep.digest import Row, describe
from triagebot.sweep.ledger import Entry, Ledger, last_judged

REPROS = Path("repros")
MAX_SHARDS = 200  # an Actions matrix holds 256 jobs, and each device may add a partly filled one


class Survey(Model):
    entries: dict[str, Entry]
    work: tuple[str, ...]  # the entries to run
    rows: tuple[Row, ...]  # those that could not be read, or have to wait


class Shard(Model):
    runner: str
    work: tuple[str, ...]


def survey(tracker: Tracker | None, ledger: Ledger, profile: Profile, most_new: int) -> Survey:
    """Bring the ledger up to date, and choose every known repro and `most_new` untriaged issues."""
    entries, rows = {}, []
    for name, look in _subjects(tracker, ledger, profile):
        try:
            entry = look()
        except Exception as error:  # one bad issue never stops the rest
            entry = None
            rows.append(Row(name=name, news="failed", text=describe(error)))
        else:
            rows += [] if entry else [Row(name=name, news="waiting")]
        if entry := entry or ledger.entries.get(name):
            entries[name] = entry

    unread = {row.name for row in rows}
    due = [n for n, e in entries.items() if n not in unread and (e.is_new or last_judged(e.finding))]
    # Newest first, except that issues which keep failing must not take every place.
    new = [name for name in due if entries[name].is_new and not entries[name].repro]
    waiting = set(sorted(new, key=lambda name: entries[name].failures)[most_new:])
    rows += [Row(name=name, news="waiting") for name in new if name in waiting]
    return Survey(entries=entries, work=tuple(n for n in due if n not in waiting), rows=tuple(rows))


def shards(survey: Survey, profile: Profile) -> list[Shard]:
    """The work, split by the runner that its device needs and then by what one machine can do."""
    size = max(profile.github.sweep_shard_size, math.ceil(len(survey.work) / MAX_SHARDS))
    by_runner: dict[str, list[str]] = {}
    for name in sorted(survey.work, key=lambda name: survey.entries[name].locality):
        by_runner.setdefault(profile.github.runner_for(survey.entries[name].device), []).append(name)
    return [
        Shard(runner=runner, work=tuple(names[start : start + size]))
        for runner, names in by_runner.items()
        for start in range(0, len(names), size)
    ]


def _subjects(
    tracker: Tracker | None, ledger: Ledger, profile: Profile
) -> Iterator[tuple[str, Callable[[], Entry | None]]]:
    """Each issue and file, and how to get its entry."""
    # By number, since an issue that is opened meanwhile pushes another onto a second page.
    tickets = {ticket.number: ticket for ticket in tracker.open_tickets()} if tracker else {}
    for number, ticket in tickets.items():
        if tracker and not off_limits(ticket, number, tracker, profile):
            yield f"#{number}", partial(_issue, ticket, ledger.entries.get(f"#{number}"), tracker, profile)
    for path in sorted(REPROS.rglob("*.py")):
        known = ledger.entries.get(path.as_posix())
        yield path.as_posix(), partial(_file, path, known, tracker, set(tickets))


def _issue(ticket: Ticket, known: Entry | None, tracker: Tracker, profile: Profile) -> Entry | None:
    """None when reading it would use up requests that posting needs."""
    stamp = fingerprint(ticket.model_dump_json(include={"title", "body", "comments", "updated_at"}))
    if known and known.stamp == stamp:
        return known
    if ticket.comments != 0 and tracker.api.running_low:
        return None
    comments = tracker.comments(ticket.number) if ticket.comments != 0 else []
    own = tracker.own_comments(comments)
    reading = read(report_of(as_issue(ticket, comments, tracker)), profile)
    if any(state.is_from_later_version(comment.body) for comment in own):
        return Entry(stamp=stamp)
    if not (reading.runnable or reading.links):
        finding = unrun_finding(reading)
        # With no run, the bot knows less than whoever has routed the issue already.
        if is_routed(ticket.label_names, profile) or not missing_labels(finding, ticket, tracker, profile):
            return Entry(stamp=stamp)
        return Entry(stamp=stamp, issue=ticket.number, finding=finding, unposted="triaged")

    digest, posted = digest_of(reading), state.decode(own[0].body) if own else None
    entry = Entry(
        stamp=stamp,
        digest=digest,
        issue=ticket.number,
        device=reading.device,
        version=reading.version,
        kind=reading.symptom and reading.symptom.kind,
    )
    if known and known.digest == digest and known.unposted:
        return replace(known, stamp=stamp)
    if posted and posted.digest == digest:
        # A publisher may have failed after its comment: before the labels, or before deleting a duplicate.
        unfinished = posted.finding and (own[1:] or missing_labels(posted.finding, ticket, tracker, profile))
        return replace(
            entry, triaged=True, finding=posted.finding, unposted="triaged" if unfinished else None
        )
    return replace(known, stamp=stamp) if known and known.digest == digest else entry


def _file(path: Path, known: Entry | None, tracker: Tracker | None, still_open: set[int]) -> Entry:
    repro = load_repro(path)
    digest = fingerprint(repro.identity())
    # One that has never shown its bug is tried afresh each time, since it is there to be watched.
    if not (known and known.digest == digest and last_judged(known.finding)):
        known = Entry(stamp=digest, digest=digest, repro=repro, device=repro.device, version=repro.version)
    # A file speaks for its issue once that is closed; until then the issue's own repro does.
    repository, _, number = (repro.issue or "").partition("#")
    ours = tracker and repository.lower() == tracker.repository.lower() and number.isdecimal()
    return replace(known, issue=int(number) if ours and int(number) not in still_open else None)
