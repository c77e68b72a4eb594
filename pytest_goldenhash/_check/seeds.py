"""Each seed must repeat, and different seeds must give different output."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._baseline.extent import Key, count
from .._baseline.kinds import integer
from .._baseline.seeds import Seed, seed_of
from .._hashing.encode import digest
from .._hashing.rules import Seen
from .._remark import Remark, remark
from .._sources.scan import require_options_used
from .._sources.simulation import Episode
from .._sources.source import Aborted, Managed, Source, WrongWorld
from . import sources
from .judge import outcome_of
from .verdict import Outcome, Subject, Verdict

# Not the negation of another seed here: `random.Random` drops the sign.
_NEGATIVE, _LARGE, _HUGE = -1_234_567, (1 << 31) - 1, (1 << 63) - 25
_TICKS, _RADIUS = 20, 1


def judge_seeds(
    subject: Subject, make: Any, *, seeds: object, ticks: object, radius: object, **options: Any
) -> Verdict:
    chosen, optional = _seeds(seeds)
    stepped = any(given is not None for given in (ticks, options["step"], options["state"]))
    if stepped and radius is not None:
        raise ValueError("give radius for a world, or ticks, step and state for a simulation")
    length, size = _TICKS if ticks is None else ticks, _RADIUS if radius is None else radius
    simulation = sources.simulation(make, seed=chosen[0], ticks=length, **options)
    world = sources.world(make, seed=chosen[0], radius=size, **options)
    source: Source = simulation if stepped else world
    try:
        if radius is None and not stepped:
            with simulation.open() as sample:
                made = sample.subject
            function = sources.function(make, seeds=chosen[:1], **options)
            source = {"world": world, "simulation": simulation, "function": function}[_kind(made)]
        return _judge(subject._replace(extent=source.extent), source, chosen, optional)
    except (Aborted, WrongWorld) as error:
        return Verdict(subject._replace(extent=source.extent), outcome_of(error))


def _kind(made: object) -> str:
    if isinstance(made, Managed):
        return made.kinds[0]
    if hasattr(made, "generate"):
        return "world"
    if hasattr(made, "step") or isinstance(made, Episode):
        return "simulation"
    return "world" if callable(made) else "function"


def _seeds(seeds: object) -> tuple[Sequence[Seed], set[int]]:
    """Return the seeds, and those among them that the code may refuse."""
    if isinstance(seeds, Iterable) and not isinstance(seeds, str | bytes):
        listed = list(dict.fromkeys(seed_of(seed, "seeds") for seed in seeds))
        if len(listed) < 2:
            raise ValueError("seeds must hold at least two different seeds")
        return listed, set()
    number = integer("seeds", seeds, 2, 1_000_000)
    return [0, _LARGE, _NEGATIVE, _HUGE, *range(1, number - 3)][:number], {_NEGATIVE, _HUGE}


def _judge(subject: Subject, source: Source, seeds: Sequence[Seed], optional: set[int]) -> Verdict:
    outputs, refused, seen = {}, [], Seen()
    unstable: dict[Seed, Remark] = {}
    for seed in seeds:
        try:
            first, second = (_rows(source.seeded(seed), seen) for _ in range(2))
        except Aborted as error:
            if seed not in optional:
                lead = f"seed {seed!r}: "
                raise Aborted(lead + error.message.removeprefix(lead), error.details) from error
            refused.append(remark("seed refused", seed=seed, why=error.message))
            continue
        outputs[seed] = digest(first)
        if moved := next((key for key in first if first[key] != second.get(key)), None):
            topic = "seed's key varies" if source.has_instance else "seed varies"
            unstable[seed] = remark(topic, seed=seed, key=moved)
    require_options_used(source, seen)
    outcome, size = _outcome(outputs, unstable), count(len(outputs), "seed")
    return Verdict(subject, outcome, digest(outputs), size, remarks=tuple(refused))


def _outcome(outputs: Mapping[Seed, str], unstable: Mapping[Seed, Remark]) -> Outcome:
    if unstable:
        evidence = [*unstable.values(), *[remark("seed zero")] * (list(unstable) == [0])]
        reason = remark("seeds vary", varying=len(unstable), total=len(outputs))
        return Outcome("unstable", reason, tuple(evidence[:5]))
    times = Counter(outputs.values())
    if 2 * sum(n for n in times.values() if n > 1) <= len(outputs):
        return Outcome("match")
    commonest = times.most_common(1)[0][0]
    alike = [repr(seed) for seed in outputs if outputs[seed] == commonest][:6]
    reason = remark("seed mostly ignored", total=len(outputs), outputs=len(times))
    return Outcome("mismatch", reason, (remark("seeds alike", seeds=alike),))


def _rows(source: Source, seen: Seen) -> dict[Key, str]:
    with source.open() as instance:
        outputs = list(instance.produce())
    for output in outputs:
        seen.add(output.seen)
    return {output.key: output.row for output in outputs}
