"""The generator of a saved world, and the check of its seed."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..._hashing.values.chunk import Chunk
from ..source import Aborted, WrongWorld
from . import nbt
from .compression import GZIP, inflate
from .decode import decode
from .errors import Unfinished, Unreadable
from .folders import region_folder, world_folder
from .names import Spelling
from .region import read_chunk, read_file, region_file
from .survey import advice

_SETTINGS = "data/minecraft/world_gen_settings.dat"


class Reader:
    """Holds no terrain, so threads may share it and its memory does not grow with the world."""

    def __init__(self, folder: Path, spelling: Spelling) -> None:
        self._folder = folder
        self._spell = lru_cache(4096)(spelling.block)
        self._advice = ""
        self._surveying = threading.Lock()

    def generate(self, cx: int, cz: int) -> Chunk:
        try:
            return decode(nbt.parse(read_chunk(self._folder, cx, cz)), cx, cz, self._spell)
        except Unfinished as error:
            with self._surveying:  # Every thread of a scan is likely to get here.
                self._advice = self._advice or advice(self._folder, cx, cz)
            problem = f"{error}; {self._advice}"
        except Unreadable as error:
            problem = str(error)
        except OSError as error:
            problem = f"cannot be read: {error.strerror}"
        raise Aborted(f"the chunk in {region_file(self._folder, cx, cz)} {problem}", key=(cx, cz))


def open_world(path: Path, dimension: str, spelling: Spelling, seed: int) -> Reader:
    try:
        folder = region_folder(path.resolve(), dimension)
        _check_seed(folder, seed)
    except OSError as error:
        raise Aborted(f"{error.filename or path} cannot be read: {error.strerror}") from None
    return Reader(folder, spelling)


def _check_seed(regions: Path, seed: int) -> None:
    if regions.name != "region":
        return  # A copy, which need not belong to the world whose folder it lies in.
    world = world_folder(regions)
    # From 26.1 the seed has a file of its own, which Paper keeps for each dimension.
    for file in (regions.parent / _SETTINGS, world / _SETTINGS, world / "level.dat"):
        if not file.exists():
            continue
        try:
            recorded = _seed_in(nbt.parse(inflate(GZIP, read_file(file))))
        except Unreadable as error:
            raise Aborted(f"{file} {error}") from None
        if recorded is not None and recorded != seed:
            raise WrongWorld(f"{file} records seed {recorded}, but the check asks for seed {seed}")
        if recorded is not None:
            return


def _seed_in(root: dict[str, Any]) -> int | None:
    for path in (("data", "seed"), ("Data", "WorldGenSettings", "seed"), ("Data", "RandomSeed")):
        value: Any = root
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        if isinstance(value, int):
            return int(value)
    return None
