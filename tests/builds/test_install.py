import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest
import uv

from triagebot.builds.catalog import Catalog
from triagebot.builds.install import Installer, Needs, Unusable
from triagebot.config import Options
from triagebot.errors import TriagebotError
from triagebot.events import Downloading

PRINT = "import demo; print(demo.__version__)"


def year(number):
    return {"uploaded": datetime(number, 1, 1, tzinfo=timezone.utc)}


@pytest.fixture
def dated(world):
    world.publish("demo", "1.0", requires=["dep", "absent; python_version < '3'"], listing=year(2022))
    for version, number in [("1.0", 2020), ("2.0", 2021), ("3.0", 2023), ("4.0", 2024)]:
        world.publish("dep", version, listing=year(number))
    return world


def test_an_environment_acts_like_an_ordinary_one(dated):
    environment = dated.install()
    code = "import dep, importlib.metadata as m; print(m.version('demo'), dep.__version__)"
    child = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {code!r}])"
    assert dated.run(environment, child) == "1.0 2.0"
    assert "No module named 'pytest'" in dated.run(environment, "import pytest")
    assert any(environment.site.is_relative_to(folder) for folder in environment.readable)


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        ({}, "2.0"),
        ({"as_of": datetime(2023, 6, 1, tzinfo=timezone.utc)}, "3.0"),
        ({"as_of": datetime(2000, 1, 1, tzinfo=timezone.utc)}, "4.0"),
        ({"as_of": datetime(2022, 12, 1, tzinfo=timezone.utc), "requirements": ("dep>2",)}, "3.0"),
        ({"prefer": (("dep", "1.0"),)}, "1.0"),
        ({"prefer": (("Dep", "3.0"),)}, "3.0"),
        ({"prefer": (("dep", "3.0"),), "requirements": ("dep<2",)}, "1.0"),
        ({"requirements": ("dep==3.0",)}, "3.0"),
    ],
)
def test_the_choice_of_other_packages(dated, needs, expected):
    assert dated.install(**needs).packages == {"dep": expected}


def test_a_second_run_asks_the_index_for_nothing_but_the_page(dated):
    first = dated.install()
    dated.pypi.requests.clear()
    assert dated.install() == first
    assert dated.pypi.requests == [("GET", "/simple/demo/")]


def test_packages_that_still_fit_are_kept(dated):
    dated.publish("demo", "1.1", requires=["dep>=2"])
    dated.publish("demo", "1.2", requires=["dep>=4"])
    catalog, installer = dated.installer()
    with installer.open(catalog.find("1.0"), Needs()) as first:
        needs = Needs(prefer=tuple(first.packages.items()))
    with installer.open(catalog.find("1.1"), needs) as second:
        assert second.packages == first.packages
    with installer.open(catalog.find("1.2"), needs) as third:
        assert third.packages == {"dep": "4.0"}


def test_undeclared_requirements_come_from_the_profile(dated):
    requires = [{"install": "dep<2", "before": "1.1"}, {"install": "dep<1", "before": "1.0"}]
    assert dated.install(profile={"requires": requires}).packages == {"dep": "1.0"}


def test_the_build_meets_requirements_on_its_package_under_any_name(world):
    world.publish("demo", "1.0")
    world.publish("demo-nightly", "2025.1.3", files={"demo/__init__.py": "__version__ = 'nightly'"})
    world.publish("plugin", "1.0", requires=["demo<2"])
    profile = {"nightlies": {"package": "demo-nightly"}}
    environment = world.install("2025.1.3", profile, requirements=("demo==1.0", "plugin"))
    assert (world.run(environment, PRINT), environment.packages) == ("nightly", {"plugin": "1.0"})


def test_companions_and_pinned_packages_come_from_the_builds_index(world):
    index = world.index("pytorch")
    nightly = {"to": index, "root": "/nightly/"}
    world.publish("demo", "2.0.dev20250528+cpu", requires=["kernels==3.0+git1", "dep"], **nightly)
    world.publish("kernels", "3.0+git1", **nightly)
    world.publish("dep", "9.0", **nightly)
    for day in (28, 29, 30):
        world.publish(
            "vision", f"0.2.dev202505{day}+cpu", requires=[f"demo==2.0.dev202505{day - 1}"], **nightly
        )
    for name in ("kernels", "vision", "dep"):
        world.publish(name, "0.1")
    profile = {"nightlies": {"index": index.url("/nightly/")}, "companions": ["vision"]}
    packages = world.install("2.0.dev20250528", profile, requirements=("vision==0.1",)).packages
    assert packages == {"kernels": "3.0+git1", "vision": "0.2.dev20250529+cpu", "dep": "0.1"}


