"""From a boundary's two builds to the pull request between them."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from triagebot.blame.clone import open_history, project_url
from triagebot.blame.clues import Clues
from triagebot.blame.confirm import Confirmation, Run, Side, confirm
from triagebot.blame.history import History, HistoryError
from triagebot.blame.layout import is_inert, layout_of
from triagebot.blame.lines import changed_functions
from triagebot.blame.locate import by_files, by_sha, embedded_sha
from triagebot.blame.overlay import Edits, Wheel, write_overlay
from triagebot.blame.rank import rank
from triagebot.blame.source import Source
from triagebot.blame.span import Span, span_between
from triagebot.blame.suspects import recipe, suspects_of
from triagebot.builds.timeline import Build
from triagebot.config import Options, Profile
from triagebot.events import Working
from triagebot.finding import Boundary
from triagebot.footprint import Footprint
from triagebot.model import replace
from triagebot.pipeline.bench import Bench

Files = Callable[[Build], AbstractContextManager[Path]]


def explain(boundary: Boundary, before: Build, after: Build, bench: Bench) -> Boundary:
    """`boundary`, with its commits and suspects. Without history it has the changed functions instead."""
    options, profile = bench.options, bench.options.profile
    clues = clues_of(before, after, bench)
    embedded = [embedded_sha(source.read, profile) for source in (clues.before, clues.after)]
    boundary = replace(boundary, functions=changed_functions(clues))
    try:
        history = open_history(options, embedded, bench.remaining)
        span, notes = find_span(
            history, (before, after), embedded, lambda b: nullcontext(bench.site(b)), profile
        )
        boundary = with_span(noted(boundary, *notes), span, profile)
        return (
            boundary
            if boundary.dependency
            else _accuse(boundary, history, span, clues, (before, after), bench)
        )
    except HistoryError as error:
        boundary = noted(
            boundary, f"The git history could not be read, so no pull request is named: {error}."
        )
        return (
            boundary
            if boundary.commits is not None
            else _with_embedded(boundary, (before, after), embedded, profile)
        )


def clues_of(before: Build, after: Build, bench: Bench) -> Clues:
    old, new = (
        Source(bench.site(build), bench.footprint(build) if bench.remaining() > 0 else Footprint())
        for build in (before, after)
    )
    return Clues(replace(bench.repro, symptom=bench.symptom), bench.options.profile.repository, old, new)


def find_span(
    history: History, builds: Sequence[Build], embedded: Sequence[str | None], files: Files, profile: Profile
) -> tuple[Span, list[str]]:
    """The commits between two builds, and any doubts. Only a build that names no commit is opened."""
    origins, notes = [], []
    for build, sha in zip(builds, embedded, strict=True):
        origin = by_sha(history, sha)
        if not origin:
            with files(build) as site:
                origin = by_files(history, site, build.version, build.wheel.uploaded, profile)
        # A build that names an unknown commit is probably newer than the clone, so a near match will not do.
        if not origin or (sha and origin.differing):
            raise HistoryError(f"no commit in the clone matches {build.version}; it may need `git fetch`")
        if origin.differing:
            notes.append(
                f"{build.version} differs from its closest commit in {origin.differing} of its files."
            )
        origins.append(origin)
    # Commits that tie differ in what no Python file shows, so the range takes them all in.
    return span_between(history, origins[0].shas[0], origins[1].shas[-1], profile), notes


def with_span(boundary: Boundary, span: Span, profile: Profile) -> Boundary:
    return replace(_with_ends(boundary, span.before, span.after, profile), commits=len(span.commits))


def noted(boundary: Boundary, *notes: str) -> Boundary:
    return replace(boundary, notes=(*boundary.notes, *notes))


def _with_ends(boundary: Boundary, before: str | None, after: str | None, profile: Profile) -> Boundary:
    url = f"{project_url(profile)}/compare/{before}...{after}" if before and after else None
    return replace(boundary, before_commit=before, after_commit=after, compare_url=url)


def _with_embedded(
    boundary: Boundary, builds: Sequence[Build], embedded: Sequence[str | None], profile: Profile
) -> Boundary:
    """The commits as the builds name them. Only history can turn a synthetic one into the real one."""
    boundary = _with_ends(boundary, embedded[0], embedded[1], profile)
    channels = {build.channel for build in builds}
    if not (boundary.compare_url and profile.history.nightly_branch and "nightly" in channels):
        return boundary
    if "release" in channels:  # the two branches parted years ago
        boundary = replace(boundary, compare_url=None)
    return noted(boundary, "A nightly's commit is a snapshot; its subject names the commit that it copies.")


def _accuse(
    boundary: Boundary, history: History, span: Span, clues: Clues, builds: Sequence[Build], bench: Bench
) -> Boundary:
    options = bench.options
    before, after = (
        Wheel(history, site, layout_of(site, options.profile), sha)
        for site, sha in ((clues.before.site, span.before), (clues.after.site, span.after))
    )
    fixed = bench.record(builds[0]).verdict == "bad"
    options.emit(Working(f"ranking {len(span.commits):,} commits"))
    commits = [commit for commit in span.net if not all(is_inert(change.path) for change in commit.changes)]
    result = Confirmation(rank(history, commits, after.layout, clues))

    if options.confirm and commits:
        options.emit(Working("running commits over the builds"))
        run = _runner(bench, {before: builds[0], after: builds[1]}, fixed)
        try:
            result = confirm(span, result.remaining, before, after, run)
        except HistoryError as error:
            boundary = noted(boundary, f"No suspect was confirmed: {error}.")
    if result.native:
        left = [lead.commit for lead in result.remaining]
        result = Confirmation(rank(history, left, after.layout, clues, python=False))
        cause = "native or generated code" if left else "how the builds were made, or in what they depend on"
        boundary = noted(
            boundary,
            f"Swapping the builds' Python files leaves the verdict as it is, so the cause is in {cause}.",
        )

    native = [any(map(after.layout.is_native, lead.commit.changes)) for lead in result.remaining]
    return replace(
        boundary,
        suspects=suspects_of(result, options.profile.repository, fixed),
        recipe=recipe(span, options, fixed) if native and native[0] and not result.proof else None,
    )


def _runner(bench: Bench, builds: dict[Wheel, Build], fixed: bool) -> Run:
    """Runs the repro on an edited copy of a build, once for each set of edits."""
    sides: dict[str, Side] = (
        {"bad": "before", "good": "after"} if fixed else {"good": "before", "bad": "after"}
    )
    seen: dict[tuple[Wheel, int], Side] = {}

    def run(wheel: Wheel, edits: Edits) -> Side:
        key = wheel, hash(frozenset(edits.items()))
        if key not in seen:
            if bench.remaining() <= 0:
                raise HistoryError("the search's time budget ran out")
            with _scratch(bench.options) as folder:
                write_overlay(wheel.site, wheel.layout.package, edits, Path(folder))
                seen[key] = sides.get(bench.verdict(builds[wheel], Path(folder)))
        return seen[key]

    return run


def _scratch(options: Options) -> tempfile.TemporaryDirectory[str]:
    """A folder beside the installed builds, since hard links cannot cross file systems."""
    parent = options.cache_dir.resolve() / "overlays"
    parent.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=parent)
