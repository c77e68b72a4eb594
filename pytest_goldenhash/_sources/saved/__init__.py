"""Reads worlds that Minecraft Java Edition saved, so that they can be checked like generators.

Nothing is imported from the `minecraft` extra until a world is opened.
"""

import os
import re
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..aborting import Aborted
from .folders import dimension_id
from .names import Spelling

if TYPE_CHECKING:
    from .reader import Reader

_LIBRARIES = ("lz4", "nbtlib", "xxhash")


@dataclass(frozen=True)
class SavedWorld:
    """A Minecraft world on disk. Called with the seed that it must have, it returns a `Reader`."""

    path: Path
    dimension: str
    spelling: Spelling

    @property
    def goldenhash_identity(self) -> dict[str, str]:
        """Return the ignored block properties and the block renames, for the baseline's header."""
        return self.spelling.identity()

    def saved_at(self) -> float:
        """Return when a region file was last written. Raises Aborted, OSError or ValueError."""
        from .folders import region_folder

        regions = region_folder(self.path.resolve(), self.dimension).glob("*.mca")
        return max(file.stat().st_mtime for file in regions)

    def __call__(self, seed: int | str) -> "Reader":
        if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
            raise Aborted(
                f"reading a saved world needs {', '.join(missing)}: "
                'pip install "pytest-goldenhash[minecraft]"'
            )
        from .reader import open_world

        return open_world(self.path, self.dimension, self.spelling, _as_number(seed))


def saved_world(
    path: str | os.PathLike[str],
    dimension: str = "overworld",
    *,
    ignore_properties: Iterable[str] = (),
    fold: Mapping[str, str] | None = None,
) -> SavedWorld:
    """A `make` for `check_world` that only reads a Java Edition world, from 1.18 to 26.3.

    `path` is a world folder or a region folder, and need not exist until the check runs.
    `dimension` is `overworld`, `nether`, `end` or `namespace:name`. `ignore_properties` names block
    properties to leave out, such as `age`. `fold` maps a block, in any state, to the name to hash
    in its place, as in `{"kelp": "water[level=0]"}`.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a world folder or a region folder, not {path!r}")
    if path == "":  # An unset variable would otherwise mean the current folder.
        raise ValueError("path is empty; give a world folder or a region folder")
    folder, name = Path(path).expanduser().absolute(), dimension_id(dimension)
    return SavedWorld(folder, name, Spelling.of(ignore_properties, fold))


def _as_number(seed: int | str) -> int:
    """Convert a seed as Minecraft does: to the 64-bit number it spells, or else Java's hashCode."""
    if isinstance(seed, int):
        return seed
    text = seed.strip()
    if re.fullmatch(r"[+-]?[0-9]{1,19}", text) and -(1 << 63) <= int(text) < 1 << 63:
        return int(text)
    code = 0
    for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le", "surrogatepass")):
        code = (31 * code + unit) % (1 << 32)
    return code - (1 << 32) if code >= 1 << 31 else code
