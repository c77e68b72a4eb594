"""The thread pools of OpenMP, BLAS, numba and Rayon."""

from ..factor import Factor, Variables

_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


def _settings(variant: int) -> Variables:
    # More than two, since two partial sums add up the same in either order.
    return {f"{pool}_NUM_THREADS": "4" if variant % 2 else "1" for pool in _POOLS}


FACTOR = Factor(
    "threads",
    part="native pools",
    summary="the output depends on the threads of a native library",
    fix="limit that library to one thread, with threadpoolctl or the variable; or pass atol=",
    variables=_settings,
    repeats=False,
    ubiquitous=True,
    last_resort=True,
)
