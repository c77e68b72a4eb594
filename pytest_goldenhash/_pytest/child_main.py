"""The entry point of a child process, which runs tests again for its parent.

The guard that confines the child's side effects, and the patches that hold the clock, random seeds
etc. fixed, are installed before pytest or the user's code is imported.
"""

import os
import sys

from .._rerun.messages import Launch
from .._rerun.parent import Parent
from .._runtimes.barrier.barrier import barrier
from .._system.builds import BUILDS


def main() -> int:
    parent = Parent()
    launch = parent.launch
    _erect_barrier(launch)
    BUILDS.results.update(launch.builds)
    if launch.conditions.pins is not None:
        from .._runtimes.child import install

        install(launch.conditions.pins, str(launch.code_cache))
    try:
        return _run_pytest(parent)
    finally:
        parent.say_farewell()


def _erect_barrier(launch: Launch) -> None:
    """Make this child's temporary folder, and limit its use of files and sockets as `launch` says.

    In a copy of the project, `sys.path` is also pointed at the copy, and the original is hidden.
    """
    (temporary := launch.folder / "tmp").mkdir()
    folders = [str(temporary), str(launch.folder), str(launch.code_cache)]
    if tree := launch.conditions.tree:
        folders += tree.folders
    barrier.erect(launch.conditions.freedom, folders, launch.root, launch.run_began)
    if tree and tree.moves:
        sys.path[:] = (tree.move(os.path.realpath(entry)) for entry in sys.path)
        barrier.hide(tree.access | dict.fromkeys(map(os.path.realpath, folders), True))
        barrier.protect([os.path.realpath(link) for link in tree.links_out if os.path.islink(link)])


def _run_pytest(parent: Parent) -> int:
    import pytest

    launch = parent.launch
    if launch.whole is not None:
        from .whole_tests import WholeRun

        return int(pytest.main(list(launch.args), plugins=[WholeRun(parent)]))
    from .server import Server

    if launch.conditions.recorded:
        from .._runtimes.footprint import OF_THIS_CHILD

        OF_THIS_CHILD.__enter__()
    # Assertions stay plain, since pytest loads rewritten modules from its cache, bypassing pins.
    return int(pytest.main(["--assert=plain", *launch.args], plugins=[Server(parent)]))


if __name__ == "__main__":
    sys.exit(main())
