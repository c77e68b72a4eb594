"""Builds the source of each kind of check from the options that were given."""

import os
from collections.abc import Mapping
from concurrent.futures import Executor
from copy import deepcopy
from typing import Any

from .._baseline import kinds
from .._baseline.chunks import Chunks
from .._baseline.reading import MAX_LINE
from .._baseline.seeds import seed_of
from .._hashing.encode import encode
from .._hashing.fold import Fold
from .._sources.function import Function
from .._sources.inputs import InputLog
from .._sources.simulation import Simulation
from .._sources.world import World
from .arguments import CENTER, RADIUS, TICKS, rules_of, typed

_SEED = 1337


def world(make: Any, **given: Any) -> World:
    threads = kinds.integer("threads", given.get("threads", 1), 1, 256)
    processes, executor = given.get("processes"), given.get("executor")
    typed("executor", executor, Executor | None, "a concurrent.futures.Executor")
    if (threads > 1) + (processes is not None) + (executor is not None) > 1:
        raise ValueError("give only one of threads, processes and executor")
    settings = getattr(make, "goldenhash_identity", None)
    return World(
        extent=_chunks(given),
        axes=_axes(given.get("axes")),
        fold=Fold.of(given.get("fold")),
        threads=threads,
        processes=None if processes is None else kinds.integer("processes", processes, 1, 256),
        executor=executor,
        saved_settings=settings if isinstance(settings, Mapping) else None,
        seed=seed_of(given.get("seed", _SEED)),
        **_shared(make, given),
    )


def simulation(make: Any, **given: Any) -> Simulation:
    shared = _shared(make, given, "step", "state", "systems", "until", "save", "load")
    if shared["step"] is not None and shared["systems"] is not None:
        raise ValueError("give step or systems, not both: the systems replace the step")
    if (shared["save"] is None) != (shared["load"] is None):
        raise ValueError("give both save and load, or neither")
    listed = kinds.is_list(inputs := given.get("inputs")) and given["ticks"] is TICKS
    extent = kinds.ticks(len(given["inputs"]) if listed else given["ticks"], given.get("every", 1))
    log = None if inputs is None else _inputs(inputs, extent.ticks)
    return Simulation(extent=extent, inputs=log, seed=seed_of(given.get("seed", _SEED)), **shared)


def function(make: Any, **given: Any) -> Function:
    if not callable(make):
        raise TypeError(f"function must be a function of the seed, not a {type(make).__name__}")
    return Function(extent=kinds.seeds(given.get("seeds", [_SEED])), **_shared(make, given))


def _shared(make: object, given: Mapping[str, Any], *functions: str) -> dict[str, Any]:
    """Return the arguments of every source that has a `make`, and these other functions."""
    if not callable(make):
        kind = type(make).__name__
        raise TypeError(f"make must be a class or a function of the seed, not a {kind} instance")
    found = {name: given.get(name) for name in ("reset", "close", *functions)}
    for name, callback in found.items():
        if callback is not None and not callable(callback):
            raise TypeError(f"{name} must be a function, not {type(callback).__name__}")
    return found | {"make": make, "rules": rules_of(given)}


def _chunks(given: Mapping[str, Any]) -> Chunks:
    center, radius = given.get("center", CENTER), given.get("radius", RADIUS)
    if given.get("chunks") is None:
        return kinds.region(center, radius)
    if center is not CENTER or radius is not RADIUS:
        raise ValueError("give chunks, or center and radius, not both")
    extent = kinds.chunk_set(given["chunks"])
    if len(extent.header()["chunks"]) > MAX_LINE - 100:
        raise ValueError("chunks is too scattered for one baseline; split it over several checks")
    return extent


def _axes(value: object) -> str | None:
    if value is None:
        return None
    axes: str = typed("axes", value, str, 'text such as "zx"').strip().lower()
    if unknown := sorted({*axes} - {*"xyz"}):
        raise ValueError(f"axes {value!r} has the unknown axis {unknown[0]!r}; use x, y and z")
    if len(axes) < 2 or len({*axes}) < len(axes):
        raise ValueError(f"axes must name two or three different axes, not {value!r}")
    return axes


def _inputs(value: Any, ticks: int) -> InputLog | list[Any]:
    log: InputLog | list[Any]
    try:
        if isinstance(value, str | os.PathLike):
            log = InputLog.load(value)
        elif isinstance(value, InputLog):
            log = deepcopy(value)
        elif isinstance(value, Mapping):
            log = InputLog(value)
        elif not kinds.is_list(value):
            kind = type(value).__name__
            raise TypeError(f"must be an InputLog, a mapping, a list or a path, not {kind}")
        elif all(type(entry) is list for entry in value):
            log = InputLog(dict(enumerate(value, 1)))
        elif len(value) == ticks:
            log = deepcopy(list(value))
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
