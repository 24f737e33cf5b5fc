"""Where history comes from: the user's clone, or a partial clone kept in the cache."""

from __future__ import annotations

import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from triagebot.blame.history import GRACE_SECONDS, History, HistoryError
from triagebot.config import Options, Profile
from triagebot.errors import UsageError
from triagebot.events import Working
from triagebot.model import fingerprint


def project_url(profile: Profile) -> str:
    server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
    return f"{server.rstrip('/')}/{profile.repository}"


def open_history(options: Options, embedded: Sequence[str | None], remaining: Callable[[], float]) -> History:
    """The project's history, for builds that hold the `embedded` shas (None for a build without one)."""
    if not shutil.which("git"):
        raise HistoryError("git is not installed")
    if options.repo:
        return local_history(options.repo, remaining, online=not options.pypi_only)
    if options.pypi_only:
        raise HistoryError("--pypi-only rules out cloning; give a local clone with --repo")
    if not _url(options.profile):
        raise HistoryError("the package names no repository on GitHub; give a local clone with --repo")
    history = _cached(options, remaining)
    options.emit(Working(f"fetching the history of {options.profile.repository}"))
    try:
        _update(history, embedded, options.profile, max(remaining(), GRACE_SECONDS))
    except Timeout:
        raise HistoryError("it was still being fetched") from None
    return history


@contextmanager
def cloning(options: Options, remaining: Callable[[], float]) -> Iterator[None]:
    """Make the clone while the block runs, if one will be needed. `open_history` reports any failure."""
    history = _cached(options, remaining)

    def clone() -> None:
        if shutil.which("git") and _url(options.profile) and not (options.repo or options.pypi_only):
            with suppress(HistoryError, OSError):
                _update(history, [], options.profile, wait=0)

    thread = threading.Thread(target=clone)
    thread.start()
    try:
        yield
    finally:
        history.stopped.set()
        thread.join()


def clone_url(history: History, profile: Profile) -> str:
    """Where a partial clone gets what it lacks; for any other, the project's address."""
    if history.remote:
        return history.text("config", f"remote.{history.remote}.url").strip()
    return _url(profile)


def _url(profile: Profile) -> str:
    return profile.history.url or (profile.repository and project_url(profile))


def _cached(options: Options, remaining: Callable[[], float]) -> History:
    name = f"{options.profile.package}-{fingerprint(_url(options.profile))}"
    return History(options.cache_dir.resolve() / "history" / name, remaining, "origin")


def _update(history: History, embedded: Sequence[str | None], profile: Profile, wait: float) -> None:
    """Git lets others read and add objects meanwhile, so only this is locked."""
    with FileLock(f"{history.git_dir}.lock", timeout=wait):
        if not history.git_dir.exists():
            _clone(history, profile)
        _refresh(history, embedded, profile)


def fetch_release_branches(history: History, profile: Profile) -> None:
    """Add them to the cached clone, which otherwise knows only the main branch and the tags."""
    listing = history.run("ls-remote", "--heads", str(history.remote), online=True).decode(errors="replace")
    wanted = re.compile(rf"refs/heads/(?:{profile.history.release_branches})")
    if branches := list(filter(wanted.fullmatch, listing.split())):
        with FileLock(f"{history.git_dir}.lock", timeout=GRACE_SECONDS):
            history.fetch(f"+{ref}:{ref}" for ref in branches)


def local_history(path: Path, remaining: Callable[[], float], online: bool = False) -> History:
    """The user's clone. If it is partial and `online`, missing file contents are fetched into it."""
    top = path.expanduser()
    given = History(top / ".git" if (top / ".git").exists() else top, remaining)
    try:
        git_dir = given.text("rev-parse", "--absolute-git-dir").removesuffix("\n")
    except HistoryError:
        raise UsageError(f"--repo {path} is not a git repository; give the top folder of a clone") from None
    settings = given.text("config", "--local", "--list", "--name-only") if online else ""
    partial = re.search(r"(?m)^remote\.(.+)\.promisor$", settings)
    return History(Path(git_dir), remaining, partial[1] if partial else None)


def main_refs(refs: Sequence[str], profile: Profile) -> list[str]:
    """Every local and remote-tracking copy of the main branch, since any one of them may be stale."""
    name = re.escape(profile.history.branch) if profile.history.branch else "main|master|HEAD"
    return [ref for ref in refs if re.fullmatch(rf"refs/(heads|remotes/[^/]+)/({name})", ref)] or ["HEAD"]


def _clone(history: History, profile: Profile) -> None:
    """Clone the main branch without file contents. An interrupted clone is never taken for a whole one."""
    draft = history.git_dir.with_name(f"{history.git_dir.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    branch = [f"--branch={profile.history.branch}"] if profile.history.branch else []
    shape = ("--quiet", "--bare", "--filter=blob:none", "--single-branch", "--no-tags")
    name = ("-c", "clone.defaultRemoteName=origin")  # git before 2.38.2 refuses --origin with --bare
    history.run(*name, "clone", *shape, *branch, "--", _url(profile), str(draft), online=True)
    draft.rename(history.git_dir)


def _refresh(history: History, embedded: Sequence[str | None], profile: Profile) -> None:
    """Fetch what the builds may need. PyTorch has thousands of other branches, which are left alone."""
    if all(sha and history.shas([sha], "--max-count=1") for sha in embedded):
        return
    main = history.text("symbolic-ref", "HEAD").strip()
    nightly = profile.history.nightly_branch or "nightly"
    tags = [f"refs/tags/{start}*" for start in (*"v0123456789", "py", "rel", profile.package)]
    history.fetch(f"+{refs}:{refs}" for refs in (main, f"refs/heads/{nightly}*", *tags))
    for sha in embedded:
        if sha and not history.shas([sha], "--max-count=1"):
            with suppress(HistoryError):  # the build is then placed by its files
                history.fetch([f"{sha}:refs/builds/{sha}"])
