"""Which files in git are installed as they are, which are compiled, and which change no build."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from triagebot.blame.commit import Change
from triagebot.config import Profile

# Where projects keep their package in git.
_ROOTS = ("", "src/", "python/", "lib/")
_INERT = re.compile(
    r"^(\.(?!ci/docker/ci_commit_pins/)|(docs?|tests?|benchmarks?|examples?|tutorials?|scripts)/)"
    r"|/tests?/|(^|/)test_[^/]*$|_test\.\w+$|\.(md|rst|pyi)$"
)
_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|h|hpp|cu|cuh|hip|m|mm|metal|rs|pyx|pxd|f90|cmake)$|CMakeLists")
# Outside the package, these feed a code generator or pin a dependency.
_GENERATING = re.compile(r"/.*\.(py|yaml|in)$|(pins?|third_party)/.*\.txt$")


@dataclass(frozen=True)
class Layout:
    """How one build's files sit in git."""

    package: str
    prefixes: tuple[tuple[str, str], ...]  # in git and as installed, most specific first
    generated: frozenset[str]  # installed files that the build writes

    def installed(self, path: str) -> str | None:
        """Where a file in git is installed, if it is part of the package."""
        for source, target in self.prefixes:
            if path.startswith(source):
                installed = target + path.removeprefix(source)
                inside = installed.startswith(f"{self.package}/") and ".." not in installed.split("/")
                return installed if inside and installed not in self.generated else None
        return None

    def install(self, tree: Mapping[str, str]) -> dict[str, str]:
        """A tree's blobs by installed path. A relocated file hides the one whose place it takes."""
        by_depth = sorted(tree, key=lambda path: path.count("/"))
        return {target: tree[path] for path in by_depth if (target := self.installed(path))}

    def is_native(self, change: Change) -> bool:
        """Whether only a rebuild can show what a change does."""
        if is_inert(change.path):
            return False
        if change.submodule or _COMPILED.search(change.path):
            return True
        return not self.installed(change.path) and bool(_GENERATING.search(change.path))

    def is_overlaid(self, change: Change) -> bool:
        """Whether a change can be tried by replacing an installed file."""
        return bool(self.installed(change.path)) and not (change.submodule or _COMPILED.search(change.path))


def layout_of(site: Path, profile: Profile) -> Layout:
    """The layout of the build installed in `site`. Projects move files, so a build may predate a mapping."""
    package = profile.import_name
    moved = [
        (source, target)
        for source, target in profile.history.paths.items()
        if not (source.startswith(f"{package}/") and (site / source).is_dir())
    ]
    moved.sort(key=lambda pair: -len(pair[0]))
    usual = [(f"{root}{package}/", f"{package}/") for root in _ROOTS]
    return Layout(package, (*moved, *usual), frozenset(version_files(profile)))


def version_files(profile: Profile) -> tuple[str, ...]:
    usual = ("version.py", "_version.py", "__version__.py")
    return profile.history.version_files or tuple(f"{profile.import_name}/{name}" for name in usual)


def is_inert(path: str) -> bool:
    """Whether a file is a test, a document or a CI setting."""
    return bool(_INERT.search(path))


def blob_id(file: Path) -> str:
    """The name that git gives to a file's contents."""
    content = file.read_bytes()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
