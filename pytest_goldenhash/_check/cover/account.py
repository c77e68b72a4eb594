"""Tells the user which names, such as blocks, a capture contains, omits, gained or lost."""

from collections.abc import Iterator

from ..._baseline.baseline import Baseline, Holds
from ..._baseline.chunks import Region
from ..._baseline.comparison import keys_gained
from ..._baseline.extent import count
from ..._remark import Remark, remark
from ..._sources.holdings.holding import plain_name
from ..._sources.scanning import Scan
from .candidates import CoverSearch

_NOUNS = {"biomes": "biome", "biome": "biome", "blocks": "block"}
_MOST_LAYERS, _MOST_NAMES = 4, 6
Names = dict[str, set[str]]  # By layer, without the properties of blocks.


def holds_of(scanned: Scan, search: CoverSearch | None, old: Baseline | None) -> Holds:
    """Return the names, such as those of blocks and biomes, in each layer of the scanned output.

    Layers whose strings are nearly all different count as free text, and are left out. A `cover=`
    sample is chosen for its rare names, and so would look like that. For it, the `search` that
    chose it, or else the `old` baseline, says which layers have names.
    """
    assert scanned.inventory is not None
    if scanned.baseline.extent.cover:
        if search:
            return scanned.inventory.holds(search.seen)
        return scanned.inventory.holds(old.holds if old else ())
    return scanned.inventory.holds()


def account(new: Baseline, holds: Holds, search: CoverSearch | None) -> Iterator[Remark]:
    """Yield notes for the user on how many names (of blocks, say) a new baseline's output has.

    `holds` has those names by layer. If a `search` chose a `cover=` sample, the notes also say what
    other candidates had that the sample lacks.
    """
    held = _plain(holds)
    if search is None:
        yield remark("holds", what=_sizes(held))
        if isinstance(new.extent, Region) and new.format == "native":
            yield remark("offer cover")
        return
    candidates = count(search.candidates, "candidate")
    if search.nearby:
        candidates += f" and {count(search.nearby, 'nearby chunk')}"
    yield remark("cover holds", what=_sizes(held), candidates=candidates)
    # Where chunks depend on their order, a name can be lost although the cover had room for it.
    if not search.had_room and (left_out := _difference(_plain(search.seen), held)):
        yield remark("no room for names", what=_listed(left_out))
    if lacking := search.details - search.details_held:
        yield remark("no room for details", lacking=lacking, total=search.details)
    if search.candidates <= len(search.keys):  # There was nothing to choose.
        return
    if search.late_names:
        yield remark("still finding", names=search.late_names)
    elif search.seen:
        yield remark("search settled")


def turnover(old: Baseline, new: Baseline, holds: Holds) -> Iterator[Remark]:
    """Yield notes on the names (of blocks, say) that the output gained or lost since `old`.

    `holds` has the names in `new`'s output, by layer. A further note counts the chunks or seeds
    that are new to the `cover=` sample.
    """
    was, now = _plain(old.holds), _plain(holds)
    if old.extent.cover:  # No other baseline records its names.
        if came := _difference(now, was):
            yield remark("names came", what=_listed(came))
        if went := _difference(was, now):
            yield remark("names went", what=_listed(went))
    if added := keys_gained(old, new):
        yield remark("keys replaced", added=added, kept=len(new.extent) - added)


def _plain(holds: Holds) -> Names:
    """Return each layer's names with any suffix such as `[facing=north]` removed.

    The layers of biomes and blocks come first.
    """
    layers = sorted(holds, key=lambda layer: (layer not in _NOUNS, layer))
    return {layer: set(map(plain_name, holds[layer])) for layer in layers}


def _difference(names: Names, others: Names) -> Names:
    found = {layer: names[layer] - others.get(layer, set()) for layer in names}
    return {layer: found[layer] for layer in found if found[layer]}


def _size(layer: str, names: set[str]) -> str:
    if layer in _NOUNS:
        return count(len(names), _NOUNS[layer])
    return f"{count(len(names), 'name')} in {layer}"


def _sizes(names: Names) -> str:
    return _joined([_size(layer, names[layer]) for layer in names], ", ") or "no names"


def _listed(names: Names) -> str:
    parts = []
    for layer, found in names.items():
        shown = [name.removeprefix("minecraft:") for name in sorted(found)[:_MOST_NAMES]]
        if len(found) > _MOST_NAMES:
            shown.append("...")
        parts.append(f"{_size(layer, found)} ({', '.join(shown)})")
    return _joined(parts, "; ")


def _joined(layers: list[str], separator: str) -> str:
    if len(layers) > _MOST_LAYERS:
        layers = [*layers[:_MOST_LAYERS], f"and {count(len(layers) - _MOST_LAYERS, 'more layer')}"]
    return separator.join(layers)
