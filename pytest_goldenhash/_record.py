"""What the process that ran a check sends to the one that writes files and reports."""

import base64
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Self

from ._baseline.extent import Extent
from ._baseline.kinds import extent_of
from ._result import Verdict

if TYPE_CHECKING:
    from cattrs.preconf.json import JsonConverter


@cache
def _converter() -> "JsonConverter":
    """Not on import: a child run sends no record, and would recompile the library to pin it."""
    from cattrs.preconf.json import make_converter

    json = make_converter(detailed_validation=False)
    json.register_unstructure_hook_func(
        lambda t: t is Extent, lambda e: e.header() | {"kind": e.kind}
    )
    json.register_structure_hook_func(lambda t: t is Extent, lambda header, _: extent_of(header))
    return json


@dataclass
class Dumps:
    """For `deep`: every chunk, packed, by the name of its file."""

    ending: str
    min_y: int | None
    chunks: dict[str, str]  # In base 64.


@dataclass
class CheckRecord:
    """A verdict, with the contents of its files: a worker may share no disk with the controller."""

    verdict: Verdict
    nodeid: str
    ordinal: int  # Among the checks of its test.
    relative: str | None = None  # The baseline, below the golden folder.
    fingerprint: str | None = None  # Of identity and rows together.
    files: dict[str, str] = field(default_factory=dict)  # By ending, as `squeeze` gives them.
    dumps: Dumps | None = None
    capture: str | None = None  # The baseline to write if the test passes, squeezed.
    # With a tolerance and no match: all rows, squeezed, so that a later run can use their edges.
    rows: str | None = None
    may_replace: bool = False  # Whether the capture may take the place of an existing file.
    attempt: str = ""  # Tells the attempts of a test that is retried apart.
    # Paths from the rootdir. The controller fills them in, since it writes the files.
    baseline: str | None = None
    artifacts: list[str] = field(default_factory=list)

    @property
    def endings(self) -> list[str]:
        return [*self.files, *([self.dumps.ending] if self.dumps else [])]

    def to_json(self) -> str:
        return _converter().dumps(self)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return _converter().loads(text, cls)


def squeeze(blocks: Iterable[bytes]) -> str:
    packer = zlib.compressobj(1)
    return base64.b64encode(b"".join([*map(packer.compress, blocks), packer.flush()])).decode()


def expand(squeezed: str) -> Iterator[bytes]:
    unpacker, step = zlib.decompressobj(), 1 << 18
    for start in range(0, len(squeezed), step):
        yield unpacker.decompress(base64.b64decode(squeezed[start : start + step]))
    yield unpacker.flush()
