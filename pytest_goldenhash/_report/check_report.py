"""Defines `CheckReport`, which the process that ran a check sends to the one that writes files."""

import base64
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Self

from .._baseline.extent import Extent
from .._baseline.kinds import extent_of
from .._check.verdict import Verdict

if TYPE_CHECKING:
    from cattrs.preconf.json import JsonConverter


class Dumps(NamedTuple):
    """The content of every chunk, which a check with `deep=True` writes out as text files.

    `chunks` maps each file's name to serialised content in base 64. The files' folder is named
    after the baseline plus `ending`, such as ".deep". `min_y` is the lowest block's y, if known.
    """

    ending: str
    min_y: int | None
    chunks: dict[str, str]


class CheckReport(NamedTuple):
    """A check's result and the content of its files, as sent to the process that writes them.

    It holds content and not paths, since an xdist worker may be on another machine.
    """

    verdict: Verdict
    attempt: str = ""  # It tells the attempts of a retried test apart.
    ordinal: int = 1  # Its place among the checks of its test.
    fingerprint: str | None = None  # The digest of its identity and rows together.
    artifacts: Mapping[str, str] = {}  # By ending, compressed.
    dumps: Dumps | None = None
    capture: str | None = None  # The baseline to write if the test passes, compressed.
    # With a tolerance and no match: all rows, compressed, so that a later run can use their edges.
    rows: str | None = None
    may_replace: bool = False  # The capture may take the place of an existing file.
    is_unproved: bool = False  # The check passed, but child processes have yet to confirm that.

    @property
    def nodeid(self) -> str:
        return self.verdict.subject.nodeid

    @property
    def relative(self) -> str | None:
        return self.verdict.subject.relative

    def to_json(self) -> str:
        return _converter().dumps(self)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return _converter().loads(text, cls)


def compress(blocks: Iterable[bytes]) -> str:
    """Return the blocks joined, compressed with zlib and encoded in base 64."""
    # Most files are small, and setting up zlib's usual buffers takes longer than packing them.
    packer = zlib.compressobj(1, wbits=12, memLevel=4)
    return base64.b64encode(b"".join([*map(packer.compress, blocks), packer.flush()])).decode()


def decompress(text: str) -> Iterator[bytes]:
    unpacker, step = zlib.decompressobj(), 1 << 18
    for start in range(0, len(text), step):
        yield unpacker.decompress(base64.b64decode(text[start : start + step]))
    yield unpacker.flush()


@cache
def _converter() -> "JsonConverter":
    from cattrs.preconf.json import make_converter  # Most children never need this import.

    json = make_converter(detailed_validation=False)
    json.register_unstructure_hook_func(
        lambda t: t is Extent, lambda e: e.header() | {"kind": e.kind}
    )
    json.register_structure_hook_func(lambda t: t is Extent, lambda header, _: extent_of(header))
    return json
