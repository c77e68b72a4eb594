"""The entry points of hashing: serialise a value to canonical bytes, and hash those bytes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from blake3 import blake3

from .graph.ranking import TooRegular
from .graph.tables import GraphEncoder
from .rules import EXACT, Exclusion, Rules, Seen
from .stream.numbers import check_decimals
from .stream.wire import MAX_DEPTH, MAX_OBJECTS
from .values.contents import GraphContents, TooDeep, TooLarge, UnreadablePart, ValueContents
from .values.objects import require_a_result
from .values.refusals import refusal
from .values.shallow import ShallowEncoder
from .values.tree import Bodies, HoldsObjects, TreeEncoder

_LIMITS = {
    TooDeep: f"nested too deeply (the limit is {MAX_DEPTH} levels)",
    TooLarge: f"it holds more than the limit of {MAX_OBJECTS:,} objects",
    TooRegular: "its sets hold too many objects that differ only in how they are linked; "
    "give them an id, or keep them in a list",
}


class Encoded(NamedTuple):
    """The canonical bytes of a value, whole and split by top-level field."""

    data: bytes
    # Each field's name and bytes. A value that has no fields has one entry, named "".
    fields: list[tuple[str, bytes]]


def digest(
    value: object, *, decimals: int | None = None, exclude: Iterable[str | type] = ()
) -> str:
    """Return 64 hex digits that depend on the content of `value` and on nothing else.

    `value` may hold numbers, text, containers, arrays, data frames, images and your own objects.
    `decimals` rounds every float to that many decimal places first. `exclude` lists what to leave
    out: names of attributes or keys, paths such as `"agents.*.sprite"`, and classes.

    Raises TypeError if a part has no content to read, such as an open socket, and ValueError if an
    entry of `exclude` matches nothing.
    """
    rules, seen = Rules(check_decimals(decimals), Exclusion.of(exclude)), Seen()
    found = blake3(encode(value, rules, seen=seen).data).hexdigest()
    rules.exclude.require_matched(seen.excluded)
    return found


def encode(
    value: object,
    rules: Rules = EXACT,
    root: str = "value",
    bodies: Bodies | None = None,
    seen: Seen | None = None,
) -> Encoded:
    """Serialise a value to the canonical bytes whose hash is its digest.

    `root` is the value's name in error messages. An array's cells appear in the result only as a
    hash; if `bodies` is given, their bytes are stored in it under that hash. `seen` is updated with
    which of the `rules` applied. Raises TypeError or ValueError if the value cannot be hashed.
    """
    seen = seen or Seen()
    try:
        require_a_result(value)
    except TypeError as error:
        raise TypeError(f"{root}: {error}") from None
    try:
        attempt = Seen()
        with suppress(HoldsObjects, TooDeep):
            stream = _as_tree(value, rules, bodies, attempt)
            seen.add(attempt)
            return stream
        # The older rules may take for a tree what is a graph by today's.
        if attempt.tightened and not rules.older and _tree(value, replace(rules, older=True)):
            seen.tightened |= attempt.tightened
        contents = GraphContents(value, rules, seen, same_digest)
        try:
            return Encoded(*GraphEncoder(contents, bodies, containers=False).fields(value))
        except TooDeep:  # A cycle, or a long chain, that passes through no object.
            return Encoded(*GraphEncoder(contents, bodies, containers=True).fields(value))
    except UnreadablePart as error:
        contents = GraphContents(value, rules, Seen(), same_digest)
        raise refusal(value, contents, root, error.args[0]) from None
    except (TooDeep, TooLarge, TooRegular) as error:
        raise ValueError(f"{root}: {_LIMITS[type(error)]}") from None


def _as_tree(value: object, rules: Rules, bodies: Bodies | None, seen: Seen) -> Encoded:
    """Serialise a value that holds no object with an identity, or raise HoldsObjects or TooDeep."""
    contents = ValueContents(value, rules, seen, same_digest)
    try:
        head, parts = ShallowEncoder(contents, bodies).fields(value)
    except TooDeep:
        head, parts = TreeEncoder(contents, bodies).fields(value)
    return Encoded(b"".join([head, *map(itemgetter(1), parts)]), parts)


def same_digest(one: object, other: object, rules: Rules = EXACT, seen: Seen | None = None) -> bool:
    """Tell whether two values hash alike, and hold no cycle or object whose identity counts.

    Of the `rules`, only the format version `before_v4` applies: nothing is rounded or excluded.
    `seen` collects the types that older formats hash differently. An unreadable value gives False.
    """
    rules, seen = Rules(before_v4=rules.before_v4), Seen(new_in_v4=(seen or Seen()).new_in_v4)
    return (stream := _tree(one, rules, seen)) is not None and stream == _tree(other, rules, seen)


def _tree(value: object, rules: Rules, seen: Seen | None = None) -> bytes | None:
    """Return a value's canonical bytes, or None if it cannot be hashed or needs the graph form.

    The graph form is for cycles, and for objects whose identity counts.
    """
    try:
        return _as_tree(value, rules, None, seen or Seen()).data
    except (HoldsObjects, TooDeep, UnreadablePart, TypeError, ValueError):
        return None
