"""The base of everything that users store, and how their files are read."""

from __future__ import annotations

import difflib
import hashlib
import os
import sys
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from triagebot.errors import UsageError

# Sixteen times GitHub's longest issue; anything larger is not something a person wrote.
MAX_INPUT_BYTES = 1 << 20
MAX_RESULT_BYTES = 8 * MAX_INPUT_BYTES  # a finding holds its script several times, and output


class Model(BaseModel):
    """Frozen data that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_mistyped_key(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(str(key), known, n=1)
                advice = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(known)}"
                raise ValueError(f"unknown key '{key}'; {advice}")
        return data


M = TypeVar("M", bound=Model)


def validate(model: type[M], data: object, source: str) -> M:
    """Build `model` from parsed `data`, or say which key of `source` is wrong."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [
            ": ".join(filter(None, [".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")]))
            for e in error.errors()
        ]
        raise UsageError(f"{source}: {'; '.join(faults)}") from None


def replace(model: M, **changes: object) -> M:
    """A copy of `model` with some fields changed."""
    return model.model_copy(update=changes)


def fingerprint(*parts: object) -> str:
    """A short name for `parts`, the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def save_json(model: Model, path: Path) -> None:
    """Write the whole file or none of it, whoever else is writing it too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(model.model_dump_json(by_alias=True, exclude_defaults=True), encoding="utf-8")
    draft.replace(path)


def read_text(path: Path, limit: int = MAX_INPUT_BYTES) -> str:
    """A user's UTF-8 file (`-` is standard input), with plain newlines."""
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise UsageError(f"{path} is larger than the limit of {limit >> 20} MiB")
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8") from None
