"""Real small wheels, and a loopback package index that can act like PyPI's or PyTorch's.

with Index() as index:
    index.add(make_wheel(tmp_path, "demo", "1.0", {"demo/__init__.py": "x = 1"}), "/whl/cpu/")
    profile = Profile(package="demo", repository="acme/demo", releases=Source(index=index.url("/whl/cpu/")))
"""

import base64
import hashlib
import html
import json
import re
import threading
import zipfile
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

from packaging.utils import canonicalize_name


def make_wheel(
    folder, name, version, files=None, requires=(), tag="py3-none-any", build=None, executable=(), python=None
):
    """Write a wheel into `folder` and return its path. `files` maps paths to text or bytes."""
    stem = f"{name.replace('-', '_')}-{version}"
    if files is None:
        files = {f"{name.replace('-', '_')}/__init__.py": f"__version__ = {version!r}\n"}
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    fields += [f"Requires-Dist: {each}" for each in requires] + [f"Requires-Python: {python}"] * bool(python)
    members = {
        **files,
        f"{stem}.dist-info/METADATA": "\n".join(fields) + "\n",
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    members = {path: data.encode() if isinstance(data, str) else data for path, data in members.items()}
    record = [f"{path},sha256={_record_hash(data)},{len(data)}\n" for path, data in members.items()]
    members[f"{stem}.dist-info/RECORD"] = "".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()
    path = Path(folder, "-".join(filter(None, [stem, build, tag])) + ".whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            info = zipfile.ZipInfo(member)
            info.external_attr = (0o100755 if member in executable else 0o100644) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return path


def _record_hash(data):
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


@dataclass
class File:
    path: Path
    sha256: str
    uploaded: datetime | None
    listed: bool
    yanked: bool
    python: str | None


@dataclass
class Fault:
    pattern: str
    action: int | str
    times: float
    after: int


class Index:
    """Serves `<root><project>/` pages and `<root><file>` wheels for any number of roots.

    style "plain": HTML pages with hashes and no upload times.
    style "pypi": JSON pages, and `.metadata` files.
    style "pytorch": HTML in lexical order with `data-upload-time` where given, no hashes on nightlies,
    `.metadata` files, and 403 for a missing file, a literal plus or urllib's User-Agent.
    """

    def __init__(self, style="plain", ranges=True, hashes=True, login=None):
        self.style, self.ranges, self.hashes, self.login = style, ranges, hashes, login
        self.files = {}  # by path on the server
        self.requests = []  # (method, path)
        self.sent = 0  # bytes of bodies
        self.stalled = threading.Event()  # set once a reply has stalled
        self._faults = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.index = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, root="/simple/"):
        return f"http://127.0.0.1:{self._server.server_port}{root}"

    def add(self, wheel, root="/simple/", uploaded=None, listed=True, yanked=False, python=None, sha256=None):
        """Publish the file `wheel`. `sha256` is what the page claims."""
        with wheel.open("rb") as file:
            real = hashlib.sha256()
            while block := file.read(1 << 20):
                real.update(block)
        self.files[root + wheel.name] = File(
            wheel, sha256 or real.hexdigest(), uploaded, listed, yanked, python
        )
        return wheel

    def fail(self, pattern, action, times=1, after=0):
        """Answer matching paths with a status code, "cut" or "stall", once `after` of them have passed."""
        self._faults.append(Fault(pattern, action, times, after))

    def heal(self):
        self._faults.clear()

    def downloads(self):
        """The names of the wheels that were fetched, wholly or in part."""
        return {p.rpartition("/")[2] for method, p in self.requests if method == "GET" and p.endswith(".whl")}

    def _fault(self, path):
        with self._lock:
            for fault in self._faults:
                if fault.times and re.search(fault.pattern, path):
                    fault.after -= 1
                    if fault.after < 0:
                        fault.times -= 1
                        return fault.action
        return None

    def _page(self, path):
        root, _, project = path.rstrip("/").rpartition("/")
        files = {
            quote(address): file
            for address, file in sorted(self.files.items())
            if file.listed
            and address == f"{root}/{file.path.name}"
            and canonicalize_name(file.path.name.split("-")[0]) == project
        }
        if not files:
            return None
        if self.style == "pypi":
            page = {
                "meta": {"api-version": "1.0"},
                "name": project,
                "files": [*map(self._json, files.items())],
            }
            return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()
        links = "\n".join(map(self._link, files.items()))
        page = f"<!DOCTYPE html>\n<html>\n<body>\n<h1>Links for {project}</h1>\n{links}\n</body>\n</html>\n"
        return "text/html", page.encode()

    def _json(self, item):
        address, file = item
        return {
            "filename": file.path.name,
            "url": self.url(address),
            "hashes": {"sha256": file.sha256} if self.hashes else {},
            "requires-python": file.python,
            "yanked": file.yanked,
            **({"upload-time": f"{file.uploaded:%Y-%m-%dT%H:%M:%SZ}"} if file.uploaded else {}),
        }

    def _link(self, item):
        address, file = item
        nightly = self.style == "pytorch" and ".dev" in file.path.name
        href = self.url(address) if nightly else address + f"#sha256={file.sha256}" * self.hashes
        attributes = ' data-yanked=""' * file.yanked
        if file.python:
            attributes += f' data-requires-python="{html.escape(file.python)}"'
        if file.uploaded and self.style == "pytorch":
            attributes += f' data-upload-time="{file.uploaded:%Y-%m-%dT%H:%M:%SZ}"'
        return f'<a href="{href}"{attributes}>{file.path.name}</a><br/>'


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        index, path = self.server.index, unquote(self.path)
        index.requests.append((self.command, path))
        self.fault = index._fault(path)
        pytorch = index.style == "pytorch"
        login = index.login and "Basic " + base64.b64encode(":".join(index.login).encode()).decode()
        if isinstance(self.fault, int):
            self._reply(self.fault, {"Retry-After": "0"})
        elif login and self.headers["Authorization"] != login:
            self._reply(401, {"WWW-Authenticate": "Basic"})
        elif pytorch and ("+" in self.path or "Python-urllib" in self.headers.get("User-Agent", "")):
            self._reply(403)
        elif path in index.files:
            self._send_wheel(index.files[path].path)
        elif index.style != "plain" and (file := index.files.get(path.removesuffix(".metadata"))):
            with zipfile.ZipFile(file.path) as archive:
                name = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
                self._reply(200, {}, archive.read(name))
        elif page := index._page(path):
            self._reply(200, {"Content-Type": page[0]}, page[1])
        else:
            self._reply(403 if pytorch else 404)

    do_HEAD = do_GET

    def _send_wheel(self, path):
        index, status = self.server.index, path.stat()
        size = status.st_size
        headers = {"ETag": f'"{status.st_mtime_ns}-{size}"'} | (
            {"Accept-Ranges": "bytes"} if index.ranges else {}
        )
        start, end = 0, size
        span = index.ranges and re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        if span:
            start = int(span[1]) if span[1] else max(0, size - int(span[2]))
            end = min(size, int(span[2]) + 1) if span[1] and span[2] else size
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        with path.open("rb") as file:
            file.seek(start)
            body = file.read(end - start) if self.command == "GET" else b""
        self._reply(206 if span else 200, headers | {"Content-Length": end - start}, body)

    def _reply(self, status, headers=None, body=b""):
        index = self.server.index
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "HEAD":
            return
        if self.fault in ("cut", "stall"):
            body, self.close_connection = body[: len(body) // 2], True
        with index._lock:
            index.sent += len(body)
        self.wfile.write(body)
        if self.fault == "stall":
            index.stalled.set()
            index._closing.wait()
