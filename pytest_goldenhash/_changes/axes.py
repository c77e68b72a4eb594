"""Where the cells of a chunk's plain arrays lie in the world."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._baseline.extent import Key

_ASSUMED = {2: "xz", 3: "xyz"}


def axes_of(dimensions: int, axes: str | None) -> str | None:
    """The letters of an array's leading axes. Any further axis holds a cell's channels."""
    if dimensions not in _ASSUMED or axes is None:
        return _ASSUMED.get(dimensions)
    return axes.replace("y", "") if len(axes) > dimensions else axes


def in_world(where: NDArray[np.intp], shape: tuple[int, ...], axes: str, key: Key) -> NDArray[Any]:
    """Rows of indices as rows of coordinates, with x first."""
    letters = sorted(axes)
    tiled = "xyz" if len(key) == 3 else "xz" if len(axes) == 3 else letters
    chunk = dict(zip(tiled, key, strict=True))
    columns = [where[:, axes.index(a)] + chunk.get(a, 0) * shape[axes.index(a)] for a in letters]
    return np.stack(columns, axis=1)
