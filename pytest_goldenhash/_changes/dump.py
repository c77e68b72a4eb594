"""Unpacked content as lines of text."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._baseline.model import escape
from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Entries, Members, Record
from .spelling import Path, spell, spell_path
from .walk import opens

AIR = ("minecraft:air", "minecraft:cave_air", "minecraft:void_air")


def dump_chunk(layers: Mapping[str, Any], min_y: int | None) -> Iterator[str]:
    """The file that `deep` leaves. For a `Chunk` it holds blocks alone, as Iris's does."""
    if min_y is not None:
        return dump_cells(layers["blocks"], min_y)
    return dump_value("", dict(layers))


def dump_cells(layer: Keyed, min_y: int, step: int = 1) -> Iterator[str]:
    """`x y z name` without air, looping x, then z, then y."""
    names = [escape(str(name)) for name in layer.palette]
    ids = layer.ids.transpose(0, 2, 1)
    solid = np.array([name not in AIR for name in names])[ids]
    xs, zs, ys = (axis * step for axis in solid.nonzero())
    cells = zip(xs.tolist(), (ys + min_y).tolist(), zs.tolist(), ids[solid].tolist(), strict=True)
    return (f"{x} {y} {z} {names[i]}" for x, y, z, i in cells)


def dump_value(root: str, value: object, path: Path = ()) -> Iterator[str]:
    """`path value`, one line for each number or name."""
    if isinstance(value, Record) and opens(value):
        value = dict(value.fields)
    if isinstance(value, tuple) and value:
        value = dict(enumerate(value))
    if isinstance(value, dict | Entries) and value:
        for key, item in value.items():
            yield from dump_value(root, item, (*path, key))
        return
    name = escape(spell_path(root, path))
    if isinstance(value, Keyed):
        for at, index in np.ndenumerate(value.ids):
            yield f"{name}{list(at)} {escape(str(value.palette[index]))}"
    elif isinstance(value, np.ndarray):
        yield from (f"{name}{list(at)} {number!s}" for at, number in np.ndenumerate(value))
    elif isinstance(value, Members):
        yield from sorted(f"{name} has {spell(member, 1000)}" for member in value.items)
    else:
        yield f"{name} {spell(value, 1000)}"
