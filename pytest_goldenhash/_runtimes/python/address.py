"""Where objects happen to lie in memory."""

from ..lever import Lever
from ..pins import hashes, sets
from ..pins.identity import Origin
from ..pins.pin import Pin


def _install(pin: Pin) -> None:
    sets.pins[Origin.ADDRESS] = sets.pins[Origin.NONE] = pin
    hashes.install()


LEVER = Lever("address", install=_install, invents=True, compared=(hashes.HASHED,))
