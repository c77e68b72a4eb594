"""Write and clear the files that checks leave. Only the controller does this."""

import base64
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .._baseline import files
from .._changes.dump import dump_chunk
from .._changes.unfold import view
from .._record import CheckRecord, Dumps, expand


class Leftovers:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._cleared: set[str] = set()
        self._earlier = files.leftovers(folder)  # One listing, not one for each check.

    def write(self, record: CheckRecord) -> list[Path]:
        """The files written. Raises OSError if the folder does not take them."""
        if record.relative is None:
            return []
        base = self.folder / record.relative
        # Once a run, so that a test which passes does not clear what another just left.
        if record.fingerprint is not None and record.relative not in self._cleared:
            self._cleared.add(record.relative)
            with suppress(OSError):
                self.clear(record.relative)
        if record.files or record.dumps:
            files.keep_out_of_git(self.folder)
        paths = [base.with_name(base.name + ending) for ending in record.files]
        for path, squeezed in zip(paths, record.files.values(), strict=True):
            files.write_atomically(path, expand(squeezed))
        if record.dumps is not None:
            _write_dumps(base.with_name(base.name + record.dumps.ending), record.dumps)
            record.dumps.chunks = {}
        return paths

    def clear(self, relative: str, *, dumps: bool = False) -> None:
        """Remove what earlier runs left beside this baseline."""
        files.clear(self._earlier[self.folder / relative], dumps=dumps)

    def withdraw(self, record: CheckRecord) -> None:
        """Output that turned out to vary must not be left for anyone to accept."""
        if record.files.pop(".new", None) is not None:
            record.artifacts = [path for path in record.artifacts if path[-4:] != ".new"]
            shown = [path for path in record.verdict.files if path[-4:] != ".new"]
            record.verdict = replace(record.verdict, files=shown)
            with suppress(OSError):
                (self.folder / f"{record.relative}.new").unlink()

    def outdate(self, relative: str) -> None:
        """The baseline was replaced, so dumps of the old one would mislead."""
        shutil.rmtree(self.folder / f"{relative}.deep", ignore_errors=True)

    def tidy(self) -> None:
        with suppress(OSError):
            if self._cleared:
                files.tidy(self.folder)


def _write_dumps(folder: Path, dumps: Dumps) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    for name, packed in dumps.chunks.items():
        try:
            lines = list(dump_chunk(view(base64.b64decode(packed)), dumps.min_y))
        except Exception as error:  # The verdict stands without the dump.
            lines = [f"this chunk could not be dumped: {type(error).__name__}: {error}"]
        (folder / f"{name}.txt").write_bytes("\n".join([*lines, ""]).encode(errors="replace"))
