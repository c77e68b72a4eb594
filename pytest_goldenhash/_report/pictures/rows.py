"""Put before, after and changes together for a layer seen from above."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..._baseline.extent import Key
from .figure import Entry, PanelRow
from .frame import Frame
from .paint import SAME, UNCOMPARED, Panel, outline, ring, unknown_entries
from .tiles import Tiles

TITLES = ("Before", "After", "Changes")
_MAX_OUTLINES = 12  # More of them would hide the marks that they are to lead the eye to.


def joined_marks(tiles: Tiles, marks: Mapping[Key, Any]) -> NDArray[np.uint8]:
    """A chunk whose hash is as it was is unchanged, whether or not its content is known."""
    return tiles.join(dict.fromkeys(tiles.differing, UNCOMPARED) | dict(marks), SAME, np.uint8)


def row(
    tiles: Tiles,
    frame: Frame,
    content: tuple[Sequence[Any], Sequence[Entry]],
    changed: tuple[Image.Image, Sequence[Entry]],
    first: tuple[int, int, str] | None = None,
    subject: str = "",
    *,
    outlined: bool = True,
) -> PanelRow:
    """`content` is the pixels of both sides; `first` is a cell to ring, and its label."""
    before, after = (
        Panel(pixels, frame.sample(tiles.join(dict.fromkeys(side, False), True, np.bool_)))
        for pixels, side in zip(content[0], (tiles.old, tiles.new), strict=True)
    )
    titles = [f"{title}{subject}" for title in TITLES]
    several = outlined and len(tiles.xs) * len(tiles.zs) > 1
    if not tiles.compared:
        image = after.image()
        marks = [outline(image, tiles.outlines())] if several else []
        return PanelRow(
            frame, [(titles[1], image)], [*content[1], *unknown_entries([after])], marks
        )
    images, marks = [before.image(), after.image(), changed[0]], list(changed[1])
    if several and len(tiles.differing) <= _MAX_OUTLINES:
        marks.append(outline(images[2], tiles.outlines()))
    if first is not None:
        marks.append(ring(images, frame.box(*first[:2]), first[2]))
    legend = [*content[1], *unknown_entries([before, after])]
    return PanelRow(frame, list(zip(titles, images, strict=True)), legend, marks)
