"""Defines the few chunks or seeds that a check with `cover=` picks out of a larger pool.

The pool and the number to pick name the baseline file, and the file records which were picked.
Until a file or a search has supplied those, the set is empty.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

from blake3 import blake3

from .chunks import Chunks, ChunkSet, Region
from .extent import Key
from .seeds import Seeds, spell_seed

SEEDS_PER_KEY = 16
_CHUNKS_PER_KEY = 32  # With fewer, `cover=64` often misses a biome that is 0.1% of the world.
_NEAR = 4  # Chunks, in each direction.


@dataclass(frozen=True)
class ChosenChunks(ChunkSet):
    """A varied sample of at most `cover` chunks, which is hashed in place of all of `pool`."""

    pool: Chunks
    cover: int = 0

    def header(self) -> dict[str, str]:
        chosen = {"chosen": super().header()["chunks"]} if self.keys else {}
        return self.pool.header() | {"cover": str(self.cover)} | chosen

    def ending(self, seed: str) -> str:
        return f"{self.pool.ending(seed)}-cover{self.cover}"

    def choosing(self, keys: Iterable[Key]) -> Self:
        return replace(self, keys=tuple(sorted(keys)))

    def candidates(self, salt: str) -> list[Key]:
        pool, wanted = self.pool, _CHUNKS_PER_KEY * self.cover
        if not isinstance(pool, Region):
            return shuffled(pool, salt)
        keys = _drawn(pool, wanted, salt) if len(pool) > 2 * wanted else shuffled(pool, salt)
        # The center may have what lies nowhere else: a spawn point, or all of a finite world.
        # Among the first candidates it would win every tie, and among the last seem a late find.
        keys.insert(wanted // 2, pool.center)
        return list(dict.fromkeys(keys))[:wanted]

    def drawn_near(self, keys: Iterable[Key], each: int, salt: str) -> set[Key]:
        """Pick `each` random chunks within 4 chunks of each of `keys`, and return those in `pool`.

        `salt` is the random seed.
        """
        found = set()
        for x, z in keys:
            found.update(_drawn(Region((x, z), _NEAR), each, f"{salt} {x} {z}"))
        return {key for key in found if key in self.pool}

    def with_neighbours(self, keys: Sequence[Key]) -> tuple[Key, ...]:
        order: list[Key] = []
        for key in keys:
            around = product(*(range(at - 1, at + 2) for at in key))
            order += [other for other in around if other != key and other in self.pool]
            order.append(key)
        return tuple(dict.fromkeys(order))


@dataclass(frozen=True)
class ChosenSeeds(Seeds):
    """The few seeds with the most varied output, which a check with `cover=` picks out of `seeds`.

    Each of `keys` is a 1-tuple of an index into `seeds`, so it is the same whichever are picked.
    """

    keys: tuple[Key, ...] = ()  # Sorted.
    cover: int = 0

    def header(self) -> dict[str, str]:
        spelled = " ".join(spell_seed(self.seeds[index]) for (index,) in self.keys)
        chosen = {"chosen": spelled} if self.keys else {}
        return super().header() | {"cover": str(self.cover)} | chosen

    def ending(self, seed: str) -> str:
        return f"{Seeds(self.seeds).ending(seed)}-cover{self.cover}"

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.keys)

    def slot(self, key: Key) -> int:
        return self._slots[key]

    def near(self, key: Key, share: float) -> Sequence[Key]:
        return [other for other in self if other <= key]

    def choosing(self, keys: Iterable[Key]) -> Self:
        return replace(self, keys=tuple(sorted(keys)))

    def candidates(self, salt: str) -> list[Key]:
        return list(Seeds(self.seeds))

    @cached_property
    def _slots(self) -> dict[Key, int]:
        return {key: slot for slot, key in enumerate(self.keys)}


def shuffled(keys: Iterable[Key], salt: str) -> list[Key]:
    """Return the keys shuffled with `salt` as the random seed, in the same way on every machine."""
    return sorted(keys, key=lambda key: blake3(f"{salt} {key}".encode()).digest())


def _drawn(region: Region, wanted: int, salt: str) -> list[Key]:
    """Return `wanted` different chunks of the region, picked at random with `salt` as the seed."""
    side, found, draws = 2 * region.radius + 1, dict[Key, None](), 0
    west, north = (at - region.radius for at in region.center)
    while len(found) < wanted:
        number = int.from_bytes(blake3(f"{salt} {draws}".encode()).digest(16))
        x, z = divmod(number % side**2, side)
        found[west + x, north + z] = None
        draws += 1
    return list(found)
