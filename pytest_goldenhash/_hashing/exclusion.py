"""The entries of `exclude=`, and what each of them matches."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

MAX_ENTRIES = 1000


@dataclass(frozen=True)
class Exclusion:
    names: frozenset[str] = frozenset()  # Every entry that is text, since a key may have a dot.
    paths: tuple[tuple[str, tuple[str, ...]], ...] = ()  # Each entry, with its steps from the top.
    classes: tuple[type, ...] = ()

    @classmethod
    def of(cls, given: object) -> Self:
        if not isinstance(given, str | type | Iterable | None):
            raise TypeError(f"exclude must be a list, not {type(given).__name__}")
        entries = [given] if isinstance(given, str | type) else list(given or ())
        for entry in entries:
            if not isinstance(entry, str | type):
                raise TypeError(f"exclude takes names, dotted paths and classes, not {entry!r}")
            if isinstance(entry, str) and not 0 < len(entry) <= 500:
                raise ValueError(f"exclude has an empty or overlong entry: {entry[:60]!r}")
        if len(entries) > MAX_ENTRIES:
            raise ValueError(f"exclude may have {MAX_ENTRIES:,} entries")
        names = sorted({str.__str__(entry) for entry in entries if isinstance(entry, str)})
        dotted = [name for name in names if "." in name or name == "*" or name.isdecimal()]
        return cls(
            frozenset(names),
            tuple((name, tuple(name.split("."))) for name in dotted),
            tuple(entry for entry in entries if isinstance(entry, type)),
        )

    def __bool__(self) -> bool:
        return bool(self.names or self.classes)

    def entries(self) -> list[str]:
        """As a header and an error spell them."""
        return sorted({*map(spelled, self.names), *map(spelled, self.classes)})

    def matching(self, name: object, *values: object) -> list[str]:
        """The names and classes that match something called `name`, whose parts are `values`."""
        found = [spelled(name)] if isinstance(name, str) and name in self.names else []
        for kind in self.classes:
            found += [spelled(kind) for value in values if isinstance(value, kind)]
        return found

    def below(self, key: str) -> Self:
        """For the value that stands under `key` at the top."""
        longer = ((entry, steps) for entry, steps in self.paths if len(steps) > 1)
        return replace(self, paths=tuple((e, s[1:]) for e, s in longer if is_step(s[0], key)))

    def require_matched(self, matched: Collection[str]) -> None:
        if idle := [entry for entry in self.entries() if entry not in matched]:
            raise ValueError(f"exclude matches nothing with {', '.join(idle)}")


def is_step(step: str, key: object) -> bool:
    return step == "*" or (isinstance(key, str | int) and step == str(key))


def spelled(entry: str | type) -> str:
    return json.dumps(entry) if isinstance(entry, str) else entry.__name__
