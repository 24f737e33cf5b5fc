"""A git repository, read in a few batched calls that change no work tree, index or ref."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from triagebot.blame.commit import Change, Commit
from triagebot.errors import TriagebotError

# Reading never reaches the network: a partial clone would fetch each missing blob by itself.
_READING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_LITERAL_PATHSPECS": "1"}
# Nobody is there to type a password, and a server that sends nothing for half a minute is gone.
_FETCHING = {"GIT_TERMINAL_PROMPT": "0", "GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "30"}
_DIFF_TREE = ("diff-tree", "--stdin", "-r", "--root", "--no-renames", "--diff-merges=first-parent")
# What a git call may take when the search's budget is spent: enough for any local one.
GRACE_SECONDS = 20


class HistoryError(TriagebotError):
    """Git could not give what was asked of it."""


class Hunk(NamedTuple):
    heading: str  # git's guess at the enclosing function
    lines: list[str]  # each starts with " ", "+" or "-"


class History:
    """A repository. `remote` is where a partial clone may fetch what it lacks."""

    def __init__(self, git_dir: Path, remaining: Callable[[], float], remote: str | None = None) -> None:
        self.git_dir = git_dir
        self.remote = remote
        self.stopped = threading.Event()  # set it to end a command that another thread is running
        self._remaining = remaining

    def run(self, *args: str, feed: Iterable[str] = (), online: bool = False) -> bytes:
        """The output of one git command, given `feed` as lines on its input."""
        with subprocess.Popen(
            ["git", f"--git-dir={self.git_dir}", *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C", **(_FETCHING if online else _READING)},
            start_new_session=True,
        ) as process:
            try:
                output, errors = self._wait(process, "".join(f"{line}\n" for line in feed).encode())
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGTERM)  # with the helpers that hold its connection
        if process.returncode:
            reason = errors.decode(errors="replace").strip().partition("\n")[0]
            raise HistoryError(re.sub(r"//[^/\s]*@", "//", f"git failed: {reason}"))
        return output

    def _wait(self, process: subprocess.Popen[bytes], feed: bytes) -> tuple[bytes, bytes]:
        deadline = time.monotonic() + max(self._remaining(), GRACE_SECONDS)
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(feed, deadline - time.monotonic() if feed else 0)
        while time.monotonic() < deadline and not self.stopped.is_set():
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.2)
        raise HistoryError("git ran past the search's time budget")

    def text(self, *args: str, feed: Iterable[str] = ()) -> str:
        return self.run(*args, feed=feed).decode(errors="replace")

    def fetch(self, wanted: Iterable[str], *settings: str) -> None:
        """Fetch objects or refspecs in one request, without the file contents that they lead to."""
        self.run(
            *settings,
            *("-c", "gc.auto=0", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head"),
            *("--recurse-submodules=no", "--filter=blob:none", "--stdin", str(self.remote)),
            feed=wanted,
            online=True,
        )

    def refs(self) -> list[str]:
        return self.text(
            "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes", "refs/tags"
        ).split()

    def shas(self, revisions: Iterable[str], *limits: str) -> list[str]:
        """The commits that `git rev-list` selects, parents first. Unknown revisions select nothing."""
        options = ("--reverse", "--date-order", "--ignore-missing", "--missing=allow-any")
        return self.text("rev-list", *options, *limits, "--stdin", feed=revisions).split()

    def commits(self, revisions: Iterable[str], *limits: str) -> list[Commit]:
        """The same, with their messages and changed files."""
        shape = ("-z", "--raw", "--no-abbrev", "--always", "--format=%H %ct %P%x00%B")
        fields = iter(self.text(*_DIFF_TREE, *shape, feed=self.shas(revisions, *limits)).split("\0"))
        records: list[tuple[list[str], str, list[Change]]] = []
        for head, value in zip(fields, fields, strict=False):
            if head.lstrip().startswith(":"):
                old_mode, new_mode, *blobs, _ = head.lstrip("\n:").split()
                old, new = (blob if blob.strip("0") else None for blob in blobs)
                records[-1][2].append(Change(value, old, new, "160000" in (old_mode, new_mode)))
            else:
                records.append((head.split(), value, []))
        return [
            Commit(sha, tuple(parents), int(time), message, tuple(changes))
            for (sha, time, *parents), message, changes in records
        ]

    def commit(self, revision: str) -> Commit | None:
        return next(iter(self.commits([revision], "--max-count=1")), None)

    def tree(self, sha: str) -> dict[str, str]:
        """The blob of each plain file in a commit."""
        entries = re.findall(
            r"100\d+ blob (\w+)\t([^\0]+)\0", self.text("ls-tree", "-rz", "--full-tree", sha)
        )
        return {path: blob for blob, path in entries}

    def obtain(self, blobs: Iterable[str | None]) -> set[str]:
        """Those of `blobs` that can be read, after one fetch for the missing ones."""
        wanted = set(filter(None, blobs))
        listing = self.text(
            "rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--stdin", feed=wanted
        )
        present = set(listing.split())
        if self.remote and wanted - present:
            # Told of our commits, a server with bitmaps would leave out every blob that they reach.
            self.fetch(wanted - present, "-c", "fetch.negotiationAlgorithm=noop")
            return wanted
        return present

    def read(self, blobs: Collection[str]) -> dict[str, bytes]:
        """The contents of `blobs`."""
        if self.obtain(blobs) != set(blobs):
            raise HistoryError("the clone lacks the contents of some files, and may not fetch them")
        output, contents, start = self.run("cat-file", "--batch=%(objectsize)", feed=blobs), {}, 0
        for blob in blobs:
            body = output.index(b"\n", start) + 1
            end = body + int(output[start:body])
            contents[blob], start = output[body:end], end + 1
        return contents

    def hunks(self, commits: Sequence[Commit], paths: Collection[str]) -> Iterator[tuple[str, str, Hunk]]:
        """What `commits` did to `paths`, as (commit, path, hunk)."""
        needs = {
            commit.sha: blobs
            for commit in commits
            if (blobs := {b for c in commit.changes if c.path in paths for b in (c.old, c.new) if b})
        }
        at_hand = self.obtain(blob for blobs in needs.values() for blob in blobs)
        readable = [sha for sha, blobs in needs.items() if blobs <= at_hand]
        shape = ("--patch", "--no-prefix", "--format=%x00%H")
        patches = self.text("-c", "core.quotePath=false", *_DIFF_TREE, *shape, "--", *paths, feed=readable)
        for patch in patches.split("\0")[1:]:
            sha, *files = patch.split("\ndiff --git ")
            for file in files:
                header, *hunks = file.split("\n@@ ")
                names = header.partition("\n")[0]  # the path, twice
                path = names[: len(names) // 2]
                for hunk in hunks if path in paths else ():  # a path that was a folder brings its files
                    heading, *lines = hunk.split("\n")
                    body = [line for line in lines if line[:1] in (" ", "+", "-")]
                    yield sha.strip(), path, Hunk(heading.partition("@@")[2].strip(), body)

    def merge(self, ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
        """`ours` with the change from `base` to `theirs`, or None if they conflict."""
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for file, content in zip(files, (ours, base, theirs), strict=True):
                file.write_bytes(content)
            try:
                return self.run("merge-file", "--stdout", *map(str, files))
            except HistoryError:
                return None
