"""Handles errors in optional work, such as drawing a picture, so that they do not fail a test."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .fake_files import real_files

ERROR_LOG = "GOLDENHASH_ERROR_LOG"


def swallow(error: BaseException) -> str:
    """Return "Type: message" for an error, and log its traceback if GOLDENHASH_ERROR_LOG is set.

    That variable names the log file. This project's own tests set it, so that no error is missed.
    """
    if path := os.environ.get(ERROR_LOG):
        with real_files(), open(path, "a", encoding="utf-8", errors="backslashreplace") as log:
            log.writelines(traceback.format_exception(error))
    return f"{type(error).__name__}: {error}"


def pass_on_errors(of_a_child: Path) -> None:
    """Append a child process's error log to the file that GOLDENHASH_ERROR_LOG names, if any.

    `of_a_child` is the path of that log. The child may not be allowed to write the file itself.
    """
    if (path := os.environ.get(ERROR_LOG)) and of_a_child.exists():
        with open(path, "ab") as log:
            log.write(of_a_child.read_bytes())


@contextmanager
def best_effort() -> Iterator[None]:
    """Suppress any Exception in the block, and log it as `swallow` does."""
    try:
        yield
    except Exception as error:
        swallow(error)
