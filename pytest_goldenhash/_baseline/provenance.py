"""Builds the header lines that record a baseline's test, versions, platform and input files.

They help to explain a mismatch, and are no part of the output's hashes.
"""

import codecs
import platform
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from blake3 import blake3

from .._hashing.encode import digest
from .._system.secrets import masked
from .baseline import escape
from .naming import is_ours


def provenance(
    format: str, test: str | None, pack: Path | None, inputs: str | None, meta: Mapping[str, str]
) -> dict[str, str]:
    if format == "iris":  # Its header is fixed, byte for byte.
        return {key: escape(meta[key]) for key in ("world", "mc") if key in meta}
    lines = {
        "test": test,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": f"{sys.platform}-{platform.machine().lower()}",
        "pack": None if pack is None else pack_digest(pack),
        "inputs": inputs,
    }
    for key in sorted(meta):
        lines["meta." + escape(key).replace("=", "\\x3d")] = masked(meta[key])
    return {key: escape(value) for key, value in lines.items() if value is not None}


def pack_digest(pack: Path) -> str:
    """Return one digest of a generator's data file or folder (its pack).

    Line endings, BOMs, hidden files, bytecode and baselines are ignored.
    """
    if not pack.is_dir():
        return _file_digest(pack)
    files = pack_files(pack)
    return digest({path.relative_to(pack).as_posix(): _file_digest(path) for path in files})


def pack_files(pack: Path) -> Iterator[Path]:
    """Yield the files at or below the path `pack`, without hidden ones, bytecode and baselines."""
    for path in pack.rglob("*") if pack.is_dir() else [pack]:
        parts = path.relative_to(pack).parts
        litter = any(p.startswith(".") or p == "__pycache__" or is_ours(p) for p in parts)
        if not litter and path.is_file():
            yield path


def _file_digest(path: Path) -> str:
    hasher = blake3()
    with suppress(OSError), path.open("rb") as file:  # An unreadable file must not fail a check.
        block = file.read(1 << 20)
        is_text = b"\0" not in block[:8000]  # As git decides it.
        block = block.removeprefix(codecs.BOM_UTF8) if is_text else block
        while block:
            if is_text:
                block += file.read(1) if block.endswith(b"\r") else b""
                block = block.replace(b"\r\n", b"\n")
            hasher.update(block)
            block = file.read(1 << 20)
    return hasher.hexdigest()
