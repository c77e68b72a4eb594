"""One module for each factor."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from ..factor import FACTORS, Factor


@cache
def every_factor() -> tuple[Factor, ...]:
    found = [import_module(f"{__name__}.{module.name}").FACTOR for module in iter_modules(__path__)]
    return tuple(sorted(found, key=lambda factor: FACTORS.index(factor.name)))
