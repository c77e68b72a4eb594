"""Builds the source of each kind of check from the options that were given."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from .._baseline.chunks import MAX_CHUNKS, MAX_RADIUS, Chunks, ChunkSet, Region
from .._baseline.reading import MAX_LINE
from .._baseline.seeds import MAX_SEEDS, Seeds, sorted_seeds
from .._baseline.ticks import Ticks
from .._hashing.encode import encode
from .._hashing.fold import Fold
from .._sources.function import Function
from .._sources.inputs import EntryPerTick, InputLog, Inputs
from .._sources.simulation import Simulation
from .._sources.world import World
from .arguments import CENTER, RADIUS, TICKS, integer, rules_of, seed_of

MAX_TICKS = 10_000_000
_FAR = (1 << 31) - 1 - MAX_RADIUS
_USUAL = {
    "seed": 1337,
    "seeds": [1337],
    "center": CENTER,
    "radius": RADIUS,
    "threads": 1,
    "every": 1,
}


def world(make: Any, **options: Any) -> World:
    given: Any = defaultdict(lambda: None, _USUAL | options)
    processes, executor = given["processes"], given["executor"]
    if executor is not None and not isinstance(executor, Executor):
        kind = type(executor).__name__
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {kind}")
    threads = integer("threads", given["threads"], 1, 256)
    if (threads > 1) + (processes is not None) + (executor is not None) > 1:
        raise ValueError("give only one of threads, processes and executor")
    if given["chunks"] is not None and (
        given["center"] is not CENTER or given["radius"] is not RADIUS
    ):
        raise ValueError("give chunks, or center and radius, not both")
    settings = getattr(make, "goldenhash_identity", None)
    return World(
        extent=_region(given) if given["chunks"] is None else _chunk_set(given["chunks"]),
        axes=_axes(given["axes"]),
        fold=Fold.of(given["fold"]),
        threads=threads,
        processes=None if processes is None else integer("processes", processes, 1, 256),
        executor=executor,
        saved_settings=settings if isinstance(settings, Mapping) else None,
        seed=seed_of(given["seed"]),
        **_shared(make, given),
    )


def simulation(make: Any, **options: Any) -> Simulation:
    given: Any = defaultdict(lambda: None, _USUAL | options)
    shared = _shared(make, given, "step", "state", "systems", "until", "save", "load")
    if shared["step"] is not None and shared["systems"] is not None:
        raise ValueError("give step or systems, not both: the systems replace the step")
    if (shared["save"] is None) != (shared["load"] is None):
        raise ValueError("give both save and load, or neither")
    listed = _is_list(given["inputs"]) and given["ticks"] is TICKS
    ticks = integer("ticks", len(given["inputs"]) if listed else given["ticks"], 0, MAX_TICKS)
    extent = Ticks(ticks, integer("every", given["every"], 1, MAX_TICKS))
    inputs = None if given["inputs"] is None else _inputs(given["inputs"], ticks)
    return Simulation(extent=extent, inputs=inputs, seed=seed_of(given["seed"]), **shared)


def function(make: Any, **options: Any) -> Function:
    given: Any = defaultdict(lambda: None, _USUAL | options)
    if not callable(make):
        raise TypeError(f"function must be a function of the seed, not a {type(make).__name__}")
    seeds = _distinct("seeds", given["seeds"], MAX_SEEDS, partial(seed_of, name="seeds"))
    return Function(extent=Seeds(sorted_seeds(seeds)), **_shared(make, given))


def _shared(make: object, given: Mapping[str, Any], *functions: str) -> dict[str, Any]:
    """Return the arguments of every source that has a `make`, and these other functions."""
    if not callable(make):
        kind = type(make).__name__
        raise TypeError(f"make must be a class or a function of the seed, not a {kind} instance")
    found = {name: given[name] for name in ("reset", "close", *functions)}
    for name, callback in found.items():
        if callback is not None and not callable(callback):
            raise TypeError(f"{name} must be a function, not {type(callback).__name__}")
    return found | {"make": make, "rules": rules_of(given)}


def _region(given: Mapping[str, Any]) -> Region:
    center = given["center"]
    if not _is_list(center) or len(center) != 2:
        raise TypeError(f"center must be a pair (cx, cz), not {center!r}")
    x, z = (integer("center", part, -_FAR, _FAR) for part in center)
    return Region((x, z), integer("radius", given["radius"], 0, MAX_RADIUS))


def _chunk_key(key: Any) -> tuple[int, ...]:
    if not _is_list(key):
        raise TypeError(f"chunks must hold pairs or triples, not {key!r}")
    return tuple(integer(f"chunks: each part of {key!r}", at, -_FAR, _FAR) for at in key)


def _chunk_set(value: object) -> Chunks:
    keys = _distinct("chunks", value, MAX_CHUNKS, _chunk_key)
    if odd := [key for key in keys if len(key) not in (2, 3) or len(key) != len(keys[0])]:
        raise ValueError(f"chunks must be all pairs or all triples, but holds {odd[0]!r}")
    extent = ChunkSet(tuple(sorted(keys)))
    if len(extent.header()["chunks"]) > MAX_LINE - 100:
        raise ValueError("chunks is too scattered for one baseline; split it over several checks")
    return extent


def _axes(value: object) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str):
        raise TypeError(f'axes must be text such as "zx", not {type(value).__name__}')
    axes = value.strip().lower()
    if unknown := sorted({*axes} - {*"xyz"}):
        raise ValueError(f"axes {value!r} has the unknown axis {unknown[0]!r}; use x, y and z")
    if len(axes) < 2 or len({*axes}) < len(axes):
        raise ValueError(f"axes must name two or three different axes, not {value!r}")
    return axes


def _inputs(value: Any, ticks: int) -> Inputs:
    log: Inputs
    try:
        if isinstance(value, str | os.PathLike):
            log = InputLog.load(value)
        elif isinstance(value, InputLog):
            log = InputLog({tick: value.events(tick) for tick in {tick for tick, _ in value}})
        elif isinstance(value, Mapping):
            log = InputLog(value)
        elif not _is_list(value):
            kind = type(value).__name__
            raise TypeError(f"must be an InputLog, a mapping, a list or a path, not {kind}")
        elif all(type(entry) is list for entry in value):
            log = InputLog(dict(enumerate(value, 1)))
        elif len(value) == ticks:
            log = EntryPerTick(value)
        else:
            raise ValueError(f"the list has {len(value):,} entries, and ticks is {ticks:,}")
        if log == InputLog() and isinstance(value, str | os.PathLike | InputLog):
            raise ValueError("the log is empty; for a run with no events, pass inputs={}")
        encode(log, root="events")
    except (OSError, TypeError, ValueError) as error:
        failure = TypeError if isinstance(error, TypeError) else ValueError
        raise failure(f"inputs: {error}") from None
    if isinstance(log, InputLog) and (late := [tick for tick, _ in log if tick > ticks]):
        raise ValueError(
            f"inputs has {len(late):,} event(s) after the last tick ({ticks}), from tick "
            f"{late[0]} to tick {late[-1]}; raise ticks or shorten the log"
        )
    return log


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes)


def _distinct(name: str, value: object, most: int, checked: Callable[[Any], Any]) -> list[Any]:
    """Return the entries of a list argument, each as `checked` returns it."""
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        raise TypeError(f"{name} must be a list, not {value!r}")
    if not 0 < len(found := list(map(checked, islice(value, most + 1)))) <= most:
        raise ValueError(f"{name} must have 1 to {most:,} entries")
    if repeated := [entry for entry, times in Counter(found).items() if times > 1]:
        raise ValueError(f"{name} holds {repeated[0]!r} more than once")
    return found
