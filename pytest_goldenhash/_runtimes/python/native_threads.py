"""The thread pools of OpenMP, BLAS, numba and Rayon."""

from ..lever import Lever, Variables

_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


def _settings(setting: int) -> Variables:
    # More than two, since two partial sums add up the same in either order.
    return {f"{pool}_NUM_THREADS": "4" if setting % 2 else "1" for pool in _POOLS}


LEVER = Lever(
    "threads",
    part="native pools",
    variables=_settings,
    repeats=False,
    ubiquitous=True,
    last_resort=True,
)
