"""Hash a value so that small differences in its floats make no difference."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from blake3 import blake3

from ..encode import encode, same_digest
from ..packing import read_stream
from ..rules import BRIGHTEST, Bounds, Rules, Seen
from ..stream import wire
from ..stream.wire import GRAPH, Record
from ..values.contents import TooDeep, UnreadablePart, ValueContents
from ..values.objects import require_a_result
from ..values.tree import Bodies, HoldsObjects, TreeEncoder
from .buckets import BucketCode, bucket_hash, choose_edges, code_for
from .shapes import data_field, is_table, map_columns

# What an earlier run recorded of a part: its digest in hex, or the start of that, and its edges.
Known = tuple[str, str]
_WHOLE = 2**53  # From here on a float cannot hold every integer, so integers stay exact.


@dataclass
class Part:
    """One field of a value: the `floats` that a tolerance covers, and the rest as bytes."""

    stream: bytes = b""
    floats: list[tuple[BucketCode, Any]] = field(default_factory=list)

    def digest(self, known: Iterable[Known], *, clear: bool) -> Known:
        """Hash the bytes and the rounded floats, and return `(hex digest, rounding boundaries)`.

        `known` has such pairs from earlier runs, whose digests may be cut short. The first
        boundaries that reproduce their digest are reused, unless `clear` is true and a float lies
        near one. If none are reused, new ones are chosen.
        """
        if not self.floats:
            return blake3(self.stream).hexdigest(), ""
        for start, edges in dict.fromkeys(known):
            if (found := self._with(edges, clear)).startswith(start):
                return found, edges
        own = choose_edges(self.floats)
        return self._with(own, clear=False), own

    def _with(self, edges: str, clear: bool) -> str:
        buckets = bucket_hash(self.floats, edges, clear=clear)
        return "" if buckets is None else blake3(self.stream + buckets).hexdigest()


def joined(parts: Sequence[Part]) -> Part:
    return Part(b"".join(part.stream for part in parts), [f for part in parts for f in part.floats])


class Layer(NamedTuple):
    """The name of the chunk's layer being hashed, such as "height", for finding its tolerance."""

    name: str
    among: Collection[str]  # The names of all the chunk's layers.


def fields(
    value: object, rules: Rules, root: str, seen: Seen, layer: Layer | None = None
) -> tuple[bytes, list[tuple[str, Part]]]:
    """Split a value into exact bytes and floats, field by field, for hashing with a tolerance.

    Returns a header, and each top-level field's name and `Part`. A value without fields has one
    part, named "". `root` is the value's name in error messages, and `seen` collects which
    tolerances applied. `layer` is given if the value is one named layer of a chunk.
    """
    try:
        require_a_result(value)
        attempt = Seen()
        found = _FloatTaker(value, rules, attempt, layer).parts(value)
        seen.add(attempt)
        return found
    except (HoldsObjects, TooDeep, UnreadablePart, TypeError):
        bodies: Bodies = {}  # The exact encoder numbers the objects, or says what is wrong.
        plain = read_stream(encode(value, rules, root, bodies, seen).data, bodies)
        bare = Rules(tolerance=rules.tolerance, older=rules.older, before_v4=rules.before_v4)
        return _FloatTaker(plain, bare, seen, layer).parts(plain)


class _ToleranceScope(NamedTuple):
    """The tolerance for a part of a value, the part's names, and whether integers may vary too."""

    names: tuple[str, ...] = ()  # Of the column, if there is one, and of the layer or field.
    bounds: Bounds | None = None
    integers: bool = False  # The part is an image, or a tolerance names it.


class _Scoped:
    """Wraps a part of a value whose tolerance differs from that of its container."""

    def __init__(self, item: object, scope: _ToleranceScope) -> None:
        self.item, self.scope = item, scope


