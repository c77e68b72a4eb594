"""Finds the numbers in stored output, and gives each a path by which it can be looked up again."""

import math
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from .._hashing.floats.shapes import columns_of, data_field, is_table
from .._hashing.stream.wire import LONG, Entries, Record, field_name
from .._system.secrets import masked
from .grids import flattened
from .spelling import spell
from .unfold import ATOMS, Linked, held

_DEEPEST = 24
_IDENTIFIER = re.compile(r"[^\W\d]\w{0,39}")
_WORDS = re.compile(r"(?=.{1,80}$)[-\w.,/()%+]+(?: [-\w.,/()%+]+)*")
_STEP = re.compile(r"\.?\w+|\[[^\]]*\]")
_INDEX = re.compile(r"\[\d{1,18}(?:,\d{1,18})*\]")
_NAMED_PARTS = ("#chunk", "#complex", "#namespace")
_PACKED = {"#masked": "unmasked", "#sparse": "nonzero"}  # An index counts only those cells.


class Found(NamedTuple):
    """A number that was looked up in a deserialised output, and the array it lies in, if any."""

    number: Any  # An int, a float or one of numpy's.
    among: NDArray[Any] | None = None  # The array that holds it.

    @property
    def text(self) -> str:
        """The shortest text that reads back as `number`: "0.1" for a float32 of 0.1."""
        if isinstance(self.number, np.floating):
            return repr(float(str(self.number)))
        return str(self.number)


def fields_of(content: Any, root: str) -> dict[str, Any]:
    """Return an output's top-level parts by name, or the whole output under the name `root`."""
    parts = _parts(_inner(content), is_top=True)
    return {step.removeprefix("."): part for step, part in parts.items()} or {root: content}


def spread(content: Any, root: str, turn: int) -> Iterator[tuple[str, str]]:
    """Yield the numbers in an output as `(path, number as text)`, a fair sample first.

    They come from its fields in rotation, and not from sets or very deep nesting. `root` names an
    output that has no fields. `turn` acts as a seed: each value puts other numbers first.
    """
    fields, met = list(fields_of(content, root).items()), set[int]()
    order, inner = _scattered(len(fields), turn), turn // len(fields)
    return _in_turn(_below(fields[at][1], fields[at][0], inner, met, 0) for at in order)


def _below(
    value: Any, path: str, turn: int, met: set[int], depth: int
) -> Iterator[tuple[str, str]]:
    if _is_number(value):
        yield path, Found(value).text
    if type(value) in ATOMS or depth > _DEEPEST or id(value) in met:
        return
    if type(value) is Linked or (type(value) in (tuple, dict) and len(value) >= LONG):
        met.add(id(value))  # A graph may share these, and each is searched once.
    value = _inner(value)
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "iuf":
            for at in _scattered(value.size, turn):
                index = np.unravel_index(at, value.shape) if value.ndim else ()
                step = f"[{','.join(map(str, index))}]" if index else ""
                yield path + step, Found(value[index]).text
        return
    parts: Iterable[tuple[str, Any]]
    if type(value) is tuple:
        parts = ((f"[{at}]", value[at]) for at in _scattered(len(value), turn))
    else:
        named = list(_parts(value).items())
        parts = (named[at] for at in _scattered(len(named), turn))
        turn //= len(named) or 1
    # Each part has a turn of its own, so that a list of records shows all their fields.
    yield from _in_turn(
        _below(part, path + step, own, met, depth + 1)
        for own, (step, part) in enumerate(parts, turn)
    )


def _in_turn(sources: Iterable[Iterator[tuple[str, str]]]) -> Iterator[tuple[str, str]]:
    """Yield the first item of each iterator, then the second of each, and so on."""
    waiting: deque[Iterator[tuple[str, str]]] = deque()
    for source in sources:
        if found := next(source, None):
            waiting.append(source)
            yield found
    while waiting:
        if found := next(source := waiting.popleft(), None):
            waiting.append(source)
            yield found


def _scattered(size: int, turn: int) -> Iterator[int]:
    """Yield each index below `size` once, in an order in which the first few lie far apart.

    The steps follow the golden ratio, and `turn` chooses where they start.
    """
    step = round(size * 0.618)
    while math.gcd(step, size) > 1:
        step += 1
    return ((turn + 1 + count) * step % size for count in range(size))


def look_up(fields: dict[str, Any], path: str) -> Found | None:
    """Return the number at `path`, such as `units[3].hp`, in an output's `fields`, or else None."""
    first, *steps = _STEP.findall(path) or [""]
    value = fields.get(first)
    for at, step in enumerate(steps, 1):
        value = _inner(value)
        if not isinstance(value, tuple | np.ndarray):
            value = _parts(value).get(step)
            continue
        index = tuple(map(int, step[1:-1].split(","))) if _INDEX.fullmatch(step) else ()
        shape = (len(value),) if isinstance(value, tuple) else value.shape
        if len(index) != len(shape) or any(n >= size for n, size in zip(index, shape, strict=True)):
            return None
        if isinstance(value, np.ndarray):
            is_last = at == len(steps) and value.dtype.kind in "iuf"
            return Found(value[index], value) if is_last else None
        value = value[index[0]]
    if isinstance(value := _inner(value), np.ndarray):
        return Found(value[()]) if not value.ndim and value.dtype.kind in "iuf" else None
    return Found(value) if _is_number(value) else None


