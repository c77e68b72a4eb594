"""A local cache of the content behind baselines: one zip file for each `#combined`.

Nothing read from it is trusted. Whoever uses an entry first hashes it against the baseline.
"""

import os
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .extent import Extent, Key

MAX_STORE = 256 << 20
MAX_BASELINE = 32 << 20
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
_HEX = "[0-9a-f]"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # As last listed, plus what this process has added since. Until then it counts as full.
        self._size = MAX_STORE

    def has(self, combined: str) -> bool:
        """Also marks the entry as used, so that it is the last to be evicted."""
        with suppress(OSError):
            os.utime(self._path(combined))
        return os.path.exists(self._path(combined))

    def get(self, combined: str, keys: Iterable[Key]) -> dict[Key, bytes]:
        found = {}
        try:
            with zipfile.ZipFile(self._path(combined)) as archive:
                sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
                if sum(sizes.values()) > MAX_BASELINE:
                    raise ValueError("larger than any entry that we write")
                for key in keys:
                    if _member(key) in sizes:
                        found[key] = archive.read(_member(key))
        except _DAMAGE:
            self.discard(combined)
        return found

    def keys(self, combined: str) -> list[Key]:
        """Those that it holds content for, in the order in which they were produced."""
        try:
            with zipfile.ZipFile(self._path(combined)) as archive:
                return [tuple(map(int, name.split("_"))) for name in archive.namelist()]
        except _DAMAGE:
            return []

    def discard(self, combined: str) -> None:
        """The next match fills the entry again."""
        with suppress(OSError):
            self._path(combined).unlink()

    def put(self, combined: str, contents: Mapping[Key, bytes]) -> None:
        """A cache that cannot be written fails no check."""
        draft = self.folder / f"{uuid.uuid4().hex}.draft"
        with suppress(OSError), ExitStack() as cleanup:
            cleanup.callback(draft.unlink, missing_ok=True)
            if not self.folder.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                (self.folder / ".gitignore").write_text("*\n")
            with zipfile.ZipFile(draft, "w") as archive:
                for key, content in contents.items():
                    archive.writestr(zipfile.ZipInfo(_member(key)), content)
            self._size += draft.stat().st_size
            os.replace(draft, self._path(combined))
            if self._size > MAX_STORE:
                self._size = self._evict()

    def _path(self, combined: str) -> Path:
        return self.folder / f"{combined}.zip"

    def _evict(self) -> int:
        """Least recently used first, and only files that are named as ours are."""
        ours = [*self.folder.glob(f"{_HEX * 64}.zip"), *self.folder.glob(f"{_HEX * 32}.draft")]
        kept = 0
        for stat, path in sorted(((p.stat(), p) for p in ours), key=lambda e: -e[0].st_mtime):
            if kept + stat.st_size > MAX_STORE:
                path.unlink(missing_ok=True)
            else:
                kept += stat.st_size
        return kept


@dataclass
class Draft:
    """Gathers as much of a scan's content as an entry holds.

    That is the first keys. Of ticks, half of the room is kept for a spread to the end of the run.
    """

    extent: Extent
    contents: dict[Key, bytes] = field(default_factory=dict)
    _size: int = 0
    _offered: int = 0

    @property
    def wants_more(self) -> bool:
        used = max(self._size / MAX_BASELINE, len(self.contents) / self.extent.most_stored)
        done = 1 if self.extent.any_order else (self._offered + 1) / len(self.extent)
        return used < (1 + done) / 2

    def offer(self, key: Key, content: bytes | None) -> None:
        if content is not None and self.wants_more:
            self._size += len(content)
            if self._size < MAX_BASELINE:
                self.contents[key] = content
        self._offered += 1


def _member(key: Key) -> str:
    return "_".join(map(str, key))
