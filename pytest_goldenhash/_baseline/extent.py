"""An extent is the set of keys that a baseline has rows for. Each kind of check has its own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol, Self

Key = tuple[int, ...]
Kind = Literal["world", "simulation", "value", "function"]


class Rows(Protocol):
    """A baseline's digests, by the slot of their key."""

    def __getitem__(self, slot: int, /) -> str: ...
    def __setitem__(self, slot: int, row: str, /) -> None: ...
    def __len__(self) -> int: ...  # Less than the extent's, if a run ended early.


@dataclass(frozen=True)
class Divergence:
    """Where two rows of one state part."""

    system: str | None = None
    fields: tuple[str, ...] = ()
    systems: tuple[tuple[str, ...], tuple[str, ...]] | None = None  # Old and new, if they differ.


@dataclass(frozen=True)
class Comparison:
    keys: Sequence[Key]  # Those that differ, in the order in which they are produced.
    layers: Mapping[str, int] = field(default_factory=dict)  # How many chunks differ in each.
    divergence: Divergence = Divergence()  # At the first of the keys.
    compared: int = 0  # How many states both sides have.
    ends: tuple[int, int] | None = None  # The last tick of the old and the new run, if they differ.


class Extent(Protocol):
    kind: ClassVar[Kind]
    unit: ClassVar[str]  # What one key stands for, in messages.
    required: ClassVar[tuple[str, ...]]  # The header lines that such a baseline must have.
    any_order: ClassVar[bool] = False  # Whether a key can be produced without those before it.
    most_stored: ClassVar[int] = 60_000  # Keys whose content the local store keeps.
    most_diffed: ClassVar[int] = 1  # Differing keys whose content a report compares.

    # The file. Keys iterate in its order, and a key's slot is its place in that order.
    @classmethod
    def from_header(cls, header: Mapping[str, str]) -> Self: ...  # Raises ValueError.
    def header(self) -> dict[str, str]: ...
    def ending(self, seed: str) -> str: ...  # What follows the check's name in the file's name.
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Key]: ...
    def slot(self, key: Key) -> int: ...  # Raises KeyError.
    def blank_rows(self, layers: Sequence[str]) -> Rows: ...
    def row_pattern(self, layers: Sequence[str]) -> re.Pattern[str]: ...
    # The digest and the edges of each part of a row.
    def tokens(self, row: str) -> Mapping[object, tuple[str, str]]: ...
    def compare(self, old: Rows, new: Rows, layers: Sequence[str]) -> Comparison: ...

    # The names of keys.
    def describe(self, key: Key) -> str: ...  # "chunk (0,-1)"
    def tag(self, key: Key) -> str: ...  # "c0x-1", for a file's name.

    def size(self, rows: Rows | None = None) -> str:
        return count(len(self), self.unit)

    def label(self, key: Key) -> str:
        """What a key's line starts with."""
        return " ".join(map(str, key))

    def fits_in(self, size: int, layers: Sequence[str]) -> bool:
        """Whether a file of this size could hold what `blank_rows` would set memory aside for."""
        return True

    def json_fields(self, keys: Sequence[Key]) -> dict[str, Any]:
        """How --goldenhash-json names these differing keys."""
        return {}

    def in_order(self) -> Sequence[Key]:
        """In the order in which a check produces them."""
        return list(self)

    def diverge(self, key: Key, old: str, new: str) -> Divergence:
        """What two rows of this key say about where they differ."""
        return Divergence()

    def near(self, key: Key, share: float) -> Sequence[Key]:
        """Keys enough to reproduce a fault at `key`, when there is time for only `share` of all."""
        # Twice as far as `key`: in another process the fault may take longer to show.
        return [other for other in self if other[0] <= 2 * key[0] + 20]


def point(at: Sequence[object]) -> str:
    return "(" + ",".join(map(str, at)) + ")"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
