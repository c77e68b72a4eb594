"""The entry point of a child. Pins go in here, before pytest or the user's code is imported."""

import sys

from .._rerun.parent import Parent


def main() -> int:
    parent = Parent()
    launch = parent.launch
    if launch.conditions.pins is not None:
        from .._runtimes.child import install

        install(launch.conditions.pins)
    import pytest

    if launch.whole is not None:
        from .whole_tests import WholeRun

        return int(pytest.main(list(launch.args), plugins=[WholeRun(parent)]))
    from .server import Server

    if launch.conditions.recorded:
        from .._runtimes.footprint import OF_THIS_CHILD

        OF_THIS_CHILD.__enter__()
    # Modules that pytest has rewritten come from its own cache, past any pin.
    return int(pytest.main(["--assert=plain", *launch.args], plugins=[Server(parent)]))


if __name__ == "__main__":
    sys.exit(main())
