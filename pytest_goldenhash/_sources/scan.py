"""Run a source from end to end, and gather its rows and as much content as is called for."""

from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from dataclasses import dataclass

from .._baseline.extent import Key, Region, describe
from .._baseline.model import Baseline, DigestRows
from .._baseline.store import MAX_BASELINE, Draft
from .layers import describe_layout, layout_identity
from .source import Aborted, Layout, Source

MAX_DIFFERING = 33 * 33  # Chunks whose content is kept for the report, nearest first.

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Scan:
    baseline: Baseline  # With no provenance yet.
    layout: Layout | None
    contents: Mapping[Key, bytes]
    omitted: Collection[str] = ()


def scan(
    source: Source,
    name: str,
    format: str,
    *,
    expected: Baseline | None = None,
    draft: Draft | None = None,
    keep_all: bool = False,
    progress: Progress | None = None,
) -> Scan:
    """Keeps the content that differs from `expected`, and hands `draft` all that it will take."""
    extent, total = source.extent, len(source.extent)
    world = isinstance(extent, Region)
    contents: dict[Key, bytes] = {}
    omitted: set[str] = set()
    places, room = (MAX_DIFFERING if world else 1), MAX_BASELINE

    def wanted(key: Key) -> str | None:
        if keep_all or (draft is not None and draft.wants_more):
            return ""
        return expected[key] if expected is not None and places and room > 0 else None

    rows: DigestRows | list[str] = [] if world else [""] * total
    first: tuple[Key, Layout | None] | None = None
    with closing(source.produce(wanted)) as outputs:
        for done, (key, row, content, layout, left_out) in enumerate(outputs, 1):
            omitted.update(left_out)
            if first is None:
                first = key, layout
                rows = rows if layout is None else DigestRows(total, len(layout.layers))
            elif layout != first[1]:
                raise _uneven(key, layout, *first)
            rows[extent.slot(key)] = row
            if content is not None:
                if draft is not None:
                    draft.add(key, content)
                if keep_all:
                    contents[key] = content
                elif expected is not None and places and room > 0 and expected[key] != row:
                    contents[key] = content
                    places, room = places - 1, room - len(content)
            if progress is not None:
                progress(done, total)
    assert first is not None
    identity = source.identity() | {"name": name} | (layout_identity(first[1]) if first[1] else {})
    same = expected is not None and expected.rows == rows
    recorded = expected.combined if expected is not None and same else None
    return Scan(Baseline(format, identity, {}, extent, rows, recorded), first[1], contents, omitted)


def _uneven(key: Key, layout: Layout | None, first: Key, usual: Layout | None) -> Aborted:
    assert layout is not None
    assert usual is not None
    advice = '; if keys may vary, nest them in one layer, as {"layer": {...}}'
    return Aborted(
        f"{describe('world', key)} has {describe_layout(layout)}, "
        f"but {describe('world', first)} has {describe_layout(usual)}"
        + (advice if layout.size is None and usual.size is None else ""),
        key=key,
    )
