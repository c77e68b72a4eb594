"""A quicker encoder for nested lists, tuples and dicts that have no regular structure."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import Any

from ..stream import wire
from ..stream.wire import ATOMS, MAX_DEPTH, SCALARS, TAGGED_COUNT
from .contents import ValueContents
from .layouts import dict_layout
from .tree import BULK, MANY, Bodies, TreeEncoder

_BUILT_IN = ATOMS | {list, tuple, dict}
_SHORT = 32  # A longer container is always tried as a column.
_LEVELS = 4  # So many levels may skip `enter`, which notices a cycle.
_GROUPED = 4 * MANY  # So many rows are likely to make groups that are long enough for numpy.
_COMMON = 6  # So many dicts with the same keys are worth a template.
_MAX_SHAPES = 256  # Past so many different tuples of keys, dicts are too unlike to keep counting.
_CONSTANTS = {value: SCALARS[type(value)](value) for value in (None, False, True)}
_LIST_HEADS = [TAGGED_COUNT.pack(b"l", size) for size in range(_SHORT)]
_DICT_HEADS = [TAGGED_COUNT.pack(b"d", size) for size in range(_SHORT)]
_pack_int, _pack_float = wire.TAGGED_INT.pack, wire.TAGGED_FLOAT.pack


class ShallowEncoder(TreeEncoder):
    """A serialiser that writes the same bytes as `TreeEncoder`, faster for short containers.

    It raises TooDeep at about half of the usual depth. Whether a deeper value is hashed as a tree
    or as a graph depends on which levels are counted, so `TreeEncoder` must decide that.
    """

    def __init__(self, contents: ValueContents, bodies: Bodies | None) -> None:
        super().__init__(contents, bodies)
        self.max_depth = MAX_DEPTH // 2
        self._levels = 0 if contents.exclude or contents.is_selective else _LEVELS
        self._texts: dict[str, bytes] = {}  # The streams of the texts that were met.
        self._sightings: dict[tuple[str, ...], int] = {}  # How many dicts had these keys.
        # The fields of each `KeyTemplate`, in a plain tuple because that unpacks faster.
        self._layouts: dict[tuple[str, ...], tuple[bytes, Callable[[Any], Sequence[Any]]]] = {}

    def each(self, items: Sequence[Any]) -> Iterable[bytes]:
        return self.irregular(items) if len(items) < BULK else self.column(items)

    def column(self, items: Sequence[Any], depth: int = 0) -> Iterable[bytes]:
        self.max_depth -= 2  # A column skips `enter`, which a dataclass would call twice.
        streams = super().column(items, depth)
        self.max_depth += 2
        return streams

    def ragged(self, rows: Sequence[Any], depth: int) -> Iterable[bytes]:
        # Taking the rows apart pays only if their items are alike, or are slow to read singly.
        kinds = set(map(type, chain.from_iterable(rows[:_SHORT])))
        if len(kinds) > 1 and kinds <= _BUILT_IN:
            return self.irregular(rows) if len(rows) < _GROUPED else self._by_length(rows, depth)
        return super().ragged(rows, depth)

    def mixed_scalars(self, items: Sequence[Any]) -> Iterable[bytes]:
        return self.irregular(items)

    def irregular(self, items: Sequence[Any]) -> Iterable[bytes]:
        return self._streams(items, self._levels)

    def _by_length(self, rows: Sequence[Any], depth: int) -> Iterable[bytes]:
        """Return the canonical bytes of each list or tuple, serialised in groups of one length.

        Such rows tend to have the same type in each position, as the events in a log do. `depth`
        counts the levels of containers that were taken apart to get the rows.
        """
        sizes, groups = list(map(len, rows)), defaultdict(list)
        for size, row in zip(sizes, rows, strict=True):
            groups[size].append(row)
        streams = {
            size: iter(self.irregular(group) if len(group) < MANY else self.column(group, depth))
            for size, group in groups.items()
        }
        return map(next, map(streams.__getitem__, sizes))

    def _streams(self, items: Iterable[Any], levels: int) -> list[bytes]:
        """Return the canonical bytes of each item.

        Short lists, tuples and dicts are written by recursion here, down to a depth of `levels`.
        """
        streams, texts = [], self._texts
        for item in items:
            kind = type(item)
            if kind is str:
                streams.append(texts.get(item) or texts.setdefault(item, wire.text(item)))
            elif kind is int and item.bit_length() < 64:
                streams.append(_pack_int(b"i", item))
            elif kind is float and self.exact and item == item:
                streams.append(_pack_float(b"f", item))
            elif kind is dict and levels and (len(item) < BULK or _is_simple(item.values())):
                streams.append(self._short_dict(item, levels - 1))
            elif (
                (kind is list or kind is tuple)
                and levels
                and (len(item) < BULK or _is_simple(item))
            ):
                streams.append(_LIST_HEADS[len(item)] + b"".join(self._streams(item, levels - 1)))
            elif item is None or kind is bool:
                streams.append(_CONSTANTS[item])
            elif scalar := SCALARS.get(kind):
                streams.append(scalar(item))
            else:
                skipped = self._levels - levels
                self.max_depth -= skipped
                streams.append(self.value(item))
                self.max_depth += skipped
        return streams

    def _short_dict(self, mapping: dict[Any, Any], levels: int) -> bytes:
        """Return the canonical bytes of a short dict, from a template if its keys are common.

        `levels` is how many more levels of nested containers may take this quick path.
        """
        for key in mapping:
            if type(key) is not str:  # It may equal a key with another stream, as 1.0 equals 1.
                break
        else:
            if layout := self._layouts.get(keys := tuple(mapping)):
                template, read = layout
                return template % tuple(self._streams(read(mapping), levels))
            if len(self._sightings) < _MAX_SHAPES:
                self._count(keys, mapping)
        mapping = mapping.copy()  # The user's `__goldenhash__` may change the dict.
        entries = self._streams(mapping.values(), levels)
        for at, stream in enumerate(self._streams(mapping, levels)):
            entries[at] = stream + entries[at]
        entries.sort()
        return _DICT_HEADS[len(entries)] + b"".join(entries)

    def _count(self, keys: tuple[str, ...], mapping: dict[str, Any]) -> None:
        """Count one more dict with these keys, and cache a byte template once they are common."""
        self._sightings[keys] = count = self._sightings.get(keys, 0) + 1
        if count == _COMMON and (shared := dict_layout(mapping, self.contents)):
            self._layouts[keys] = shared.template, shared.read


def _is_simple(items: Collection[Any]) -> bool:
    """Tell whether a container is short and holds only built-in scalars, lists, tuples or dicts."""
    return len(items) < _SHORT and _BUILT_IN.issuperset(map(type, items))
