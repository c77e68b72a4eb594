"""Checks the arguments of a check. Every error names its argument."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._baseline.seeds import Seed
from .._hashing.rules import Exclusion, Rules, Tolerance
from .._hashing.stream.numbers import check_decimals, whole_number
from .._runtimes.lever import FACTORS
from .._sources.source import Source
from .._system.fake_files import path_of_the_test


class _UsualNumber(int):
    """A default, which `is` tells from the same number given by the test."""


class _UsualPair(tuple[int, int]):
    """Likewise."""


RADIUS, CENTER, TICKS = _UsualNumber(8), _UsualPair((0, 0)), _UsualNumber(1000)
MAX_TEXT = 1000


def integer(name: str, value: object, low: int, high: int) -> int:
    if not low <= (number := whole_number(name, value)) <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value}")
    return number


def seed_of(value: object, name: str = "seed") -> Seed:
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise ValueError(f"{name} must not be longer than {MAX_TEXT:,} characters")
        return str.__str__(value)
    if (number := whole_number(name, value, "an integer or text")).bit_length() > 256:
        raise ValueError(f"{name} must fit in 256 bits")
    return number


def rules_of(given: Mapping[str, Any]) -> Rules:
    decimals, atol = check_decimals(given.get("decimals")), given.get("atol")
    if decimals is not None and atol is not None:
        raise ValueError("give atol or decimals, not both")
    tolerance = None if atol is None else Tolerance.of(atol)
    return Rules(decimals, Exclusion.of(given.get("exclude")), tolerance)


def choice(name: str, value: object, allowed: Iterable[str]) -> str | None:
    if value is not None and value not in tuple(allowed):
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return None if value is None else str(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
    return bool(value)


def name_of(value: object, name: str = "name") -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    if not value.strip() or len(value) > MAX_TEXT:
        raise ValueError(f"{name} must not be blank, or longer than {MAX_TEXT:,} characters")
    return str.__str__(value)


def pack_of(value: object) -> Path | None:
    if value is None:
        return None
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"pack must be a path, not {type(value).__name__}")
    if not path_of_the_test(value).exists():
        raise ValueError(f"pack must be a file or folder, and {os.fspath(value)!r} does not exist")
    return path_of_the_test(value).absolute()


def meta_of(value: object) -> dict[str, str]:
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"meta must be a mapping, not {type(value).__name__}")
    found = {}
    for key, item in (value or {}).items():
        if not isinstance(key, str) or not isinstance(item, str | int | float | np.generic | None):
            raise TypeError(f"meta must map strings to strings or numbers; {key!r} does not")
        found[key] = str(item)
    if len(found) > 100 or any(len(key + text) > MAX_TEXT for key, text in found.items()):
        raise ValueError(f"meta may have 100 entries, of {MAX_TEXT:,} characters each")
    return found


def factors_of(value: object) -> frozenset[str]:
    if not isinstance(value, Iterable):
        raise TypeError(f"tolerate must be a list of factors, not {type(value).__name__}")
    listed = [value] if isinstance(value, str) else value
    return frozenset(str(choice("tolerate", factor or "", FACTORS)) for factor in listed)


def format_of(value: object, source: Source) -> str | None:
    if value == "iris" and source.rules.decimals is not None:
        raise ValueError("decimals has no meaning in the Iris format, which holds only names")
    if value == "iris" and "iris" not in source.formats:
        raise ValueError(
            "format iris needs an integer seed, center and radius, and no exclude, atol or variant"
        )
    return choice("format", value, source.formats)
