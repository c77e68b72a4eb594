"""Where objects happen to lie in memory."""

from ..factor import Factor
from ..pins import hashes, sets
from ..pins.identity import Origin
from ..pins.pin import Pin


def _install(pin: Pin) -> None:
    sets.pins[Origin.ADDRESS] = sets.pins[Origin.NONE] = pin
    hashes.install()


FACTOR = Factor(
    "address",
    summary="an object's address in memory reaches the output",
    summaries={"iterated": "a set of objects is iterated in memory order"},
    fix="give each object a stable id, and iterate or sort by that",
    install=_install,
    lever="changing the memory order",
    invents=True,
    compared=(hashes.HASHED,),
)
