"""Validates a check's options, and wraps the user's code as a `Source` of the check's kind."""

import os
from collections.abc import Mapping
from concurrent.futures import Executor
from copy import deepcopy
from numbers import Integral
from typing import Any

from .._baseline import kinds
from .._baseline.chosen import SEEDS_PER_KEY, ChosenChunks, ChosenSeeds
from .._baseline.chunks import Chunks
from .._baseline.reading import MAX_LINE
from .._baseline.seeds import Seeds, seed_of
from .._hashing.encode import encode
from .._hashing.fold import Fold
from .._sources.function import Function, Value
from .._sources.inputs import InputLog
from .._sources.managed import OwnProcesses
from .._sources.simulation import Simulation
from .._sources.world import World
from .arguments import rules_of, typed
from .options import CENTER, COVER_RADIUS, RADIUS, SEEDS, TICKS, Options

_FUNCTIONS = ("reset", "close", "step", "state", "systems", "until", "save", "load")


def world(make: Any, options: Options) -> World:
    threads, processes = kinds.integer("threads", options.threads, 1, 256), options.processes
    typed("executor", options.executor, Executor | None, "a concurrent.futures.Executor")
    if [threads > 1, processes is not None, options.executor is not None].count(True) > 1:
        raise ValueError("give only one of threads, processes and executor")
    _require_functions(make, options)
    settings = getattr(make, "goldenhash_identity", None)
    return World(
        make=make,
        extent=_chunks(options),
        axes=_axes(options.axes),
        fold=Fold.of(options.fold),
        threads=threads,
        processes=None if processes is None else kinds.integer("processes", processes, 1, 256),
        executor=options.executor,
        saved_settings=settings if isinstance(settings, Mapping) else None,
        seed=seed_of(options.seed),
        reset=options.reset,
        close=options.close,
        rules=rules_of(options),
    )


def simulation(make: Any, options: Options) -> Simulation:
    _require_functions(make, options)
    kind: type[Simulation] = Simulation
    rollback = options.rollback
    if isinstance(make, OwnProcesses):
        from .._sources.programs.served_simulation import ProgramSimulation  # Few checks need it.

        kind = ProgramSimulation
        for name, word in (("systems", "systems"), ("save", "save"), ("load", "save")):
            if getattr(options, name) is not None:
                raise ValueError(
                    f"a program takes no {name}=; have it offer `{word}` in its greeting, "
                    "and the check uses that"
                )
    elif rollback is not None and options.save is None and options.load is None:
        raise ValueError("rollback needs save and load")
    if options.step is not None and options.systems is not None:
        raise ValueError("give step or systems, not both: the systems replace the step")
    if (options.save is None) != (options.load is None):
        raise ValueError("give both save and load, or neither")
    inputs: Any = options.inputs
    sets_length = kinds.is_list(inputs) and options.ticks is TICKS
    extent = kinds.ticks(len(inputs) if sets_length else options.ticks, options.every)
    return kind(
        make=make,
        extent=extent,
        inputs=None if inputs is None else _inputs(inputs, extent.ticks),
        seed=seed_of(options.seed),
        step=options.step,
        state=options.state,
        systems=options.systems,
        until=options.until,
        save=options.save,
        load=options.load,
        rollback=None if rollback is None else kinds.integer("rollback", rollback, 1, 1000),
        reset=options.reset,
        close=options.close,
        rules=rules_of(options),
    )


def function(make: Any, options: Options) -> Function:
    if not callable(make):
        raise TypeError(f"function must be a function of the seed, not a {type(make).__name__}")
    _require_functions(make, options)
    return Function(
        make=make,
        extent=_seeds(options),
        reset=options.reset,
        close=options.close,
        rules=rules_of(options),
    )


def value(output: object, options: Options) -> Value:
    return Value(subject=output, rules=rules_of(options))


def _require_functions(make: object, options: Options) -> None:
    if not callable(make):
        kind = type(make).__name__
        raise TypeError(f"make must be a class or a function of the seed, not a {kind} instance")
    for name in _FUNCTIONS:
        if (given := getattr(options, name)) is not None and not callable(given):
            raise TypeError(f"{name} must be a function, not {type(given).__name__}")


def _chunks(options: Options) -> Chunks:
    if options.cover is None:
        return _given_chunks(options, options.radius)
    radius = COVER_RADIUS if options.radius is RADIUS else options.radius
    return ChosenChunks((), _given_chunks(options, radius), kinds.cover_of(options.cover))


def _given_chunks(options: Options, radius: int) -> Chunks:
    if options.chunks is None:
        return kinds.region(options.center, radius, is_a_pool=options.cover is not None)
    if options.center is not CENTER or options.radius is not RADIUS:
        raise ValueError("give chunks, or center and radius, not both")
    extent = kinds.chunk_set(options.chunks)
    if len(extent.header()["chunks"]) > MAX_LINE - 100:
        raise ValueError("chunks is too scattered for one baseline; split it over several checks")
    return extent


def _seeds(options: Options) -> Seeds:
    seeds = options.seeds
    cover = 0 if options.cover is None else kinds.cover_of(options.cover)
    if cover and seeds is SEEDS:
        seeds = min(SEEDS_PER_KEY * cover, kinds.MAX_SEEDS)
    if isinstance(seeds, Integral):
        seeds = range(kinds.integer("seeds, as a number of seeds,", seeds, 1, kinds.MAX_SEEDS))
    pool = kinds.seeds(seeds)
    return ChosenSeeds(pool.seeds, (), cover) if cover else pool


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
    """Validate the argument `inputs`, and return an input log or a list of `ticks` entries."""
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
