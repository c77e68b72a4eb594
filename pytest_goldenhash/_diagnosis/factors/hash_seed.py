"""The salt that each process mixes into the hashes of strings."""

from ..factor import Factor
from ..pins import hashes, sets
from ..pins.identity import Origin
from ..pins.pin import Pin


def _install(pin: Pin) -> None:
    sets.pins[Origin.SALTED] = pin
    hashes.install()


FACTOR = Factor(
    "hash-seed",
    summary="the hash of a string, which each process salts anew, reaches the output",
    summaries={"iterated": "a set of strings is iterated in an order that each process picks anew"},
    fix="iterate over sorted(the_set) or keep a dict; for a number, use zlib.crc32(text.encode()) "
    "instead of hash(text)",
    install=_install,
    variables=lambda variant: {"PYTHONHASHSEED": str(1 + variant)},
    lever="changing the hashes and their order",
    may_miss=True,
    compared=(hashes.HASHED,),
)