def test_a_companion_without_a_pin_serves_later_builds_only(world):
    for version in ("2.9", "2.10", "2.12"):
        world.publish("demo", version)
    world.publish("audio", "2.10", requires=["demo==2.10"])
    world.publish("audio", "2.11")

    def audio(version):
        return world.install(version, {"companions": ["audio"]}, requirements=("audio",)).packages["audio"]

    assert (audio("2.10"), audio("2.12")) == ("2.10", "2.11")
    with pytest.raises(Unusable, match="no wheel of audio"):
        audio("2.9")


@pytest.mark.parametrize("requirement", ["dep>9", "missing", "source", "dep @ {url}", "indirect"])
def test_what_no_wheel_on_the_index_meets_is_unusable(world, requirement):
    url = world.pypi.url("/simple/") + world.publish("dep", "1.0").name
    world.publish("indirect", "1.0", requires=[f"dep @ {url}"])
    sdist = world.folder / "source-1.0.tar.gz"
    sdist.write_text("never read")
    world.pypi.add(sdist)
    world.publish("demo", "1.0", requires=[requirement.format(url=url)])
    with pytest.raises(Unusable):
        world.install()
    assert world.entries("dep") == []


@pytest.mark.parametrize("status", [401, 403, 400])
def test_index_trouble_while_resolving_is_not_the_builds_fault(dated, status):
    dated.pypi.fail("/dep/", status, times=99)
    with pytest.raises(TriagebotError, match="cannot choose packages") as caught:
        dated.install()
    assert not isinstance(caught.value, Unusable)


def test_the_builds_index_stands_in_for_a_users_index_that_fails(world):
    index = world.index("pytorch")
    profile = {"releases": {"index": index.url()}}
    world.publish("demo", "1.0", to=index, requires=["dep"])
    world.publish("demo", "2.0", to=index, requires=["missing"])
    world.publish("dep", "1.0", to=index)
    with pytest.raises(Unusable, match="missing"):
        world.install("2.0", profile)
    world.pypi.fail("", 401, times=99)
    assert world.install("1.0", profile).packages == {"dep": "1.0"}
    with pytest.raises(TriagebotError, match="401"):
        world.install("2.0", profile)


def test_uvs_own_settings_are_ignored(dated, monkeypatch):
    monkeypatch.setenv("UV_RESOLUTION", "lowest")
    assert dated.install().packages == {"dep": "2.0"}


@pytest.mark.parametrize("style", ["plain", "pytorch"])
def test_a_republished_wheel_or_a_namesake_is_another_build(world, style):
    index, other = world.index(style, hashes=style == "plain"), world.index(style, hashes=False)
    for server, text in [(index, "one"), (index, "two"), (other, "six")]:
        world.publish("demo", "1.0", to=server, files={"demo.py": f"__version__ = {text!r}"})
        assert world.run(world.install(profile={"releases": {"index": server.url()}}), PRINT) == text


def test_the_files_are_those_that_uv_installs(world, tmp_path):
    files = {
        "demo/__init__.py": "def main(): print('hello')",
        "demo/empty": "",
        "demo/tool": "#!/bin/sh",
        "demo/é.bin": os.urandom(1000) * 20_000,
        "demo-1.0.data/purelib/pure.py": "",
        "demo-1.0.data/platlib/demo/plat.py": "",
        "demo-1.0.data/scripts/script": "#!python\nimport demo; demo.main()",
        "demo-1.0.data/data/share/notes": "notes",
        "demo-1.0.data/headers/demo.h": "",
        "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\nhello = demo:main",
    }
    wheel = world.publish("demo", "1.0", files=files, executable=["demo/tool"])
    ours, theirs = world.install(), tmp_path / "theirs"
    for arguments in (
        ["venv", theirs, "-p", ours.python],
        ["pip", "install", "-p", theirs, "--no-index", wheel],
    ):
        subprocess.run([uv.find_uv_bin(), *arguments, "-q", "--no-config", "--no-cache"], check=True)

    def contents(folder):
        paths = [p for p in folder.rglob("*") if p.is_file() and "dist-info" not in p.parent.name]
        paths = [p for p in paths if not p.name.startswith("_virtualenv")]
        return {p.relative_to(folder): (p.read_bytes(), p.stat().st_mode & 0o111) for p in paths}

    venv = ours.python.parent.parent
    assert contents(ours.site) == contents(next(theirs.glob("lib/*/site-packages")))
    for part in ("share", "include"):
        assert contents(venv / part) == contents(theirs / part) != {}
    for program in ("script", "hello"):
        assert subprocess.check_output([venv / "bin" / program]) == b"hello\n"


