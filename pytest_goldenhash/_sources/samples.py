"""Keeps the output of evenly spaced chunks or ticks, from which a baseline takes sample numbers."""

from dataclasses import dataclass, field

from .._baseline.baseline import Baseline
from .._baseline.extent import Extent, Key
from .._baseline.number_lines import MOST_NUMBERS, place_of

_MOST_BYTES = 2 << 20  # When they are packed. Reading more would slow a capture down.
_FEWEST = 3


@dataclass
class Samples:
    """A bounded, evenly spaced sample of the serialised outputs of a run's chunks or ticks.

    It drops every second output each time that it is full. If the baseline `like` records example
    numbers, it keeps instead the outputs from which those were taken.
    """

    extent: Extent
    like: Baseline | None = None  # If it has numbers, the keys that have them are taken instead.
    contents: dict[Key, bytes] = field(default_factory=dict)
    _stride: int = 1

    def has_numbers(self, key: Key) -> bool:
        if self.like is None or not self.like.numbers:
            return False
        return place_of(self.extent, key) in self.like.numbers_by_place

    def wants(self, key: Key) -> bool:
        # Counting from 1 drops the first tick, at which nothing has happened yet.
        return (self.extent.slot(key) + 1) % self._stride == 0

    def offer(self, key: Key, content: bytes) -> None:
        if self.like is not None and self.like.numbers:
            if self.has_numbers(key):
                self.contents[key] = content
            return
        if self.wants(key):
            self.contents[key] = content
        while self._is_full():
            self._stride *= 2
            self.contents = {key: kept for key, kept in self.contents.items() if self.wants(key)}

    def _is_full(self) -> bool:
        count, size = len(self.contents), sum(map(len, self.contents.values()))
        return count > 2 * MOST_NUMBERS or (count > _FEWEST and size > _MOST_BYTES)
