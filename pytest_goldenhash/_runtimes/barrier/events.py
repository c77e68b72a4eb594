"""Reads Python's audit events, to tell which files an operation is about to change."""

import os
import stat
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_lstat = os.lstat  # It is taken before the clock is pinned.


class Write(NamedTuple):
    """A change that an operation is about to make to one file or folder.

    To "destroy" is to overwrite or delete. To "alter" is to append, or to set a date or a mode.
    """

    effect: Literal["create", "alter", "destroy"]
    path: str  # It is absolute, and leads through no link.


def _opening(path: Any, mode: object, flags: int) -> list[Write]:
    if isinstance(path, int) or not flags & _WRITING:
        return []
    real = _resolved(path)
    if (status := _status(real)) is None:
        return [Write("create", real)]
    if flags & os.O_EXCL or not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        return []  # It will fail by itself, or it is a device or a pipe.
    keeps_content = flags & os.O_APPEND and not flags & os.O_TRUNC
    is_harmless = keeps_content or not status.st_size or stat.S_ISDIR(status.st_mode)
    return [Write("alter" if is_harmless else "destroy", real)]


def _making(path: Any, folder: int | None) -> list[Write]:
    real = _entry(path, folder)
    return [] if _status(real) else [Write("create", real)]


def _removing(path: Any, folder: int | None) -> list[Write]:
    real = _entry(path, folder)
    return [Write("destroy", real)] if _status(real) else []


def _renaming(old: Any, new: Any, old_folder: int, new_folder: int) -> list[Write]:
    return [*_removing(old, old_folder), *_removing(new, new_folder), *_making(new, new_folder)]


def _linking(old: Any, new: Any, old_folder: int, new_folder: int) -> list[Write]:
    return [*_altering(old, old_folder), *_making(new, new_folder)]  # It is a way to write there.


def _altering(path: Any, folder: int | None = None) -> list[Write]:
    real = _resolved(path, folder)
    return [Write("alter", real)] if _status(real) else []


READERS: dict[str, Callable[..., list[Write]]] = {
    "open": _opening,
    "os.mkdir": lambda path, mode, folder: _making(path, folder),
    "os.symlink": lambda target, path, folder: _making(path, folder),
    "os.link": _linking,
    "os.remove": _removing,
    "os.rmdir": _removing,
    "os.rename": _renaming,
    "os.truncate": lambda path, size: [Write("destroy", _resolved(path))],
    "os.utime": lambda path, times, ns, folder: _altering(path, folder),
    "os.chmod": lambda path, mode, folder: _altering(path, folder),
    "os.chown": lambda path, user, group, folder: _altering(path, folder),
    "os.chflags": lambda path, flags: _altering(path),
    "os.setxattr": lambda path, *attribute: _altering(path),
    "os.removexattr": lambda path, attribute: _altering(path),
    # On Windows, `shutil.copy2` opens no file in Python.
    "_winapi.CopyFile2": lambda old, new, flags: _opening(new, "w", os.O_WRONLY | os.O_TRUNC),
}


def writable_database(name: Any) -> str | None:
    """Return the file that `sqlite3.connect(name)` opens, or None if in memory or read-only."""
    text = os.fsdecode(name)
    if text.startswith("file:"):
        uri = urlsplit(text)
        if {"mode=ro", "mode=memory", "immutable=1"} & {*uri.query.split("&")}:
            return None
        text = unquote(uri.path)
    return None if text in ("", ":memory:") else _resolved(text)


def _status(path: str) -> os.stat_result | None:
    try:
        return _lstat(path)
    except (OSError, ValueError):
        return None


def _resolved(path: Any, folder: int | None = None) -> str:
    """Return the real, absolute path of a path or file descriptor.

    A relative path starts from `folder`, a folder's descriptor, if that is given.
    """
    if isinstance(path, int):
        return _path_of_descriptor(path)
    start = "" if folder is None or folder < 0 else _path_of_descriptor(folder)
    return os.path.realpath(os.path.join(start, os.fsdecode(path)))


def _entry(path: Any, folder: int | None) -> str:
    """Return a path as absolute, with all links resolved except one at its very end.

    A relative path starts from `folder`, a folder's descriptor, if that is given.
    """
    parent, name = os.path.split(os.fsdecode(path).rstrip(os.sep))
    return os.path.normpath(os.path.join(_resolved(parent or os.curdir, folder), name))


def _path_of_descriptor(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.path.realpath(f"/proc/self/fd/{descriptor}")
