"""A small world of files and processes, for each Linux sandbox and each kind of user."""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import pytest

from triagebot.config import Limits
from triagebot.trial.sandbox import Policy, Sandbox, box
from triagebot.trial.sandbox.linux import Bubblewrap, Landlock
from triagebot.trial.sandbox.warden.kernel import landlock_abi

NOBODY = 65534
SANDBOXES = {
    "none": Sandbox,
    "bubblewrap": Bubblewrap,
    "landlock": Landlock,
    "oldest-landlock": lambda: Landlock(abi=min(1, landlock_abi())),
}
USERS = ["root", "user"] if os.geteuid() == 0 else ["user"]


@contextmanager
def acting_as(uid):
    """Whatever is started meanwhile belongs wholly to `uid`."""
    if uid == os.geteuid():
        yield
        return
    os.setresgid(uid, uid, 0)
    os.setresuid(uid, uid, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)


@cache
def fault(name, uid):
    with acting_as(uid):
        return SANDBOXES[name]().fault()


class World:
    def __init__(self, sandbox, uid, root, stack):
        self.sandbox, self.uid, self.root, self.stack = sandbox, uid, root, stack
        self.python = Path(sys.executable).resolve()
        self.scratch, self.build, self.home = (root / name for name in ("scratch", "build", "home"))
        with self.as_user():
            for folder in (self.scratch, self.build, self.home):
                folder.mkdir()
            (self.build / "module").write_text("built")
            (self.home / "token").write_text("secret")

    def as_user(self):
        return acting_as(self.uid)

    def start(self, script, env=None, device="cpu", **limits):
        readable = (self.build, self.python.parent.parent / "lib", self.python)
        policy = Policy(readable, self.scratch, env or {}, Limits(**limits), device)
        prelude = f"import os, sys, time\nBUILD, HOME = {str(self.build)!r}, {str(self.home)!r}\n"
        with self.as_user():
            started = self.sandbox.start([self.python, "-Suc", prelude + textwrap.dedent(script)], policy)
        return self.stack.enter_context(started)

    def run(self, script, **settings):
        """What a script that is meant to succeed prints."""
        started = self.start(script, **settings)
        output, errors = started.process.communicate(timeout=30)
        assert (started.process.returncode, started.exceeded) == (0, None), errors.decode()
        return output.decode().strip()

    def allowed(self, prelude, attempts):
        """Those of the `attempts`, each a statement, that the sandbox lets through."""
        loop = f"""
            for attempt in {attempts!r}:
                try:
                    exec(attempt)
                    print(attempt)
                except OSError:
                    pass
        """
        return self.run(textwrap.dedent(prelude) + textwrap.dedent(loop)).splitlines()

    def bystander(self):
        """A process of the same user that stands for the bot."""
        with self.as_user():
            process = subprocess.Popen(["sleep", "60"], env={"TOKEN": "secret"}, start_new_session=True)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process


@pytest.fixture(scope="session")
def public_copy():
    """The sandbox package where an ordinary user can read it, wherever root's checkout is."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield shutil.copytree(Path(box.__file__).parent, Path(folder, "sandbox"))


@pytest.fixture(params=[f"{name} {user}" for name in SANDBOXES for user in USERS])
def world(request, monkeypatch):
    """With the sandbox "none" too: there a guard's test shows that its attempts are real."""
    name, user = request.param.split()
    uid = NOBODY if user == "user" and os.geteuid() == 0 else os.geteuid()
    if uid != os.geteuid():
        if not (python := shutil.which("python3", path=os.defpath)):
            pytest.skip("no system Python for an ordinary user")
        monkeypatch.setattr(sys, "executable", python)
        monkeypatch.setattr(box, "__file__", str(request.getfixturevalue("public_copy") / "box.py"))
    if sys.platform != "linux" or fault(name, uid):
        pytest.skip(f"{name} does not work here")
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        os.chown(root, uid, -1)
        yield World(SANDBOXES[name](), uid, Path(root), stack)


@pytest.fixture
def confined(world):
    return world.sandbox.name != "none"
