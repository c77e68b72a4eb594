"""Reads an image file as pixels, if Pillow is known to decode all of it, and otherwise as bytes.

Every table here lists what is known to be safe, so an unfamiliar file counts by its bytes.
"""

import io
import warnings
from collections.abc import Callable
from typing import Any

from .stream.wire import record
from .values import images

_ORIENTATION = 274
# Pillow's names for the layouts of pixels in a file that it unpacks without dropping a bit.
_LOSSLESS_LAYOUTS = {
    *("1", "L;1", "L", "LA", "RGB", "RGBA", "BGR", "BGRA", "CMYK;I"),
    *("P", "P;1", "P;2", "P;4"),
    *("I;16", "I;16B", "I;16N", "I;16S", "I;32S", "F;32F", "F;32NF"),
}
# These keys of Pillow's `info` count as part of the pixels or frames, or say only how, when and
# with what the file was written. Any other key counts beside the pixels.
_UNCOUNTED_INFO = {
    *("transparency", "duration", "loop", "timestamp", "bbox", "blend", "disposal", "background"),
    *("compression", "interlace", "progression", "progressive", "orientation", "extension"),
    *("version", "adobe", "adobe_transform", "jfif", "jfif_version", "jfif_unit", "jfif_density"),
    *("dpi", "resolution", "srgb", "Software", "Creation Time"),
    *("date:create", "date:modify", "date:timestamp"),
}
_PNG_CHUNKS = {
    *(b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"),
    *(b"tEXt", b"zTXt", b"iTXt", b"eXIf", b"iCCP", b"gAMA", b"cHRM"),
    *(b"sRGB", b"bKGD", b"pHYs", b"tIME"),
}
_JPEG_SEGMENTS = (b"JFIF\0", b"Exif\0", b"ICC_PROFILE\0", b"Adobe")
_TIFF_PHOTOMETRIC, _TIFF_SAMPLES, _TIFF_SAMPLE_FORMAT = 262, 277, 339
_TIFF_TAGS = {
    *(256, 257, 258, 338, _TIFF_PHOTOMETRIC, _TIFF_SAMPLES, _TIFF_SAMPLE_FORMAT),  # The pixels.
    *(259, 273, 278, 279, 284, 317, 322, 323, 324, 325),  # Compression, strips and tiles.
    *(305, 306),  # The software and the date.
}


def read_image(data: bytes, spend: Callable[[int], None]) -> object:
    """Return the pixels and metadata of an image file, or `data` if they might not be all of it.

    `spend` counts unpacked bytes towards a limit.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"):  # We have a limit of size ourselves.
            image = Image.open(io.BytesIO(data), formats=tuple(_HOLDS_NO_MORE))
    except UnidentifiedImageError:
        if data.startswith((b"II", b"MM")):  # Pillow cannot decode many kinds of TIFF.
            return data
        raise ValueError("it is not an image") from None
    if image.format not in _HOLDS_NO_MORE:  # Pillow gives a JPEG of several pictures another name.
        return data
    infos = []
    for frame in images.each_frame(image):
        spend(4 * frame.width * frame.height)
        is_whole = _unpacks_every_bit(frame) and _HOLDS_NO_MORE[image.format](frame, data)
        if is_whole or image.format != "TIFF":  # Pillow fails on many a sound TIFF.
            frame.load()  # This refuses a damaged file, and reads the metadata after the pixels.
        if not is_whole:
            return data
        infos.append({key: item for key, item in frame.info.items() if key not in _UNCOUNTED_INFO})
    if len(infos) > 1:
        shown = images.animation(image)
    else:
        is_turned = image.getexif().get(_ORIENTATION, 1) != 1
        shown = images.pixels(ImageOps.exif_transpose(image) if is_turned else image)
    return record("#annotated", info=infos, **{"#items": shown}) if any(infos) else shown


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


def _png_holds_no_more(frame: Any, data: bytes) -> bool:
    start = 8
    while data[start + 4 : start + 8] in _PNG_CHUNKS:
        start += 12 + int.from_bytes(data[start : start + 4])
    return data[start + 4 : -4] == b"IEND"


def _jpeg_holds_no_more(frame: Any, data: bytes) -> bool:
    known = all(name == "COM" or body.startswith(_JPEG_SEGMENTS) for name, body in frame.applist)
    # Pillow has read up to the pixels, and so past any thumbnail with an end marker of its own.
    return known and data.find(b"\xff\xd9", frame.fp.tell()) == len(data) - 2


def _tiff_holds_no_more(frame: Any, data: bytes) -> bool:
    tags = frame.tag_v2
    is_signed = 2 in tags.get(_TIFF_SAMPLE_FORMAT, ())
    return (
        data.startswith((b"II*\0", b"MM\0*"))  # Pillow skips some tags of a BigTIFF.
        and _TIFF_TAGS.issuperset(tags)
        and tags.get(_TIFF_PHOTOMETRIC) in (1, 2)  # Greys or RGB, which need no conversion.
        and tags.get(_TIFF_SAMPLES, 1) == len(frame.getbands())
        and is_signed == (frame.mode == "I")
    )


def _tga_holds_no_more(frame: Any, data: bytes) -> bool:
    # The footer, if there is one, starts with the offsets of two areas for further data.
    return not data.endswith(b"TRUEVISION-XFILE.\0") or not any(data[-26:-18])


# By format, whether a file has only those parts that Pillow reads, and nothing after them.
_HOLDS_NO_MORE: dict[str, Callable[[Any, bytes], bool]] = {
    "PNG": _png_holds_no_more,
    "GIF": lambda _, data: data.endswith(b"\0;") and data.count(data[:6]) == 1,
    "JPEG": _jpeg_holds_no_more,
    "WEBP": lambda _, data: int.from_bytes(data[4:8], "little") + 8 == len(data),
    "BMP": lambda _, data: int.from_bytes(data[2:6], "little") == len(data),
    "TGA": _tga_holds_no_more,
    "TIFF": _tiff_holds_no_more,
}
