"""Finds the key at which two versions of a JSON, TOML or YAML file differ."""

import json
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def _yaml(text: str) -> Any:
    """Read every value as text, and so take any tag and build no object."""
    import yaml  # It loads slowly.

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(error) from None


PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys([".json", ".mcmeta"], json.loads),
    **dict.fromkeys([".yaml", ".yml"], _yaml),
    ".toml": tomllib.loads,
}
_ABSENT = object()


def changed_key(suffix: str, was: str, now: str) -> tuple[tuple[str | int, ...], str, str] | None:
    """Return the innermost path that holds the whole difference, with its old and new value."""
    path: list[str | int] = []
    with suppress(KeyError, ValueError, RecursionError):
        old, new = (PARSERS[suffix](text.removeprefix("\ufeff")) for text in (was, now))
        while type(old) is type(new) and isinstance(old, dict | list):
            old_items, new_items = _items(old, new), _items(new, old)
            keys = new_items | old_items
            sides = {
                key: (old_items.get(key, _ABSENT), new_items.get(key, _ABSENT)) for key in keys
            }
            differing = [key for key, (a, b) in sides.items() if repr(a) != repr(b)]
            if len(differing) != 1:
                break
            path += differing
            old, new = sides[path[-1]]
        if path:
            return tuple(path), _spelled(old, suffix), _spelled(new, suffix)
    return None


def _items(value: Any, other: Any) -> dict[Any, Any]:
    """Return the items by key. A list that lacks one of the other's has a gap in that place."""
    if isinstance(value, dict):
        return value
    gap = next(
        (n for n, (a, b) in enumerate(zip(value, other, strict=False)) if a != b), len(value)
    )
    return dict(enumerate([*value[:gap], *[_ABSENT] * (len(other) - len(value)), *value[gap:]]))


def _spelled(value: Any, suffix: str) -> str:
    if value is _ABSENT:
        return ""
    is_plain = suffix in (".yaml", ".yml") and isinstance(value, str) and value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False, default=str)
