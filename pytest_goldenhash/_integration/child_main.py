"""The entry point of a child run. Pins go in here, before pytest or the user's code is imported."""

import json
import os
import signal
import sys
import threading
from pathlib import Path


def main(folder: Path) -> int:
    orders = json.loads((folder / "orders.json").read_bytes())
    _end_with_parent()
    args = orders["args"]
    if "target" in orders:
        # Rewritten modules come from pytest's own cache, past any pin; and that cache is not ours.
        args = ["--assert=plain", *args]
    if "task" in orders:
        from .._diagnosis.child import prepare

        prepare(orders["task"])
    import pytest

    return int(pytest.main(args))


def _end_with_parent() -> None:
    """The parent holds a pipe open. It closes even if the parent is killed outright."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        if sys.platform != "win32":
            os.killpg(os.getpgrp(), signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
