"""Runs the user's code over all of a check's chunks, ticks or seeds, and gathers the digests."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from .._baseline.baseline import Baseline, escape
from .._baseline.extent import Extent, Key
from .._baseline.store import MAX_BASELINE, Draft
from .._hashing.rules import Seen
from . import older_files
from .aborting import Aborted
from .layers import describe_layout, layout_identity
from .samples import Samples
from .source import Instance, Layout, Output, Source, always

if TYPE_CHECKING:
    from .holdings.inventory import Inventory

_SPREAD, _NEAR = 32, 3
_QUICK = 0.25  # Seconds. A slower function is not asked again: it has no instance to keep state.
Progress = Callable[[int, int], None]


class Scan(NamedTuple):
    """The result of one run of a check: its digests as a baseline, and the output that was kept."""

    baseline: Baseline  # With no provenance yet.
    layout: Layout
    contents: Mapping[Key, bytes]
    seen: Seen = Seen()
    # The first chunk that differs from its baseline, as the scan's own generator gave it twice more
    # before it was closed; or what that raised.
    asked_again: Sequence[Output] | BaseException = ()
    # The content that a new file takes its numbers from. Unless the scan `is_sampled`, it is only
    # that of keys that differ.
    samples: Mapping[Key, bytes] = {}
    is_sampled: bool = False
    inventory: "Inventory | None" = None  # The names in a sampled world or cover.


def scan(
    source: Source,
    name: str,
    *,
    expected: Baseline | None = None,
    draft: Draft | None = None,
    keep_all: bool = False,
    progress: Progress | None = None,
    stored: Callable[[], Sequence[Key]] = tuple,
    ask_again: bool = True,
    sampling: bool = False,
) -> Scan:
    """Run the user's code for all its chunks, ticks or seeds, and return the digests as a `Scan`.

    `name` is the check's. Output that differs from the baseline `expected` is kept, up to a limit;
    `keep_all` keeps all. Output also goes into `draft`, a new entry in the local cache, while that
    has room. `progress` is called with (done, total). `stored` lists the keys whose old output is
    cached. With `ask_again`, the first differing chunk or seed may be generated twice more, to see
    if it repeats. `sampling` gathers the example values and names that a new baseline file records.
    """
    source = source.with_any_keys()
    extent, total = source.extent, len(source.extent)
    contents: dict[Key, bytes] = {}
    seen, samples = Seen(), Samples(extent, None if sampling else expected)
    room, differing, start = MAX_BASELINE, None, monotonic()

    inventory = None
    if sampling and (extent.is_spatial or extent.cover):
        from .holdings.inventory import Inventory

        source, inventory = replace(source, lists_names=True), Inventory()
    first_differing: dict[Key, str] = {}  # So that asking for it again gives this row, if it can.
    source = source.knowing(first_differing)
    # Beyond the diff, a spread of keys shows whether a small difference stays small.
    thinned = expected is not None and extent.most_diffed == 1 and total > 1
    spread = set(expected.spread(_SPREAD)) if expected is not None and thinned else set()

    expected_row = lru_cache(1)((expected or {}).get)  # Each key is looked up twice in a row.

    def has_room(key: Key) -> bool:
        return (len(contents) < extent.most_diffed or key in spread) and room > 0

    def wanted(key: Key) -> str | None:
        if keep_all or (draft is not None and draft.wants_more):
            return ""
        if sampling and samples.wants(key):
            return ""
        return expected_row(key) if has_room(key) or samples.has_numbers(key) else None

    with source.open() as instance, closing(instance.produce(None, wanted)) as outputs:
        for done, output in enumerate(outputs, 1):
            key, row, content, layout, noticed, holding = output
            seen.add(noticed)
            if inventory is not None and holding is not None:
                inventory.add(holding)
            if done == 1:
                first, rows = output, extent.blank_rows(layout.layers)
            elif layout != first.layout:
                raise _uneven(extent, output, first)
            rows[extent.slot(key)] = row
            differs = expected is not None and expected_row(key) != row
            if differs and differing is None:
                differing, first_differing[key] = key, row
                if thinned:  # The store may lack this key, but have one soon after.
                    spread.update(islice((at for at in stored() if at > key), _NEAR))
            if draft is not None:
                draft.offer(key, content)
            if content is not None and (sampling or differs):
                samples.offer(key, content)
            if content is not None and (keep_all or (differs and has_room(key))):
                contents[key] = content
                room -= len(content)
            if progress is not None:
                progress(done, total)
        ask_again &= extent.any_order and (source.has_instance or monotonic() - start < _QUICK)
        again = _ask_again(instance, differing) if differing and ask_again else ()
    require_options_used(source, seen)
    identity = source.identity() | {"name": escape(name)} | layout_identity(first.layout)
    recorded = expected.combined if expected is not None and not differing else None
    version, since = older_files.versions_of(source.format, source.known, seen)
    baseline = Baseline(
        source.format, identity, {}, extent, rows, recorded, version=version, since=since
    )
    return Scan(
        baseline, first.layout, contents, seen, again, samples.contents, sampling, inventory
    )


def require_options_used(source: Source, seen: Seen) -> None:
    """Raise Aborted if the check's `exclude` or tolerance names a field that the output lacks."""
    try:
        if "exclude" not in source.defaulted:
            source.rules.exclude.require_matched(seen.excluded)
    except ValueError as error:
        raise Aborted(str(error)) from None
    if source.rules.tolerance is None:
        return
    for option, sizes in source.rules.tolerance.options.items():
        if option in source.defaulted:
            continue
        if idle := [repr(name) for name, _ in sizes if name not in (None, *seen.tolerated)]:
            raise Aborted(
                f"{option} names {', '.join(idle)}, which is no layer, top-level field or column"
            )


def _ask_again(instance: Instance, key: Key) -> Sequence[Output] | BaseException:
    """Generate the chunk or seed `key` twice more, and return both outputs.

    If that raises, the error is returned instead, so that it cannot hide the first mismatch.
    """
    try:
        return [output for _ in range(2) for output in instance.produce([key], always)]
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Even the test's time limit must not hide the mismatch.
        return error


def _uneven(extent: Extent, odd: Output, first: Output) -> Aborted:
    """Return the error for the chunk `odd`, whose layers or shape differ from the `first` one's."""
    advice = '; if keys may vary, nest them in one layer, as {"layer": {...}}'
    return Aborted(
        f"{extent.describe(odd.key)} has {describe_layout(odd.layout)}, "
        f"but {extent.describe(first.key)} has {describe_layout(first.layout)}"
        + (advice if odd.layout.size is None and first.layout.size is None else "")
    )