def test_a_package_that_spans_two_wheels_works(world):
    code = """
import pathlib, sys
here = pathlib.Path(__file__).parent
print((here / "lib/libbackend.so").read_text(), (here / "../../../libruntime.so").read_text())
print(pathlib.Path(sys.prefix, "lib/libruntime.so").read_text())
"""
    world.publish("demo", "1.0", files={"demo/__init__.py": code}, requires=["backend"])
    files = {"demo/lib/libbackend.so": "beside", "backend-1.0.data/data/lib/libruntime.so": "data"}
    world.publish("backend", "1.0", files=files)
    assert world.run(world.install(), "import demo").split() == ["beside", "data", "data"]
    catalog, installer = world.installer()
    with installer.unpack(catalog.find("1.0")) as site:
        assert sorted(path.name for path in site.iterdir()) == ["demo", "demo-1.0.dist-info"]
        assert not (site / "demo" / "lib").exists()


def test_a_script_sees_the_other_packages(world):
    files = {"demo-1.0.data/scripts/show": "#!python\nimport dep; print(dep.__version__)"}
    world.publish("demo", "1.0", files=files, requires=["dep"])
    world.publish("dep", "2.0")
    assert subprocess.check_output([world.install().python.with_name("show")]) == b"2.0\n"


def test_peek_and_unpack(world):
    world.publish("demo", "1.0", files={"demo.py": "text", "big": os.urandom(3 << 20)}, requires=["missing"])
    events = []
    catalog, installer = world.installer(emit=events.append)
    build = catalog.find("1.0")
    assert (installer.peek(build, "demo.py"), installer.peek(build, "nothing")) == (b"text", None)
    assert world.pypi.sent < 2 << 20 and not installer.is_cached(build)
    with installer.unpack(build) as site:
        assert (site / "demo.py").read_text() == "text"
    assert installer.is_cached(build) and installer.peek(build, "demo.py") == b"text"
    assert events[-1] == Downloading("demo 1.0", events[-1].total, events[-1].total)


def test_threads_share_one_download(dated):
    catalog, installer = dated.installer()

    def use(_):
        with installer.open(catalog.find("1.0"), Needs()) as environment:
            return dated.run(environment, PRINT)

    with ThreadPoolExecutor() as pool:
        assert set(pool.map(use, range(4))) == {"1.0"}
    assert dated.pypi.requests.count(("GET", "/simple/demo-1.0-py3-none-any.whl")) == 1


@pytest.mark.torch
@pytest.mark.enable_socket
def test_real_torch_runs_on_stand_ins():
    options = Options(pypi_only=True)
    catalog = Catalog(options)
    code = "import torch; x = torch.ones(2, 2).requires_grad_(); (x @ x).sum().backward(); print(x.grad[0])"
    with Installer(options, catalog.python).open(catalog.find("2.9.1"), Needs()) as it:
        assert subprocess.check_output([it.python, "-c", code], env=it.env) == b"tensor([4., 4.])\n"
        assert not any(name.startswith("nvidia") for name in it.packages)


def test_a_folder_of_data_is_linked_whole_and_code_still_finds_its_neighbours(world):
    find = (
        "import pathlib\nprint((pathlib.Path(__file__).resolve().parents[2] / 'dep/data/a.txt').read_text())"
    )
    world.publish("demo", "1.0", requires=["dep"], files={"demo/__init__.py": "", "demo/sub/find.py": find})
    world.publish("dep", "1.0", files={"dep/__init__.py": "", "dep/data/a.txt": "found"})
    environment = world.install()
    assert subprocess.check_output([environment.python, "-m", "demo.sub.find"]) == b"found\n"
    assert (environment.site / "dep/data").is_symlink()


def test_build_tools_need_no_folder_but_their_own(world, tmp_path):
    world.publish("demo", "1.0")
    world.publish("tool", "1.0", files={"tool/__init__.py": "", "tool/include/a.h": ""}, listing=year(2020))
    catalog, installer = world.installer()
    with installer.tools(["tool"], catalog.python, year(2021)["uploaded"], tmp_path / "tools"):
        (header,) = (tmp_path / "tools").glob("lib/*/site-packages/tool/include/a.h")
        assert header.resolve().is_relative_to(tmp_path.resolve() / "tools")


def test_the_index_is_not_asked_again_about_packages_that_still_fit(dated):
    dated.publish("demo", "1.1", requires=["dep>=2"], listing=year(2025))
    dated.publish("demo", "1.2", requires=["dep>=3"], listing=year(2025))
    held = tuple(dated.install().packages.items())
    dated.pypi.requests.clear()
    assert dated.install("1.1", prefer=held).packages == {"dep": "2.0"}
    assert not [path for _, path in dated.pypi.requests if "dep" in path]
    assert dated.install("1.2", prefer=held).packages == {"dep": "4.0"}
