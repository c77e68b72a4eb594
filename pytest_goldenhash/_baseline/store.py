"""A local cache of the content behind baselines: one zip file for each `#combined`.

Nothing read from it is trusted. Whoever uses an entry first hashes it against the baseline.
"""

import os
import uuid
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .extent import Key

MAX_STORE = 256 << 20
MAX_BASELINE = 32 << 20
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
_HEX = "[0-9a-f]"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._size: int | None = None  # As last listed, plus what this process has added since.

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

    def adopt(self, draft: Path, combined: str) -> None:
        size = draft.stat().st_size
        os.replace(draft, self._path(combined))
        if self._size is not None and self._size + size <= MAX_STORE:
            self._size += size
        else:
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


class Draft:
    """An entry that goes to disk as it grows. A cache that cannot be written fails no check."""

    def __init__(self, store: Store, most_keys: int, *, spread: bool = False) -> None:
        """Without `spread` it takes the first keys. With it, half its room is kept for the rest."""
        self._store, self._most_keys, self._spread = store, most_keys, spread
        self.share_done = 0.0
        self._path = store.folder / f"{uuid.uuid4().hex}.draft"
        self._room = MAX_BASELINE
        self._places = most_keys
        self._archive: zipfile.ZipFile | None = None
        with suppress(OSError):
            if not store.folder.exists():
                store.folder.mkdir(parents=True, exist_ok=True)
                (store.folder / ".gitignore").write_text("*\n")
            self._archive = zipfile.ZipFile(self._path, "w")

    @property
    def wants_more(self) -> bool:
        reserved = (1 - self.share_done) / 2 if self._spread else 0
        left = min(self._room / MAX_BASELINE, self._places / self._most_keys)
        return self._archive is not None and left > reserved

    def add(self, key: Key, content: bytes) -> None:
        if not self.wants_more:
            return
        self._room -= len(content)
        if self._archive is not None and self._room > 0:
            self._places -= 1
            try:
                self._archive.writestr(zipfile.ZipInfo(_member(key)), content)
            except OSError:
                self.close()

    def close(self, combined: str | None = None) -> None:
        """Keep the entry as the content of `combined`, or drop it."""
        archive, self._archive = self._archive, None
        with suppress(OSError):
            if archive is not None:
                archive.close()
                if combined is not None:
                    self._store.adopt(self._path, combined)
        with suppress(OSError):
            self._path.unlink()


def _member(key: Key) -> str:
    return "_".join(map(str, key))
