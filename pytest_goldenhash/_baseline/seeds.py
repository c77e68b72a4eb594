"""Validates, spells and parses seeds, and defines the set of seeds of a function's check."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from blake3 import blake3

from .._hashing.stream.numbers import whole_number
from .extent import Extent, Key

Seed = int | str
MAX_TEXT = 1000


def seed_of(value: object, name: str = "seed") -> Seed:
    """Return `value` as a seed: an int of up to 256 bits, or a str of up to 1,000 characters.

    Raises TypeError or ValueError for anything else, calling the argument `name`.
    """
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise ValueError(f"{name} must not be longer than {MAX_TEXT:,} characters")
        return str.__str__(value)
    if (number := whole_number(name, value, "an integer or text")).bit_length() > 256:
        raise ValueError(f"{name} must fit in 256 bits")
    return number


def spell_seed(seed: Seed) -> str:
    """Return a seed as a header spells it. Text is quoted, so that "7" differs from 7."""
    return json.dumps(seed)


def parse_seed(text: str) -> Seed:
    if re.fullmatch(r"-?\d{1,99}", text):
        return int(text)
    with suppress(ValueError):
        if text.startswith('"'):
            return str(json.loads(text))
    raise ValueError(f"#seed does not hold whole numbers or quoted text: {text[:40]}")


def seed_tag(spelled: str) -> str:
    """Turn a seed's header text into a short tag for file names, unique even ignoring case."""
    if spelled.startswith('"'):
        readable = re.sub(r"[^A-Za-z0-9]+", "_", str(parse_seed(spelled)))[:24]
        return f"{readable}_{blake3(spelled.encode()).hexdigest(5)}"
    return spelled if len(spelled) <= 24 else "h" + blake3(spelled.encode()).hexdigest(8)


def sorted_seeds(seeds: Iterable[Seed]) -> tuple[Seed, ...]:
    return tuple(sorted(seeds, key=lambda seed: (isinstance(seed, str), seed)))


@dataclass(frozen=True)
class Seeds(Extent):
    """The seeds on which a function is checked. Each is referred to by its index, as a 1-tuple."""

    kind = "function"
    unit = "seed"
    any_order = True

    seeds: tuple[Seed, ...]  # Sorted.

    def header(self) -> dict[str, str]:
        return {"seeds": " ".join(map(spell_seed, self.seeds))}

    def ending(self, seed: str) -> str:
        if len(self) == 1:
            return f"-{self.tag((0,))}-function"
        return f"-s{len(self)}x{blake3(self.header()['seeds'].encode()).hexdigest(5)}-function"

    def __len__(self) -> int:
        return len(self.seeds)

    def near(self, key: Key, share: float) -> Sequence[Key]:
        return [(index,) for index in range(key[0] + 1)]

    def label(self, key: Key) -> str:
        seed = self.seeds[key[0]]
        return spell_seed(seed if isinstance(seed, int) else quote(seed, errors="surrogatepass"))

    def describe(self, key: Key) -> str:
        return f"seed {self.seeds[key[0]]!r}"

    def tag(self, key: Key) -> str:
        return "s" + seed_tag(spell_seed(self.seeds[key[0]]))

    def json_fields(self, keys: Sequence[Key]) -> dict[str, Any]:
        return {"seeds": [self.seeds[index] for (index,) in keys]}
