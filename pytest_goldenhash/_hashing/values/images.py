"""Converts Pillow's images to records, keeping all their frames and the depth of their pixels."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..stream.wire import Record, record

_EIGHT_BITS = ("1", "L", "LA", "P", "PA", "RGB", "RGBA")  # RGBA holds each of these whole.
# The width of integers does not count, so pixels below these limits look like a narrower mode's.
_NARROWER = {"I;16": 1 << 8, "I": 1 << 16}


def palette_image(image: Any) -> Record:
    indices, colours = np.asarray(image), np.asarray(image.convert("RGBA"))
    # Where two indices in use share a colour, as in a map of tiles, the colours alone lose content.
    lossless = len(np.unique(colours.view(np.uint32))) >= len(np.unique(indices))
    return record("#image", colours=colours, indices=None if lossless else indices)


def pixels(image: Any) -> Record:
    """Return a record of the pixels of an image's current frame, whatever its file format."""
    if image.mode == "P":
        return palette_image(image)
    if image.mode not in _EIGHT_BITS:
        return record("#image", colours=np.asarray(image), mode=image.mode)
    indices = np.asarray(image)[..., 0] if image.mode == "PA" else None
    return record("#image", colours=np.asarray(image.convert("RGBA")), indices=indices)


def each_frame(image: Any) -> Iterator[Any]:
    """Seek the image to each of its frames in turn, and yield that same image each time."""
    for number in range(getattr(image, "n_frames", 1)):
        image.seek(number)
        yield image


def animation(image: Any) -> Record:
    frames = [(pixels(frame), frame.info.get("duration")) for frame in each_frame(image)]
    shown, durations = zip(*frames, strict=True)
    return record("#animation", frames=shown, durations=durations, loop=image.info.get("loop"))


def pillow_image(image: Any) -> Record | None:
    """Return a Pillow image as a `Record` to hash, if an array of its pixels would lose content.

    Examples are an animation, and a 16-bit image whose values would fit in 8 bits. Returns None for
    any other image.
    """
    if hasattr(type(image), "n_frames") or vars(image).get("n_frames", 1) > 1:
        with _opened_again(image) as again:
            if getattr(again, "n_frames", 1) > 1:
                return record("#animation", **dict(animation(again).fields), current=pixels(image))
    if image.mode in _NARROWER:
        cells = np.asarray(image)
        is_narrow = cells.min(initial=0) >= 0 and cells.max(initial=0) < _NARROWER[image.mode]
        return pixels(image) if is_narrow else None
    return pixels(image) if image.mode == "PA" else None


def tolerated_image(image: Any) -> Record | None:
    """Return a Pillow image as a `Record`, which lets a tolerance apply to its integer pixels.

    Returns None for a still image of mode "1", "F" or "P", which the general conversion reads.
    """
    if (found := pillow_image(image)) is not None or image.mode in ("1", "F", "P"):
        return found
    if image.mode in _NARROWER:
        return pixels(image)
    return record("#image", colours=np.asarray(image), indices=None)


def _opened_again(image: Any) -> Any:
    """Open the file of the Pillow `image` as a second image. Raise TypeError if it is gone.

    Seeking through the frames of the user's own image would discard what was drawn on it.
    """
    from PIL import Image

    for file in (image.fp, getattr(image, "_fp", None)):
        if isinstance(file, io.IOBase) and not file.closed:
            position = file.tell()
            file.seek(0)
            data = file.read()
            file.seek(position)
            return Image.open(io.BytesIO(data))
    if image.filename and Path(image.filename).is_file():
        return Image.open(image.filename)
    raise TypeError("this image may have more frames, but its file is gone; hash its copy()")
