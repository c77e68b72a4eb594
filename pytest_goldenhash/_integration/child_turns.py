"""A child that runs beside its parent touches nothing outside itself until the parent waits."""

import os
import sys
from pathlib import Path
from time import sleep
from typing import Any

ALONE = "alone"  # A file in the child's folder, which exists while the parent waits.
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT
_ON_A_PATH = frozenset(
    {"open", "os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.truncate", "os.link"}
    | {"os.symlink", "os.chmod", "os.utime", "shutil.rmtree", "sqlite3.connect"}
)
_ELSEWHERE = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.spawn"}
    | {"socket.bind", "socket.connect", "socket.sendto", "fcntl.flock", "fcntl.lockf"}
)
_PRIVATE = ("tempfile", "importlib._bootstrap_external")  # What these write is shared by no one.

touched_outside: list[str] = []  # The events so far.


def install(folder: Path) -> None:
    own, alone = (str(folder), os.path.realpath(folder), os.devnull), str(folder / ALONE)
    may_access = os.access  # Taken now, since a test may fake the file system.

    def is_outside(event: str, arguments: tuple[Any, ...]) -> bool:
        if event in _ELSEWHERE:
            return True
        if event == "open" and not arguments[2] & _WRITING:
            return False
        path = arguments[0]
        return not (isinstance(path, int) or os.fsdecode(path).startswith((*own, ":memory:")))

    def wait_for_turn(event: str, arguments: tuple[Any, ...]) -> None:
        if not ((event in _ON_A_PATH or event in _ELSEWHERE) and is_outside(event, arguments)):
            return
        if sys._getframe(1).f_globals.get("__name__") not in _PRIVATE:
            touched_outside.append(event)
            while not may_access(alone, os.F_OK):
                sleep(0.005)

    sys.addaudithook(wait_for_turn)
