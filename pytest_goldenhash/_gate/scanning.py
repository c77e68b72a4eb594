"""A check's scan, with the store's share in it and the edges that a tolerance is to use."""

import time
from dataclasses import replace

from .._baseline.comparison import FROM_OUTPUT, conflicts
from .._baseline.model import Baseline
from .._baseline.store import Draft
from .._sources.scan import Scan, scan
from .._sources.source import Source
from .._system.fake_files import files_of_the_test
from .model import Check, Context


def first_scan(
    check: Check, context: Context, old: Baseline | None, *, capturing: bool
) -> tuple[Scan, float, Source]:
    """Also returns its seconds, and a source that knows the rows which it gave."""

    def comparable(other: Baseline | None) -> Baseline | None:
        unknown = (*FROM_OUTPUT, "name")
        return other if other and not conflicts(other, check.source.identity(), unknown) else None

    start, source = time.monotonic(), check.source
    expected, earlier = comparable(old), context.earlier_rows
    for known in (comparable(earlier), expected)[:: 1 if capturing else -1]:
        source = source.knowing(known) if known else source
    scanned = _scan(replace(check, source=source), context, expected, capturing)
    seconds, new = time.monotonic() - start, scanned.baseline
    repeats_earlier = earlier is not None and earlier.rows == new.rows
    if capturing and old is not None and keeps_some_edges(new, old) and not repeats_earlier:
        cleared = replace(check, source=with_clear_edges(source))
        scanned, source = _scan(cleared, context, expected, capturing), check.source
    return scanned, seconds, source.knowing(scanned.baseline)


def scan_again(source: Source, name: str) -> Baseline:
    with files_of_the_test():
        return scan(source, name).baseline


def keeps_some_edges(new: Baseline, old: Baseline) -> bool:
    """Whether a file is to be replaced by one that may have edges chosen for other values."""
    return "atol" in new.identity and new.identity == old.identity and new.rows != old.rows


def with_clear_edges(source: Source) -> Source:
    """The promise of a tolerance is about the output that a file was made from."""
    return replace(source, known=replace(source.known, clear=True))


def _scan(check: Check, context: Context, expected: Baseline | None, capturing: bool) -> Scan:
    source, store, extent = check.source, context.store, check.source.extent
    draft, combined = None, None
    if store and (capturing or (expected is not None and not store.has(expected.combined))):
        draft = Draft(store, extent.most_stored, spread=not extent.any_order)
    try:
        with context.progress(check.name, extent.unit) as progress, files_of_the_test():
            scanned = scan(
                source,
                check.name,
                expected=expected,
                draft=draft,
                keep_all=check.deep,
                progress=progress,
                stored=lambda: store.keys(expected.combined) if store and expected else (),
                ask_again=not capturing,
            )
        combined = scanned.baseline.combined
    finally:
        if draft is not None:
            draft.close(combined)
    return scanned
