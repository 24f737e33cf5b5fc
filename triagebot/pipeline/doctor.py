"""Whether this machine can do the bot's work, and how to mend what it cannot."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from triagebot.builds.catalog import Catalog
from triagebot.config import Options
from triagebot.errors import TriagebotError
from triagebot.github.api import may_contact
from triagebot.github.issues import home_repository
from triagebot.github.tracker import Tracker
from triagebot.trial import pytorch
from triagebot.trial.sandbox import choose

LEAST_FREE_GB = 8  # the four builds that a search keeps open, at torch's size

Health = Literal["ok", "limited", "broken"]


@dataclass(frozen=True)
class Check:
    name: str
    health: Health
    text: str


def doctor(options: Options) -> Iterator[Check]:
    checks: dict[str, Callable[[Options], tuple[Health, str]]] = {
        "sandbox": lambda options: ("ok", choose().name),
        "compiler": _compiler,
        "disk": _disk,
        "indexes": _indexes,
        "devices": _devices,
        "token": _token,
    }
    for name, check in checks.items():
        try:
            yield Check(name, *check(options))
        except TriagebotError as error:
            yield Check(name, "broken", str(error))


def _compiler(options: Options) -> tuple[Health, str]:
    if missing := [name for name in ("cc", "c++") if not shutil.which(name)]:
        cost = "so torch is installed in full and Inductor cannot run"
        return "limited", f"no {' or '.join(missing)}, {cost}; install build-essential or Xcode's tools"
    return "ok", "cc and c++"


def _disk(options: Options) -> tuple[Health, str]:
    folder = next(path for path in (options.cache_dir, *options.cache_dir.parents) if path.exists())
    free = shutil.disk_usage(folder).free / 1e9
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        return "broken", f"cannot write to {folder}; choose another folder with --cache-dir"
    if free < LEAST_FREE_GB:
        return "limited", f"{free:.1f} GB free in {folder}; run `triagebot cache --clear`, or use --cache-dir"
    return "ok", f"{free:.0f} GB free for {options.cache_dir}"


def _indexes(options: Options) -> tuple[Health, str]:
    catalog = Catalog(options)
    found = f"{len(catalog.releases)} releases and {len(catalog.nightlies)} nightlies"
    text = " ".join([f"{found} for Python {catalog.python.version}.", *catalog.notes])
    return "limited" if catalog.notes else "ok", text


def _devices(options: Options) -> tuple[Health, str]:
    found = ", ".join(filter(pytorch.may_have, pytorch.DEVICES))
    return "ok", f"{found}; a repro for another device gets a CPU control, so run it where there is one"


def _token(options: Options) -> tuple[Health, str]:
    if not os.environ.get("GITHUB_TOKEN"):
        return "limited", "none, so nothing can be posted; set GITHUB_TOKEN to one that may write issues"
    if not may_contact(options.pypi_only):
        return "limited", "set, but not tried; drop --pypi-only to try it"
    repository = home_repository(options.profile)
    labels = Tracker(repository, options.pypi_only).labels
    return "ok", f"reads {repository}, which has {len(labels)} labels"
