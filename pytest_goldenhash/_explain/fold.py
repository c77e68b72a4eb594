"""Works out the `fold=` that would make a world repeat, if all that varies is a few names."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from .._changes.census import block_of, is_air
from .._changes.diff import Diff
from .._changes.unfold import view
from .._hashing.stream.keyed import Keyed
from .._remark import Remark, remark
from .._rerun.messages import Conditions, Contents, Failed
from .._rerun.rerunner import Rerunner
from .._sources.world import World
from .repeats.model import Original, Repeatability

_MOST_NAMES = 24
_MOST_HIDDEN = 0.25  # Of the cells that are not air. A larger fold would leave little to check.


def fold_advice(
    original: Original, found: Repeatability, rerunner: Rerunner | None
) -> list[Remark]:
    source, pairs = original.source, [r.sides for r in found.repeats if len(r.sides) == 2]
    if not isinstance(source, World) or not (fold := _fold(original, source, pairs)):
        return []
    if rerunner is not None:  # Other chunks may hold other trees.
        keys = tuple(islice(source.extent.in_order(), source.extent.most_diffed))[::-1]
        (made,) = rerunner.run((Conditions(), Contents(keys, known=source.known)))
        for output in () if isinstance(made, Failed) else made:
            if (first := original.output(output.key).content) and output.content:
                pairs.append((first, output.content))
        fold = _fold(original, source, pairs)
    return [remark("fold them", fold=repr(fold))] if fold else []


def _fold(original: Original, world: World, pairs: Sequence[Sequence[bytes]]) -> dict[str, str]:
    diff, cells = Diff(), Counter[str]()
    for sides in ([view(packed) for packed in pair] for pair in pairs):
        world.add_changes(diff, next(iter(world.extent)), sides, original.scanned.layout, ())
        for layer in (one for side in sides for one in side.values() if isinstance(one, Keyed)):
            cells.update(
                dict(zip(layer.palette, np.bincount(layer.ids.ravel()).tolist(), strict=True))
            )
    groups: dict[str, set[str]] = {}  # Names that take each other's place must become one.
    for tally in diff.layers.values():
        swaps = [(was, now, n) for was, to in tally.transitions.items() for now, n in to.items()]
        if tally.rebuilt or tally.count != sum(n for was, _, n in swaps if was in cells):
            return {}
        for was, now, _ in swaps:
            group = {was, now}.union(*(groups.get(block_of(name), ()) for name in (was, now)))
            groups.update(dict.fromkeys(map(block_of, group), group))
    targets = {block: max(sorted(group), key=cells.__getitem__) for block, group in groups.items()}
    fold = {
        block: to
        for block, to in sorted(targets.items())
        if to != block or len({n for n in groups[block] if block_of(n) == block}) > 1
    }
    hidden = sum(n for name, n in cells.items() if fold.get(block_of(name), name) != name)
    solid = sum(n for name, n in cells.items() if not is_air(name))
    if len(fold) > _MOST_NAMES or hidden > _MOST_HIDDEN * solid:
        return {}
    return {key: fold.get(block_of(to), to) for key, to in world.fold.pairs} | fold if fold else {}
