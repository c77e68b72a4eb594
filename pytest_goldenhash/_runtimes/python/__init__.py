"""The levers of Python, one to a module."""

from importlib import import_module
from pkgutil import iter_modules

LEVERS = tuple(import_module(f"{__name__}.{each.name}").LEVER for each in iter_modules(__path__))
