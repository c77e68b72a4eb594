"""Defines the errors that stop a check, and converts those of the user's code to them."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._baseline.extent import Key
from .parallel import call

_PACKAGE = str(Path(__file__).parent.parent)


@dataclass(eq=False)
class Aborted(Exception):
    """An error that stops a check: the user's code raised, or gave output that cannot be hashed."""

    message: str
    details: str = ""
    key: Key | None = None

    def __str__(self) -> str:
        return self.message


class WrongWorld(Exception):
    """Raised when a world does not fit the check, as when it was saved with another seed."""


def aborted(where: str, error: BaseException) -> Aborted:
    """Return `error` as an `Aborted` whose message starts with `where`, such as "tick 3".

    The traceback loses this package's frames, and is kept as text, which can go to another process.
    """
    if isinstance(error, Aborted):
        return Aborted(f"{where}: {error.message}", error.details)
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(_PACKAGE)]
    first = str(error).strip().partition("\n")[0]
    details = "".join(trace.format()) if trace.stack else ""
    return Aborted(f"{where}: {type(error).__name__}{first and ': '}{first}", details)


def call_or_abort(where: str, function: Callable[..., Any], *args: object) -> Any:
    try:
        return call(function, *args)
    except WrongWorld:
        raise
    except (Exception, SystemExit) as error:
        raise aborted(where, error) from error
