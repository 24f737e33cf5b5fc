"""The bot's side of the harness: starts it in a sandbox, and asks it for trials."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import shutil
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from triagebot.config import Limits
from triagebot.finding import Stage
from triagebot.model import fingerprint
from triagebot.trial import pytorch
from triagebot.trial.inside.bytecode import ARCHIVE
from triagebot.trial.inside.torch_hooks import PASSED
from triagebot.trial.observation import Observation, Start
from triagebot.trial.reply import SCRIPT, read_reply
from triagebot.trial.sandbox import Policy, Sandbox
from triagebot.trial.script import handlers
from triagebot.trial.steps import outline

IMPORT_SECONDS = 120  # a cold import of torch on a loaded machine takes a quarter of this
GRACE_SECONDS = 10  # for the harness to report on a trial that it has stopped
LONGEST_REPLY = 32 << 20


class ImportFailedError(Exception):
    """The package under test does not import."""


@dataclass(frozen=True)
class Target:
    """An installed build, as the sandbox needs to know it."""

    python: Path
    readable: tuple[Path, ...]
    env: Mapping[str, str]
    module: str
    device: str
    imports: tuple[str, ...] = ()  # done once, before any fork
    warm_up: str | None = None  # the compiler backend whose one-time work is done before any repro
    # Where the bot may keep what makes later starts quicker. None if the repro had a say in the start.
    state: Path | None = None
    cache: Path | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)  # placed beside the script, by relative path


class Harness(contextlib.ExitStack):
    """One sandboxed interpreter, with a scratch folder of its own."""

    def __init__(self, sandbox: Sandbox, target: Target, limits: Limits, seed: Path | None) -> None:
        super().__init__()
        self.limits, self._module, self._files = limits, target.module, target.files
        self.brought = frozenset[str]()  # the modules that came with the package
        folder = self.enter_context(tempfile.TemporaryDirectory(prefix="tb-", ignore_cleanup_errors=True))
        self.scratch = Path(folder).resolve()
        self.work = self.scratch / "work"
        self.work.mkdir()
        folders = sorted((str(folder) for folder in (self.work, *target.readable)), key=len, reverse=True)
        self._folders = re.compile(f"(?:{'|'.join(map(re.escape, folders))})/(?:site/)?")
        readable = target.readable
        if seed and seed.is_dir():
            shutil.copytree(seed, self.scratch / "seed", copy_function=_copy_or_link)
            readable += (seed,)
        for source in Path(__file__).with_name("inside").glob("*.py"):
            (self.scratch / "_harness").mkdir(exist_ok=True)
            shutil.copy(source, self.scratch / "_harness")
        own = {"HOME": str(self.work), "TMPDIR": str(self.work), "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
        policy = Policy(readable, self.scratch, {**target.env, **own}, limits, target.device)
        self.box = self.enter_context(sandbox.start([str(target.python), "-m", "_harness"], policy))

    def ask(self, request: Mapping[str, object], seconds: float) -> dict[str, Any]:
        """The harness's reply. Raises ValueError or OSError if it is dead or was tampered with."""
        process = self.box.process
        assert process.stdin and process.stdout
        timer = threading.Timer(seconds + GRACE_SECONDS, self.box.close)
        timer.daemon = True
        timer.start()
        self.box.expect_work(True)
        try:
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            return dict(json.loads(process.stdout.readline(LONGEST_REPLY)))
        finally:
            timer.cancel()
            self.box.expect_work(False)

    def load(self, module: str | None, others: Sequence[str] = ()) -> str:
        """Import the package and return its version."""
        try:
            reply = self.ask({"module": module, "others": others}, IMPORT_SECONDS)
        except (ValueError, OSError):
            noise = self.scratch / "noise"
            said = noise.read_text(errors="replace").strip() if noise.is_file() else ""
            raise ImportFailedError(self._without_folders(said)[-2000:] or "the interpreter died") from None
        if "error" in reply:
            raise ImportFailedError(self._without_folders(reply["error"]).strip())
        self.brought = frozenset(reply["brought"])
        return str(reply["version"])

    def attach(self) -> None:
        """Give later trials the report's files. They are a stranger's, so no import or warm-up sees them."""
        for name, content in self._files.items():
            path = self.scratch / "attached" / name
            with contextlib.suppress(OSError):  # an archive may hold a file and a folder of one name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)

    def trial(self, script: str, seconds: float, **how: object) -> tuple[Observation, bool]:
        """One run, and whether the harness is fit for another."""
        parts = outline(script, self._module)
        request = {
            "script": script,
            "handlers": list(handlers(script)),
            "steps": [step.span for step in parts.steps],
            "constants": parts.constant_prints,
            "seconds": seconds,
            "output_bytes": self.limits.output_mb * 2**20,
            "stage": None,
            "trace": None,
            "swap": (),
            "measure": False,
            "ranks": None,
            "test": None,
            "fresh": False,
            "own": False,
            **how,
        }
        try:
            before = self._lasting_files()
            reply = self.ask(request, seconds)
            reply |= {name: self._without_folders(reply[name]) for name in ("stdout", "stderr", "log")}
            if self.box.exceeded:
                return Observation(limit=self.box.exceeded), False
            clean = not reply["left_traces"] and before == self._lasting_files()
            return replace(read_reply(parts, reply, seconds), process=self.scratch.name), clean
        except (ValueError, OSError, LookupError, TypeError, StopIteration, RecursionError):
            return Observation(limit=self.box.exceeded or "harness"), False

    def _lasting_files(self) -> set[tuple[str, int]]:
        """All that a later trial could see, with a mark of each change. The harness renews only `work`."""
        found = set()
        for parent, folders, names in os.walk(self.scratch):
            if parent == str(self.scratch):
                folders.remove("work")
                names.remove("noise")
            found |= {(path := f"{parent}/{name}", os.lstat(path).st_ctime_ns) for name in names}
            found |= {(path := f"{parent}/{name}", os.lstat(path).st_mode) for name in folders}
        return found

    def _without_folders(self, text: str) -> str:
        """Output is quoted in public, and where this machine keeps things is no part of it."""
        return self._folders.sub("", text)


