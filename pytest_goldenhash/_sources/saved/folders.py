"""Finds the folder of a Minecraft dimension's region files, in each layout that servers use."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..aborting import Aborted
from .names import namespaced

_OVERWORLD = "minecraft:overworld"
_ALIASES = {"nether": "the_nether", "end": "the_end"}
# Before 26.1: the folder inside a world, and the suffix of the world that Bukkit splits off.
_CLASSIC = {
    _OVERWORLD: ("", ""),
    "minecraft:the_nether": ("DIM-1", "_nether"),
    "minecraft:the_end": ("DIM1", "_the_end"),
}
_REGION_FILE = re.compile(r"r\.(-?[0-9]+)\.(-?[0-9]+)\.mca")


def dimension_id(dimension: str) -> str:
    if not isinstance(dimension, str):
        raise TypeError(f"dimension must be a string, not {dimension!r}")
    try:
        name = namespaced(_ALIASES.get(dimension, dimension))
    except ValueError as error:
        raise ValueError(f"dimension: {error}") from None
    if {"", ".", ".."} & set(re.split("[:/]", name)):
        raise ValueError(f"dimension: {dimension!r} is a path; give namespace:name")
    return name


def regions_in(folder: Path) -> Iterator[tuple[int, int]]:
    """Yield the coordinates of the region files in a folder, in no particular order."""
    if not folder.is_dir():
        return
    for file in folder.iterdir():
        if match := _REGION_FILE.fullmatch(file.name):
            yield int(match[1]), int(match[2])


def region_folder(path: Path, dimension: str) -> Path:
    """Return the folder of this dimension's region files. Raise Aborted unless exactly one fits."""
    if not path.is_dir():
        problem = "is a file" if path.exists() else "does not exist"
        raise Aborted(f"{path} {problem}; a saved world is a world folder or a region folder")
    if any(regions_in(path)):
        if dimension != _OVERWORLD and path not in _places(world_folder(path), dimension):
            raise Aborted(
                f"{path} is a region folder, and its path is not that of {dimension}; "
                "give the world folder, or leave the dimension out"
            )
        return path
    found = [place for place in _places(path, dimension) if any(regions_in(place))]
    if len(found) > 1:
        # One is left over from another server or version, and would match its baseline for ever.
        raise Aborted(
            f"{dimension} is in both {found[0]} and {found[1]}; give the region folder in use"
        )
    if not found:
        raise Aborted(f"{path} has no region files (r.X.Z.mca) for {dimension}{_instead(path)}")
    return found[0]


def world_folder(regions: Path) -> Path:
    """Return the world folder, where level.dat belongs, that a region folder is part of."""
    dimension = regions.parent
    if dimension.name in ("DIM-1", "DIM1"):
        return dimension.parent
    if not (dimension / "level.dat").exists():
        return next((f.parent for f in dimension.parents[1:] if f.name == "dimensions"), dimension)
    return dimension


def _places(world: Path, dimension: str) -> list[Path]:
    namespace, name = dimension.split(":")
    modern = f"dimensions/{namespace}/{name}"
    inner, suffix = _CLASSIC.get(dimension, (modern, f"_{namespace}_{name}".replace("/", "_")))
    split_off = world.parent / (world.name + suffix)
    places = [world / modern, world / inner, split_off / inner, split_off / modern]
    return list(dict.fromkeys(place / "region" for place in places))


def _instead(path: Path) -> str:
    """Return an error's ending: the dimensions or worlds in `path`, or else the format needed."""
    names = {*_CLASSIC, *(f"{p.parent.name}:{p.name}" for p in path.glob("dimensions/*/*"))}
    if held := [n for n in sorted(names) if any(any(regions_in(p)) for p in _places(path, n))]:
        return f"; it has {', '.join(held)}"
    if worlds := sorted(str(level.parent) for level in path.glob("*/level.dat")):
        return f"; the worlds inside it are {', '.join(worlds)}"
    return "; only Java Edition's Anvil format can be read"
