"""What a repro touches in a build: the evidence that ties a commit to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Footprint:
    # Lines run after the script's imports, by installed path ("torch/nn/functional.py").
    lines: Mapping[str, frozenset[int]] = field(default_factory=dict)
    # Native operators dispatched, without their namespace ("fill_", "argmin").
    ops: frozenset[str] = frozenset()