def _copy_or_link(source: str, target: str) -> None:
    """Compiled headers are too large to copy for each trial, and nothing writes to them."""
    Path(target).symlink_to(source) if source.endswith((".gch", ".pch")) else shutil.copy2(source, target)


class Runner(contextlib.ExitStack):
    """Runs scripts on one build: forked from an interpreter that has done the imports, or fresh."""

    def __init__(self, sandbox: Sandbox, target: Target, limits: Limits) -> None:
        super().__init__()
        self._sandbox, self._target, self._limits = sandbox, target, limits
        self._seed = target.state / f"warm-{target.warm_up}" if target.state and target.warm_up else None
        self._server: Harness | None = None
        self._scripts: set[str] = set()  # those that have been forked from it
        self.callback(self._stop)
        facts = fingerprint(target.python, target.imports, sorted(target.env.items()), target.warm_up)
        self._record = target.state and target.state / f"started-{facts}"
        # A build that has started before is known to import, so a fresh run need not wait for that.
        try:
            self._version, self.import_seconds = json.loads(
                self._record.read_bytes() if self._record else b""
            )
        except (OSError, ValueError):
            self._start()

    def serves(self, target: Target) -> bool:
        """Whether its interpreter is as it would be for `target`."""
        brought = server.brought if (server := self._server) else frozenset()
        ours, theirs = (
            replace(each, imports=tuple(name for name in each.imports if name not in brought))
            for each in (self._target, target)
        )
        return ours == theirs

    def has_run(self, script: str) -> bool:
        return script in self._scripts

    @contextlib.contextmanager
    def under(self, sandbox: Sandbox) -> Iterator[None]:
        """For this block, and no longer, halting `sandbox` ends its runs."""
        self._sandbox = sandbox
        if self._server:
            sandbox.adopt(self._server.box)
        try:
            yield
        finally:
            if self._server:
                sandbox.release(self._server.box)

    def run(
        self,
        script: str,
        seconds: float,
        start: Start = "fork",
        *,
        stage: Stage | None = None,
        trace: bool = False,
        measure: bool = False,
        ranks: int | None = None,
        test: str | None = None,
        swap: Sequence[tuple[str, str]] = (),
    ) -> Observation:
        """Raises ImportFailedError. The observation says how the run really started."""
        how = {
            "stage": stage,
            "trace": self._target.module if trace else None,
            "swap": swap,
            "measure": measure,
            "ranks": ranks,
            "test": test,
        }
        start = start if pytorch.FORKS_SAFELY else "fresh"
        if start == "fresh":
            with Harness(self._sandbox, self._target, self._limits, self._seed) as harness:
                harness.load(None)
                harness.attach()
                run = harness.trial(script, seconds + self.import_seconds, fresh=True, **how)[0]
        else:
            if start == "apart" and script in self._scripts:
                self._stop()
            if not self._server:
                self._start()
            assert self._server
            run, reusable = self._server.trial(script, seconds, **how)
            start = "fork" if script in self._scripts else "apart"
            self._scripts.add(script)
            if not reusable:
                self._stop()
        refusal = self._sandbox.explain(str(run.raised.root) if run.raised else run.output)
        seconds = seconds if run.limit == "time" else run.seconds
        return replace(run, start=start, refusal=refusal, version=self._version, seconds=seconds)

    def _start(self) -> None:
        started, target = time.monotonic(), self._target
        server = self._server = Harness(self._sandbox, target, self._limits, self._seed)
        try:
            self._version = server.load(target.module, target.imports)
            self.import_seconds = time.monotonic() - started
            self._keep_bytecode(server)
            if self._seed and not self._seed.exists():
                self._warm(server, pytorch.WARM_UP.format(backend=target.warm_up), self._seed)
            if self._record:
                with contextlib.suppress(OSError):
                    self._record.write_text(json.dumps([self._version, self.import_seconds]))
            server.attach()
        except BaseException:
            self._stop()
            raise

    def _stop(self) -> None:
        if self._server:
            self._server.close()
        self._server, self._scripts = None, set()

    def _warm(self, server: Harness, script: str, seed: Path) -> None:
        """Do the compiler's one-time work with the bot's own code, so that repros can share the result."""
        attempt = partial(server.trial, script, IMPORT_SECONDS, own=True, fresh=not pytorch.FORKS_SAFELY)
        # The checks of the CPU that passed for other builds hold for this one, if it can compile with them.
        others = seed.parents[2].glob(f"*/{seed.parent.name}/{seed.name}/{PASSED}*")
        lent = {server.scratch / "seed" / path.name for path in others}
        for path in lent:
            path.touch()
        run, _ = attempt()
        if lent and (run.raised or run.was_stopped):
            for path in lent:
                path.unlink()
            run = run if run.limit else attempt()[0]
        if run.limit:
            return  # its files may be half written
        self._keep_bytecode(server)
        (server.work / SCRIPT).unlink(missing_ok=True)
        shutil.copytree(server.work, server.scratch / "seed", dirs_exist_ok=True)
        with tempfile.TemporaryDirectory(dir=seed.parent) as staging, contextlib.suppress(OSError):
            Path(shutil.move(server.work, staging)).rename(seed)  # fails if another process was first
        server.work.mkdir(exist_ok=True)

    def _keep_bytecode(self, server: Harness) -> None:
        """Save the bytecode that the harness has made. Safe only while no repro has run in it."""
        if not self._target.cache:
            return
        with contextlib.suppress(OSError), zipfile.ZipFile(server.scratch / ARCHIVE) as archive:
            for parent, names in itertools.groupby(sorted(archive.namelist()), os.path.dirname):
                folder = Path(parent).resolve()
                if folder.name == "__pycache__" and folder.is_relative_to(self._target.cache):
                    folder.mkdir(exist_ok=True)
                    draft = folder / server.scratch.name
                    for name in names:
                        draft.write_bytes(archive.read(name))
                        draft.replace(folder / name.rpartition("/")[2])
