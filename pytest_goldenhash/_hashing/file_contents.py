"""Reads a file or a folder into a value that can be hashed, decoding the formats that it knows."""

import codecs
import io
import json
import os
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from .image_files import read_image

MAX_BYTES = 1 << 30  # In all, once images and archives are unpacked.
MAX_ENTRIES = 100_000
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# A file that holds one of these characters is binary, so its line endings are left alone.
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_TEXT_SUFFIXES = ".txt .log .md .csv .tsv .jsonl .yaml .yml .toml .ini .xml .html .svg"
_FLOAT_DIGITS = 17  # So many significant digits identify any 64-bit float.
Spend = Callable[[int], None]  # Counts so many bytes towards MAX_BYTES, or raises ValueError.


def files(path: str | os.PathLike[str]) -> Any:
    """Read the file or folder at `path` now, and return its content for a check or for `digest`.

    A folder becomes a dict from each file's relative path to its content. Images count by their
    pixels and frames, `.npy` and `.npz` by their arrays, JSON by its values, text by its lines,
    whatever their endings, and anything else by its bytes. Raises OSError for what cannot be
    opened, and ValueError for a damaged file.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must name a file or a folder, not {type(path).__name__}")
    if path == "":  # An unset variable would otherwise mean the current folder.
        raise ValueError("path is empty; give a file or a folder")
    top, left = Path(path), MAX_BYTES

    def spend(size: int) -> None:
        nonlocal left
        if (left := left - size) < 0:
            raise ValueError(f"it takes the content past the limit of {MAX_BYTES >> 20:,} MiB")

    if not top.is_dir():
        return _read(top, spend)
    found = {file.relative_to(top).as_posix(): file for file in _files_in(top)}
    if not found:
        raise ValueError(f"{top} holds no files, so a check of it would prove nothing")
    return {name: _read(found[name], spend) for name in sorted(found)}


def _files_in(top: Path) -> Iterator[Path]:
    """Yield every file below a folder, following links. Raise ValueError on a loop or too many."""
    todo, entries = [(top, frozenset[Path]())], 0
    for folder, above in todo:
        if (real := folder.resolve()) in above:
            raise ValueError(f"{folder} is a link to a folder that holds it")
        for entry in folder.iterdir():
            if (entries := entries + 1) > MAX_ENTRIES:
                raise ValueError(f"{top} is past the limit of {MAX_ENTRIES:,} files and folders")
            if entry.is_dir():
                todo.append((entry, above | {real}))
            else:
                yield entry


def _read(file: Path, spend: Spend) -> object:
    size = file.stat().st_size
    if not file.is_file():  # Reading a pipe or a device may never end.
        raise ValueError(f"{file} is neither a file nor a folder")
    try:
        spend(size)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    data, ending = file.read_bytes(), file.suffix.lower()
    try:
        return _READERS.get(ending, _unnamed)(data, spend)
    except Exception as error:  # Each decoder has errors of its own for a damaged file.
        why = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise ValueError(f"{file} cannot be read as {ending}: {why}") from None


def _text_or_bytes(data: bytes, spend: Spend) -> str | bytes:
    """Return a file's bytes as text with LF line endings, or unchanged if they are not text.

    A byte order mark and one final line ending are dropped. `spend` is unused.
    """
    text = _decoded(data)
    return data if text is None else _plain_lines(text)


def _unnamed(data: bytes, spend: Spend) -> str | bytes:
    """Return the bytes of a file of unknown suffix as text if that is safe, or else unchanged.

    Binary data can be valid text too, in which the byte 13 (CR) would equal 10 (LF). So the file is
    read as text only if it has no CR, or if all its lines end in CRLF. `spend` is unused.
    """
    if (text := _decoded(data)) is None:
        return data
    if "\r" in text and not text.count("\r") == text.count("\r\n") == text.count("\n"):
        return data
    return _plain_lines(text)


def _plain_lines(text: str) -> str:
    """Return the text with LF for every line ending, and without the last one."""
    return re.sub("\r\n?", "\n", text).removesuffix("\n")


def _decoded(data: bytes) -> str | None:
    """Return `data` as text, if it is UTF-8 or has a byte order mark, and is not binary."""
    try:
        text = data.decode(json.detect_encoding(data) if data.startswith(_MARKS) else "utf-8")
    except UnicodeError:
        return None
    return None if _CONTROLS.search(text) else text


def _json(data: bytes, spend: Spend) -> object:
    return json.loads(data, object_pairs_hook=_without_repeats, parse_float=_number)


def _number(text: str) -> float | Decimal:
    """Return a JSON number as a float, or as a `Decimal` if no float has its size or its digits."""
    if repr(number := float(text)) == text:  # Nearly always, and this is far quicker.
        return number
    exact = Decimal(text)
    digits = len(exact.as_tuple().digits)
    is_normal = sys.float_info.min <= abs(number) <= sys.float_info.max
    if is_normal and digits <= _FLOAT_DIGITS:
        return number
    return number if Decimal(f"{number:.{digits - 1}e}") == exact else exact


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} occurs twice in one object")
    return found


def _npy(data: bytes, spend: Spend) -> object:
    """Return the array in a `.npy` file, or a list of arrays if several were saved to the file.

    `spend`, which counts unpacked bytes towards a limit, is unused: this format is not compressed.
    """
    stream, arrays = io.BytesIO(data), list[object]()
    while not arrays or stream.tell() < len(data):
        arrays.append(np.lib.format.read_array(stream, allow_pickle=False))
    return arrays if len(arrays) > 1 else arrays[0]


def _npz(data: bytes, spend: Spend) -> object:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        spend(sum(member.file_size for member in members))
        return _without_repeats(
            [(m.filename.removesuffix(".npy"), _npy(archive.read(m), spend)) for m in members]
        )


_READERS: dict[str, Callable[[bytes, Spend], object]] = {
    **dict.fromkeys([".png", ".apng", ".gif", ".jpg", ".jpeg", ".webp"], read_image),
    **dict.fromkeys([".bmp", ".tga", ".tif", ".tiff"], read_image),
    **dict.fromkeys([".json", ".geojson"], _json),
    **dict.fromkeys(_TEXT_SUFFIXES.split(), _text_or_bytes),
    ".npy": _npy,
    ".npz": _npz,
}
