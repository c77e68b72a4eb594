"""Defines `Extent`, the chunks, ticks or seeds that a check hashes, and records for digests."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, Self

from .states import END, STATE, stages

Key = tuple[int, ...]
Kind = Literal["world", "simulation", "value", "function"]


@dataclass
class Rows:
    """A baseline's lines of digests, one for each chunk, tick or seed, indexed by file position.

    A simulation that ended early fills only the first positions.
    """

    layers: Sequence[str] = field(default=(), compare=False)
    # A chunk's row starts with a digest for each layer. Raw, they take a quarter of the memory.
    digests: bytearray = field(default_factory=bytearray)
    rest: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.digests) // (32 * len(self.layers)) if self.layers else len(self.rest)

    def __getitem__(self, slot: int) -> str:
        if not (width := 32 * len(self.layers)):
            return self.rest[slot]
        digests = self.digests[slot * width : (slot + 1) * width].hex(" ", 32)
        return digests + self.rest.get(slot, "")

    def __setitem__(self, slot: int, row: str) -> None:
        if width := 32 * len(self.layers):
            end = 65 * len(self.layers) - 1
            if (lacking := slot * width - len(self.digests)) > 0:
                self.digests += bytes(lacking)
            self.digests[slot * width : (slot + 1) * width] = bytes.fromhex(row[:end])
            row = row[end:]
        if row:
            self.rest[slot] = row
        else:
            self.rest.pop(slot, None)


class Divergence(NamedTuple):
    """Where two states first differ: in which system (a named part of a tick), and which fields."""

    system: str | None = None
    fields: tuple[str, ...] = ()
    systems: tuple[tuple[str, ...], tuple[str, ...]] | None = None  # Old and new, if they differ.


class Comparison(NamedTuple):
    """The result of comparing two baselines: which chunks, ticks or seeds differ, and where."""

    keys: Sequence[Key]  # Those that differ, in the order in which they are produced.
    layers: Mapping[str, int] = {}  # How many chunks differ in each.
    divergence: Divergence = Divergence()  # At the first of the keys.
    compared: int = 0  # How many chunks or states both sides have.
    ends: tuple[int, int] | None = None  # The last tick of the old and the new run, if they differ.


class Extent(ABC):
    """The set of chunks, ticks or seeds that a check hashes, each named by a key (a tuple of ints).

    Keys iterate in the order of the baseline file, and a key's slot is its place in that order.
    Unless a subclass says otherwise, keys count from 0, and each has the digests of one state.
    """

    kind: ClassVar[Kind]
    unit: ClassVar[str]  # What one key stands for, in messages.
    any_order: ClassVar[bool] = False  # Whether a key can be produced without those before it.
    is_spatial: ClassVar[bool] = False  # Whether its keys are places, which a map can show.
    adds_up: ClassVar[bool] = True  # Whether it means anything to count names over all its keys.
    most_stored: ClassVar[int] = 60_000  # The most keys whose content the local store keeps.
    most_diffed: ClassVar[int] = 1  # The most differing keys whose content a report compares.
    cover: int = 0  # If it is not 0, a search chooses the keys, and this is their greatest number.

    @abstractmethod
    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Key]:
        return ((index,) for index in range(len(self)))

    def slot(self, key: Key) -> int:
        """Return a chunk's, tick's or seed's position in the file. May raise KeyError."""
        return key[0]

    def in_order(self, slots: Any = None) -> Sequence[Key]:
        """Return the chunks, ticks or seeds in the order in which they are generated.

        If `slots` is given, only those at these positions in the file are returned.
        """
        keys = list(self)
        return keys if slots is None else [keys[slot] for slot in slots]

    def near(self, key: Key, share: float) -> Sequence[Key]:
        """Return the chunks, ticks or seeds to rerun in order to reproduce a fault at `key`.

        By default they run from the start to just over twice as far as `key`. `share`, the fraction
        of all of them that there is time for, applies only to chunks.
        """
        # Twice as far as `key`: in another process the fault may take longer to show.
        return [other for other in self if other[0] <= 2 * key[0] + 20]

    def choosing(self, keys: Iterable[Key]) -> Self:
        """Return a copy whose sample of chunks or seeds is `keys`, for a check with `cover=`.

        Other checks take no sample, and get `self` unchanged.
        """
        return self

    def candidates(self, salt: str) -> list[Key]:
        """Return the chunks or seeds among which a check with `cover=` looks for a varied sample.

        Chunks are shuffled, and a large region gives only some. `salt` is the random seed for that.
        """
        return list(self)

    def with_neighbours(self, keys: Sequence[Key]) -> tuple[Key, ...]:
        """Return `keys`, with each chunk of a `cover=` sample preceded by the chunks around it.

        The sample is scattered, so only this shows whether a chunk depends on its neighbours.
        """
        return tuple(keys)

    def window(self, middle: Key, most: int) -> Sequence[Key]:
        """Return the chunks to draw in a picture around `middle`. A tick or seed gives `[middle]`.

        `most` limits their number, except that a square region gives up to 17 by 17 chunks.
        """
        return [middle]

    def place(self, key: Key) -> Key:
        """Return a chunk's x and z on a map, or (0, 0) for a tick or a seed."""
        return 0, 0

    def last_tick(self, rows: Rows) -> int | None:
        """Return the tick at which a simulation with these digests ended, or None for others."""
        return None

    def header(self) -> dict[str, str]:
        """Return the baseline header's lines that name these keys, such as `{"seeds": "1 2 3"}`."""
        return {}

    def ending(self, seed: str) -> str:
        """Return the part of a baseline's file name that says what was hashed, such as `-s7-t100`.

        `seed` is the check's seed, already spelled for a file name.
        """
        return f"-{self.kind}"

    def label(self, key: Key) -> str:
        """Return the text that starts the line of a chunk, tick or seed in the baseline file."""
        return " ".join(map(str, key))

    def describe(self, key: Key) -> str:
        return f"{self.unit} {self.label(key)}"

    def tag(self, key: Key) -> str:
        """Return a chunk, tick or seed as it is spelled in a file name, such as `c0x-1` or `t5`."""
        return self.unit[0] + "x".join(map(str, key))

    def size(self, rows: Rows) -> str:
        """Return how much was checked, as text such as "100 seeds"."""
        return count(len(self), self.unit)

    def json_fields(self, keys: Sequence[Key]) -> dict[str, Any]:
        """Return the JSON report's fields that name these differing chunks, ticks or seeds."""
        return {}

    def blank_rows(self, layers: Sequence[str]) -> Rows:
        return Rows()

    def row_pattern(self, layers: Sequence[str]) -> re.Pattern[str]:
        return re.compile(STATE)

    def tokens(self, row: str) -> Mapping[object, tuple[str, str]]:
        """Parse a line of digests into a (digest, edges) pair for each field or layer.

        The keys serve only to match the pairs of two lines. The edges are encoded text that places
        the buckets into which a tolerance rounds floats, or "" without a tolerance.
        """
        return {
            (number, stage.system, name): token.partition("~")[::2]
            for number, stage in enumerate(stages(row))
            for name, token in stage.fields.items()
        }

    def compare(self, old: Rows, new: Rows) -> Comparison:
        both = min(len(old), len(new))
        keys = [key for slot, key in zip(range(both), self, strict=False) if old[slot] != new[slot]]
        if not keys:
            return Comparison(keys)
        slot = self.slot(keys[0])
        divergence = self.diverge(keys[0], old[slot], new[slot])
        return Comparison(keys, divergence=divergence, compared=both)

    def diverge(self, key: Key, old_row: str, new_row: str) -> Divergence:
        """Return where the old and new digests of one tick or value first differ.

        The result names the state's fields, and the system (a named part of a tick) if known.
        """
        if old_row.startswith(END) or new_row.startswith(END):
            return Divergence()
        old, new = stages(old_row), stages(new_row)
        names = tuple(s.system or "" for s in old), tuple(s.system or "" for s in new)
        if names[0] != names[1]:
            # Stages no longer line up, so only the ends of the tick can be compared.
            return Divergence(None, _unequal(old[-1].fields, new[-1].fields), names)
        for before, after in zip(old, new, strict=True):
            if before.fields != after.fields:
                # After unhashed ticks, the first system may only have inherited the difference.
                is_known = after is not new[0] or (key[0] - 1,) in self
                system = after.system if is_known else None
                return Divergence(system, _unequal(before.fields, after.fields))
        return Divergence()


def _unequal(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(sorted(name for name in {*old, *new} if name and old.get(name) != new.get(name)))


def point(at: Sequence[object]) -> str:
    return "(" + ",".join(map(str, at)) + ")"


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 seed" or "1,000 seeds"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
