"""Defines `Baseline`, the expected hashes of a check's output, and helpers for its header."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple, get_args

from blake3 import blake3

from .._hashing.rules import Tolerance
from .extent import Extent, Key, Rows
from .number_lines import Number, by_place
from .states import END

Format = Literal["native", "iris"]
FORMATS: tuple[Format, ...] = get_args(Format)
VERSIONS = {"native": 4, "iris": 1}  # What a capture writes.
# In the order of a native header. Every other header line is provenance.
_EXTENT = ("center", "radius", "chunks", "cover", "chosen", "height", "layers", "ticks", "every")
_RULES = ("decimals", "atol", "rtol", "exclude", "ignore", "fold")
IDENTITY = ("kind", "name", "variant", "seed", "seeds", *_EXTENT, *_RULES)
Holds = Mapping[str, tuple[str, ...]]  # The sorted names that occur in each layer.


class Proposal(NamedTuple):
    """The extra header lines of a `.new` file, which is a baseline that a failed check proposes.

    They tell the `accept` command whether the file may replace the current baseline.
    """

    replaces: str | None = None  # The `#combined` of the baseline that the run was compared with.
    changes: tuple[str, ...] = ()  # The diff against that baseline, in a few lines.
    unstable: str | None = None  # If the run varied: the factors.


@dataclass(frozen=True, eq=False)
class Baseline(Mapping[Key, str]):
    """A check's expected hashes: a mapping from each chunk, tick or seed to its line of digests.

    Keys iterate in file order. `identity` has the header's arguments, such as the seed, and
    `provenance` its other lines. Header values are held as `escape` wrote them.
    """

    format: str
    identity: Mapping[str, str]
    provenance: Mapping[str, str]
    extent: Extent
    rows: Rows
    recorded: str | None = None  # `#combined`, if reading the file has already checked it.
    proposal: Proposal = Proposal()  # noqa: RUF009 (it is frozen)
    version: int = VERSIONS["native"]  # Of the format. It names the rules that hashed the rows.
    since: int = 1  # The oldest version whose rules give the same rows for this content.
    numbers: tuple[str, ...] = ()  # Its `#number` lines, which a pass has no need to parse.
    holds: Holds = field(default_factory=dict)  # It is recorded only for a cover.

    def __getitem__(self, key: Key) -> str:
        return self.rows[self.extent.slot(key)]

    def __iter__(self) -> Iterator[Key]:
        return islice(self.extent, len(self))

    def __len__(self) -> int:
        return len(self.rows)

    def spread(self, most: int) -> list[Key]:
        """Return about `most` evenly spaced chunks, ticks or seeds, and the last two."""
        step, end = max(1, len(self) // most), len(self) - 2
        return [key for slot, key in enumerate(self) if not slot % step or slot >= end]

    def marks(self) -> list[str]:
        """Return a short hash of each line of digests, in file order, to compare two runs by."""
        layers = self.identity.get("layers", "")
        return [blake3(f"{layers} {row}".encode()).hexdigest(8) for row in self.values()]

    def has_content(self, key: Key) -> bool:
        """Tell whether this chunk, tick or seed has digests, so is not absent or an end marker."""
        return not self.get(key, END).startswith(END)

    @cached_property
    def numbers_by_place(self) -> dict[str, list[Number]]:
        return by_place(self.numbers)

    @cached_property
    def tolerance(self) -> Tolerance | None:
        return tolerance_of(self.identity)

    @property
    def headerless(self) -> bool:
        """Tell whether the file lacks a header, and so a name and seed, as Iris's `.new` does."""
        return "name" not in self.identity

    @cached_property
    def combined(self) -> str:
        """Return the one hash over all the lines of digests, which the file's last line records."""
        if self.recorded is not None:
            return self.recorded
        hasher = new_hasher(self.format)
        for block in self.body():
            hasher.update(block)
        return str(hasher.hexdigest())

    def body(self) -> Iterator[bytes]:
        """Yield the file's lines between the header and `#combined`, in blocks of a thousand."""
        label = self.extent.label
        lines = (f"{label(key)} {self.rows[slot]}\n" for slot, key in enumerate(self))
        while block := "".join(islice(lines, 1000)):
            yield block.encode()


def tolerance_of(identity: Mapping[str, str]) -> Tolerance | None:
    given = {
        key: json.loads(unescape(identity[key])) for key in ("atol", "rtol") if key in identity
    }
    return Tolerance.of(**given) if given else None


def new_hasher(format: str) -> Any:
    return hashlib.sha256() if format == "iris" else blake3()


def escape(text: str) -> str:
    """Escape text so that it stays on one line and survives trimming. `unescape` reverses this."""
    text = text.replace("\\", "\\\\")
    if not text.isprintable():
        text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    if text.startswith(" "):
        text = "\\x20" + text[1:]
    return text[:-1] + "\\x20" if text.endswith(" ") else text


def unescape(text: str) -> str:
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
