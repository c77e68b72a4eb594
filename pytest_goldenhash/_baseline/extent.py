"""An extent is the set of keys that a baseline has rows for. Each kind of check has its own."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol, Self

Key = tuple[int, ...]
Kind = Literal["world", "simulation", "value"]
Row = tuple[str, str]  # Of a report: a label, and the text beside it.


class Rows(Protocol):
    """A baseline's digests, by the slot of their key."""

    def __getitem__(self, slot: int, /) -> str: ...
    def __setitem__(self, slot: int, row: str, /) -> None: ...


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


class Extent(ABC):
    kind: ClassVar[Kind]
    unit: ClassVar[str]  # What one key stands for, in messages.
    required: ClassVar[tuple[str, ...]]  # The header lines that such a baseline must have.
    any_order: ClassVar[bool] = False  # Whether a key can be produced without those before it.
    most_stored: ClassVar[int] = 60_000  # Keys whose content the local store keeps.
    most_diffed: ClassVar[int] = 1  # Differing keys whose content a report compares.

    @classmethod
    @abstractmethod
    def from_header(cls, header: Mapping[str, str]) -> Self:
        """Raises ValueError for numbers that are out of range."""

    @abstractmethod
    def header(self) -> dict[str, str]: ...

    @abstractmethod
    def ending(self, seed: str) -> str:
        """What follows the check's name in the name of its file."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[Key]:
        """In the order of the file."""

    @abstractmethod
    def slot(self, key: Key) -> int:
        """The key's place in that order. Raises KeyError."""

    def in_order(self) -> Sequence[Key]:
        """In the order in which a check produces them."""
        return list(self)

    @abstractmethod
    def near(self, key: Key, share: float) -> Sequence[Key]:
        """Keys enough to reproduce a fault at `key`, when there is time for only `share` of all."""

    @abstractmethod
    def blank_rows(self, layers: Sequence[str]) -> Rows: ...

    @abstractmethod
    def row_pattern(self, layers: Sequence[str]) -> re.Pattern[str]: ...

    @abstractmethod
    def compare(self, old: Rows, new: Rows, layers: Sequence[str]) -> Comparison: ...

    @abstractmethod
    def describe(self, key: Key) -> str:
        """Such as "chunk (0,-1)"."""

    @abstractmethod
    def tag(self, key: Key) -> str:
        """The key in a file name, such as "c0x-1"."""

    def size(self) -> str:
        return count(len(self), self.unit)

    @abstractmethod
    def headline(self, comparison: Comparison) -> str: ...

    @abstractmethod
    def where(self, comparison: Comparison) -> Iterator[Row]:
        """The rows of a report that locate the differences."""

    def json_fields(self, keys: Sequence[Key]) -> dict[str, Any]:
        """How --goldenhash-json names these differing keys."""
        return {}


def point(at: Sequence[object]) -> str:
    return "(" + ",".join(map(str, at)) + ")"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
