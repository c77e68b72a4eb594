"""What makes the command exit 2."""

import sys
from pathlib import Path

from .._baseline.model import Baseline
from .._baseline.reading import Corrupt, read
from .._report.lines import printable


class Misuse(Exception):
    pass


def complain(error: Exception) -> None:
    sys.stdout.flush()
    print(f"goldenhash: {printable(str(error), None)}", file=sys.stderr)


def load(path: Path) -> Baseline:
    try:
        baseline = read(path)
    except Corrupt as error:
        raise Misuse(f"{path} is corrupt: {error}") from None
    if baseline is None:
        raise Misuse(f"{path} does not exist")
    return baseline
