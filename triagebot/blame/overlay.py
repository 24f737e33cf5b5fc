"""A copy of an installed package with some files taken from git: a commit's build, without compiling."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from triagebot.blame.commit import Change, Commit
from triagebot.blame.history import History
from triagebot.blame.layout import Layout, blob_id

Edits = Mapping[str, bytes | None]  # by installed path; None deletes the file


class Wheel:
    """An installed build, and the commit that it was built from."""

    def __init__(self, history: History, site: Path, layout: Layout, sha: str) -> None:
        self.history = history
        self.site = site
        self.layout = layout
        self.sha = sha

    @property
    def rewritten(self) -> set[str]:
        """The files that are not as this build's commit has them."""
        return {name for name, blob in self._installed.items() if blob != self._own[name]}

    def edits_to(self, sha: str) -> Edits:
        """What gives this build the files of another commit, keeping the build's rewrites where they fit."""
        tree = self._tree(sha)
        moves = {name: (self._own.get(name), tree.get(name)) for name in {*self._own, *tree}}
        return self._apply(moves)[0]

    def edits_undoing(self, commit: Commit) -> Edits | None:
        """What takes one commit out of this build, or None if later ones build on it."""
        return self._moved([Change(c.path, c.new, c.old, c.submodule) for c in commit.changes])

    def edits_applying(self, commit: Commit) -> Edits | None:
        """What puts one commit into this build, or None if it builds on others that this lacks."""
        return self._moved(commit.changes)

    def _moved(self, changes: Sequence[Change]) -> Edits | None:
        overlaid = filter(self.layout.is_overlaid, changes)
        edits, clean = self._apply({str(self.layout.installed(c.path)): (c.old, c.new) for c in overlaid})
        return edits if clean else None

    def _apply(self, moves: Mapping[str, tuple[str | None, str | None]]) -> tuple[Edits, bool]:
        """Take each file from one blob to another, merging with what is installed; and whether all fitted."""
        left_out = self._own.keys() - self._installed.keys()  # by the build, so at every commit
        moves = {
            name: (old, new) for name, (old, new) in moves.items() if old != new and name not in left_out
        }
        drifted = {name for name, (old, _) in moves.items() if self._installed.get(name) != old}
        blobs = [new for _, new in moves.values()] + [moves[name][0] for name in drifted]
        contents = self.history.read(set(filter(None, blobs)))
        edits = {name: contents[new] if new else None for name, (_, new) in moves.items()}
        clean = True
        for name in drifted:
            (old, new), file = moves[name], self.site / name
            if (
                old
                and new
                and file.is_file()
                and (merged := self.history.merge(file.read_bytes(), contents[old], contents[new]))
            ):
                edits[name] = merged
            else:
                clean = False
        return edits, clean

    def _tree(self, sha: str) -> dict[str, str]:
        tree = self.history.tree(sha)
        return self.layout.install(
            {p: b for p, b in tree.items() if self.layout.is_overlaid(Change(p, b, b))}
        )

    @cached_property
    def _own(self) -> dict[str, str]:
        return self._tree(self.sha)

    @cached_property
    def _installed(self) -> dict[str, str]:
        """The installed files that come from git, hashed as they really are."""
        return {name: blob_id(self.site / name) for name in self._own if (self.site / name).is_file()}


def write_overlay(site: Path, package: str, edits: Edits, folder: Path, installed: Path) -> None:
    """Fill `folder` with the package in `site`, edited. Other files are linked, and keep their bytecode.

    `installed` is the whole environment, in which other wheels may have added files to the package.
    """
    done = set[str]()
    for root in (site, installed):
        for parent, _, names in os.walk(root / package, followlinks=True):
            inside = PurePosixPath(Path(parent).relative_to(root))
            kept = [name for name in names if str(_source_of(inside / name)) not in edits]
            kept = [name for name in kept if f"{inside}/{name}" not in done]
            done.update(f"{inside}/{name}" for name in kept)
            if kept:  # a folder left empty would still import, as a namespace package
                (folder / inside).mkdir(parents=True, exist_ok=True)
            for name in kept:
                try:
                    os.link(Path(parent, name), folder / inside / name)
                except OSError:
                    shutil.copy2(Path(parent, name), folder / inside / name)
    for name, content in edits.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:  # never through a link into the installed build
                file.write(content)
    # Extension modules find their libraries by relative paths, such as ../demo.libs.
    for neighbour in site.iterdir():
        if neighbour.is_dir() and neighbour.name != package:
            (folder / neighbour.name).symlink_to(neighbour)


def _source_of(file: PurePosixPath) -> PurePosixPath:
    if file.parent.name == "__pycache__":
        return file.parent.parent / f"{file.name.partition('.')[0]}.py"
    return file
