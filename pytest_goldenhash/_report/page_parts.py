"""Pieces of the HTML page. They are built as a tree, so users' text can only ever be text."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from .._baseline.extent import Key, count, point
from .._baseline.region import Region
from .lines import printable

Child = Element | str | None
_MAX_SQUARES = 65  # Along each side of the chunk map.
_MAX_GRIDDED = 33
_MAX_LISTED = 6


def tag(name: str, /, *children: Child, **attributes: object) -> Element:
    """`class_` is `class`, and `aria_label` is `aria-label`."""
    spelled = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, spelled)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child is not None and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child is not None:
            element.text = (element.text or "") + child
    return element


def code(text: object) -> Element:
    return tag("code", printable(str(text)))


def pre(text: str) -> Element:
    return tag("pre", "\n".join(printable(line, None) for line in text.strip("\n").split("\n")))


def table(headings: Sequence[str], rows: Sequence[Sequence[Child]]) -> Element:
    head = tag("thead", tag("tr", *(tag("th", text, scope="col") for text in headings)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("table", head, body)


def chunk_map(region: Region, chunks: Sequence[Key], meaning: str) -> Element:
    """The region, with `chunks` filled in."""
    low, side = [at - region.radius for at in region.center], 2 * region.radius + 1
    scale = -(-side // _MAX_SQUARES)
    squares = -(-side // scale)
    filled = np.zeros((squares, squares), np.int8)
    across, down = ((np.array(chunks) - low) // scale).T
    filled[down, across] = 1
    # Each run of squares in a row is one rectangle.
    rows, edges = np.diff(filled, prepend=0, append=0).nonzero()
    runs = zip(rows[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True)
    shapes = "".join(f"M{start} {row}H{end}v1H{start}z" for row, start, end in runs)
    lines = range(1, squares if squares <= _MAX_GRIDDED else 0)
    grid = "".join(f"M{at} 0v{squares}M0 {at}h{squares}" for at in lines)
    summary = f"{len(chunks):,} of {count(side * side, 'chunk')}"
    picture = tag(
        "svg",
        tag("rect", width=squares, height=squares, fill="#e0e0e0"),
        tag("path", d=shapes, fill="#c8480a", class_="differing"),
        tag("path", d=grid, stroke="#fff", stroke_width=squares / 300),
        viewBox=f"0 0 {squares} {squares}",
        width=260,
        height=260,
        role="img",
        aria_label=f"A map that marks {summary}",
    )
    listed = " ".join(map(point, chunks[:_MAX_LISTED]))
    caption = [
        f"Filled: {meaning} ({summary}).",
        f"Chunk x runs from {low[0]} to {low[0] + side - 1} across,",
        f"and z from {low[1]} to {low[1] + side - 1} down.",
        *([f"A square is {scale} by {scale} chunks, filled if any is."] if scale > 1 else []),
        f"{'Among them' if len(chunks) > _MAX_LISTED else 'Marked'}: {listed}",
    ]
    return tag("figure", picture, tag("figcaption", " ".join(caption)), class_="chunks")
