"""Each seed must repeat, and different seeds must give different output."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from .._baseline.extent import Key, count
from .._baseline.seeds import Seed
from .._hashing.encode import digest
from .._hashing.rules import Seen
from .._result import Verdict
from .._sources.episode import Episode
from .._sources.scan import require_options_used
from .._sources.source import Aborted, Managed, Source, WrongWorld
from . import arguments, sources

# Not the negation of another seed here: `random.Random` drops the sign.
_NEGATIVE, _LARGE, _HUGE = -1_234_567, (1 << 31) - 1, (1 << 63) - 25
_TICKS, _RADIUS = 20, 1


def judge_seeds(
    name: str, make: Any, seeds: object, ticks: object, radius: object, **options: Any
) -> Verdict:
    chosen, optional = _seeds(seeds)
    stepped = any(given is not None for given in (ticks, options["step"], options["state"]))
    if stepped and radius is not None:
        raise ValueError("give radius for a world, or ticks, step and state for a simulation")
    length, size = _TICKS if ticks is None else ticks, _RADIUS if radius is None else radius
    simulation = sources.simulation(make, seed=chosen[0], ticks=length, **options)
    world = sources.world(make, seed=chosen[0], radius=size, **options)
    verdict = Verdict("match", world.extent, name, None)
    try:
        source: Source = simulation if stepped else world
        if radius is None and not stepped:
            with simulation.open() as sample:
                made = sample.subject
            function = sources.function(make, seeds=chosen[:1], **options)
            source = {"world": world, "simulation": simulation, "function": function}[_kind(made)]
        verdict = replace(verdict, extent=source.extent)
        return _judge(verdict, source, chosen, optional)
    except Aborted as error:
        return replace(verdict, status="aborted", problem=error.message, details=error.details)
    except WrongWorld as error:
        return replace(verdict, status="wrong-world", problem=str(error))


def _kind(made: object) -> str:
    if isinstance(made, Managed):
        return made.kinds[0]
    if hasattr(made, "generate"):
        return "world"
    if hasattr(made, "step") or isinstance(made, Episode):
        return "simulation"
    return "world" if callable(made) else "function"


def _seeds(seeds: object) -> tuple[Sequence[Seed], set[int]]:
    """The seeds, and those among them that the code may refuse."""
    if isinstance(seeds, Iterable) and not isinstance(seeds, str | bytes):
        listed = list(dict.fromkeys(arguments.seed_of(seed, "seeds") for seed in seeds))
        if len(listed) < 2:
            raise ValueError("seeds must hold at least two different seeds")
        return listed, set()
    number = arguments.integer("seeds", seeds, 2, 1_000_000)
    return [0, _LARGE, _NEGATIVE, _HUGE, *range(1, number - 3)][:number], {_NEGATIVE, _HUGE}


def _judge(verdict: Verdict, source: Source, seeds: Sequence[Seed], optional: set[int]) -> Verdict:
    outputs, refused, seen = {}, [], Seen()
    unstable: dict[Seed, str] = {}
    for seed in seeds:
        try:
            first, second = (_rows(source.seeded(seed), seen) for _ in range(2))
        except Aborted as error:
            if seed not in optional:
                lead = f"seed {seed!r}: "
                raise Aborted(lead + error.message.removeprefix(lead), error.details) from error
            refused.append(("note", f"seed {seed} is not accepted: {error.message}"))
            continue
        outputs[seed] = digest(first)
        if moved := next((key for key in first if first[key] != second.get(key)), None):
            unstable[seed] = source.extent.describe(moved) if source.has_instance else "the output"
    require_options_used(source, seen)
    verdict = replace(
        verdict, combined=digest(outputs), size=count(len(outputs), "seed"), notes=refused
    )
    if unstable:
        rows = [
            ("seeds", f"seed {s!r}: {at} differs between two runs") for s, at in unstable.items()
        ]
        if list(unstable) == [0]:
            rows.append(("hint", "`if seed:` and `seed or ...` take 0 for no seed"))
        problem = f"{len(unstable)} of {len(outputs)} seeds do not repeat"
        return replace(verdict, status="unstable", problem=problem, notes=[*rows[:5], *refused])
    times = Counter(outputs.values())
    if 2 * sum(n for n in times.values() if n > 1) <= len(outputs):
        return verdict
    commonest = times.most_common(1)[0][0]
    alike = ", ".join([repr(seed) for seed in outputs if outputs[seed] == commonest][:6])
    different = count(len(times), "different output")
    problem = f"the seed is mostly ignored: {len(outputs)} seeds give {different}"
    notes = [("seeds", f"{alike} give the same output"), *refused]
    return replace(verdict, status="mismatch", problem=problem, notes=notes)


def _rows(source: Source, seen: Seen) -> dict[Key, str]:
    with source.open() as instance:
        outputs = list(instance.produce())
    for output in outputs:
        seen.add(output.seen)
    return {output.key: output.row for output in outputs}
