"""The `fold=` option, which replaces names of blocks or biomes by others before they are hashed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .rules import MAX_ENTRIES
from .stream.keyed import Keyed, from_names, holds_names, listed


@dataclass(frozen=True)
class Fold:
    """A mapping from patterns of names to the names that are hashed in their place.

    A pattern matches a whole name, or the name without its `[properties]`. `*` matches any text.
    """

    pairs: tuple[tuple[str, str], ...] = ()  # Each pattern with its replacement, sorted.

    @classmethod
    def of(cls, given: object) -> Self:
        """Validate the user's `fold=` argument, a mapping of names or None, and return a `Fold`."""
        given = {} if given is None else given
        if not isinstance(given, Mapping) or not all(
            isinstance(name, str) for pair in given.items() for name in pair
        ):
            raise TypeError(f"fold must map names to names, not {given!r}")
        if len(given) > MAX_ENTRIES or any(len(key + given[key]) > 500 for key in given):
            raise ValueError(f"fold may have {MAX_ENTRIES:,} entries, of 500 characters each")
        fold = cls(tuple(sorted((str.__str__(k), str.__str__(v)) for k, v in given.items())))
        for key, target in fold.pairs:
            if key and not key.strip("*"):
                raise ValueError(f"fold has the key {key!r}, which would make all names one")
            if "*" in target:
                raise ValueError(f"fold has {target!r} as a target, but only keys may hold *")
            if (onward := fold.name(target)) != target:
                raise ValueError(
                    f"fold: {key} goes into {target}, which goes into {onward}; name the last"
                )
        return fold

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def __str__(self) -> str:
        """Return the pairs as `a->b;c->d`, which is how a baseline file's header records them."""
        escapes = str.maketrans({"%": "%25", ";": "%3B", ">": "%3E"})
        return ";".join("->".join(name.translate(escapes) for name in pair) for pair in self.pairs)

    def name(self, name: str) -> str:
        """Return the replacement for `name`, or `name` itself if no pattern matches it.

        A pattern without `*` wins over one with it, and then the longest wins.
        """
        if (found := self._known.get(name)) is None:
            forms = name, name.partition("[")[0]
            matches = (to for key, to in self._patterns if any(map(key.fullmatch, forms)))
            found = self._known[name] = next(matches, name)
        return found

    def layer(self, layer: object) -> Keyed | None:
        """Return an array of names with each name replaced, or None if `layer` is no such array."""
        if type(layer) is np.ndarray and holds_names(layer):
            layer = from_names(layer)
        if type(layer) is not Keyed:
            return None
        layer = listed(layer)
        return Keyed(layer.ids, _FoldedPalette(layer.palette, self))

    @cached_property
    def _known(self) -> dict[str, str]:
        return {}

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], str]]:
        """Return each compiled pattern with its replacement, in the order in which they are tried.

        Patterns without `*` come first, and longer ones come before shorter ones.
        """
        ordered = sorted(self.pairs, key=lambda pair: ("*" in pair[0], -len(pair[0])))
        return [(_pattern(key), target) for key, target in ordered]


def _pattern(key: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", key))), re.DOTALL)


@dataclass(frozen=True)
class _FoldedPalette(Sequence[Any]):
    """A view of a list of names, in which each name is replaced as `fold` says when it is read.

    It is lazy because an array may use only a few names of a huge list.
    """

    palette: Any
    fold: Fold

    def __len__(self) -> int:
        return len(self.palette)

    def __getitem__(self, index: Any) -> Any:
        name = self.palette[index]
        return self.fold.name(name) if isinstance(name, str) else name
