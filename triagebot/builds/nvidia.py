"""Runs a CUDA build of torch on the CPU, without its GPU code and without 3 GB of NVIDIA's libraries."""

from __future__ import annotations

import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from triagebot.errors import TriagebotError

STAND_IN_MARK = "triagebot: called a stand-in for an NVIDIA library"
TRITON = ("triton", "pytorch-triton")

_LIBRARY = re.compile(
    r"lib(cu(blas|dart|dnn|dss|fft|file|pti|rand|solver|sparse)|nccl|nv(?!idia))\w*\.so[.\d]*"
)
_FUNCTION = re.compile(r"_*(cu|nccl|nv)\w+")  # for libraries whose symbols carry no version
_SYMBOL = struct.Struct("<IBxH16x")  # Elf64_Sym: name, binding and type, section
_GLOBAL = 1
# A fat binary holds the GPU code of one source file. Its header is this, and then the size of its body.
_FAT_BINARY, _FAT_HEADER = bytes.fromhex("50ed55ba01001000"), struct.Struct("<8xQ")

# What the real functions do on a machine with no driver. Any other call stops the process.
_BODIES = {
    r"__cudaRegisterFatBinary": "static void *handle; return (long)&handle;",
    r"__cuda(Register|Unregister|Init)\w*": "return 0;",
    r"cudaGetError(String|Name)": 'return (long)"CUDA driver version is insufficient";',
    r"cudaDriverGetVersion": "*(int *)first = 0; return 0;",
    r"cuda[A-Z]\w*": "return 35; /* cudaErrorInsufficientDriver */",
    r"cuptiGetResultString": '*(const char **)second = "CUPTI_ERROR_NOT_INITIALIZED"; return 0;',
    r"cupti\w+": "return 15; /* CUPTI_ERROR_NOT_INITIALIZED */",
}
_PRELUDE = f"""
int dprintf(int, const char *, ...);
void abort(void);
static long stop(const char *name) {{ dprintf(2, "{STAND_IN_MARK}: %s\\n", name); abort(); }}
"""


def is_for_gpu(package: str) -> bool:
    return package.startswith(("nvidia-", "cuda-")) or package in TRITON


def may_hold_gpu_code(path: str) -> bool:
    return bool(re.search(r"cuda\w*\.so$", path))


def write_without_gpu_code(blocks: Iterable[bytes], file: IO[bytes]) -> int | None:
    """Write a library with holes in place of its GPU code, which only a GPU's driver reads.

    Return the size of the holes, or None if something else looked like GPU code and the file is spoiled.
    """
    holes: list[range] = []
    skip = 0
    for block in blocks:
        at = 0
        while at + skip < len(block):
            at += skip
            file.seek(skip, os.SEEK_CUR)
            found = block.find(_FAT_BINARY, at, len(block) - _FAT_HEADER.size + len(_FAT_BINARY))
            skip = _FAT_HEADER.unpack_from(block, found)[0] if found >= 0 else 0
            at += file.write(block[at : found + _FAT_HEADER.size if found >= 0 else None])
            holes += [range(file.tell(), file.tell() + skip)] * bool(skip)
        file.seek(len(block) - at, os.SEEK_CUR)
        skip -= len(block) - at
    if not holes:
        return 0
    with suppress(ELFError):
        if section := ELFFile(file).get_section_by_name(".nv_fatbin"):
            start = section["sh_offset"]
            if start <= holes[0].start and holes[-1].stop <= start + section["sh_size"]:
                return sum(map(len, holes))
    return None


def compiler() -> str | None:
    """Find the C compiler. Return None where stand-ins cannot be used."""
    found = map(shutil.which, ("cc", "gcc", "clang"))
    return next(filter(None, found), None) if sys.platform == "linux" else None


def make_stand_ins(sites: Sequence[Path], folder: Path) -> None:
    """Make `folder` with the NVIDIA libraries that the packages in `sites` link to, if there are any."""
    binaries = [
        path
        for site in sites
        for pattern in ("*/*.so*", "*/lib/*.so*")
        for path in site.glob(pattern)
        if path.is_file()
    ]
    bundled = {path.name for path in binaries}
    libraries: set[str] = set()
    functions: dict[str, str | None] = {}
    for path in binaries:
        if needed := _needed(path) - bundled:
            libraries |= needed
            functions |= _functions(path, frozenset(needed))
    if libraries:
        # One file under every name takes one run of the compiler, and the loader maps it once.
        folder.mkdir()
        (folder / "stand-in.so").write_bytes(_compile(tuple(functions.items())))
        for name in libraries:
            (folder / name).symlink_to("stand-in.so")


@cache
def _needed(binary: Path) -> set[str]:
    """NVIDIA's libraries that a file links to. Most files are in the environments of many builds."""
    with binary.open("rb") as file, suppress(ELFError):
        dynamic: Any = ELFFile(file).get_section_by_name(".dynamic")
        tags = dynamic.iter_tags("DT_NEEDED") if dynamic else ()
        return {tag.needed for tag in tags if _LIBRARY.fullmatch(tag.needed)}
    return set()


@cache
def _functions(binary: Path, libraries: frozenset[str]) -> dict[str, str | None]:
    with binary.open("rb") as file, suppress(ELFError):
        return dict(_imports(ELFFile(file), libraries))
    return {}


def _imports(elf: ELFFile, libraries: frozenset[str]) -> Iterator[tuple[str, str | None]]:
    """List the functions that `elf` takes from `libraries`, each with its symbol version."""
    section: Callable[[str], Any] = elf.get_section_by_name
    needs = required.iter_versions() if (required := section(".gnu.version_r")) else ()
    versions = {v["vna_other"]: v.name for library, each in needs if library.name in libraries for v in each}
    # pyelftools would take seconds over torch's 100,000 symbols.
    symbols = _SYMBOL.iter_unpack(section(".dynsym").data())
    numbers = memoryview(numbered.data()).cast("H") if (numbered := section(".gnu.version")) else None
    names = section(".dynstr").data()
    for position, (offset, info, place) in enumerate(symbols):
        if place == 0 and info >> 4 == _GLOBAL:
            name = names[offset : names.index(0, offset)].decode()
            number = numbers[position] if numbers else 0
            if number in versions or (number <= 1 and _FUNCTION.fullmatch(name)):
                yield name, versions.get(number)


@cache
def _compile(versioned: tuple[tuple[str, str | None], ...]) -> bytes:
    """A library with these functions. A build's environments, and its neighbours', all need the same."""
    functions, source, script = dict(versioned), [_PRELUDE], []
    for name in functions:
        body = next((b for p, b in _BODIES.items() if re.fullmatch(p, name)), f'return stop("{name}");')
        source.append(f"long {name}(void *first, void *second) {{ {body} }}")
    for version in filter(None, set(functions.values())):
        script.append(f"{version} {{ {' '.join(f'{n};' for n, v in functions.items() if v == version)} }};")
    command = [compiler() or "cc", "-shared", "-fPIC", "-pipe", "-w", "-Wl,--version-script=versions"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "versions").write_text("\n".join(script) or "{ *; };")
        done = subprocess.run(
            [*command, "-xc", "-", "-o", "stand-in.so"],
            input="\n".join(source),
            cwd=folder,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise TriagebotError(
                f"{command[0]} cannot build a shared library; repair the compiler: {done.stderr[-500:]}"
            )
        return Path(folder, "stand-in.so").read_bytes()
