"""The salt that each process mixes into the hashes of strings."""

from ..lever import Lever
from ..pins import hashes, sets
from ..pins.identity import Origin
from ..pins.pin import Pin


def _install(pin: Pin) -> None:
    sets.pins[Origin.SALTED] = pin
    hashes.install()


LEVER = Lever(
    "hash-seed",
    install=_install,
    variables=lambda setting: {"PYTHONHASHSEED": str(1 + setting)},
    may_miss=True,
    compared=(hashes.HASHED,),
)
