"""A small package with a git history, nightlies on a loopback index, and reports of its bugs."""

import yaml

from tests.support.history import commit_all, git
from tests.support.index import make_wheel

SOURCE = """\
BROKEN = {broken!r}

def split(text):
    if "split" in BROKEN:
        raise IndexError("no parts to split")
    return text.split()

def join(parts):
    if "join" in BROKEN:
        raise KeyError("separator is missing")
    return " ".join(parts)
"""
ERRORS = {"split": "IndexError: no parts to split", "join": "KeyError: 'separator is missing'"}
PROFILE = {
    "package": "demo",
    "repository": "acme/demo",
    "labels": {"rules": [{"label": "module: regression", "regression": True}]},
}


def nightly(day):
    return f"1.1.0.dev202501{day:02}"


def report(function="split", day=3, argument="'a b'"):
    """The body of an issue."""
    script = f"import demo\n\ndemo.{function}({argument})"
    error = f"Traceback (most recent call last):\n{ERRORS[function]}"
    return f"This fails:\n\n```python\n{script}\n```\n\n```\n{error}\n```\n\ndemo version: {nightly(day)}\n"


class Project:
    """Release 1.0.0 and the first two nightlies are good; `split` and `join` break in the third.

    Nightly N is built from one commit, that of pull request 100 + N.
    """

    def __init__(self, index, folder):
        self.index, self.folder, self.day = index, folder, 0
        (folder / "clone/demo").mkdir(parents=True)
        git(folder / "clone", "init", "--initial-branch=main")
        index.add(self._build("1.0.0", (), SOURCE), "/releases/")
        for broken in [(), (), ("split", "join"), ("split", "join")]:
            self.night(*broken)

    def night(self, *broken, source=SOURCE):
        """Publish the next nightly."""
        self.day += 1
        self.index.add(self._build(nightly(self.day), broken, source), "/nightlies/")

    def withdraw(self, day):
        del self.index.files[f"/nightlies/demo-{nightly(day)}-py3-none-any.whl"]

    def write_profile(self, path, **keys):
        indexes = {name: {"index": self.index.url(f"/{name}/")} for name in ("releases", "nightlies")}
        history = {"history": {"url": (self.folder / "clone").as_uri()}}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(PROFILE | indexes | history | keys))
        return path

    def _build(self, version, broken, source):
        code = f"{source.format(broken=broken)}\nDAY = {self.day}\n"
        (self.folder / "clone/demo/__init__.py").write_text(code)
        commit = commit_all(self.folder / "clone", f"Work of day {self.day} (#{100 + self.day})")
        files = {"demo/__init__.py": code, "demo/version.py": f"git_version = '{commit}'\n"}
        return make_wheel(self.folder, "demo", version, files)
