import os
import subprocess
import sys

import pytest

from triagebot.builds.cache import clear, usage
from triagebot.builds.download import BLOCK
from triagebot.builds.install import Needs

ROOM_FOR_TWO = {"limits": {"cache_gb": 0.00025}}
INSTALL = """
import atexit, pathlib, resource, sys
from triagebot.builds.catalog import Catalog
from triagebot.builds.install import Installer, Needs, trim
from triagebot.config import Options, Profile

resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
options = Options(Profile(package="demo", repository="acme/demo"), cache_dir=pathlib.Path(sys.argv[1]))
catalog = Catalog(options)
atexit.register(trim, options)
with Installer(options, catalog.python).open(catalog.find("1.0"), Needs()):
    print("open", flush=True)
    sys.stdin.read()
"""


def other_process(world, largest_file=1 << 30):
    command = [sys.executable, "-c", INSTALL, world.cache, str(largest_file)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


@pytest.fixture
def four(world):
    for minor in range(4):
        world.publish("demo", f"1.{minor}", files={"data": bytes([minor]) * 100_000})
    return world


def test_the_least_recently_used_build_goes_first(four):
    for version in ("1.0", "1.1", "1.0", "1.2"):
        four.install(version, ROOM_FOR_TWO)
    assert four.entries() == ["demo-1.0", "demo-1.2"]
    assert (four.install("1.1", ROOM_FOR_TWO).site / "data").exists()


def test_a_build_in_use_by_another_process_stays(four):
    with other_process(four) as process:
        assert process.stdout.readline() == "open\n"
        for version in ("1.1", "1.2", "1.3"):
            four.install(version, ROOM_FOR_TWO)
        assert four.entries() == ["demo-1.0", "demo-1.3"]
        clear(four.cache)
        assert four.entries() == ["demo-1.0"]


def test_a_build_larger_than_the_cache_works_and_is_not_kept(four):
    catalog, installer = four.installer({"limits": {"cache_gb": 1e-9}})
    with installer.open(catalog.find("1.0"), Needs()) as environment:
        assert (environment.site / "data").exists()
    four.stack.close()
    assert four.entries() == []


def test_an_install_that_was_killed_is_not_used_and_is_cleaned_up(four):
    data = os.urandom(3 * BLOCK)
    four.publish("demo", "1.0", files={"data": data})
    four.pypi.fail(r"\.whl", "stall")
    with other_process(four) as process:
        assert four.pypi.stalled.wait(60)
        process.kill()
    catalog, installer = four.installer()
    assert four.entries() == ["demo-1.0"] and not installer.is_cached(catalog.find("1.0"))
    four.install("1.1")
    assert four.entries() == ["demo-1.1"]
    assert (four.install("1.0").site / "data").read_bytes() == data


def test_a_failed_write_is_a_clear_error(four):
    _, errors = other_process(four, largest_file=50_000).communicate()
    assert "TriagebotError: cannot write to the cache" in errors
    assert four.entries() == []


def test_clear_removes_only_what_the_bot_made(four):
    four.install()
    mine = [four.cache / part / "mine" / "notes.txt" for part in ("", "builds", "verdicts", "history")]
    bots = [
        four.cache / "verdicts" / f"{'a' * 32}.json",
        four.cache / "history" / f"demo-{'b' * 32}" / "HEAD",
    ]
    for path in mine + bots:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("text")
    before = usage(four.cache)
    assert before.builds > 100_000 and (before.verdicts, before.history) == (4, 4)
    clear(four.cache)
    assert {path for path in four.cache.rglob("*") if path.is_file()} == set(mine)


def test_no_environment_keeps_the_files_of_an_evicted_build(four):
    for version in ("1.0", "1.1", "1.2", "1.3"):
        four.install(version, ROOM_FOR_TWO)
    assert len({path.stat().st_ino for path in four.cache.rglob("data")}) == 2


def test_environments_share_the_bytecode_of_a_wheel(world):
    world.publish("dep", "1.0")
    for version in ("1.0", "1.1"):
        world.publish("demo", version, requires=["dep"])
    code = "import dep; print(dep.__loader__.get_code('dep').co_filename == dep.__file__)"
    assert world.run(world.install("1.0"), code) == "True"
    new = world.install("1.1")
    (bytecode,) = (new.site / "dep" / "__pycache__").iterdir()
    before = bytecode.stat().st_ino
    assert world.run(new, code) == "True"
    assert bytecode.stat().st_ino == before
