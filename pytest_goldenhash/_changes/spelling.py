"""Writes values of stored output, and paths into them, as short text for reports."""

import math
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Entries, Members, Record, record
from .unfold import SHARED, Linked, held

Path = tuple[Any, ...]
_DEEPEST, _INNER = 40, 24  # Steps in a path; characters for a part of a value.
_TELLING = ("id", "kind", "name", "type")
_OWN_FIELDS = ("#state", "#arguments", "#pairs")


class InText(NamedTuple):
    """A position in a text, as the last step of a path. Both numbers count from 1.

    The line is 0 if the text has only one line.
    """

    line: int
    column: int


class _Numbered(Record):
    """A path step that names an object by its number, in place of a path too long to show."""


def member(name: str) -> Record:
    """Return a path step that prints as `{name}`, as a set's member does in `units{id=3}.hp`."""
    return record("#member", name=name)


def link(home: Path) -> Record:
    return record("#link", to=spell_path("", home) or "the top")


def shortened(path: Path, to: Linked) -> Path:
    """Return `path`, which leads to the object `to`, or a short stand-in if it is too long.

    The stand-in is a path of one step, which names the object by its number in the stored output.
    """
    if len(path) > _DEEPEST or (path and isinstance(path[0], _Numbered)):
        return (_Numbered("#member", (("name", f"{to.at.owner} object {to.at.number}".strip()),)),)
    return path


def spell_path(root: str, path: Path) -> str:
    text = root
    for step in path:
        if isinstance(step, InText):
            line = f"line {step.line}, " if step.line else ""
            text = f"{text} {line}column {step.column}".lstrip()
        elif isinstance(step, Record) and step.name == "#member":
            text += spell(step)
        elif isinstance(step, str) and step == "#items":
            continue
        elif isinstance(step, str) and (step.isidentifier() or step in _OWN_FIELDS):
            text += f".{step.lstrip('#')}" if text else step.lstrip("#")
        else:
            text += f"[{spell(step)}]"
    return text


def spell(value: object, limit: int = 80) -> str:
    """Describe any value of stored output on one line, in at most `limit` characters."""
    match value:
        case Linked() if limit <= _INNER:  # It may lead back to what holds it.
            text = "..." if value.name == SHARED else f"{value.name.lstrip('#')}(...)"
        case Linked() if value.name == SHARED:
            text = spell(held(value), limit)
        case Record("#absent"):
            text = "(absent)"
        case Record("#link", ((_, place),)):
            text = f"<{place}>"
        case Record("#member", ((_, name),)):
            text = f"{{{name}}}"
        case Record("#name", ((_, name),)):
            text = str(name)
        case Record("#enum", fields):
            parts = dict(fields)
            text = f"{parts['type']}.{parts['name'] or parts['value']}"
        case Record(name, fields):
            # An object is spelled for what it is, and its other text may be a secret.
            shown = (
                f
                for f in fields
                if f[0] in _TELLING or not (value.of_attributes and may_be_text(f[1]))
            )
            inner = ", ".join(f"{key}={spell(item, _INNER)}" for key, item in islice(shown, 8))
            text = f"{name.lstrip('#')}({inner})"
        case Keyed():
            text = f"names of shape {value.ids.shape}"
        case np.ndarray():
            kind = {"b": "booleans", "f": f"float{8 * value.itemsize}"}.get(value.dtype.kind)
            text = f"{kind or 'integers'} of shape {value.shape}"
        case tuple():
            text = "[" + ", ".join(spell(item, _INNER) for item in value[:20]) + "]"
        case {"id": str(name)}:
            text = f"a mapping with id {name!r}"
        case dict() | Entries():
            text = f"a mapping of {len(value.items())}"
        case Members(items) if 0 < len(items) <= 3:
            text = "{" + ", ".join(spell(item, _INNER) for item in items) + "}"
        case Members(items):
            text = f"a set of {len(items)}"
        case int() if value.bit_length() > 256:
            text = hex(value)
        case _:
            text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def may_be_text(value: object) -> bool:
    """Tell whether a value is text or bytes, or a list or set whose first items hold some.

    Such a value may be a secret, and so is kept out of some reports.
    """
    if isinstance(value, tuple | Members):
        return any(map(may_be_text, value[:20] if isinstance(value, tuple) else value.items[:3]))
    return isinstance(value, str | bytes)


def jsonable(value: object) -> object:
    finite = isinstance(value, float) and math.isfinite(value)
    small = isinstance(value, int) and value.bit_length() <= 64
    return value if finite or small or value is None or isinstance(value, str) else spell(value)
