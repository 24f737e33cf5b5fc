"""Real git repositories, written quickly, and a small project with a history in PyTorch's formats."""

import subprocess
from datetime import datetime, timedelta, timezone

from triagebot.blame.clone import local_history

START = datetime(2025, 1, 1, tzinfo=timezone.utc)
PULLS = "https://github.com/acme/demo/pull"


def commit_all(folder, message):
    git(folder, "add", "--all")
    git(
        folder,
        "-c",
        "user.name=bot",
        "-c",
        "user.email=bot@example.com",
        "commit",
        "-q",
        "--allow-empty",
        "--no-gpg-sign",
        "-m",
        message,
    )
    return git(folder, "rev-parse", "HEAD")


def git(folder, *args, feed=None):
    done = subprocess.run(["git", "-C", folder, *args], input=feed, capture_output=True, check=True)
    return done.stdout.decode().strip()


class Repository:
    """A bare repository, filled through one `git fast-import`. Commits are an hour apart."""

    def __init__(self, path):
        self.path = path
        self.time = START
        self.trees = {}  # by commit
        self.tips = {}  # by branch
        path.mkdir(parents=True)
        git(path, "init", "--quiet", "--bare", "--initial-branch=main")
        git(path, "config", "uploadpack.allowFilter", "true")
        self._import, self._marks = None, {}  # unsaved commits are known only by their marks

    def commit(self, message, files=None, branch="main", parent=None, merge=None):
        """Add a commit that writes `files` (None deletes one), and return its sha."""
        parent = parent or self.tips.get(branch)
        self.time += timedelta(hours=1)
        mark = f":{len(self.trees) + 1}"
        stream = f"commit refs/heads/{branch}\nmark {mark}\ncommitter Bot <bot@example.com> "
        stream += f"{int(self.time.timestamp())} +0000\n{_data(message)}"
        for keyword, sha in (("from", parent), ("merge", merge)):
            stream += f"{keyword} {self._marks.get(sha, sha)}\n" * bool(sha)
        for path, text in (files or {}).items():
            stream += f"D {path}\n" if text is None else f"M 100644 inline {path}\n{_data(text)}"
        self._import = self._import or subprocess.Popen(
            ["git", "-C", self.path, "fast-import", "--quiet"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._import.stdin.write(f"{stream}\nget-mark {mark}\n".encode())
        self._import.stdin.flush()
        sha = self.tips[branch] = self._import.stdout.readline().decode().strip()
        self._marks[sha] = mark
        tree = {**self.trees.get(parent, {}), **(files or {})}
        self.trees[sha] = {path: text for path, text in tree.items() if text is not None}
        return sha

    def land(self, pr, title, files, body=""):
        """A pull request, as PyTorch's merge bot lands it."""
        trailers = f"Pull Request resolved: {PULLS}/{pr}\nApproved by: https://github.com/reviewer"
        return self.commit(f"{title} (#{pr})\n\n{body}\n{trailers}\n", files)

    def edit(self, path, old, new, branch="main"):
        """The `files` of a commit that replaces some text."""
        text = self.trees[self.tips[branch]][path]
        assert old in text
        return {path: text.replace(old, new)}

    def revert(self, sha, pr, title, files, branch="main"):
        body = f"This reverts commit {sha}.\n\nReverted {PULLS}/{pr} on behalf of https://github.com/reviewer"
        return self.commit(f'Revert "{title} (#{pr})"\n\n{body}\n', files, branch)

    def nightly(self):
        """A synthetic commit with main's tree, whose only parent is the previous one."""
        real = self.tips["main"]
        files = dict.fromkeys(self.trees.get(self.tips.get("nightly"), ())) | self.trees[real]
        return self.commit(f"{self.time:%Y-%m-%d} nightly release ({real})", files, "nightly")

    def save(self):
        """Write out the commits so far, and return the repository's path."""
        if self._import:
            self._import.communicate()
            assert self._import.returncode == 0
            self._import, self._marks = None, {}
            git(self.path, "repack", "-adbq")  # with bitmaps, as GitHub's servers have
        return self.path

    def history(self):
        return local_history(self.save(), lambda: 60)

    def installed(self, sha, root=""):
        """The package's files at a commit, as a wheel holds them."""
        tree = self.trees[sha]
        return {path.removeprefix(root): tree[path] for path in tree if path.startswith(f"{root}demo/")}


def _data(text):
    return f"data {len(text.encode())}\n{text}\n"


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


FILL = "aten/src/ATen/native/mps/operations/ConstantOps.mm"
LOWERING = "demo/_inductor/lowering.py"
PROJECT = {
    "README.md": "demo\n",
    "demo/__init__.py": "from demo._inductor.lowering import argmin, total\nfrom demo.tensor import fill_\n",
    "demo/_inductor/__init__.py": "",
    LOWERING: """def make_reduction(values, pick):
    positions = range(len(values))
    best = pick(positions, key=values.__getitem__)
    return best


def argmin(values):
    values = list(values)
    return make_reduction(values, min)


def total(values):
    return sum(values)
""",
    "demo/tensor.py": """import ctypes
import pathlib

_C = ctypes.CDLL(str(pathlib.Path(__file__).with_name("libdemo.so")))


def fill_(values, start, count, value):
    storage = (ctypes.c_int * len(values))(*values)
    _C.fill_mps_tensor_(storage, len(values), start, count, value)
    return list(storage)
""",
    FILL: """void fill_mps_tensor_(int *storage, int size, int offset, int count, int value) {
  int end = offset + count;
  for (int i = offset; i < end; i++)
    storage[i] = value;
}
""",
}


class Story:
    """Two of PyTorch's bugs, retold: a native fill that runs past its slice, and a wrong argmin.

    `builds` holds the commit that each version names; `shas` holds each pull request's commit.
    """

    def __init__(self, path, filler=3):
        self.repo = repo = Repository(path)
        self.builds, self.shas, self._filler, self._count = {}, {}, filler, 0
        repo.commit("Initial commit", PROJECT)
        self._nightly("1.0.0.dev20250101")
        self.builds["1.0.0"] = repo.commit(
            "[release only] Pin the tools", {"README.md": "1.0\n"}, "release/1.0", repo.tips["main"]
        )

        self._land(81951, "[MPS] Perf fixes.", repo.edit(FILL, "end = offset + count", "end = size"))
        self._land(
            81960, "Simplify the tensor wrapper", repo.edit("demo/tensor.py", "list(storage)", "[*storage]")
        )
        self._nightly("1.1.0.dev20250102")

        tried = "positions = range(1, len(values))"
        self._land(
            150001, "Skip the first element", repo.edit(LOWERING, "positions = range(len(values))", tried)
        )
        undo = repo.edit(LOWERING, tried, "positions = range(len(values))")
        repo.revert(self.shas[150001], 150001, "Skip the first element", undo)
        self._land(150002, "Faster argmin", repo.edit(LOWERING, "list(values)", "[*values]"))
        self._land(
            150003,
            "[Reland] Skip the first element",
            repo.edit(LOWERING, "positions = range(len(values))", tried),
        )
        self._land(150004, "Sum from zero", repo.edit(LOWERING, "sum(values)", "sum(values, 0)"))
        self._nightly("1.1.0.dev20250103")
        self.builds["1.1.0"] = repo.commit(
            "[release only] Pin the tools", {"README.md": "1.1\n"}, "release/1.1", repo.tips["main"]
        )

        repair, title = (
            repo.edit(FILL, "end = size", "end = offset + count"),
            "[MPS] Keep a fill inside its slice",
        )
        body = f"Repairs a regression introduced by {PULLS}/81951.\n\nFixes https://github.com/acme/demo/issues/114692"
        self._land(114838, title, repair, body)
        self.builds["1.1.1"] = repo.commit(f"{title} (#114838) (#114958)\n\n{body}", repair, "release/1.1")
        self._nightly("1.2.0.dev20250104")

        repair = repo.edit(LOWERING, tried, "positions = range(len(values))")
        self._land(165983, "[inductor] Give argmin the right index", repair, "Fixes #163929")
        self._nightly("1.2.0.dev20250105")
        repo.save()

    def _land(self, pr, title, files, body=""):
        self.shas[pr] = self.repo.land(pr, title, files, body)
        for _ in range(self._filler):
            self._count += 1
            number, part = self._count, self._count % 40
            path, text = [
                (f"demo/part{part}.py", f"def step():\n    return {number}\n"),
                (f"aten/src/ATen/native/Part{part}.cpp", f"int part{part}() {{\n  return {number};\n}}\n"),
                (f"test/test_part{part}.py", f"# {number}\n"),
            ][number % 3]
            self.repo.land(number, f"Rework part {part}", {path: text})

    def _nightly(self, version):
        self.builds[version] = self.repo.nightly()

    def files(self, version, folder):
        """A build's files, with its native code really compiled."""
        sha = self.builds[version]
        library = folder / "libdemo.so"
        source = self.repo.trees[sha][FILL].encode()
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, check=True)
        stamp = f"__version__ = {version!r}\ngit_version = {sha!r}\n"
        return self.repo.installed(sha) | {"demo/libdemo.so": library.read_bytes(), "demo/version.py": stamp}
