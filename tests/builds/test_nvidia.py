import subprocess

import pytest

from triagebot.builds import nvidia

pytestmark = pytest.mark.skipif(nvidia.compiler() is None, reason="needs Linux and a C compiler")

REAL = "int cudaGetDeviceCount(int *n) { return 0; } int cublasCreate(void) { return 7; }"
USER = """
int cudaGetDeviceCount(int *), cublasCreate(void);
int count(void) { int n; return cudaGetDeviceCount(&n); }
int multiply(void) { return cublasCreate(); }
"""
LOAD = "import ctypes, os; core = ctypes.CDLL(os.path.dirname(__file__) + '/lib/libcore.so')"


@pytest.fixture
def cuda(world):
    """A package linked to a versioned library that another wheel brings, as torch is."""

    def library(name, source, *flags):
        command = [nvidia.compiler(), "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", name, *flags]
        subprocess.run(command, input=source, text=True, cwd=world.folder, check=True)
        return (world.folder / name).read_bytes()

    (world.folder / "versions").write_text("libcudart.so.12 { *; };")
    real = library("libcudart.so.12", REAL, "-Wl,-soname,libcudart.so.12,--version-script=versions")
    core = library("libcore.so", USER, "libcudart.so.12", "-Wl,-z,now,-rpath,$ORIGIN/../../nvidia/lib")
    files = {"core/__init__.py": LOAD, "core/lib/libcore.so": core}
    world.publish("nvidia-runtime", "1.0", files={"nvidia/lib/libcudart.so.12": real})
    world.publish("triton", "1.0")
    world.publish("demo", "1.0", files=files, requires=["nvidia-runtime", "triton"])
    world.publish("core", "1.0", files=files, requires=["nvidia-runtime", "triton"])
    world.publish("demo", "2.0", requires=["core"])
    return world


@pytest.mark.parametrize(("version", "packages"), [("1.0", {}), ("2.0", {"core": "1.0"})])
def test_stand_ins_find_no_driver_and_stop_real_work(cuda, version, packages):
    environment = cuda.install(version)
    assert (environment.stand_ins, environment.packages) == (True, packages)
    assert cuda.run(environment, "from core import core; print(core.count())") == "35"
    assert f"{nvidia.STAND_IN_MARK}: cublasCreate" in cuda.run(
        environment, "import core; core.core.multiply()"
    )
    assert cuda.entries("nvidia") == []


@pytest.mark.parametrize("why", ["asked", "device", "no compiler"])
def test_the_full_install_has_the_real_libraries(cuda, why, monkeypatch):
    if why == "no compiler":
        monkeypatch.setenv("PATH", "")
    environment = cuda.install(full=why == "asked", device="cuda" if why == "device" else "cpu")
    assert (environment.stand_ins, set(environment.packages)) == (False, {"nvidia-runtime", "triton"})
    assert cuda.run(environment, "from core import core; print(core.multiply())") == "7"


def test_triton_is_installed_for_a_repro_that_asks(cuda):
    assert cuda.install(requirements=("triton",)).packages == {"triton": "1.0"}
