"""A virtual environment that borrows its packages from unpacked wheels."""

from __future__ import annotations

import importlib.metadata
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from triagebot.builds.interpreter import Interpreter

_LAUNCHER = "import sys\nfrom {module} import {name}\nsys.exit({attribute}())\n"


def site_packages(venv: Path, interpreter: Interpreter) -> Path:
    return venv / "lib" / f"python{interpreter.version}" / "site-packages"


def make_venv(venv: Path, interpreter: Interpreter, wheels: Sequence[Path], merged: bool) -> None:
    """`wheels` are unpacked ones. If `merged`, their files are hard-linked into one folder, as uv does."""
    site = site_packages(venv, interpreter)
    site.mkdir(parents=True)
    (venv / "bin").mkdir()
    for name in ("python", "python3", f"python{interpreter.version}"):
        (venv / "bin" / name).symlink_to(interpreter.path)
    settings = f"home = {interpreter.path.parent}\ninclude-system-site-packages = false\n"
    (venv / "pyvenv.cfg").write_text(settings, encoding="utf-8")
    if not merged:
        # Unlike a plain path, addsitedir also runs the .pth files that a wheel brings.
        lines = [f"import site; site.addsitedir({str(wheel / 'site')!a})\n" for wheel in wheels]
        (site / "wheels.pth").write_text("".join(lines))
    for wheel in wheels:
        if merged:
            _link(wheel / "site", site)
        _link(wheel / "data", venv)
        _add_programs(wheel, venv / "bin")
        for info in wheel.glob("site/*.dist-info"):
            project = info.name.partition("-")[0].replace("_", "-")
            _link(wheel / "headers", venv / "include" / "site" / f"python{interpreter.version}" / project)


def _link(source: Path, target: Path) -> None:
    def link(old: str, new: str) -> None:
        if not os.path.lexists(new):  # the first wheel to bring a file wins
            os.link(old, new)

    if source.is_dir():
        shutil.copytree(source, target, copy_function=link, dirs_exist_ok=True)


def _add_programs(wheel: Path, folder: Path) -> None:
    shebang = b"#!" + bytes(folder / "python")
    programs = {path.name: path.read_bytes() for path in wheel.glob("scripts/*") if path.is_file()}
    for info in wheel.glob("site/*.dist-info"):
        for point in importlib.metadata.Distribution.at(info).entry_points.select(group="console_scripts"):
            module, _, attribute = point.value.partition("[")[0].replace(" ", "").partition(":")
            code = _LAUNCHER.format(module=module, name=attribute.partition(".")[0], attribute=attribute)
            programs[Path(point.name).name] = b"#!python\n" + code.encode()
    for name, content in programs.items():
        if not os.path.lexists(folder / name):
            is_python = content.startswith(b"#!python")
            (folder / name).write_bytes(shebang + content.removeprefix(b"#!python") if is_python else content)
            (folder / name).chmod(0o755)
