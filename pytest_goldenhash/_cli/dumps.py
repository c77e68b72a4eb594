"""Compares two folders of dumps, which are text files that each list a chunk's blocks."""

import re
from collections.abc import Sequence
from pathlib import Path

from .._baseline.extent import Key, point
from .._changes.diff import Diff
from .._report.change_lines import chunk_list, diff_lines
from .._report.lines import TextLine, layout
from .errors import Misuse

MAX_FILE = 64 << 20
_AIR = "minecraft:air"  # Dumps leave out every kind of air.
_NAME = re.compile(r"(-?\d{1,10})_(-?\d{1,10})\.txt", re.IGNORECASE)
_LINE = re.compile(r"(\d{1,9})\s+(-?\d{1,9})\s+(\d{1,9})\s+(.+)")


def compare_dumps(folders: Sequence[Path]) -> int:
    """Print how two folders of chunks' block lists differ. Return 0 if they agree, or else 1."""
    listings = [_listing(folder) for folder in folders]
    for folder, listing in zip(folders, listings, strict=True):
        if not listing:
            raise Misuse(f"{folder} holds no .hashes file and no <cx>_<cz>.txt dump")
    if len(folders) != 2:
        raise Misuse("dumps are compared two folders at a time")
    old, new = listings
    diff, differing = Diff(), []
    shared = sorted(old.keys() & new.keys())
    for key in shared:
        texts = _text(old[key]), _text(new[key])
        if texts[0] == texts[1]:
            continue
        was, now = _blocks(old[key], texts[0]), _blocks(new[key], texts[1])
        if was != now:
            differing.append(key)
        for x, y, z in sorted({at for at, _ in was.items() ^ now.items()}):
            names = was.get((x, y, z), _AIR), now.get((x, y, z), _AIR)
            diff.add_block((key[0] * 16 + x, y, key[1] * 16 + z), *names)
    rows: list[TextLine] = []
    if differing:
        rows.append(("chunks", chunk_list(differing)))
    rows += diff_lines(diff, 10)
    for folder, listing in zip(folders, listings, strict=True):
        if only := sorted(listing.keys() - shared):
            rows.append(("only in", f"{folder}: {chunk_list(only)}"))
    if not rows:
        print(f"MATCH dumps: {len(shared):,} chunks agree")
        return 0
    print(layout(f"MISMATCH dumps: {len(differing):,} of {len(shared):,} chunks differ", rows))
    return 1


def _listing(folder: Path) -> dict[Key, Path]:
    """Return the folder's dump files by the coordinates of their chunks."""
    matches = ((_NAME.fullmatch(path.name), path) for path in folder.iterdir())
    return {(int(match[1]), int(match[2])): path for match, path in matches if match}


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE:
        raise Misuse(f"{path} is larger than the limit of 64 MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Misuse(f"{path} is not UTF-8 text") from None


def _blocks(path: Path, text: str) -> dict[tuple[int, int, int], str]:
    """Parse a dump's text into block names by position. `path` is used only in errors."""
    blocks: dict[tuple[int, int, int], str] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line:
            continue
        if not (match := _LINE.fullmatch(line)):
            raise Misuse(f"{path}, line {number}: expected `x y z name`; use diff for other dumps")
        at = int(match[1]), int(match[2]), int(match[3])
        if blocks.setdefault(at, match[4]) != match[4]:
            raise Misuse(f"{path}, line {number}: a second name for block {point(at)}")
    return blocks
