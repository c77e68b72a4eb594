"""Chooses the colours in which pictures show names, such as block types, and numbers.

Things that meet in common terrain differ in lightness or between blue and yellow, never only
between red and green.
"""

import colorsys
import random
import re
import tomllib
import zlib
from collections.abc import Iterable, Iterator
from importlib import resources
from itertools import cycle

import numpy as np

from ..._changes.census import is_air

Colour = tuple[int, int, int]


def rgb(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code)
    return red, green, blue


AIR = rgb("d3e6fa")
# Dark to light through blue and yellow, so it keeps its order for every eye and in print.
RAMP = [rgb(code) for code in ("10204b", "2f4f8f", "4f8a9c", "a3b97a", "fbe94f")]

_TABLE = tomllib.loads(resources.files(__package__).joinpath("colours.toml").read_text("utf-8"))
_KNOWN = {name: rgb(code) for names, code in _TABLE.items() for name in names.split()}
# These are for all other names.
_CODES = "332288 88ccee 117733 ddcc77 cc6677 661100 f2f0d8 4477dd ee9911 222222 aaaaaa 885599"
_SPARE = list(map(rgb, _CODES.split()))
_APART = 34  # The least distance between two colours of a picture, while there is room.
_MAX_NAME = 200
_LEAST_PART = 4  # Letters in each part of a compound word.


def plain(name: str) -> str:
    """Return the name without Minecraft's namespace, and without a block's properties."""
    return name.removeprefix("minecraft:").partition("[")[0] or name


def colours(names: Iterable[str]) -> dict[str, Colour]:
    """Map each name of one picture, such as a block type, to a distinct RGB colour.

    A name keeps its colour from picture to picture, unless another name has taken it.
    """
    found: dict[str, Colour] = {}
    # The plainest names choose first, so that stone stays grey beside `mod:old_stone`.
    for name in sorted(set(names), key=lambda name: (_natural(name, 0) is None, len(name), name)):
        taken = np.array([*found.values()]).reshape(-1, 3)
        found[name] = next(
            colour
            for attempt, colour in enumerate(_wishes(name))
            if (np.linalg.norm(taken - colour, axis=1) > _APART / (1 + attempt // 40)).all()
        )
    return found


def _wishes(name: str) -> Iterator[Colour]:
    """Yield colours to try for a block's name, without end: the best, then wider variations."""
    code = zlib.crc32(name.encode("utf-8", "surrogatepass"))
    natural, first, chance = _natural(name, code), code % len(_SPARE), random.Random(code)
    yield from (liked := [natural] if natural else _SPARE[first:] + _SPARE[:first])
    for attempt, colour in enumerate(cycle(liked)):
        yield _varied(colour, min(1, attempt / 128), chance)


def _varied(colour: Colour, reach: float, chance: random.Random) -> Colour:
    """Return a random variation of a colour. `reach` is from 0, for none, to 1, for the widest.

    The hue changes last, and the colour never gets greyer, so that leaves stay green.
    """
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in colour))
    hue += chance.uniform(-0.5, 0.5) * reach**2
    saturation = chance.uniform(saturation, min(1, saturation + reach))
    value = chance.uniform(value * (1 - reach), min(1, value + reach))
    red, green, blue = (round(255 * x) for x in colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return red, green, blue


def _shifted(colour: Colour, shift: int) -> Colour:
    red, green, blue = np.add(colour, shift).clip(0, 255).tolist()
    return red, green, blue


def _natural(name: str, code: int) -> Colour | None:
    """Return the colour of the known material that the name suggests, or None.

    `code` is any integer, such as the name's hash. It picks a lighter or darker shade for a name
    that only resembles a known one.
    """
    if is_air(name):
        return AIR
    bare = name[:_MAX_NAME].partition("[")[0].rpartition(":")[2].lower()
    if exact := _KNOWN.get(bare) or _KNOWN.get(bare.removesuffix("_block")):
        return exact
    # The last words say what a thing is: `deepslate_iron_ore` is iron ore, in a shade of its own.
    words = re.findall("[a-z]+", bare)
    for end in range(len(words), 0, -1):
        for phrase in ("_".join(words[max(0, end - 2) : end]), words[end - 1]):
            if kin := _KNOWN.get(phrase) or _of_compound(phrase):
                return _shifted(kin, (-30, -20, -12, 12, 20, 30)[code % 6])
    return None


def _of_compound(word: str) -> Colour | None:
    """Return the colour of the longest known name that a word such as `jungleleaves` ends with."""
    if "_" in word:
        return None
    endings = (word[start:] for start in range(_LEAST_PART, len(word) - _LEAST_PART + 1))
    return next((_KNOWN[ending] for ending in endings if ending in _KNOWN), None)
