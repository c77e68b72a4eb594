"""Restricts the files and sockets of the calling thread and all that it then starts, on Linux.

No restriction needs a privilege, and none can be lifted. Landlock limits what may be done to
files. It does not cover their dates, so a seccomp filter does that, and also bars sockets.
"""

import ctypes
import errno
import os
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # They are the same on all processors.
_ASK_FOR_VERSION, _PATH_BENEATH = 1, 1
_EXECUTE, _WRITE_FILE, _READ_FILE = 1, 1 << 1, 1 << 2
_REMOVE = 0b11 << 4  # A folder or a file.
_MAKE = 0b1111111 << 6  # Each kind of file.
_REFER, _TRUNCATE = 1 << 13, 1 << 14  # They came with versions 2 and 3.

_GET_SECCOMP, _SET_SECCOMP, _SET_NO_NEW_PRIVILEGES, _FILTER = 21, 22, 38, 2
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET = 0, 4
_ALLOW, _ANSWER_WITH_ERRNO = 0x7FFF_0000, 0x0005_0000


class _SystemCalls(NamedTuple):
    architecture: int
    setting_dates: Sequence[int]  # utimensat and its forerunners.
    opening_sockets: Sequence[int]  # connect and bind.


_BY_PROCESSOR = {
    "x86_64": _SystemCalls(0xC000_003E, (132, 235, 261, 280), (42, 49)),
    "aarch64": _SystemCalls(0xC000_00B7, (88,), (203, 200)),
}


@cache
def can_restrict() -> bool:
    """Tell whether this is 64-bit x86 or ARM Linux, with the Landlock and seccomp sandboxes."""
    if sys.platform != "linux" or sys.maxsize < 2**32 or os.uname().machine not in _BY_PROCESSOR:
        return False
    try:
        _call("prctl", _GET_SECCOMP)
        return _landlock_version() > 0
    except OSError:
        return False


def allow_writing_only_in(folders: Iterable[str]) -> None:
    """Forbid this thread and its later children to create, change or delete files elsewhere.

    Only `folders` and devices stay writable. The restriction cannot be lifted.
    """
    assert sys.platform == "linux"
    every_right = _WRITE_FILE | _REMOVE | _MAKE | _newer_rights()
    allowed = dict.fromkeys(folders, every_right)
    with suppress(OSError):
        for name in os.listdir("/dev"):
            if name not in ("shm", "fd", "stdin", "stdout", "stderr", "core"):
                allowed[f"/dev/{name}"] = _WRITE_FILE
    _restrict_files(every_right, allowed)


def allow_deleting_only_in(folders: Iterable[str]) -> None:
    """Forbid this thread and its later children to delete, rename or truncate files elsewhere."""
    rights = _REMOVE | _newer_rights()
    _restrict_files(rights, dict.fromkeys(folders, rights))


def allow_using_only(access: Mapping[str, bool]) -> None:
    """Forbid this thread and its later children all use of the folders that `access` maps to False.

    Files there cannot be read, run or changed. A folder inside one of those stays open if `access`
    maps it to True.
    """
    closed = [path for path, is_open in access.items() if not is_open]
    _forbid_in(closed, access.keys() - closed, _EXECUTE | _READ_FILE)


def forbid_writing_in(places: Sequence[str], but: Iterable[str]) -> None:
    _forbid_in(places, but, 0)


def _forbid_in(closed: Sequence[str], opened: Iterable[str], besides_writing: int) -> None:
    """Forbid this thread to write in the `closed` paths, except in `opened` folders within them.

    `besides_writing` is a bit mask of further Landlock rights to forbid there, or 0. Landlock can
    only allow, so everything around the closed paths gets a rule that allows it.
    """
    of_files = besides_writing | _WRITE_FILE | (_newer_rights() & _TRUNCATE)
    every_right = of_files | _REMOVE | _MAKE | _newer_rights()
    places = (place for top in (os.sep, *opened) for place in _all_but(closed, top))
    rights = {place: every_right if os.path.isdir(place) else of_files for place in places}
    _restrict_files(every_right, rights)


def _all_but(closed: Sequence[str], place: str) -> Iterator[str]:
    """Yield files and folders that make up all of the path `place` but the paths in `closed`.

    A folder is yielded whole unless it contains one of those. Symbolic links are skipped.
    """
    inside = [path for path in closed if path.startswith(os.path.join(place, ""))]
    if place in closed or os.path.islink(place):  # A link has the rights of its target.
        return
    if not inside:
        yield place
        return
    with suppress(OSError):
        for name in os.listdir(place):
            yield from _all_but(inside, os.path.join(place, name))


def ignore_new_file_dates() -> None:
    """Make each system call that sets a file's dates succeed without doing anything.

    A seccomp filter cannot see the path, so it cannot refuse only some. Refusing all would break
    `cp -p` in a temporary folder.
    """
    assert sys.platform == "linux"
    _answer_system_calls(_BY_PROCESSOR[os.uname().machine].setting_dates, 0)


def forbid_sockets() -> None:
    """Make `connect` and `bind` fail with EACCES in this thread and all that it later starts."""
    assert sys.platform == "linux"
    _answer_system_calls(_BY_PROCESSOR[os.uname().machine].opening_sockets, errno.EACCES)


def _landlock_version() -> int:
    return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_FOR_VERSION)


def _newer_rights() -> int:
    """Return a bit mask of the rights from Landlock versions 2 and 3 that this kernel supports."""
    return {1: 0, 2: _REFER}.get(_landlock_version(), _REFER | _TRUNCATE)


def _restrict_files(forbidden: int, exceptions: dict[str, int]) -> None:
    """Deny this thread the Landlock rights in the mask `forbidden`, with `exceptions` by path."""
    assert sys.platform == "linux"
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("=Q", forbidden), 8, 0)
    try:
        for path, rights in exceptions.items():
            with suppress(OSError):  # A path that cannot be opened gets no exception.
                place = os.open(path, os.O_PATH)
                try:
                    rule = struct.pack("=Qi", rights, place)
                    _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
                finally:
                    os.close(place)
        _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        _call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _answer_system_calls(numbers: Sequence[int], error: int) -> None:
    """Install a seccomp filter that makes these system calls return at once with errno `error`.

    An `error` of 0 stands for success.
    """
    assert sys.platform == "linux"
    architecture = _BY_PROCESSOR[os.uname().machine].architecture
    # Each instruction has an operation, how many to skip if true and if false, and an operand.
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_JUMP_IF_EQUAL, 0, len(numbers) + 1, architecture),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        *((_JUMP_IF_EQUAL, len(numbers) - at, 0, number) for at, number in enumerate(numbers)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _ANSWER_WITH_ERRNO | error),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("prctl", _SET_SECCOMP, _FILTER, struct.pack("HP", len(program), ctypes.addressof(code)))


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes) -> int:
    passed = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc(), function)(*passed)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
