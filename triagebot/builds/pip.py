"""The settings that tell pip where the user's own index is. Running pip to ask would take a second."""

from __future__ import annotations

import configparser
import os
import sys
from pathlib import Path

import platformdirs

from triagebot.errors import UsageError


def pip_setting(name: str) -> str | None:
    """What `pip install` would use for an option such as `index-url`."""
    if value := os.environ.get("PIP_" + name.upper().replace("-", "_")):
        return value
    parser = configparser.RawConfigParser()
    parser.optionxform = lambda option: option.lower().replace("_", "-")  # type: ignore[method-assign,assignment]
    for path in _config_files():
        try:
            parser.read(path)
        except (configparser.Error, UnicodeDecodeError):
            # The parser's message quotes the line, which may hold a password.
            raise UsageError(f"pip's settings in {path} cannot be read; check `pip config list`") from None
    return parser.get("install", name, fallback=None) or parser.get("global", name, fallback=None)


def _config_files() -> list[Path]:
    """pip's files, the weakest first."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    folders = [*platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep), "/etc"]
    if not (named and Path(named).exists()):
        own = platformdirs.user_config_path("pip")
        folders += ["~/.pip", str(own) if own.is_dir() or sys.platform != "darwin" else "~/.config/pip"]
    files = [Path(folder, "pip.conf").expanduser() for folder in [*folders, sys.prefix]]
    return [*files, Path(named)] if named else files
