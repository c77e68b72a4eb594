"""One chunk's bytes out of an Anvil region file."""

import struct
from pathlib import Path

from .compression import check_size, inflate
from .errors import Damaged, Unfinished

SIDE = 32  # Chunks along each edge of a region.
_SECTOR = 4096
_HEADER = 2 * _SECTOR
_PREFIX = struct.Struct(">IB")
_EXTERNAL = 128
_ABSENT = "has not been generated"


def region_file(folder: Path, cx: int, cz: int) -> Path:
    return folder / f"r.{cx // SIDE}.{cz // SIDE}.mca"


def read_file(path: Path) -> bytes:
    check_size(path.stat().st_size)
    return path.read_bytes()


def read_chunk(folder: Path, cx: int, cz: int) -> bytes:
    """The chunk's NBT, inflated.

    The file is opened for each chunk. That costs little beside parsing, and leaves nothing to go
    stale, to share between threads, or to keep Windows from deleting the world.
    """
    try:
        file = region_file(folder, cx, cz).open("rb")
    except FileNotFoundError:
        raise Unfinished(_ABSENT) from None
    with file:
        header = file.read(_HEADER)
        if not header:  # The game leaves an empty file for a region that it only looked at.
            raise Unfinished(_ABSENT)
        if len(header) < _HEADER:
            raise Damaged("the region file is truncated inside its header")
        (entry,) = struct.unpack_from(">I", header, 4 * (cx % SIDE + SIDE * (cz % SIDE)))
        if not entry:
            raise Unfinished(_ABSENT)
        start, sectors = (entry >> 8) * _SECTOR, entry & 255
        if start < _HEADER:
            raise Damaged("the region file places it inside the header")
        file.seek(start)
        prefix = file.read(_PREFIX.size)
        if len(prefix) < _PREFIX.size:
            raise Damaged("the region file is truncated before it")
        length, scheme = _PREFIX.unpack(prefix)
        if not 1 <= length <= sectors * _SECTOR - 4:
            raise Damaged(f"its length of {length} bytes does not fit its {sectors} sectors")
        data = file.read(length - 1)
    if len(data) < length - 1:
        raise Damaged("the region file is truncated inside it")
    if scheme & _EXTERNAL:
        external = folder / f"c.{cx}.{cz}.mcc"
        if not external.exists():
            raise Damaged(f"its data belongs in {external.name}, which is missing")
        data = read_file(external)
    return inflate(scheme & ~_EXTERNAL, data)
