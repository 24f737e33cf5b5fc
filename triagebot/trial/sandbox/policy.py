"""What a confined command is given: folders, devices and variables."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from triagebot.config import Limits

# Passed on for a GPU, because a shared machine hands out its devices through them.
DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ZE_AFFINITY_MASK")

# Listed one by one: /etc holds credentials, and images keep checkouts in /usr/src.
SYSTEM = """
    /bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib* /usr/include /usr/share
    /usr/local/bin /usr/local/lib* /usr/local/include /etc/alternatives /etc/ld.so.* /etc/localtime
    /etc/os-release /etc/passwd /etc/group /etc/hosts /etc/nsswitch.conf /etc/mime.types
    /sys/devices/system/cpu /sys/devices/system/node /sys/kernel/mm/transparent_hugepage
"""


@dataclass(frozen=True)
class Driver:
    """What a kind of GPU needs on Linux, as shell patterns."""

    library: str
    nodes: str
    files: str


_BUSES = "/sys/bus /sys/class /sys/dev /sys/devices /sys/module"
DRIVERS = {
    "cuda": Driver("libcuda.so*", "/dev/nvidia* /dev/dxg", f"{_BUSES} /usr/local/cuda* /usr/local/nvidia"),
    "xpu": Driver("libze_*.so*", "/dev/dri /dev/dxg", f"{_BUSES} /etc/OpenCL /opt/intel"),
}


def existing(patterns: str) -> list[Path]:
    """What this machine has of the absolute shell patterns in `patterns`."""
    found = (path for pattern in patterns.split() for path in Path("/").glob(pattern[1:]))
    return [path for path in found if path.exists()]


@dataclass(frozen=True)
class Policy:
    """All that a command may read beyond the system's own files, write, and use up."""

    readable: tuple[Path, ...]
    scratch: Path
    env: Mapping[str, str]
    limits: Limits
    device: str = "cpu"

    @property
    def driver(self) -> Driver | None:
        return DRIVERS.get(self.device)

    def visible(self) -> list[Path]:
        """Every file and folder that may be read on Linux."""
        gpu = [*existing(self.driver.files), *self._driver_folders()] if self.driver else []
        return [*existing(SYSTEM), *gpu, *(path.absolute() for path in self.readable if path.exists())]

    def device_nodes(self) -> list[Path]:
        return existing(self.driver.nodes) if self.driver else []

    def environment(self) -> dict[str, str]:
        scratch = str(self.scratch.absolute())
        env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": scratch,
            "TMPDIR": scratch,
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "USER": "triagebot",
        }
        if self.driver:
            env["PATH"] += ":/usr/sbin:/sbin:/usr/local/cuda/bin:/usr/local/nvidia/bin"
            env |= {name: os.environ[name] for name in DEVICE_VARIABLES if name in os.environ}
        if folders := self._driver_folders():
            env["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, folders))
        return env | dict(self.env)

    def _driver_folders(self) -> list[Path]:
        """Containers often provide the driver through LD_LIBRARY_PATH alone."""
        folders = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
        return [f for f in folders if self.driver and f.is_absolute() and any(f.glob(self.driver.library))]
