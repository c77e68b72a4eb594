"""The extents of a simulation and of a value. Their rows are those of `states`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from .extent import Comparison, Divergence, Extent, Key, Rows, count
from .states import END, STATE, diverge, end_of, stages


class States(Extent):
    """One state for each key. Unless a subclass says otherwise, keys count from 0."""

    def __iter__(self) -> Iterator[Key]:
        return ((index,) for index in range(len(self)))

    def slot(self, key: Key) -> int:
        return key[0]

    def blank_rows(self, layers: Sequence[str]) -> Rows:
        return {}

    def row_pattern(self, layers: Sequence[str]) -> re.Pattern[str]:
        return re.compile(STATE)

    def tokens(self, row: str) -> Mapping[object, tuple[str, str]]:
        return {
            (number, stage.system, name): token.partition("~")[::2]
            for number, stage in enumerate(stages(row))
            for name, token in stage.fields.items()
        }

    def compare(self, old: Rows, new: Rows, layers: Sequence[str]) -> Comparison:
        both = zip(range(min(len(old), len(new))), self, strict=False)
        keys = [key for slot, key in both if old[slot] != new[slot]]
        if not keys:
            return Comparison(keys)
        slot = self.slot(keys[0])
        divergence = self.diverge(keys[0], old[slot], new[slot])
        return Comparison(keys, divergence=divergence, compared=min(len(old), len(new)))

    def diverge(self, key: Key, old: str, new: str) -> Divergence:
        return diverge(old, new, contiguous=False)


@dataclass(frozen=True)
class Ticks(States):
    """Tick 0, every `every` ticks, and the last."""

    kind = "simulation"
    unit = "tick"
    required = ("name", "seed", "ticks", "every")

    ticks: int
    every: int = 1

    @classmethod
    def from_header(cls, header: Mapping[str, str]) -> Self:
        ticks, every = int(header["ticks"]), int(header["every"])
        if not 0 <= ticks < 1 << 62 or every < 1:
            raise ValueError("#ticks or #every is out of range")
        return cls(ticks, every)

    def header(self) -> dict[str, str]:
        return {"ticks": str(self.ticks), "every": str(self.every)}

    def ending(self, seed: str) -> str:
        return f"-s{seed}-t{self.ticks}" + ("" if self.every == 1 else f"-e{self.every}")

    def __len__(self) -> int:
        return -(-self.ticks // self.every) + 1

    def __iter__(self) -> Iterator[Key]:
        yield from ((tick,) for tick in range(0, self.ticks, self.every))
        yield (self.ticks,)

    def has(self, tick: int) -> bool:
        return tick == self.ticks or (0 <= tick < self.ticks and tick % self.every == 0)

    def slot(self, key: Key) -> int:
        if not self.has(key[0]):
            raise KeyError(key)
        return -(-key[0] // self.every)

    def after(self, tick: int) -> int:
        """The first hashed tick after this one."""
        return min((tick // self.every + 1) * self.every, self.ticks)

    def last_tick(self, rows: Rows) -> int:
        end = end_of(rows[len(rows) - 1])
        return self.ticks if end is None else end

    def row_pattern(self, layers: Sequence[str]) -> re.Pattern[str]:
        return re.compile(rf"{STATE}( {END}\d{{1,19}})?|{END}\d{{1,19}}")

    def compare(self, old: Rows, new: Rows, layers: Sequence[str]) -> Comparison:
        was, now = self.last_tick(old), self.last_tick(new)
        return replace(super().compare(old, new, layers), ends=None if was == now else (was, now))

    def diverge(self, key: Key, old: str, new: str) -> Divergence:
        return diverge(old, new, contiguous=self.has(key[0] - 1))

    def describe(self, key: Key) -> str:
        return f"tick {key[0]}"

    def tag(self, key: Key) -> str:
        return f"t{key[0]}"

    def size(self, rows: Rows | None = None) -> str:
        return count(self.ticks if rows is None else self.last_tick(rows), "tick")

    def json_fields(self, keys: Sequence[Key]) -> dict[str, Any]:
        return {"tick": keys[0][0]} if keys else {}


@dataclass(frozen=True)
class OneValue(States):
    kind = "value"
    unit = "value"
    required = ("name",)

    @classmethod
    def from_header(cls, header: Mapping[str, str]) -> Self:
        return cls()

    def header(self) -> dict[str, str]:
        return {}

    def ending(self, seed: str) -> str:
        return "-value"

    def __len__(self) -> int:
        return 1

    def describe(self, key: Key) -> str:
        return "the value"

    def tag(self, key: Key) -> str:
        return "value"
