"""The levels of access that a child process may have, and the record of a refused access."""

from enum import IntEnum
from typing import Literal, NamedTuple

Kind = Literal["read", "write", "socket", "unseen"]


class Freedom(IntEnum):
    """A level of access: whether a child process may use sockets and write to the user's files.

    Each level allows more than the last. At every level, the child may write in its own folders.
    """

    SEALED = 0  # It can write only in its own folders and has no sockets, so two may run at once.
    CONFINED = 1  # It can write only in its own folders, so it may be given another date.
    PLAIN = 2  # Its tests may do what a second run of pytest would do.


class Refusal(NamedTuple):
    """An access to a file, a socket or a program that a child process was not allowed.

    For a subprocess or a database, only the kernel knows whether it tried to write. Then the kind
    is "unseen", and the record only helps to name the line if the child fails.
    """

    kind: Kind
    line: str  # As `file:line`. It is empty if only pytest and this plugin were on the stack.
    target: str  # The file, or the program that was started.
    is_in_test: bool  # Otherwise the child was starting or ending.
