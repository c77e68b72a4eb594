"""Writes and clears the files that checks leave. Only the controller does this."""

import base64
import shutil
from contextlib import suppress
from pathlib import Path

from .._baseline import files
from .._changes.dump import dump_chunk
from .._changes.unfold import view
from .._report.check_report import CheckReport, Dumps, decompress
from .._system.errors import swallow


class Artifacts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._cleared: set[str] = set()
        self._earlier = files.artifacts_in(folder)  # One listing, not one for each check.

    def write(self, check: CheckReport) -> None:
        """Write the check's files. Raises OSError if the folder does not take them."""
        if check.relative is None:
            return
        base = self.folder / check.relative
        # It is done once a run, so that a test which passes does not clear what another just left.
        if check.fingerprint is not None and check.relative not in self._cleared:
            self._cleared.add(check.relative)
            with suppress(OSError):
                self.clear(check.relative)
        if check.artifacts or check.dumps:
            files.keep_out_of_git(self.folder)
        for ending, compressed in check.artifacts.items():
            files.write_atomically(base.with_name(base.name + ending), decompress(compressed))
        if check.dumps is not None:
            _write_dumps(base.with_name(base.name + check.dumps.ending), check.dumps)

    def clear(self, relative: str, *, dumps: bool = False) -> None:
        """Remove what earlier runs left beside this baseline."""
        files.clear(self._earlier[self.folder / relative], dumps=dumps)

    def outdate(self, relative: str) -> None:
        """Remove the dumps of a baseline that was replaced, since they would mislead."""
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
            lines = [f"this chunk could not be dumped: {swallow(error)}"]
        (folder / f"{name}.txt").write_bytes("\n".join([*lines, ""]).encode(errors="replace"))
