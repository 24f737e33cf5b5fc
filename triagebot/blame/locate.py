"""From a build to the commit that it was built from."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from triagebot.blame.clone import main_refs
from triagebot.blame.commit import Commit
from triagebot.blame.history import History
from triagebot.blame.layout import Layout, blob_id, is_inert, layout_of, version_files
from triagebot.config import Profile

_EMBEDDED = (
    re.compile(
        rb"""(?i)\b\w{0,20}(?:git|commit|sha|revision)\w*(?:\s*:[^=\n]+)?\s*=\s*['"]g?([0-9a-f]{7,40})['"]"""
    ),
    re.compile(rb"\d\+g(?:it)?\.?([0-9a-f]{7,40})\b"),
)
_SYNTHETIC = re.compile(r"nightly release \(([0-9a-f]{40})\)")
# Commits searched before a build's upload: three weeks of PyTorch, far more than a nightly lags.
RECENT_COMMITS = 1000
# Commits searched when dates do not help.
ALL_COMMITS = 10_000
# Builds rewrite a few files (keras: four). With more, the commit is not in this history.
MAX_REWRITTEN = 5


@dataclass(frozen=True)
class Origin:
    """The commits that a build may come from, oldest first; they hold the same Python files."""

    shas: tuple[str, ...]
    differing: int = 0  # Python files that are not as the commits have them


def embedded_sha(read: Callable[[str], bytes | None], profile: Profile) -> str | None:
    """The commit that a build names, given a way to read its files."""
    for name in version_files(profile):
        content = read(name) or b""
        for pattern in _EMBEDDED:
            if found := pattern.search(content):
                return found[1].decode()
    return None


def by_sha(history: History, sha: str | None) -> Origin | None:
    """The origin of a build that names a commit. A nightly's synthetic commit names the real one."""
    commit = history.commit(sha) if sha else None
    if commit and (real := _SYNTHETIC.search(commit.subject)):
        commit = history.commit(real[1])
    return Origin((commit.sha,)) if commit else None


def by_files(
    history: History, site: Path, version: str, uploaded: datetime | None, profile: Profile
) -> Origin | None:
    """The origin of the build in `site`, from its files; its tag or upload time settles ties."""
    layout = layout_of(site, profile)
    names = (file.relative_to(site).as_posix() for file in (site / layout.package).rglob("*.py"))
    wheel = {name: blob_id(site / name) for name in names if name not in layout.generated}
    refs = history.refs()
    tags = [ref for ref in refs if ref in (f"refs/tags/v{version}", f"refs/tags/{version}")]
    series = re.escape(".".join(version.split(".")[:2]))
    branches = [] if "dev" in version else [ref for ref in refs if re.search(rf"\D{series}(\.x)?$", ref)]
    tips = [*main_refs(refs, profile), *branches, *tags]

    searches = [(tags, ["--max-count=1"])] if tags else []
    if uploaded:
        searches.append((tips, [f"--max-count={RECENT_COMMITS}", f"--until={uploaded.isoformat()}"]))
    searches.append((tips, [f"--max-count={ALL_COMMITS}"]))
    found = []
    for revisions, limits in searches:
        if not (closest := _closest(history, history.commits(revisions, *limits), wheel, layout)):
            continue
        tree = _modules(history, closest[-1].sha, layout)
        differing = sum(blob != wheel[name] for name, blob in tree.items() if name in wheel)
        if differing <= MAX_REWRITTEN and differing < len(tree.keys() & wheel) - differing + 1 and tree:
            in_time = [commit for commit in closest if uploaded and commit.time <= uploaded.timestamp()]
            found.append(Origin(tuple(commit.sha for commit in in_time[-1:] or closest), differing))
            if not differing:
                break
    return min(found, key=lambda origin: origin.differing, default=None)


def _modules(history: History, sha: str, layout: Layout) -> dict[str, str]:
    return {name: blob for name, blob in layout.install(history.tree(sha)).items() if _is_module(name)}


def _is_module(name: str) -> bool:
    return name.endswith(".py") and not is_inert(name)


def _closest(
    history: History, commits: Sequence[Commit], wheel: Mapping[str, str], layout: Layout
) -> list[Commit]:
    """The commits with the fewest modules unlike the wheel's, counted from each commit's parent."""
    distance: dict[str, int] = {}
    for commit in commits:
        if commit.parents and commit.parents[0] in distance:
            distance[commit.sha] = distance[commit.parents[0]] + sum(
                (change.new != wheel.get(name)) - (change.old != wheel.get(name))
                for change in commit.changes
                if (name := layout.installed(change.path)) and _is_module(name)
            )
        else:
            tree = history.tree(commit.sha)
            modules = [(n, b) for p, b in tree.items() if (n := layout.installed(p)) and _is_module(n)]
            distance[commit.sha] = sum((blob != wheel.get(name)) - (name in wheel) for name, blob in modules)
    least = min(distance.values(), default=0)
    return [commit for commit in commits if distance[commit.sha] == least]
