"""Virtual environments: uv installs each wheel into its own, and hard links merge several into one."""

from __future__ import annotations

import errno
import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uv

from triagebot.builds.interpreter import Interpreter
from triagebot.builds.wheel import Wheel

_PATH_CONFLICTS = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR)  # caused by the wheel, not by the disk
_CODE = re.compile(r"\.(pyc?|so|dylib)(\.|$)|^[^.]*$")  # a program has no suffix


def site_packages(venv: Path, python: Interpreter) -> Path:
    return venv / "lib" / f"python{python.version}" / "site-packages"


def install(wheel: Wheel, downloads: Path, venv: Path, python: Interpreter) -> None:
    """Install a wheel from the folder `downloads` into a new environment, without its requirements."""
    _create(venv, python)
    command = [uv.find_uv_bin(), "pip", "install", f"{wheel.name}=={wheel.version}", "--no-deps", "--quiet"]
    command += ["--no-config", "--no-index", "--find-links=.", "--cache-dir=cache", "--link-mode=hardlink"]
    command += [f"--python={venv}", "--color=never"]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    done = subprocess.run(command, cwd=downloads, env=variables, capture_output=True, text=True)
    said = " ".join(done.stderr.replace(f"{venv}/", "").split())
    if done.returncode < 0:
        raise OSError(f"uv was stopped by signal {-done.returncode}")
    if done.returncode:
        if (code := re.search(r"\(os error (\d+)\)", said)) and int(code[1]) not in _PATH_CONFLICTS:
            raise OSError(int(code[1]), os.strerror(int(code[1])))
        raise wheel.refused(said)


def merge(sources: Sequence[Path], venv: Path, python: Interpreter, link_data: bool = False) -> None:
    """Make an environment with the files of all `sources`. The first source that has a path wins.

    `link_data` is quicker, but the environment then works only where `sources` can be read too.
    """
    _create(venv, python)
    _merge([_tree(str(source)) for source in sources], str(venv), link_data)


@dataclass(frozen=True)
class _Tree:
    """A folder. Paths are plain strings, since a package may have thousands of folders."""

    path: str
    files: list[str]
    folders: dict[str, _Tree]
    has_code: bool  # at any depth


def _tree(path: str) -> _Tree:
    files, folders = [], {}
    for entry in os.scandir(path):
        if not entry.is_dir(follow_symlinks=False):
            files.append(entry.name)
        elif entry.name != "__pycache__":
            folders[entry.name] = _tree(entry.path)
    has_code = any(each.has_code for each in folders.values()) or any(map(_CODE.search, files))
    return _Tree(path, files, folders, has_code)


def _merge(trees: Sequence[_Tree], target: str, link_data: bool) -> None:
    """Code finds its neighbours by relative paths, so it is linked file by file, and data by the folder."""
    for tree in trees:
        for name in tree.files:
            with suppress(FileExistsError):
                os.link(f"{tree.path}/{name}", f"{target}/{name}", follow_symlinks=False)
    for name in {name for tree in trees for name in tree.folders}:
        first, *others = inner = [tree.folders[name] for tree in trees if name in tree.folders]
        if others or first.has_code or not (link_data and "/site-packages/" in target):
            with suppress(FileExistsError):
                os.mkdir(f"{target}/{name}")  # noqa: PTH102
            _merge(inner, f"{target}/{name}", link_data)
        else:
            Path(target, name).symlink_to(first.path)
    # Bytecode is kept with the wheel, so that a package is not compiled again for each environment.
    owners = [tree.path for tree in trees if any(name.endswith(".py") for name in tree.files)]
    if len(owners) == 1:
        Path(owners[0], "__pycache__").mkdir(exist_ok=True)
        Path(target, "__pycache__").symlink_to(Path(owners[0], "__pycache__"))


def _create(venv: Path, python: Interpreter) -> None:
    """Make an empty environment. It is relocatable, so that uv's scripts use the Python beside them."""
    site_packages(venv, python).mkdir(parents=True)
    (venv / "lib64").symlink_to("lib")
    (venv / "bin").mkdir()
    for name in ("python", "python3", f"python{python.version}"):
        (venv / "bin" / name).symlink_to(python.path)
    settings = f"home = {python.path.parent}\ninclude-system-site-packages = false\nrelocatable = true\n"
    (venv / "pyvenv.cfg").write_text(settings, encoding="utf-8")
