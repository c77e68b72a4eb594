"""Implements `check_seeds`, which tests that output repeats for one seed and differs by seed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from .._baseline.chunks import Region
from .._baseline.extent import Extent, Key, Rows, count
from .._baseline.kinds import integer
from .._baseline.seeds import Seed, seed_of
from .._baseline.ticks import Ticks
from .._hashing.encode import digest
from .._hashing.rules import Seen
from .._remark import Remark, remark
from .._sources.aborting import Aborted, WrongWorld
from .._sources.managed import Managed
from .._sources.scanning import require_options_used
from .._sources.simulation import Episode
from .._sources.source import Source
from . import sources
from .decide import decide_seeds, outcome_of
from .options import Options
from .verdict import Outcome, Subject, Verdict

# The negative seed is not the negation of another one, since `random.Random` drops the sign.
_NEGATIVE, _LARGE, _HUGE = -1_234_567, (1 << 31) - 1, (1 << 63) - 25
_TICKS, _RADIUS = 20, 1


def judge_seeds(
    subject: Subject,
    make: Any,
    options: Options,
    defaulted: frozenset[str],
    seeds: object,
    ticks: Any,
    radius: Any,
) -> Verdict:
    """Return the verdict on whether each seed's output repeats, and differs from other seeds'.

    The user's factory `make` runs twice for each of `seeds`, a list or a count. `ticks` (20 if
    None) sizes a simulation, and `radius` (1 if None) a world. `defaulted` names the arguments that
    came from `with_defaults`, and not from the call itself.
    """
    chosen, optional = _seeds(seeds)
    # A size from `with_defaults` does not say which kind of thing `make` builds.
    has_ticks = ticks is not None and "ticks" not in defaulted
    has_radius = radius is not None and "radius" not in defaulted
    stepped = has_ticks or options.step is not None or options.state is not None
    if stepped and has_radius:
        raise ValueError("give radius for a world, or ticks, step and state for a simulation")
    options = options._replace(
        seed=chosen[0],
        seeds=chosen[:1],
        ticks=_TICKS if ticks is None else ticks,
        radius=_RADIUS if radius is None else radius,
    )
    simulation, world = sources.simulation(make, options), sources.world(make, options)
    source: Source = simulation if stepped else world
    try:
        if not (has_radius or stepped):
            with simulation.open() as sample:
                made = sample.subject
            function = sources.function(make, options)
            source = {"world": world, "simulation": simulation, "function": function}[_kind(made)]
        source = replace(source, defaulted=defaulted)
        return _judge(subject._replace(extent=source.extent), source, chosen, optional)
    except (Aborted, WrongWorld) as error:
        return Verdict(subject._replace(extent=source.extent), outcome_of(error))


def _kind(made: object) -> str:
    """Return "world", "simulation" or "function", judging by what the user's factory has made."""
    if isinstance(made, Managed):
        return made.kinds[0]
    if hasattr(made, "generate"):
        return "world"
    if hasattr(made, "step") or isinstance(made, Episode):
        return "simulation"
    return "world" if callable(made) else "function"


def _seeds(seeds: object) -> tuple[Sequence[Seed], set[int]]:
    """Return the seeds to try, given a list or a count, and the set of those allowed to raise.

    The seeds for a count include a negative and a huge one, which the user's code may refuse.
    """
    if isinstance(seeds, Iterable) and not isinstance(seeds, str | bytes):
        listed = list(dict.fromkeys(seed_of(seed, "seeds") for seed in seeds))
        if len(listed) < 2:
            raise ValueError("seeds must hold at least two different seeds")
        return listed, set()
    number = integer("seeds", seeds, 2, 1_000_000)
    return [0, _LARGE, _NEGATIVE, _HUGE, *range(1, number - 3)][:number], {_NEGATIVE, _HUGE}


def _judge(subject: Subject, source: Source, seeds: Sequence[Seed], optional: set[int]) -> Verdict:
    """Run the user's code twice per seed, and return whether output repeats and differs by seed.

    The result is a `Verdict`. An error is only noted for a seed in `optional`, and raises Aborted
    for any other.
    """
    outputs, refused, seen = {}, [], Seen()
    unstable: dict[Seed, Remark] = {}
    longest = Rows()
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
        longest = max(longest, Rows(rest=dict(enumerate(first.values()))), key=len)
        if moved := next((key for key in first if first[key] != second.get(key)), None):
            topic = "seed's key varies" if source.has_instance else "seed varies"
            unstable[seed] = remark(topic, seed=seed, key=moved)
    require_options_used(source, seen)
    outcome, size = decide_seeds(outputs, unstable), count(len(outputs), "seed")
    if outcome.status == "mismatch":
        outcome = _with_size(outcome, source.extent, longest)
    return Verdict(subject, outcome, digest(outputs), size, remarks=tuple(refused))


def _with_size(outcome: Outcome, extent: Extent, rows: Rows) -> Outcome:
    """Return a failure of `check_seeds` with how much was compared, and a hint to compare more.

    `rows` has the digests of the longest run. A plain function's outcome is returned unchanged.
    """
    if isinstance(extent, Region):
        hints = [remark("more chunks", radius=extent.radius)]
    elif isinstance(extent, Ticks):
        has_ended = extent.last_tick(rows) < extent.ticks
        hints = [] if has_ended else [remark("more ticks", ticks=extent.ticks)]
    else:
        return outcome
    reason = remark("seeds compared", why=outcome.reason, size=extent.size(rows))
    return outcome._replace(reason=reason, evidence=(*outcome.evidence, *hints))


def _rows(source: Source, seen: Seen) -> dict[Key, str]:
    """Run the user's code once, and return the digests of each chunk, tick or seed.

    What the hashing noticed in the output is added to `seen`.
    """
    with source.open() as instance:
        outputs = list(instance.produce())
    for output in outputs:
        seen.add(output.seen)
    return {output.key: output.row for output in outputs}
