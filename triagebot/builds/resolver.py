"""Chooses the other packages, with uv."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import tomli
import tomli_w
import uv
from packaging.requirements import Requirement

from triagebot.builds.interpreter import Interpreter, installable
from triagebot.builds.timeline import LATEST
from triagebot.builds.web import STALL_SECONDS, Web, public
from triagebot.builds.wheel import Unusable, Wheel
from triagebot.errors import TriagebotError

# A nightly often requires a version of another package that was only released some weeks later.
DELAYS = tuple(timedelta(days) for days in (0, 60, 240))
_UNSOLVABLE = ("No solution found", "URL dependencies must be")
_LOCKED_OUT = ("401 Unauthorized", "403 Forbidden")  # uv reports these as a missing package, with a hint


@dataclass(frozen=True)
class Problem:
    requirements: tuple[Requirement, ...]
    without: frozenset[str]  # packages that are left out even if required
    prefer: Mapping[str, str]
    as_of: datetime | None
    indexes: tuple[str, ...]  # a later one is used for what the earlier ones lack


def resolve(problem: Problem, python: Interpreter, web: Web, cache: Path) -> list[Wheel]:
    """Find wheels that meet the requirements. If the first index is down, try the others alone."""
    try:
        packages = _first_solution(problem, python, web, cache)
    except Unusable:
        raise
    except TriagebotError as error:
        if len(problem.indexes) == 1:
            raise
        try:
            packages = _first_solution(replace(problem, indexes=problem.indexes[1:]), python, web, cache)
        except TriagebotError:
            raise error from None
    return [_wheel(package, python, web) for package in packages]


def _first_solution(problem: Problem, python: Interpreter, web: Web, cache: Path) -> list[dict[str, Any]]:
    """Resolve at the earliest date that works, and with the fewest indexes."""
    if problem.prefer:  # if the preferred versions are all that it takes, the index has nothing to add
        with suppress(TriagebotError):
            packages = _compile(
                replace(problem, indexes=problem.indexes[:1]), python, web, cache, "--offline"
            )
            if all(problem.prefer.get(each["name"]) == each["version"] for each in packages):
                return packages
    dates = [problem.as_of + delay for delay in DELAYS] if problem.as_of else []
    *strict, loosest = [
        replace(problem, as_of=as_of, indexes=problem.indexes[: count + 1])
        for as_of in (*dates, None)
        for count in range(len(problem.indexes))
    ]
    for attempt in strict:
        with suppress(Unusable):
            return _compile(attempt, python, web, cache)
    return _compile(loosest, python, web, cache)


def _compile(
    problem: Problem, python: Interpreter, web: Web, cache: Path, *flags: str
) -> list[dict[str, Any]]:
    preferred = [{"name": name, "version": version} for name, version in problem.prefer.items()]
    files = {
        "wanted.txt": "\n".join(map(str, problem.requirements)),
        "without.txt": "\n".join(problem.without),
        "uv.toml": tomli_w.dumps(_settings(problem)),
        # uv keeps the versions in an existing output file where they fit.
        "pylock.toml": tomli_w.dumps({"lock-version": "1.0", "created-by": "uv", "packages": preferred}),
    }
    command = [uv.find_uv_bin(), "pip", "compile", "wanted.txt", "--excludes=without.txt", "-opylock.toml"]
    command += ["--config-file=uv.toml", f"--cache-dir={cache}", f"--python={python.path}", "--color=never"]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        done = subprocess.run(
            [*command, *flags], cwd=folder, env=_variables(problem, web), capture_output=True, text=True
        )
        if done.returncode == 0:
            return list(tomli.loads(Path(folder, "pylock.toml").read_text("utf-8")).get("packages", []))
    said = " ".join(done.stderr.split())
    if any(phrase in said for phrase in _UNSOLVABLE) and not any(hint in said for hint in _LOCKED_OUT):
        raise Unusable(f"its requirements cannot be met: {said}")
    raise TriagebotError(
        f"cannot choose packages; check the index and the network, and run again. uv: {said}"
    )


def _settings(problem: Problem) -> dict[str, Any]:
    indexes: list[dict[str, Any]] = [{"name": f"i{n}", "url": url} for n, url in enumerate(problem.indexes)]
    for index in indexes[1:]:
        index["ignore-error-codes"] = [403]  # how PyTorch's says that it lacks a package
    indexes[-1]["default"] = True  # takes the place of uv's own
    settings: dict[str, Any] = {
        "index": indexes,
        "index-strategy": "unsafe-first-match" if len(indexes) > 1 else "first-index",
        "python-downloads": "never",
        "pip": {"only-binary": [":all:"]},
    }
    if problem.as_of:
        pinned = [
            each.name for each in problem.requirements if any(s.operator == "==" for s in each.specifier)
        ]
        settings["exclude-newer"] = problem.as_of.astimezone(timezone.utc).isoformat()
        settings["exclude-newer-package"] = dict.fromkeys([*pinned, *problem.prefer], LATEST.isoformat())
    return settings


def _variables(problem: Problem, web: Web) -> dict[str, str]:
    """Make uv's environment variables. Credentials go here, where other users cannot read them."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    variables["UV_HTTP_TIMEOUT"] = str(STALL_SECONDS)
    if web.certificates:
        variables["SSL_CERT_FILE"] = web.certificates
    for n, url in enumerate(problem.indexes):
        if login := web.login(url):
            variables[f"UV_INDEX_I{n}_USERNAME"], variables[f"UV_INDEX_I{n}_PASSWORD"] = login
    return variables


def _wheel(package: dict[str, Any], python: Interpreter, web: Web) -> Wheel:
    wheels = [
        Wheel(
            file.get("name") or unquote(urlsplit(file["url"]).path.rpartition("/")[2]),
            public(file["url"]),
            file.get("hashes", {}).get("sha256"),
            file.get("upload-time"),
            revision=web.revision,
        )
        for file in package.get("wheels", ())
    ]
    for wheel in installable(wheels, python.full_version).values():
        return wheel
    raise Unusable(
        f"{package['name']} {package.get('version')} has no wheel for Python {python.version} here"
    )
