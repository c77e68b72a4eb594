"""Reads an image file as pixels, if Pillow is known to decode all of them, and otherwise as bytes.

The tables here list what is known to be safe, so an unfamiliar file counts by its bytes.
"""

import io
import warnings
from collections.abc import Callable
from typing import Any

from .values import images

_FORMATS = ("PNG", "GIF", "JPEG", "WEBP", "BMP", "TGA", "TIFF")
_ORIENTATION = 274
# Pillow's names for the layouts of pixels in a file that it unpacks without dropping a bit.
_LOSSLESS_LAYOUTS = {
    *("1", "L;1", "L;2", "L;4", "L", "LA", "RGB", "RGBA", "BGR", "BGRA", "CMYK;I"),
    *("P", "P;1", "P;2", "P;4"),
    *("I;16", "I;16B", "I;16N", "I;16S", "I;32S", "F;32F", "F;32NF"),
}
_TIFF_PHOTOMETRIC, _TIFF_SAMPLES, _TIFF_SAMPLE_FORMAT = 262, 277, 339
# Any other tag may say what the pixels mean, or lead to more of them. So may a description.
_TIFF_TAGS = {
    *(256, 257, 258, 338, _TIFF_PHOTOMETRIC, _TIFF_SAMPLES, _TIFF_SAMPLE_FORMAT),  # The pixels.
    *(259, 273, 278, 279, 284, 317, 322, 323, 324, 325),  # Compression, strips and tiles.
    *(282, 283, 296, 305, 306),  # The dpi, the software and the date.
}


def read_image(data: bytes, spend: Callable[[int], None]) -> object:
    """Return the pixels or frames of an image file, or `data` if Pillow might not read them all.

    A still image is turned as its EXIF orientation says. `spend` counts unpacked bytes towards a
    limit. Raises ValueError if `data` is no image.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"):  # We have a limit of size ourselves.
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if data.startswith((b"II", b"MM")):  # Pillow cannot decode many kinds of TIFF.
            return data
        raise ValueError("it is not an image") from None
    for frame in images.each_frame(image):
        spend(4 * frame.width * frame.height)
        if image.format == "TIFF" and not _is_plain_tiff(frame, data):
            return data
        if not _unpacks_every_bit(frame):
            return data
    if getattr(image, "n_frames", 1) > 1:
        return images.animation(image)
    is_turned = image.getexif().get(_ORIENTATION, 1) != 1
    return images.pixels(ImageOps.exif_transpose(image) if is_turned else image)


def _unpacks_every_bit(frame: Any) -> bool:
    """Tell whether Pillow will keep every bit of the pixels of a frame that is not yet loaded.

    It cuts 16-bit colour to 8 bits, for example, and drops the fourth byte of a BMP's pixels.
    """
    if frame.format in ("GIF", "WEBP"):  # Each has only one layout, of 8 bits.
        return True
    if "transparency" in frame.info and frame.mode not in ("P", "L", "RGB", "RGBA"):
        return False
    layouts = {args if isinstance(args, str) else args[0] for *_, args in frame.tile}
    return layouts <= _LOSSLESS_LAYOUTS


def _is_plain_tiff(frame: Any, data: bytes) -> bool:
    """Tell whether Pillow's pixels are all that a frame of the TIFF file `data` holds.

    The frame must be grey or RGB, with no further channel and no unfamiliar tag.
    """
    tags = frame.tag_v2
    is_signed = 2 in tags.get(_TIFF_SAMPLE_FORMAT, ())
    return (
        data.startswith((b"II*\0", b"MM\0*"))  # Pillow skips some tags of a BigTIFF.
        and _TIFF_TAGS.issuperset(tags)
        and tags.get(_TIFF_PHOTOMETRIC) in (1, 2)  # Greys or RGB, which need no conversion.
        and tags.get(_TIFF_SAMPLES, 1) == len(frame.getbands())
        and is_signed == (frame.mode == "I")
    )
