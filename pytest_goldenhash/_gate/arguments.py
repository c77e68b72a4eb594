"""Check the arguments of a check, and build its source. Every error names its argument."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from .._baseline.region import MAX_RADIUS, Region
from .._baseline.ticks import Ticks
from .._diagnosis.factor import FACTORS
from .._hashing.encode import encode
from .._sources.inputs import InputLog
from .._sources.simulation import Simulation
from .._sources.source import Source
from .._sources.world import World
from .._system.fake_files import path_of_the_test

# Of the arguments of checks. All others default to None.
DEFAULTS = {"seed": 1337, "radius": 8, "center": (0, 0), "threads": 1, "ticks": 1000, "every": 1}
DEFAULTS |= {"deep": False, "stress": False, "tolerate": ()}
MAX_TICKS = 10_000_000
MAX_TEXT = 1000
_FAR = (1 << 31) - 1 - MAX_RADIUS


def integer(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value}")
    return int(value)


def seed_of(value: object, name: str = "seed") -> int:
    if isinstance(value, int) and value.bit_length() > 256:
        raise ValueError(f"{name} must fit in 256 bits")
    return integer(name, value, -(1 << 256), 1 << 256)


def choice(name: str, value: object, allowed: Iterable[str]) -> str | None:
    if value is not None and value not in tuple(allowed):
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return None if value is None else str(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
    return bool(value)


def name_of(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"name must be a string, not {type(value).__name__}")
    if not value.strip() or len(value) > MAX_TEXT:
        raise ValueError(f"name must not be blank, or longer than {MAX_TEXT:,} characters")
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


def world(make: Any, **options: Any) -> World:
    given: Any = defaultdict(lambda: None, DEFAULTS | options)
    center, processes, executor = given["center"], given["processes"], given["executor"]
    if not isinstance(center, tuple | list | np.ndarray) or len(center) != 2:
        raise TypeError(f"center must be a pair (cx, cz), not {center!r}")
    if executor is not None and not isinstance(executor, Executor):
        kind = type(executor).__name__
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {kind}")
    threads = integer("threads", given["threads"], 1, 256)
    if (threads > 1) + (processes is not None) + (executor is not None) > 1:
        raise ValueError("give only one of threads, processes and executor")
    x, z = (integer("center", part, -_FAR, _FAR) for part in center)
    settings = getattr(make, "goldenhash_identity", None)
    return World(
        extent=Region((x, z), integer("radius", given["radius"], 0, MAX_RADIUS)),
        threads=threads,
        processes=None if processes is None else integer("processes", processes, 1, 256),
        executor=executor,
        saved_settings=settings if isinstance(settings, Mapping) else None,
        **_shared(make, given),
    )


def format_of(value: object, source: Source) -> str | None:
    if value == "iris" and source.decimals is not None:
        raise ValueError("decimals has no meaning in the Iris format, which holds only names")
    return choice("format", value, source.formats)


def simulation(make: Any, **options: Any) -> Simulation:
    given: Any = defaultdict(lambda: None, DEFAULTS | options)
    shared = _shared(make, given, "step", "state", "systems", "save", "load")
    if shared["step"] is not None and shared["systems"] is not None:
        raise ValueError("give step or systems, not both: the systems replace the step")
    if (shared["save"] is None) != (shared["load"] is None):
        raise ValueError("give both save and load, or neither")
    ticks = integer("ticks", given["ticks"], 0, MAX_TICKS)
    extent = Ticks(ticks, integer("every", given["every"], 1, MAX_TICKS))
    return Simulation(extent=extent, inputs=_inputs(given["inputs"], ticks), **shared)


def _shared(make: object, given: Mapping[str, Any], *functions: str) -> dict[str, Any]:
    """The arguments of every source that has a `make`, and these other functions."""
    if not callable(make):
        kind = type(make).__name__
        raise TypeError(f"make must be a class or a function of the seed, not a {kind} instance")
    found = {name: given[name] for name in ("reset", "close", *functions)}
    for name, function in found.items():
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function, not {type(function).__name__}")
    return found | {"make": make, "seed": seed_of(given["seed"])}


def _inputs(value: object, ticks: int) -> InputLog | None:
    if value is None:
        return None
    try:
        if isinstance(value, str | os.PathLike):
            log = InputLog.load(value)
        elif isinstance(value, InputLog):
            log = InputLog({tick: value.events(tick) for tick in {tick for tick, _ in value}})
        elif isinstance(value, Mapping):
            log = InputLog(value)
        else:
            raise TypeError(f"must be an InputLog, a mapping or a path, not {type(value).__name__}")
        encode(log, None, "events")
    except (OSError, TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"inputs: {error}") from None
    if late := [tick for tick, _ in log if tick > ticks]:
        raise ValueError(
            f"inputs has {len(late):,} event(s) after the last tick ({ticks}), from tick "
            f"{late[0]} to tick {late[-1]}; raise ticks or shorten the log"
        )
    return log