def floats_in(
    content: Any, root: str, columns: Collection[str] = ()
) -> Iterator[tuple[tuple[str, ...], NDArray[Any]]]:
    """Yield an output's floats in arrays, each with the names that select its tolerance.

    In each `(names, array)`, `names` is `(top-level field,)`, or `(column, top-level field)` within
    a table column that is listed in `columns`. `root` is the field's name for an output that has no
    fields. Floats in sets and in keys are left out.
    """
    named = _named_parts(top := held(content))
    met = {id(top)} if named else set[int]()
    todo: list[tuple[tuple[str, ...], Any]] = [((n,), part) for n, part in named or [(root, top)]]
    singles: dict[tuple[str, ...], list[float]] = {}
    while todo:
        names, value = todo.pop()
        if type(value) is float:
            singles.setdefault(names, []).append(value)
        if type(value) in ATOMS or id(value) in met:
            continue
        met.add(id(value))
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            yield names, value
        elif is_table(value):
            for label, column in columns_of(value):
                name = field_name(label)
                todo.append(((name, *names) if name in columns else names, column))
        elif isinstance(value, Record | dict | Entries):
            pairs = value.fields if isinstance(value, Record) else value.items()
            todo += [(names, part) for _, part in pairs]
        elif isinstance(value, tuple):
            todo += [(names, part) for part in value]
    yield from ((names, np.array(floats)) for names, floats in singles.items())


def integer_parts(content: Any, root: str) -> Iterator[str]:
    """Yield the names of an output's top-level fields and table columns that hold only integers.

    `root` is the name of an output that has no fields.
    """
    for field, part in _named_parts(top := held(content)) or [(root, top)]:
        for name, value in columns_of(part) if is_table(part) else [(field, part)]:
            cells, _ = flattened(value := _inner(value))
            is_array = isinstance(value, np.ndarray) and value.dtype.kind in "iu"
            if is_array or all(type(cell) is int for cell in cells):
                yield field_name(name)


def _named_parts(top: Any) -> list[tuple[str, Any]]:
    """Return `(name, value)` for each attribute or item of an object or mapping, or else [].

    The names are spelled as the keys of a user's `atol` or `rtol` would be.
    """
    if isinstance(top, Record) and top.of_attributes:
        return [(field_name(name), part) for name, part in top.fields]
    if isinstance(top, dict | Entries):
        return [(field_name(key), part) for key, part in top.items()]
    return []


def _is_number(value: object) -> bool:
    return type(value) is float or (type(value) is int and value.bit_length() <= 64)


def _inner(value: Any) -> Any:
    """Return the data of a stored series, image or the like, without its labels; else `value`."""
    for _ in range(_DEEPEST):
        if not isinstance(value := held(value), Record) or is_table(value):
            break
        fields = dict(value.fields)
        has_own = value.of_attributes and not all(name.startswith("#") for name in fields)
        if has_own or value.name in _PACKED or data_field(value) not in fields:
            break
        value = fields[data_field(value)]
    return value


def _parts(value: Any, *, is_top: bool = False) -> dict[str, Any]:
    """Return the items of a mapping, table or object in a dict, keyed by path steps like `.hp`.

    `is_top` says that the value is the whole output, whose keys may be shown even with spaces.
    """
    pairs: Iterable[tuple[Any, Any]] = ()
    if is_table(value):
        pairs, is_top = columns_of(value), True
    elif isinstance(value, Record) and value.name in _PACKED:
        pairs = [(_PACKED[value.name], dict(value.fields)[data_field(value)])]
    elif isinstance(value, dict | Entries):
        pairs = value.items()
    elif isinstance(value, Record) and (value.name in _NAMED_PARTS or value.name[:1] != "#"):
        own = (pair for pair in value.fields if pair[0] == "#items" or pair[0][:1] != "#")
        pairs = (("items" if name == "#items" else name, part) for name, part in own)
    return {_step(key, is_top): part for key, part in pairs}


def _step(key: object, is_name: bool) -> str:
    """Return a dict key or attribute name as a step of a path, such as `.hp` or `[3,4]`.

    A key that may be private text is replaced by a hash. `is_name` says that the key names a field
    or a column, and may so be shown even with spaces.
    """
    if isinstance(key, str) and masked(key) == key:
        if _IDENTIFIER.fullmatch(key):
            return f".{key}"
        if is_name and _WORDS.fullmatch(key):
            return f'["{key}"]'
    numbers = key if type(key) is tuple and 1 < len(key) <= 4 else (key,)
    if all(map(_is_number, numbers)):
        return f"[{','.join(map(str, numbers))}]"
    text = key if isinstance(key, str) else spell(key, 1000)
    return f"[~{blake3(text.encode(errors='surrogatepass')).hexdigest(3)}]"
