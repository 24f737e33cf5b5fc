"""What the bot knows of torch itself: its devices and its compiler."""

from __future__ import annotations

import platform
import re
from pathlib import Path
from typing import Literal

from triagebot.finding import Stage
from triagebot.model import replace
from triagebot.repro import Repro
from triagebot.trial.script import compilable_calls

STAGES: tuple[Stage, ...] = ("no-compiler", "eager", "aot_eager", "inductor")
FORKS_SAFELY = platform.system() == "Linux"  # Apple's frameworks abort in a forked process
DEVICES = ("cpu", "cuda", "mps", "xpu")

_COMPILES = re.compile(r"\btorch\.compile\b")
# Optimizers and fake tensors import the compiler too, on first use.
_TRACES = re.compile(
    r"\btorch\.(compile|export|onnx)|\b_(dynamo|inductor)\b|\boptim\.[A-Z]\w+\(|\b(FakeTensorMode|make_fx)\("
)
_BACKEND = re.compile(r"""(?i)backend\s*=\s*(?!backend\b)["']?([\w.]+)""")
# Scripts that look at the compiler itself print something else without it, bug or no bug.
_INSPECTS = re.compile(r"counters|_count\b|explain|is_compiling|\.graph\b|print_readable|_code\(|_memory")
# The compiler and each device draw other numbers from the same seed.
_RANDOM = r"(?i:rand|dropout|bernoulli|multinomial|normal_?\b|uniform|sample|rrelu|gumbel)"
_RANDOM_ON_DEVICE = re.compile(rf"({_RANDOM}|nn\.)\w*\(.*device|rand\w*_like|set_default_device|(?i:dropout)")

# Hosted Macs say that they have MPS, then fail to allocate or give wrong numbers.
DEVICE_CHECK = """
import torch
values = torch.linspace(-2, 2, 64 * 64).reshape(64, 64)
def work(t):
    return (t @ t.t()).tanh().sum(0), t[t > 0].cumsum(0)
for ours, theirs in zip(work(values), work(values.to({device!r}))):
    torch.testing.assert_close(theirs.cpu(), ours, rtol=1e-2, atol=1e-2)
"""

# Leaves behind what the compiler makes once per build: its checks of the CPU, and its compiled headers.
WARM_UP = """
import torch
torch.compile(lambda t: t.sin() + 1, backend={backend!r})(torch.ones(37))
"""


def may_have(device: str) -> bool:
    """Whether it is worth installing a build to try `device`."""
    if device == "mps":
        return (platform.system(), platform.machine()) == ("Darwin", "arm64")
    nodes = {"cuda": ("/dev/nvidiactl", "/dev/dxg"), "xpu": ("/dev/dri",)}
    return device == "cpu" or any(Path(node).exists() for node in nodes.get(device, ()))


def on_cpu(repro: Repro) -> Repro:
    """The repro with its device replaced by the CPU."""
    device = re.escape(repro.device)
    edits = {
        rf"""(["']){device}(:(\d+|{{\w+}}))?\1""": r"\1cpu\1",
        rf"\btorch\.(backends\.)?{device}\.is_(available|built)\(\)": "True",
        rf"\btorch\.{device}\.(synchronize|empty_cache|set_device|manual_seed(_all)?)\([^()]*\)": "None",
        rf"\.{device}\([^()]*\)": ".cpu()",
        r"""(["'])(nccl|xccl)\1""": r"\1gloo\1",
        r"\bdevice_ids ?= ?\[[\w.]+\]": "device_ids=None",
    }
    script = repro.script
    for pattern, replacement in edits.items():
        script = re.sub(pattern, replacement, script)
    note = f"replaced the {repro.device} device with the CPU"
    return replace(repro, script=script, device="cpu", stands_in_for=repro.device, edits=(*repro.edits, note))


def compiles(script: str) -> bool:
    return bool(_COMPILES.search(script))


def stages(script: str) -> tuple[Stage, ...]:
    """The stages that the script's compiler goes through; none if it has a backend of its own."""
    backends = set(_BACKEND.findall(script) or ["inductor"]) if compiles(script) else set()
    if not backends or not backends <= set(STAGES):
        return ()
    return STAGES[: max(map(STAGES.index, backends)) + 1]


def lazy_imports(script: str) -> list[str]:
    """The large modules that torch will import on the script's behalf."""
    inductor = ["torch._inductor.compile_fx"] if _uses_inductor(script) else []
    return ["torch._dynamo", *inductor] if _TRACES.search(script) else []


def _uses_inductor(script: str) -> bool:
    return compiles(script) and ("inductor" in script or not _BACKEND.search(script))


def warm_up(script: str) -> str | None:
    """The backend whose one-time work the script needs on each build."""
    return ("inductor" if _uses_inductor(script) else "aot_eager") if compiles(script) else None


def reference_kind(repro: Repro) -> Literal["eager", "cpu"] | None:
    """The run that must print the same as the script's own, if there is one."""
    script = repro.script
    if _INSPECTS.search(script):
        return None
    if compiles(script):
        return None if re.search(_RANDOM, " ".join(compilable_calls(script))) else "eager"
    return None if repro.device == "cpu" or _RANDOM_ON_DEVICE.search(script) else "cpu"
