"""What a check comes to: for its test, for reports, and for the trip between processes."""

import base64
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._baseline.comparison import Comparison
from ._baseline.extent import Key
from ._changes.diff import Change, Diff
from ._diagnosis.basics import Basics
from ._diagnosis.model import Findings

PASSING = ("match", "captured")


@dataclass(frozen=True)
class Result:
    """The outcome of a check, the hash of all its output (if it got that far) and its baseline."""

    status: str
    combined: str | None
    path: Path | None


class GoldenHashFailure(AssertionError):
    """A check did not pass."""

    __module__ = "pytest_goldenhash"

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result)


@dataclass(frozen=True)
class Verdict:
    """Everything that the reports say about one check."""

    status: str
    kind: str
    name: str
    path: str | None  # The baseline, as shown to the user.
    combined: str | None = None
    extent: str = ""  # Such as "289 chunks".
    problem: str = ""  # The headline, unless the status is `mismatch` or passes.
    details: str = ""  # A traceback.
    comparison: Comparison | None = None
    drift: Sequence[tuple[str, str, str]] = ()  # Provenance that differs: key, old, new.
    same: Sequence[str] = ()  # Of "pack" and "inputs", those recorded and unchanged.
    basics: Basics = field(default_factory=Basics)
    findings: Findings = field(default_factory=Findings)
    tolerate: frozenset[str] = frozenset()
    stressed: bool = False
    diff: Diff | None = None
    notes: Sequence[tuple[str, str]] = ()  # Label and text.
    files: Sequence[str] = ()
    next_step: tuple[str, str] | None = None  # Label and command.

    @property
    def varies(self) -> bool:
        """Whether the output was seen to vary in a way that the check does not tolerate."""
        if self.findings.causes:
            return any(cause.factor not in self.tolerate for cause in self.findings.causes)
        return self.basics.varied or self.findings.reproducible is False


@dataclass(frozen=True)
class Scene:
    """What the pictures show. Content is unpacked: each layer is a `Keyed`, an array or other data.

    A simulation's state or a value is the one chunk (0, 0), with its top-level fields as layers.
    """

    kind: str
    window: Sequence[Key]  # A rectangle of chunks, at most 17 by 17, that holds the first change.
    differing: frozenset[Key]  # Within the window.
    old: Mapping[Key, Mapping[str, Any]]  # Either side may lack any chunk of the window.
    new: Mapping[Key, Mapping[str, Any]]
    min_y: int | None  # None unless the layers are the `blocks` and `biomes` of a `Chunk`.
    first: Change | None  # None without an old side.


@dataclass
class Record:
    """A verdict as JSON-safe data, contents included: a worker may share no disk with us."""

    entry: dict[str, Any]  # This check in --goldenhash-json.
    text: str
    ordinal: int  # Among the checks of its test.
    relative: str | None = None  # The baseline, below the golden folder.
    fingerprint: str | None = None  # Of identity and rows together.
    region: list[int] | None = None  # A world's center x, center z and radius.
    files: dict[str, str] = field(default_factory=dict)  # By ending, as `squeeze` gives them.
    dumps: dict[str, Any] | None = None  # For `deep`: ending, min_y, and packed chunks by name.
    capture: str | None = None  # The baseline to write if the test passes, squeezed.
    may_replace: bool = False  # Whether the capture may take the place of an existing file.
    attempt: str = ""  # Tells the attempts of a test that is retried apart.

    @property
    def status(self) -> str:
        return str(self.entry["status"])

    @property
    def endings(self) -> list[str]:
        return [*self.files, *([self.dumps["ending"]] if self.dumps else [])]

    @property
    def nodeid(self) -> str:
        return str(self.entry["nodeid"])


def squeeze(blocks: Iterable[bytes]) -> str:
    packer = zlib.compressobj(1)
    data = bytearray()
    for block in blocks:
        data += packer.compress(block)
    data += packer.flush()
    return base64.b64encode(data).decode()


def expand(squeezed: str) -> Iterator[bytes]:
    unpacker, step = zlib.decompressobj(), 1 << 18
    for start in range(0, len(squeezed), step):
        yield unpacker.decompress(base64.b64decode(squeezed[start : start + step]))
    yield unpacker.flush()