class _FloatTaker(TreeEncoder):
    """An encoder that collects the numbers that a tolerance covers, instead of serialising them.

    Keys and the members of sets stay exact, since their floats decide the order of the bytes.
    """

    def __init__(self, value: object, rules: Rules, seen: Seen, layer: Layer | None) -> None:
        super().__init__(ValueContents(value, rules, seen, same_digest), None)
        assert rules.tolerance is not None
        self.key_encoder, self.exact = TreeEncoder(self.contents, None), False
        self._rules, self._tolerance, self._seen, self._layer = rules, rules.tolerance, seen, layer
        self._names = rules.tolerance.names
        self._columns = self._names - set(layer.among if layer else ["value"])
        self._scope = _ToleranceScope()
        self._floats: list[tuple[BucketCode, Any]] = []
        self._run: list[float] | None = None  # It takes single floats, while the scope lasts.

    def parts(self, value: object) -> tuple[bytes, list[tuple[str, Part]]]:
        top = self.top(value)
        tables: dict[str, Any] = {}
        if type(top) is Record and top.name == GRAPH:
            tables = dict(top.fields)
            named = type(root := tables[""][0]) is dict or getattr(root, "of_attributes", False)
            if not named or len(tables[""]) > 1:
                return b"", [("", self._part("", b"", top))]
            top = root
        elif not self.has_fields(top):
            return b"", [("", self._part("", b"", top))]
        pairs = [(self.keys.value(key), key, item) for key, item in self.contents.parts(top)]
        named_pairs = [(wire.field_name(key), data, item) for data, key, item in pairs]
        named_pairs.sort(key=lambda entry: entry[1])
        named_pairs += [
            (owner, wire.text(owner), table) for owner, table in tables.items() if owner
        ]
        if self._layer is None:
            self._columns = self._names - {name for name, _, _ in named_pairs}
        head = b"r" + wire.text(top.name) if type(top) is Record else b""
        head += wire.TAGGED_COUNT.pack(b"g" if tables else b"d", len(pairs))
        return head, [(name, self._part(name, data, item)) for name, data, item in named_pairs]

    def value(self, value: Any) -> bytes:
        kind = type(value)
        if kind is float:
            return self.real(value)
        if kind is _Scoped:
            return self._within(value.scope, value.item)
        if kind is Record:
            return self._record(value)
        return super().value(value)

    def real(self, value: float) -> bytes:
        if self._scope.bounds is None:
            return wire.real(value)
        if self._run is None:
            self._take(run := list[float]())
            self._run = run
        self._run.append(value)
        return b"f"

    def array(self, array: Any) -> bytes:
        if array.dtype.kind != "f" or self._scope.bounds is None:
            return super().array(array)
        self._take(array)
        return wire.array_header(f"f{array.itemsize}", array.shape)

    def _take(self, numbers: Any) -> None:
        assert self._scope.bounds is not None
        self._floats.append((code_for(self._scope.bounds, self._rules.older), numbers))
        self._seen.reached.update(self._scope.names, [None])
        self._run = None

    def _part(self, field: str, key: bytes, item: object) -> Part:
        name = self._layer.name if self._layer else field or "value"
        bounds = self._tolerance.bounds(name)
        if bounds is None and not self._columns:
            return Part(key + self.keys.value(item))
        self._floats = []
        is_whole = self._layer is None or field in ("", "#items")
        stream = self._within(
            _ToleranceScope((name,), bounds, is_whole and name in self._names), item
        )
        self._seen.tolerated.add(name)
        if self._floats or (bounds and not bounds.absolute.is_plain):
            self._seen.tightened.add("atol")
        return Part(key + stream, self._floats)

    def _within(self, scope: _ToleranceScope, item: object) -> bytes:
        """Serialise `item` under the tolerance of `scope`, and return the bytes.

        Numbers that the tolerance covers are left out of the bytes and added to `self._floats`.
        """
        outer, self._scope, self._run = self._scope, scope._replace(integers=False), None
        moves = scope.bounds and (scope.bounds.absolute.noise >= 1 or scope.bounds.relative.noise)
        stream = self._integers(item) if scope.integers and moves else self.value(item)
        self._scope, self._run = outer, None
        return stream

    def _record(self, record: Record) -> bytes:
        if self._columns and is_table(record):
            record = map_columns(record, self._column, self.top)
        elif record.name == "#image" and (bounds := self._scope.bounds):
            # Only an image of one channel can have more than eight bits.
            is_grey = getattr(dict(record.fields)["colours"], "ndim", 0) == 2
            brightest = BRIGHTEST if is_grey else 255
            if bounds.noise_at(brightest) >= 1:
                record = self._with_integers(record)
        return super().value(record)

    def _column(self, label: object, column: object) -> object:
        name = wire.field_name(label)
        if name not in self._columns or not self._is_v4("columns"):
            return column
        self._seen.tolerated.add(name)
        names = (name, *self._scope.names)
        return _Scoped(
            column, _ToleranceScope(names, self._tolerance.bounds(*names), integers=True)
        )

    def _with_integers(self, record: Record) -> Record:
        scope, data = self._scope._replace(integers=True), data_field(record)
        found = [(n, _Scoped(part, scope) if n == data else part) for n, part in record.fields]
        return Record(record.name, tuple(found))

    def _integers(self, item: object) -> bytes:
        """Serialise `item`, applying the tolerance to integers too if it holds only integers."""
        plain = self.top(item)
        if (
            type(plain) is Record
            and plain.name != "#image"
            and data_field(plain) in dict(plain.fields)
        ):
            return self.value(self._with_integers(plain))
        if isinstance(plain, np.ndarray) and plain.dtype.kind in "iu":
            if not self._is_v4("integers"):
                return self.value(plain)
            if plain.itemsize < 8 or not (large := (plain >= _WHOLE) | (plain <= -_WHOLE)).any():
                self._take(plain)
                return wire.array_header("n8", plain.shape)
            self._take(np.where(large, 0, plain))
            return wire.array_header("N8", plain.shape) + self.keys.value(np.where(large, plain, 0))
        if self._holds_only_integers(plain) and self._is_v4("integers"):
            return self._nested_integers(plain)
        return self.value(plain)

    def _holds_only_integers(self, item: object, depth: int = 0) -> bool:
        plain = self.top(item)
        if type(plain) in (list, tuple) and depth < wire.MAX_DEPTH // 4:
            parts = self.contents.items(plain)
            return all(self._holds_only_integers(part, depth + 1) for part in parts)
        return plain is None or type(plain) is int or getattr(plain, "name", "") == "#missing"

    def _nested_integers(self, item: object) -> bytes:
        plain = self.top(item)
        if type(plain) in (list, tuple):
            parts = self.contents.items(plain)
            return wire.counted(b"l", [self._nested_integers(part) for part in parts])
        if type(plain) is not int or abs(plain) >= _WHOLE:
            return self.value(plain)
        return b"n" + self.real(float(plain))

    def _is_v4(self, content: str) -> bool:
        """Tell whether tolerances apply to `content`, which is "columns" or "integers".

        They do from baseline format v4 on. As a side effect, it notes that older baseline formats
        would hash this value differently.
        """
        self._seen.new_in_v4.add(content)
        return not self._rules.before_v4
