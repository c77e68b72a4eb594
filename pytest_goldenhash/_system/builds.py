"""Runs the commands that build programs, each once for all the processes of a run of pytest."""

import json
import os
import subprocess
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .processes import Supervised, temporary_folder

_LONGEST = 1800  # Seconds.
_LAST_LINES, _LAST_BYTES = 30, 6000
Access = Mapping[str, bool]  # Whether each folder may be used.


class BuildFailure(NamedTuple):
    reason: str  # It follows the name of the command: "exited with 1".
    last_lines: str = ""

    def in_one_line(self) -> str:
        """Return why the build failed, with its first line that says "error", or else its last."""
        lines = self.last_lines.splitlines() or ["it printed nothing"]
        line = next((line for line in lines if "error" in line.lower()), lines[-1])
        return f"{self.reason}: {line.strip()[:200]}"


class Build(NamedTuple):
    argv: tuple[str, ...]
    cwd: str


class Built(NamedTuple):
    """The result of a build command: its failure, if any, and the dates of the built files."""

    failure: BuildFailure | None = None
    dates: Mapping[str, int | None] = {}  # The mtime of each program file after the build.

    def overwritten(self) -> list[str]:
        """Return the files that changed after the build, as when two builds share an output."""
        return [file for file, date in self.dates.items() if _date(file) != date]


class Builds:
    """Runs each build command once for a run of pytest, unless its program is overwritten.

    A child process is handed its parent's `results`, and so repeats no build.
    """

    def __init__(self) -> None:
        self.results: dict[Build, Built] = {}
        self._shared: Path | None = None
        self._lock = threading.Lock()

    def begin(self, shared: Path | None) -> None:
        """Forget earlier builds, at the start of a pytest run.

        `shared` is a new folder through which xdist workers share their results, or None.
        """
        self.results, self._shared = {}, shared

    def ensure(self, build: Build, files: Iterable[str]) -> BuildFailure | None:
        """Run the build unless it has run and its files are unchanged. Return its failure, or None.

        `files` are the paths that may belong to the built program.
        """
        with self._lock:
            built = self.results.get(build)
            if built is None or built.overwritten():
                built = self._run_in_turn(build, files) if self._shared else run_build(build, files)
                self.results[build] = built
        return built.failure

    def _run_in_turn(self, build: Build, files: Iterable[str]) -> Built:
        """Return the build's result, running it under a lock unless another xdist worker has."""
        import sqlite3  # It gives a lock on every platform, which a crash releases.

        assert self._shared is not None
        file, key = self._shared / "goldenhash-builds.sqlite", json.dumps(build)
        with closing(sqlite3.connect(file, timeout=24 * _LONGEST)) as database, database:
            database.execute("begin exclusive")
            database.execute("create table if not exists builds (build primary key, result)")
            for (text,) in database.execute("select result from builds where build = ?", [key]):
                failure, dates = json.loads(text)
                if not (built := Built(failure and BuildFailure(*failure), dates)).overwritten():
                    return built
            built = run_build(build, files)
            database.execute("replace into builds values (?, ?)", [key, json.dumps(built)])
            return built


def run_build(
    build: Build,
    files: Iterable[str],
    env: Mapping[str, str] = os.environ,
    access: Access | None = None,
) -> Built:
    """Run a build command, and return its failure or else the mtimes of the built files.

    Those are the `files` that are executable or that it wrote. On Linux, the command cannot use the
    folders that `access` maps to False.
    """
    before = {file: _date(file) for file in files}
    if failure := run_command(build.argv, build.cwd, env, access):
        return Built(failure)
    kept = (file for file in before if _date(file) != before[file] or os.access(file, os.X_OK))
    return Built(None, {file: _date(file) for file in kept if os.path.isfile(file)})


def run_command(
    command: str | Sequence[str],
    cwd: str | Path,
    env: Mapping[str, str],
    access: Access | None = None,
) -> BuildFailure | None:
    """Run a command for at most 30 minutes, and return how it failed, or None if it succeeded.

    A string is run by a shell, since it is the user's own line from the ini file. On Linux, the
    command cannot use the folders that `access` maps to False.
    """
    from . import kernel  # A run with no build needs none of it.

    with temporary_folder() as folder, (folder / "log").open("w+b") as log:
        options: dict[str, Any] = {"stdout": log, "stderr": subprocess.STDOUT}
        options["shell"] = isinstance(command, str)
        if access and kernel.can_restrict():
            options["preexec_fn"] = partial(kernel.allow_using_only, access)
            env = {**env, "TMPDIR": str(folder)}  # No file can be made beside a closed folder.
        try:
            process = Supervised(command, env, 0, cwd=cwd, **options)
        except OSError as error:
            program = command if isinstance(command, str) else command[0]
            why = f"{error.filename or program}: {error.strerror}"
            return BuildFailure(f"could not be started: {why}")
        try:
            process.close_input()
            has_ended = process.has_ended(_LONGEST)
        finally:
            process.end()
        if has_ended and not process.process.returncode:
            return None
        log.seek(max(0, log.seek(0, os.SEEK_END) - _LAST_BYTES))
        lines = log.read().decode(errors="replace").strip().splitlines()[-_LAST_LINES:]
    reason = f"exited with {process.process.returncode}" if has_ended else f"took over {_LONGEST} s"
    return BuildFailure(reason, "\n".join(lines))


def _date(file: str) -> int | None:
    with suppress(OSError, ValueError):
        return os.stat(file).st_mtime_ns
    return None


BUILDS = Builds()
