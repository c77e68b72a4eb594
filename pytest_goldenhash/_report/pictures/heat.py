"""Heatmaps of a layer of numbers, with both sides on one scale."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..._changes.walk import unequal
from .colours import RAMP, rgb
from .figure import SWATCH, Entry
from .frame import Frame
from .paint import LESS, MORE, REPLACED, SAME, Pixels, changes, swatch
from .rows import joined_marks
from .tiles import Tiles

# Both sides with their legend, the changes with theirs, and remarks.
Drawn = tuple[tuple[list[Pixels], list[Entry]], tuple[Image.Image, list[Entry]], list[str]]

_LABELS = {MORE: "cells higher", LESS: "cells lower", REPLACED: "NaN, sign of zero or type"}
_OFF_SCALE = (
    ("NaN", np.isnan, rgb("e868d8")),
    ("+inf", np.isposinf, rgb("ffffff")),
    ("-inf", np.isneginf, rgb("7a1500")),
)


def heatmaps(layer: Tiles, frame: Frame) -> Drawn:
    compared = {key: _compare(layer.old[key], layer.new[key]) for key in layer.compared}
    marks = joined_marks(layer, {key: mark for key, (mark, _) in compared.items()})
    gaps = layer.join({key: gap for key, (_, gap) in compared.items()}, 0, np.float64)
    finite = np.isfinite(gaps)
    largest = float(gaps.max(where=finite, initial=0))
    strength = np.where(finite, gaps / (largest or 1), 1)
    remarks = []
    if largest:
        remarks.append(
            f"The largest {'' if finite.all() else 'finite '}difference is {largest:.4g}; "
            "smaller ones have paler marks."
        )
    return _sides(layer, frame), changes(frame, marks, _LABELS, strength=strength), remarks


def _compare(old: NDArray[Any], new: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each cell's mark, and by how much it moved."""
    moved = unequal(old, new)
    if moved is None:  # Integers against floats, or floats of two widths: no cell hashes alike.
        moved = np.ones(new.shape, np.bool_)
    higher, lower = new > old, new < old
    with np.errstate(all="ignore"):
        if "f" in (old.dtype.kind, new.dtype.kind):
            gap = np.abs(new.astype(np.float64) - old)
        else:  # Floats would lose a small step between large integers; wrapping keeps it exact.
            was, now = old.astype(np.uint64), new.astype(np.uint64)
            gap = np.where(higher, now - was, was - now)
    marks = np.select([higher, lower, moved], np.array([MORE, LESS, REPLACED], np.uint8), SAME)
    return marks, np.where(higher | lower, gap, 0)


def _sides(layer: Tiles, frame: Frame) -> tuple[list[Pixels], list[Entry]]:
    arrays = [*layer.old.values(), *layer.new.values()]
    finite = (array[np.isfinite(array)] for array in arrays)
    ends = [end.item() for part in finite if part.size for end in (part.min(), part.max())]
    low, high = min(ends, default=0), max(ends, default=0)
    legend = [_scale(low, high)] if ends else []
    sides = [frame.sample(layer.join(side, low, np.float64)) for side in (layer.old, layer.new)]
    pixels = [_ramp(_fraction(side, low, high)) for side in sides]
    for label, test, colour in _OFF_SCALE:
        if any(test(array).any() for array in arrays):
            legend.append(Entry(swatch(colour), label))
            for side, painted in zip(sides, pixels, strict=True):
                painted[test(side)] = colour
    return pixels, legend


def _fraction(values: NDArray[Any], low: float, high: float) -> NDArray[Any]:
    if float(low) == float(high):
        return np.full(values.shape, 0.5)
    size = float(max(abs(low), abs(high)))  # Dividing first keeps the span from overflowing.
    bottom, top = low / size, high / size
    return np.asarray((np.nan_to_num(values / size, posinf=0, neginf=0) - bottom) / (top - bottom))


def _ramp(fraction: NDArray[Any]) -> Pixels:
    stops = np.linspace(0, 255, len(RAMP))
    table = np.array([np.interp(range(256), stops, part) for part in zip(*RAMP, strict=True)])
    levels = (fraction.clip(0, 1) * 255).astype(np.intp)
    return np.asarray(table.T.astype(np.uint8).take(levels, axis=0))


def _scale(low: float, high: float) -> Entry:
    if low == high:
        middle = _ramp(np.full((SWATCH, SWATCH), 0.5))
        return Entry(Image.fromarray(middle), str(low))
    ends = [f"{end:.4g}" for end in (low, high)]
    if isinstance(low, int) or ends[0] == ends[1]:
        ends = [str(low), str(high)]
    bar = _ramp(np.tile(np.linspace(0, 1, 200), (SWATCH, 1)))
    return Entry(Image.fromarray(bar), ends[1], lead=ends[0])
