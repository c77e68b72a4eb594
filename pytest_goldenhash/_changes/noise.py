"""Is a difference only float noise?"""

import math
from typing import NamedTuple

from .diff import Diff, Tally

_SMALL = 1e-5  # Of the values' size. A narrow type is allowed _STEPS of its own instead.
_STEPS, _COARSEST = 1024, 4e-3
_NEAR_ZERO = 1e-12  # What is left when sums of ordinary size cancel.


class Noise(NamedTuple):
    starts_small: bool  # At the first key that differs.
    stays_small: bool  # At all the keys that were compared.
    only_floats: bool
    largest: float

    @property
    def atol(self) -> float:
        """A power of ten that covers it with room to spare."""
        return float(f"1e{math.ceil(math.log10(4 * self.largest or 1e-300))}")


def noise_in(first: Diff, every: Diff) -> Noise:
    tallies = every.layers.values()
    return Noise(
        all(map(_is_small, first.layers.values())),
        all(map(_is_small, tallies)),
        all(tally.only_floats for tally in tallies),
        max(float(min(tally.absolute, math.inf)) for tally in tallies),
    )


def _is_small(tally: Tally) -> bool:
    share = max(_SMALL, min(_STEPS * tally.epsilon, _COARSEST))
    return tally.only_floats and tally.absolute <= max(share * tally.size, _NEAR_ZERO)
