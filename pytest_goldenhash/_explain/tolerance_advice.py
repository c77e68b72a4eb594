"""Advises on tolerances: which would cover float noise, and whether a given one is of any use."""

import platform
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._baseline.extent import Comparison
from .._changes.noise import Noise
from .._changes.number_paths import floats_in, integer_parts
from .._changes.unfold import view
from .._hashing.rules import Tolerance, spelled
from .._remark import Remark, remark
from .._sources.source import SINGLE
from .._system.best_effort import best_effort
from .original import Original

_MOST_READ, _MOST_BYTES = 16, 1 << 20  # Of content, whose floats stand for the whole output's.
_MOST_HIDDEN = 0.02  # The share of a field's floats that an advised `atol` may exceed.


class Floats(NamedTuple):
    """A summary of an output's floats, kept for advice on tolerances once the content is gone."""

    may_differ: bool = True  # A layer or field that differs has floats, or its content is unknown.
    lows: Mapping[str, float] = {}  # For each field, a size that hardly any float is under.


def floats_of(original: Original, comparison: Comparison) -> Floats:
    """Summarise a mismatched output's floats: how small they get, and whether any may differ.

    Sizes are taken by field, from a sample. `comparison` says which fields differ from the
    baseline.
    """
    sizes: dict[str, list[NDArray[Any]]] = defaultdict(list)
    for content in _read(original.scanned.contents.values()):
        for names, floats in floats_in(content, SINGLE):
            sizes[names[0]].append(_sizes(floats))
    joined = {name: np.concatenate(parts) for name, parts in sizes.items()}
    lows = {name: _low(found) for name, found in joined.items() if len(found)}
    differing = differing_parts(comparison)
    is_named = bool(differing) and "..." not in differing
    may_differ = bool(differing & sizes.keys() if is_named else sizes)
    return Floats(may_differ or not original.scanned.contents, lows)


def _low(sizes: NDArray[Any]) -> float:
    """Return the value that only the smallest 2% of `sizes` lie under.

    `np.quantile` would be slow on few values.
    """
    rank = int(_MOST_HIDDEN * (len(sizes) - 1))
    return float(np.partition(sizes, rank)[rank])


def differing_parts(comparison: Comparison) -> set[str]:
    """Return the names of the parts of an output that differ from the baseline.

    For chunks they are layers (named arrays). For states they are the fields that differ at the
    first differing tick or seed.
    """
    layers = [name for name, differing in comparison.layers.items() if differing]
    return {*layers, *comparison.divergence.fields} - {"", SINGLE, "#items"}


def float_advice(
    noise: Noise | None,
    floats: Floats,
    decimals: int | None,
    *,
    by_processor: bool,
    machine: Sequence[str],
    may_be_noise: bool,
) -> list[Remark]:
    """Return advice for a mismatch that float noise may explain, such as a tolerance to pass.

    `noise` is None if the old values are unknown. `by_processor` says that the CPU's maths was
    proved to be a cause. `machine` names what differs between this machine and the baseline's.
    `decimals` is the number of places to which the check rounds floats, if it does. Unless
    `may_be_noise`, no wider tolerance is advised.
    """
    here = f"{sys.platform}-{platform.machine().lower()}"
    topic = "pass a tolerance" if decimals is None else "replace decimals"
    if noise and decimals is not None and noise.only_floats and noise.largest < 1.5 / 10**decimals:
        finer = {"atol": float(f"1e{-decimals - 2}")}
        return [remark("one rounding step"), _advice(topic, [finer], floats)]
    if may_be_noise and noise and noise.stays_small:
        found = "sampled noise" if noise.is_sampled else "small noise"
        return [remark(found, largest=noise.largest), _advice(topic, noise.tolerances, floats)]
    if may_be_noise and noise and noise.starts_small:
        return [remark("growing noise", variant=here)]
    if not (by_processor or machine):
        return []
    if not (floats.may_differ and may_be_noise):
        if by_processor:
            return [remark("processor decides", variant=here)]
        return [remark("machine may decide", variant=here, machine=list(machine))]
    if noise is None:
        return [remark("perhaps floats", variant=here)]
    return [remark("noise grew" if by_processor else "noise may have grown", variant=here)]


def _advice(topic: str, tolerances: Iterable[dict[str, float]], floats: Floats) -> Remark:
    """Return a message that advises the first of `tolerances` that would not hide real values.

    Each is a dict of keyword arguments, whose `atol` must be below nearly all floats of every
    field. `topic` names the message. If none qualifies, the message says that no tolerance is safe.
    """
    swamped: list[str] = []
    for given in tolerances:
        swamped = sorted(name for name, low in floats.lows.items() if low <= given.get("atol", 0))
        if not swamped:
            return remark(topic, options=Tolerance.of(**given).as_code())
    return remark("no safe tolerance", fields=swamped)


def tolerance_warnings(original: Original) -> Iterator[Remark]:
    """Yield a warning for each tolerance that applies to no number, or would hide real values.

    The latter is an `atol` that is at least as large as most of a field's nonzero floats.
    """
    if (tolerance := original.source.rules.tolerance) is None:
        return
    for option, sizes in tolerance.options.items():
        if option in original.source.defaulted:  # A default is meant for other checks too.
            continue
        if idle := [name for name, _ in sizes if name not in original.scanned.seen.reached]:
            if idle == [None]:
                yield _idle_warning(option, original.scanned.samples.values())
            else:
                yield remark("names idle", option=option, names=list(map(repr, idle)))
    counts = []
    with best_effort():  # Content may be too large to unpack.
        counts = _hidden(original.scanned.samples.values(), tolerance)
    for name, hidden, total in counts:
        if 2 * hidden > total:
            yield remark("values under atol", field=name, hidden=hidden, total=total)


def _idle_warning(option: str, contents: Iterable[bytes]) -> Remark:
    """Return the warning that a tolerance `option`, such as `atol`, found no floats to apply to.

    If the packed outputs `contents` have a field of integers, the warning suggests naming it.
    """
    with best_effort():  # Content may be too large to unpack.
        for content in _read(contents):
            if name := next(integer_parts(content, SINGLE), None):
                return remark("integers unnamed", option=option, field=spelled(name))
    return remark("tolerance idle", option=option)


def _hidden(contents: Iterable[bytes], tolerance: Tolerance) -> list[tuple[str, int, int]]:
    """Return (field name, floats no larger than `atol`, all floats) as counts for each field.

    Only finite, nonzero floats count, in a sample of the packed outputs `contents`.
    """
    hidden, totals = Counter[str](), Counter[str]()
    if not tolerance.absolute:
        return []
    for content in _read(contents):
        for names, floats in floats_in(content, SINGLE, tolerance.names):
            if bounds := tolerance.bounds(*names):
                sizes = _sizes(floats)
                hidden[names[0]] += int((sizes <= bounds.absolute.noise).sum())
                totals[names[0]] += len(sizes)
    return [(name, hidden[name], total) for name, total in sorted(totals.items())]


def _sizes(floats: NDArray[Any]) -> NDArray[np.float64]:
    """Return the absolute values of the floats that are finite and not zero."""
    sizes: NDArray[np.float64] = np.abs(floats[np.isfinite(floats) & (floats != 0)], dtype=float)
    return sizes


def _read(contents: Iterable[bytes]) -> Iterator[Any]:
    """Unpack an evenly spread sample of the packed outputs, starting with the first."""
    packed = list(contents)
    step = max(len(packed) // _MOST_READ, sum(map(len, packed)) // _MOST_BYTES) + 1
    return map(view, packed[::step])
