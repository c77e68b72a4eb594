"""The value of `atol=`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self


@dataclass(frozen=True)
class Tolerance:
    given: float | tuple[tuple[str, float], ...]  # For all, or by layer or top-level field.

    @classmethod
    def of(cls, value: object) -> Self:
        if not isinstance(value, Mapping):
            return cls(_positive(value))
        if not value or not all(isinstance(name, str) for name in value):
            raise ValueError("atol must map names of layers or top-level fields to numbers")
        return cls(tuple(sorted((str(name), _positive(size)) for name, size in value.items())))

    @property
    def names(self) -> list[str]:
        return [] if isinstance(self.given, float) else [name for name, _ in self.given]

    def for_part(self, name: object) -> float | None:
        """None for a layer or field that stays exact."""
        return self.given if isinstance(self.given, float) else dict(self.given).get(str(name))

    def __str__(self) -> str:
        return json.dumps(self.given if isinstance(self.given, float) else dict(self.given))


def _positive(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"atol must be a number or a mapping to numbers, not {value!r}")
    if not 1e-300 <= float(value) <= 1e300:
        raise ValueError(f"atol must be a positive number, from 1e-300 to 1e300, not {value}")
    return float(value)
