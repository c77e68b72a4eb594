"""What a check asks of its digests, and what hashing reports back."""

from dataclasses import dataclass, field

from .exclusion import Exclusion
from .tolerance import Tolerance


@dataclass(frozen=True)
class Rules:
    decimals: int | None = None
    exclude: Exclusion = field(default_factory=Exclusion)
    atol: Tolerance | None = None


EXACT = Rules()


@dataclass
class Seen:
    """Filled in while content is hashed."""

    warns: bool = False  # Whether to look for `omitted`, which takes time.
    omitted: set[str] = field(default_factory=set)  # What the digest leaves out, in words.
    excluded: set[str] = field(default_factory=set)  # The entries of `exclude` that matched.
    tolerated: set[str] = field(default_factory=set)  # The layers and fields that had an `atol`.

    def add(self, other: "Seen | None") -> None:
        if other is not None:
            self.omitted |= other.omitted
            self.excluded |= other.excluded
            self.tolerated |= other.tolerated
