import subprocess
from contextlib import ExitStack

import pytest

from tests.support.index import Index, make_wheel
from triagebot.builds import web
from triagebot.builds.catalog import Catalog
from triagebot.builds.install import Installer, Needs, trim
from triagebot.builds.interpreter import RUNNING
from triagebot.config import Options, Profile


class World:
    """The user's own index, any others, and a cache."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.cache = folder / "cache"
        self.pypi = self.index("pypi")

    def index(self, *arguments, **settings):
        return self.stack.enter_context(Index(*arguments, **settings))

    def publish(self, name, version, *, to=None, root="/simple/", listing=None, **contents):
        index = to or self.pypi
        wheel = make_wheel(self.folder / str(id(index)) / root.strip("/"), name, version, **contents)
        return index.add(wheel, root, **listing or {})

    def options(self, profile=None, **settings):
        profile = Profile.model_validate({"package": "demo", "repository": "acme/demo", **(profile or {})})
        return Options(
            profile, cache_dir=self.cache, **{"pypi_only": False, "python_version": RUNNING, **settings}
        )

    def catalog(self, profile=None, device="cpu", **settings):
        return Catalog(self.options(profile, **settings), device)

    def installer(self, profile=None, **settings):
        catalog = self.catalog(profile, **settings)
        options = self.options(profile, **settings)
        installer = Installer(options, catalog.python)
        self.stack.callback(trim, options)
        self.stack.callback(installer.halt)
        return catalog, installer

    def install(self, version="1.0", profile=None, **needs):
        """The environment of one build, no longer leased."""
        catalog, installer = self.installer(profile)
        with installer.open(catalog.find(version), Needs(**needs)) as environment:
            return environment

    def entries(self, prefix="demo-"):
        return sorted(path.name.rpartition("-")[0] for path in self.cache.glob(f"builds/{prefix}*"))

    @staticmethod
    def run(environment, code):
        command = [environment.python, "-c", code]
        done = subprocess.run(command, env=dict(environment.env), capture_output=True, text=True)
        return done.stdout.strip() or done.stderr


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr(web, "PAUSES", (0, 0, 0))
    with ExitStack() as stack:
        world = World(tmp_path, stack)
        monkeypatch.setenv("PIP_INDEX_URL", world.pypi.url())
        yield world
