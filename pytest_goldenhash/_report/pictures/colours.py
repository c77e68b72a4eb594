"""The colours of names and numbers.

Things that meet in common terrain differ in lightness or between blue and yellow, never only
between red and green.
"""

import re
import zlib
from collections.abc import Iterable
from functools import lru_cache

Colour = tuple[int, int, int]


def rgb(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code)
    return red, green, blue


AIR = rgb("d3e6fa")
# Dark to light through blue and yellow, so it keeps its order for every eye and in print.
RAMP = [rgb(code) for code in ("10204b", "2f4f8f", "4f8a9c", "a3b97a", "fbe94f")]

_EMPTY = frozenset(["air", "cave_air", "void_air", "void", "empty"])
_BLOCKS = {
    "stone rock": "8c8c8c",
    "deepslate basalt": "55565e",
    "bedrock blackstone obsidian": "2b2833",
    "cobblestone cobble": "757b80",
    "andesite": "a0a3a3",
    "diorite calcite quartz": "d0cfc8",
    "granite": "a3786a",
    "tuff": "6b6e5f",
    "gravel": "b3aab4",
    "clay": "9aa6c0",
    "dirt mud farmland podzol soil": "8a6a48",
    "grass_block": "86c05a",
    "grass": "74b250",
    "short_grass tall_grass fern moss vine cactus bamboo bush sapling": "5f9e4a",
    "leaves tree": "245a2a",
    "oak_leaves": "1c5424",
    "birch_leaves": "4f7a3a",
    "spruce_leaves": "0f3626",
    "log wood": "42290f",
    "planks chest path": "b8945f",
    "sand": "efe3ae",
    "sandstone": "d4c283",
    "red_sand red_sandstone": "c25608",
    "terracotta bricks dripstone": "9c6650",
    "water bubble_column": "2f62d0",
    "seagrass kelp": "2a6fa8",
    "ice": "9cc0f7",
    "snow": "ffffff",
    "lava fire magma": "ff7a00",
    "netherrack": "6e2a2a",
    "end_stone": "dfe0a0",
    "coal_ore": "0a0a0a",
    "iron_ore": "dca27c",
    "copper_ore": "d9743f",
    "gold_ore dandelion": "ffe433",
    "redstone_ore poppy rose_bush": "b80f0f",
    "lapis_ore": "12309c",
    "diamond_ore": "5ff2f0",
    "emerald_ore": "17c964",
    "amethyst lilac allium": "9a6fd6",
}
_BIOMES = {
    "ocean sea": "2f62d0",
    "deep_ocean": "16307d",
    "river lake": "74a7f2",
    "beach shore": "efe3ae",
    "desert": "f2c744",
    "plains meadow": "86c05a",
    "forest": "1f5226",
    "taiga grove": "5d8570",
    "jungle": "3c9420",
    "swamp": "4d5346",
    "savanna": "b5ab62",
    "badlands": "c25608",
    "snowy_slopes snowy_plains tundra": "ffffff",
    "peaks hills mountain mountains": "8c8c8c",
    "caves": "5e4370",
}
_KNOWN = {name: rgb(code) for names, code in (_BLOCKS | _BIOMES).items() for name in names.split()}
# For all other names.
_SPARE = [
    rgb(code)
    for code in (
        *("332288", "88ccee", "117733", "ddcc77", "cc6677", "661100"),
        *("f2f0d8", "4477dd", "ee9911", "222222", "aaaaaa", "885599"),
    )
]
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
    free = dict(enumerate(_SPARE))
    for name in sorted(set(names)):
        code = zlib.crc32(name.encode("utf-8", "surrogatepass"))
        if (natural := _natural(name, code)) is not None:
            found[name] = natural
        elif free:
            found[name] = free.pop(min(free, key=lambda slot: (slot - code) % len(_SPARE)))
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
