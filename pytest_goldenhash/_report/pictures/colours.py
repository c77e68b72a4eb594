"""The colours of names and numbers.

Things that meet in common terrain differ in lightness or between blue and yellow, never only
between red and green.
"""

import re
import tomllib
import zlib
from collections.abc import Iterable
from functools import lru_cache
from importlib import resources

Colour = tuple[int, int, int]


def rgb(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code)
    return red, green, blue


AIR = rgb("d3e6fa")
# Dark to light through blue and yellow, so it keeps its order for every eye and in print.
RAMP = [rgb(code) for code in ("10204b", "2f4f8f", "4f8a9c", "a3b97a", "fbe94f")]

_EMPTY = frozenset(["air", "cave_air", "void_air", "void", "empty"])
_TABLE = tomllib.loads(resources.files(__package__).joinpath("colours.toml").read_text("utf-8"))
_KNOWN = {name: rgb(code) for names, code in _TABLE.items() for name in names.split()}
# These are for all other names.
_SPARE = "332288 88ccee 117733 ddcc77 cc6677 661100 f2f0d8 4477dd ee9911 222222 aaaaaa 885599"
_MAX_NAME = 200


def plain(name: str) -> str:
    """Without Minecraft's namespace and a block's properties, which share one colour."""
    return name.removeprefix("minecraft:").partition("[")[0] or name


@lru_cache(maxsize=4096)
def is_air(name: str) -> bool:
    return _bare(name) in _EMPTY


def colours(names: Iterable[str]) -> dict[str, Colour]:
    """A colour for each name of one picture.

    A name with no natural colour gets a spare one by its hash, and keeps that from picture to
    picture unless another name of the same picture has taken it.
    """
    found: dict[str, Colour] = {}
    free = dict(enumerate(spare := list(map(rgb, _SPARE.split()))))
    for name in sorted(set(names)):
        code = zlib.crc32(name.encode("utf-8", "surrogatepass"))
        if (natural := _natural(name, code)) is not None:
            found[name] = natural
        elif free:
            found[name] = free.pop(min(free, key=lambda slot: (slot - code) % len(spare)))
        else:
            found[name] = rgb(f"{code >> 8:06x}")
    return found


def _bare(name: str) -> str:
    return name[:_MAX_NAME].partition("[")[0].rpartition(":")[2].lower()


def _natural(name: str, code: int) -> Colour | None:
    if is_air(name):
        return AIR
    bare = _bare(name)
    if exact := _KNOWN.get(bare) or _KNOWN.get(bare.removesuffix("_block")):
        return exact
    # The last words say what a thing is: `deepslate_iron_ore` is iron ore, in a shade of its own.
    words = re.findall("[a-z]+", bare)
    for end in range(len(words), 0, -1):
        for phrase in ("_".join(words[max(0, end - 2) : end]), words[end - 1]):
            if kin := _KNOWN.get(phrase):
                shift = (-30, -20, -12, 12, 20, 30)[code % 6]
                red, green, blue = (min(255, max(0, part + shift)) for part in kin)
                return red, green, blue
    return None
