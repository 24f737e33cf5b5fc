"""A copy of an installed package with some files taken from git: a commit's build, without compiling."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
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

    def edits_to(self, sha: str) -> Edits:
        """What gives this build the files of another commit."""
        tree = self._tree(sha)
        # A file that git has and the build left out is left out at every commit.
        wanted = {
            name: blob
            for name, blob in tree.items()
            if blob != self._installed.get(name) and (name in self._installed or name not in self._own)
        }
        contents = self.history.read(set(wanted.values()))
        removed = dict.fromkeys(name for name in self._installed if name not in tree)
        return {**removed, **{name: contents[blob] for name, blob in wanted.items()}}

    def edits_undoing(self, commit: Commit) -> Edits | None:
        """What takes one commit out of this build, or None if later ones build on it."""
        changes = {
            name: change
            for change in commit.changes
            if self.layout.is_overlaid(change)
            and (name := self.layout.installed(change.path))
            and (name in self._installed or name not in self._own)
        }
        contents = self.history.read({blob for c in changes.values() for blob in (c.old, c.new) if blob})
        edits: dict[str, bytes | None] = {}
        for name, (_, old, new, _) in changes.items():
            if self._installed.get(name) == new:
                edits[name] = contents[old] if old else None
            elif old and new and name in self._installed:
                edits[name] = self.history.merge(
                    (self.site / name).read_bytes(), contents[new], contents[old]
                )
                if edits[name] is None:
                    return None
            else:
                return None
        return edits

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


def write_overlay(site: Path, package: str, edits: Edits, folder: Path) -> None:
    """Fill `folder` with the package in `site`, edited. Other files are linked, and keep their bytecode."""
    for parent, _, names in os.walk(site / package):
        inside = PurePosixPath(Path(parent).relative_to(site))
        kept = [name for name in names if str(_source_of(inside / name)) not in edits]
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
