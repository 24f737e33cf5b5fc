"""A small package with nightlies on a loopback index, and reports of its bugs."""

import yaml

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
    """Release 1.0.0 and the first two nightlies are good; `split` and `join` break in the third."""

    def __init__(self, index, folder):
        self.index, self.folder, self.day = index, folder, 0
        index.add(self._wheel("1.0.0", ()), "/releases/")
        for broken in [(), (), ("split", "join"), ("split", "join")]:
            self.night(*broken)

    def night(self, *broken, source=SOURCE):
        """Publish the next nightly."""
        self.day += 1
        self.index.add(self._wheel(nightly(self.day), broken, source), "/nightlies/")

    def write_profile(self, path, **keys):
        indexes = {name: {"index": self.index.url(f"/{name}/")} for name in ("releases", "nightlies")}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(PROFILE | indexes | keys))
        return path

    def _wheel(self, version, broken, source=SOURCE):
        return make_wheel(self.folder, "demo", version, {"demo/__init__.py": source.format(broken=broken)})
