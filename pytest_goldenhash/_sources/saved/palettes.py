"""An entry of a block palette, as each version of the game writes it."""

from functools import cache
from importlib import resources

from .names import Properties, namespaced
from .nbt import field

COMPACT = 5006  # The data version from which a block's default state is only its id.


def block_state(entry: object, version: int) -> tuple[str, Properties]:
    """Its id and all its properties. Raises ValueError."""
    if version < COMPACT:
        return field(entry, "Name", str), _properties(entry, "Properties")
    if isinstance(entry, dict) and "" in entry:  # A list holds one type, so a string is wrapped.
        entry = field(entry, "", str)
    name = entry if isinstance(entry, str) else field(entry, "id", str)
    return name, _properties(entry, "properties") or _defaults().get(namespaced(name), ())


def _properties(entry: object, key: str) -> Properties:
    found = entry.get(key, {}) if isinstance(entry, dict) else {}
    if not isinstance(found, dict) or not all(isinstance(value, str) for value in found.values()):
        raise ValueError("a block's properties are not text")
    return tuple(found.items())


@cache
def _defaults() -> dict[str, Properties]:
    """Those of Minecraft 26.2, worked out from PrismarineJS/minecraft-data (MIT).

    Never add to the table or change it: that would change the digests of existing worlds.
    """
    table = resources.files(__package__).joinpath("default_states.txt").read_text("utf-8")
    states = (line.removesuffix("]").split("[") for line in table.split())
    return {
        block: tuple(pair.partition("=")[::2] for pair in pairs.split(","))
        for block, pairs in states
    }
