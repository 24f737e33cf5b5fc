"""What a repro, and the harness around it, can still do."""

import shutil

import pytest

from triagebot.builds.catalog import Catalog
from triagebot.builds.install import Installer, Needs
from triagebot.config import Limits, Options
from triagebot.trial.sandbox import Policy
from triagebot.trial.sandbox.linux import Bubblewrap, Landlock


def test_files_in_scratch(world):
    script = """
        import pathlib, shutil, tempfile
        with tempfile.TemporaryDirectory() as folder:
            copy = pathlib.Path(shutil.copytree(BUILD, folder + "/copy"), "module")
            copy.touch()
            copy.chmod(0o750)
            os.truncate(copy, 3)
            os.utime(copy, (5, 7))
            copy = copy.rename(copy.with_name("renamed"))
            print(copy.read_text(), oct(copy.stat().st_mode), copy.stat().st_mtime)
    """
    assert world.run(script) == "bui 0o100750 7.0"


def test_workers_share_locks_memory_and_descriptors(world):
    script = """
        import multiprocessing
        from multiprocessing import shared_memory
        context = multiprocessing.get_context("fork")
        memory, queue = shared_memory.SharedMemory(create=True, size=1), context.Queue()
        def work():
            reopened = shared_memory.SharedMemory(memory.name)
            reopened.buf[0] = 7
            ours, theirs = context.Pipe()
            queue.put(theirs)  # travels over a socket file, as a DataLoader's tensors do
            ours.send(ours.recv() + 1)
        worker = context.Process(target=work)
        worker.start()
        pipe = queue.get()
        pipe.send(1)
        print(pipe.recv(), memory.buf[0])
        worker.join()
        memory.unlink()
    """
    assert world.run(script) == "2 7"


def test_a_harness_finds_and_kills_its_descendants(world):
    script = """
        import ctypes
        assert ctypes.CDLL(None).prctl(36, 1, 0, 0, 0) == 0  # PR_SET_CHILD_SUBREAPER
        if not (trial := os.fork()):
            os.setsid()
            if not os.fork():
                time.sleep(30)
            os._exit(0)
        os.waitpid(trial, 0)
        orphan = int(open(f"/proc/self/task/{os.getpid()}/children").read())
        assert f"PPid:\\t{os.getpid()}" in open(f"/proc/{orphan}/status").read()
        os.kill(orphan, 0)
        os.killpg(trial, 9)
        print(os.wait() == (orphan, 9))
    """
    assert world.run(script) == "True"


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_a_compiler_and_what_it_makes_run(world):
    script = """
        assert "processor" in open("/proc/cpuinfo").read()
        open("a.cpp", "w").write('#include <cstdio>\\nint main() { puts("compiled"); }')
        os.system("g++ a.cpp && ./a.out")
    """
    assert world.run(script) == "compiled"


def test_loopback_works_or_the_reason_is_given(world):
    script = """
        import socket
        server = socket.create_server(("127.0.0.1", 0))
        socket.create_connection(server.getsockname())
    """
    box = world.start(script)
    errors = box.process.communicate()[1].decode()
    if world.sandbox.name == "landlock":
        assert "install bubblewrap" in world.sandbox.explain(errors)
    else:
        assert (box.process.returncode, errors) == (0, "")


def test_a_gpu_gets_its_driver_and_may_name_threads(world, monkeypatch):
    (driver := world.root / "driver").mkdir()
    (driver / "libcuda.so.1").write_text("driver")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{world.home}:{driver}")
    script = """
        with open(f"/proc/self/task/{os.getpid()}/comm", "w") as name:
            name.write("cuda-thread")
        print(open(os.environ["LD_LIBRARY_PATH"] + "/libcuda.so.1").read())
    """
    assert world.run(script, device="cuda") == "driver"


TORCH = """
import os, torch, torch.distributed as dist

def reduce(rank):
    dist.init_process_group("gloo", "tcp://127.0.0.1:29500", rank=rank, world_size=2)
    dist.all_reduce(total := torch.ones(1))
    assert total.item() == 2
    dist.barrier()
    dist.destroy_process_group()
    os._exit(0)  # now and then, gloo's threads abort an interpreter that is shutting down

if __name__ == "__main__":
    print(sum(torch.utils.data.DataLoader(range(10), num_workers=2)).item())
    print(torch.compile(lambda x: x.abs() + 1)(-torch.ones(2)).tolist(), flush=True)
    torch.multiprocessing.spawn(reduce, nprocs=2)
"""


@pytest.mark.torch
@pytest.mark.enable_socket  # for the package index
@pytest.mark.parametrize("sandbox", [Bubblewrap(), Landlock()], ids=lambda sandbox: sandbox.name)
def test_torch_loads_compiles_and_distributes(sandbox, tmp_path_factory):
    if fault := sandbox.fault():
        pytest.skip(fault)
    options, scratch = Options(pypi_only=True), tmp_path_factory.mktemp("s")
    (scratch / "repro.py").write_text(TORCH)
    catalog = Catalog(options)
    with (
        Installer(options, catalog.python).open(
            catalog.find("2.9.1"), Needs(("setuptools", "numpy"))
        ) as build,
        sandbox.start(
            [build.python, "repro.py"], Policy(build.readable, scratch, build.env, Limits())
        ) as box,
    ):
        output, errors = (text.decode() for text in box.process.communicate(timeout=600))
    assert output.splitlines()[:2] == ["45", "[2.0, 2.0]"], errors
    if sandbox.name == "landlock":
        assert "install bubblewrap" in sandbox.explain(errors)
    else:
        assert box.process.returncode == 0, errors
