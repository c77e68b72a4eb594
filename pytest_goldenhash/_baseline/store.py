"""Caches locally the output that baselines were hashed from, so that a mismatch can show a diff.

There is one zip file for each baseline's combined hash. Nothing read from it is trusted: whoever
uses an entry first hashes it against the baseline.
"""

import io
import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .extent import Extent, Key

MAX_STORE = 256 << 20
MAX_BASELINE = 32 << 20
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
_HEX = "[0-9a-f]"


class Store:
    """A folder that caches the output behind baselines, keyed by their combined hash."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # The size when last listed, plus what this process added. Until listed, it counts as full.
        self._size = MAX_STORE

    def has(self, combined: str) -> bool:
        """Tell whether output is cached for this baseline hash, and mark it as recently used."""
        try:
            os.utime(self._path(combined))
        except OSError:  # The entry may be there, but read-only.
            return os.path.exists(self._path(combined))
        return True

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
        """Return the chunks, ticks or seeds cached for this baseline hash, in generation order."""
        try:
            with zipfile.ZipFile(self._path(combined)) as archive:
                return [tuple(map(int, name.split("_"))) for name in archive.namelist()]
        except _DAMAGE:
            return []

    def discard(self, combined: str) -> None:
        """Delete the output cached for this baseline hash. The next match caches it again."""
        with suppress(OSError):
            os.unlink(self._path(combined))

    def put(self, combined: str, contents: Mapping[Key, bytes]) -> None:
        """Cache the output of each chunk, tick or seed under a baseline's hash, ignoring OS errors.

        The least recently used entries are deleted if the cache grows too large.
        """
        draft = f"{self.folder}{os.sep}{os.urandom(16).hex()}.draft"
        try:
            if not self.folder.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                (self.folder / ".gitignore").write_text("*\n")
            packed = io.BytesIO()  # On disk, each member would cost several seeks and writes.
            with zipfile.ZipFile(packed, "w") as archive:
                for key, content in contents.items():
                    archive.writestr(zipfile.ZipInfo(_member(key)), content)
            if self._holds(combined, packed.getvalue()):  # Replacing a file waits for the disk.
                return
            with open(draft, "wb") as file:
                self._size += file.write(packed.getbuffer())
            os.replace(draft, self._path(combined))
            if self._size > MAX_STORE:
                self._size = self._evict()
        except OSError:
            with suppress(OSError):
                os.unlink(draft)

    def _holds(self, combined: str, entry: bytes) -> bool:
        """Tell whether the cache file for this baseline hash already has exactly these bytes."""
        with suppress(OSError), open(self._path(combined), "rb") as file:
            return file.read(len(entry) + 1) == entry and self.has(combined)
        return False

    def _path(self, combined: str) -> str:
        return f"{self.folder}{os.sep}{combined}.zip"

    def _evict(self) -> int:
        """Delete the least recently used cache files beyond MAX_STORE. Return the bytes left."""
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
    """Collects the output of one run of a check for the local cache, up to one entry's size limits.

    The first chunks, ticks or seeds are kept. For ticks, half of the room is saved for a sample up
    to the run's end.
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
