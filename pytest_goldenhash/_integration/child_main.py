"""The entry point of a child run. Pins go in here, before pytest or the user's code is imported."""

import json
import sys
from pathlib import Path

from . import child_inbox, child_turns


def main(folder: Path) -> int:
    orders = json.loads((folder / "orders.json").read_bytes())
    child_inbox.listen(folder)
    args = orders["args"]
    if "files" in orders:
        # Rewritten modules come from pytest's own cache, past any pin; and that cache is not ours.
        args = ["--assert=plain", *args]
    if orders.get("takes_turns"):
        child_turns.install(folder)
    if "start" in orders:
        from .._diagnosis.child import prepare

        prepare(orders["start"])
    import pytest

    return int(pytest.main(args))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
