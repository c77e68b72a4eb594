"""Cuts a changed file into the smallest parts that can be undone one by one."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal

from ..._rerun.changed import ChangedFile
from .pieces import Piece, pieces_of

_LARGEST = 1 << 20  # Bytes. A larger file is undone as a whole.


@dataclass(frozen=True, eq=False)
class Hunk:
    """A stretch of text, the `name` of a file that was renamed, or a `whole` file."""

    file: ChangedFile
    kind: Literal["text", "name", "whole"]
    start: int = 0  # Where it lies in today's text.
    old_start: int = 0
    was: str = ""
    now: str = ""
    owners: tuple[str, ...] = ()  # In Python: what it is part of. A function's name ends in "()".
    is_inert: bool = False  # It changes only comments, docstrings or spacing.

    @property
    def id(self) -> str:
        return f"{self.file.name}:{self.kind}:{self.start}"


def text_of(path: Path | None) -> str | None:
    if path is None or path.is_symlink() or path.stat().st_size > _LARGEST:
        return None
    return None if b"\0" in (data := path.read_bytes()) else data.decode(errors="surrogateescape")


def hunks_of(file: ChangedFile) -> list[Hunk]:
    was, now = text_of(file.old), text_of(file.today)
    renamed = [Hunk(file, "name")] * (file.name != file.old_name)
    if was is None or now is None:
        return renamed + [Hunk(file, "whole")] * file.differs
    found = list(text_hunks(file, was, now))
    return renamed + (found or [Hunk(file, "whole", is_inert=True)] * (was != now))


def undone(text: str, hunks: Collection[Hunk]) -> str:
    """Return today's text with these hunks as they were."""
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.old_start), reverse=True):
        text = text[: hunk.start] + hunk.was + text[hunk.start + len(hunk.now) :]
    return text


def text_hunks(file: ChangedFile, was: str, now: str) -> Iterator[Hunk]:
    suffix = file.new.suffix.lower()
    old, new = pieces_of(was, suffix), pieces_of(now, suffix)
    shared = {piece.owner for piece in old} & {piece.owner for piece in new}
    spacing = r"^\ufeff|(?<![^,])\s+|\s+$" if suffix in (".json", ".toml") else r"^\ufeff|\r"

    def key(piece: Piece) -> tuple[str, str]:
        """A line matches only within its own function, so code that moved makes simple hunks."""
        return piece.owner if piece.owner in shared else "", re.sub(spacing, "", piece.text)

    old_keys, new_keys = list(map(key, old)), list(map(key, new))
    old_at, new_at = ([*accumulate((len(p.text) for p in side), initial=0)] for side in (old, new))
    matcher = SequenceMatcher(lambda key: not key[1].strip(), old_keys, new_keys, len(new) > 3000)
    for _, i, i_end, j, j_end in (op for op in matcher.get_opcodes() if op[0] != "equal"):
        paired = range(1, i_end - i) if i_end - i == j_end - j else ()
        cuts = [(i + n, j + n) for n in paired if old[i + n].begins and new[j + n].begins]
        for (a, b), (a_end, b_end) in pairwise([(i, j), *cuts, (i_end, j_end)]):
            if old_keys[a:a_end] != new_keys[b:b_end]:
                texts = was[old_at[a] : old_at[a_end]], now[new_at[b] : new_at[b_end]]
                meaning = _meaning(old[a:a_end], new[b:b_end], shared)
                yield Hunk(file, "text", new_at[b], old_at[a], *texts, *meaning)


def _meaning(old: list[Piece], new: list[Piece], shared: set[str]) -> tuple[tuple[str, ...], bool]:
    """Return a hunk's owners, and whether it is inert."""
    old, new = ([piece for piece in side if piece.code] for side in (old, new))
    owners = [piece.owner for piece in new]
    # A function that is gone cannot have run, but it may still be named.
    owners += (p.owner if p.owner in shared else p.owner.removesuffix("()") for p in old)
    is_inert = [piece.code for piece in old] == [piece.code for piece in new]
    return tuple(dict.fromkeys(filter(None, owners))), is_inert
