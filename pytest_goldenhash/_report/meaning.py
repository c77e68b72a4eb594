"""Describes how a check's output has changed, in words and as JSON.

That covers renamed attributes (the layout), the terrain's height (the ground), and how often each
name occurs (the census).
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._baseline.extent import Extent, count, point
from .._changes.census import Census, Count, Ground
from .._explain.findings import Explanation, LayoutChange
from .._system.secrets import masked
from .change_lines import diff_lines, what_differs, where_lines
from .lines import TextLine
from .remarks import listed

_MOST_COUNTS, _MOST_RENAMINGS = 6, 6
_BANDS = 16  # A plot by height has so many characters.


def summary(extent: Extent, change: Explanation) -> str:
    """Return a headline's phrase for a change in output, such as "3 of 81 chunks differ"."""
    if change.comparison is None:
        return "the two baselines cannot be compared"
    if change.new_keys and not change.comparison.keys:
        gained = count(change.new_keys, f"new {extent.unit}")
        return f"the cover has {gained}, and no change was seen in the old ones"
    if not change.comparison.keys:
        return "nothing differs under today's settings"
    if change.layout is None or change.layout.moved:
        return what_differs(extent, change.comparison)
    if unchecked := change.layout.unchecked:
        return f"the layout differs, and {count(unchecked, extent.unit)} could not be compared"
    where = f" in any {extent.unit}" if len(extent) > 1 else ""
    return f"only the layout differs: no value moved{where}"


def change_lines(extent: Extent, change: Explanation, *, brief: bool = False) -> Iterator[TextLine]:
    """Yield `(label, text)` lines on how the output changed, most important first.

    `brief` gives the shorter form that is shown when a baseline is replaced.
    """
    if change.ground and change.ground.columns:
        yield "ground", ground_text(change.ground)
    if (
        change.comparison
        and change.comparison.keys
        and not brief
        and (change.layout is None or change.layout.moved)
    ):
        yield from where_lines(extent, change.comparison)
    if change.census and change.census.biomes and extent.cover:
        yield "biomes", _biomes_text(change.census)
    if change.census:
        yield from _census_lines(extent, change.census, 3 if brief else _MOST_COUNTS)
    if change.ground and not change.ground.columns and not brief:
        yield "ground", "unchanged"
    if change.diff and brief:
        yield from [line for line in diff_lines(change.diff, 1) if line[0] != "axes"][:3]
    elif change.diff:
        yield from diff_lines(change.diff, 4)
    if change.layout:
        yield from (("layout", line) for line in _layout_lines(change.layout))


def ground_text(ground: Ground) -> str:
    moves = (("rose", ground.risen, ground.rose), ("fell", ground.fallen, ground.fell))
    said = [f"{verb} by up to {most:,} in {count(n, 'column')}" for verb, n, most in moves if n]
    return f"{' and '.join(said)}, most at {point(ground.at)}"


def _biomes_text(census: Census) -> str:
    shown = census.biomes[:_MOST_COUNTS]
    said = [f"{name.removeprefix('minecraft:')[:100]} {chunks:,}" for name, chunks in shown]
    if rest := len(census.biomes) - len(shown):
        said.append(f"and {rest:,} more")
    return f"changed chunks in {', '.join(said)}"


def count_text(each: Count, *, is_whole: bool = True) -> str:
    """Return a name's old and new count as text, such as "1,460 -> 730 (-50%)".

    The part in brackets is left out unless `is_whole`: the counts stand for all the output.
    """
    share = f"{each.now / each.was - 1:+.0%}" if each.was else "new"
    counts = f"{each.was:,} -> {each.now:,}"
    if not is_whole or share in ("+0%", "-0%"):
        return counts
    return f"{counts} ({share if each.now else 'gone'})"


def counts_all(extent: Extent, census: Census) -> bool:
    """Tell whether the counts of names in `census` can stand for all of a check's output.

    They cannot if a search chose the check's chunks or seeds (`cover=`) and only some were counted.
    """
    return not extent.cover or census.counted >= len(extent)


def name_text(each: Count) -> str:
    layer = "" if each.layer in ("blocks", "value") else f" in {each.layer}"
    return each.name.removeprefix("minecraft:")[:100] + layer


def leading(census: Census, most: int = _MOST_COUNTS) -> list[Count]:
    """Return old and new counts of up to `most` names, such as block types, most changed first.

    Names that appeared or vanished are preferred, but half of `most` is kept for the others.
    """
    counts = census.blocks or census.names
    others = [each for each in counts if each.was and each.now][: most // 2]
    rest = [each for each in counts if each not in others][: most - len(others)]
    return sorted([*rest, *others], key=counts.index)


def _census_lines(extent: Extent, census: Census, most: int) -> Iterator[TextLine]:
    counts = census.blocks or census.names
    shown = leading(census, most)
    is_whole = counts_all(extent, census)
    said = [f"{name_text(each)} {count_text(each, is_whole=is_whole)}" for each in shown]
    for each, text in zip(shown, said, strict=True):
        yield "census", f"{text:<{min(72, max(map(len, said)))}}  {_plot(each)}".rstrip()
    rest = [f"and {len(counts) - len(shown):,} more"] if len(counts) > len(shown) else []
    if counts and not extent.adds_up:
        rest.append("counted at that tick")
    elif counts and census.counted < len(extent):
        rest.append(f"counted in {census.counted:,} of the {count(len(extent), extent.unit)}")
    if rest:
        yield "census", "; ".join(rest)


def _plot(each: Count) -> str:
    """Return a one-line plot of how a block type's count changed by height, or "" if unknown.

    A band of heights shows "+" for more, "-" for fewer, "." for as many, and a space for none.
    """
    if not each.by_height:
        return ""
    bands = np.array_split(np.array(each.by_height), min(_BANDS, len(each.by_height)))
    sums = (band.sum(axis=0)[1:] for band in bands)
    marks = "".join(_plot_mark(was, now) for was, now in sums)
    return f"y {each.by_height[0][0]} [{marks}] {each.by_height[-1][0]}"


def _plot_mark(was: int, now: int) -> str:
    if now == was:
        return "." if now else " "
    return "+" if now > was else "-"


def _layout_lines(layout: LayoutChange) -> Iterator[str]:
    """Yield lines on the attributes that were added, removed or renamed."""
    owners: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for each in layout.renamings:
        owners[each.was, each.now] += [each.owner.lstrip("#")]
    said = []
    for (was, now), classes in owners.items():
        if len(classes) == 1:
            name = f"{classes[0]}.{was or now}"
        else:
            name = f"{was or now} of {listed(classes)}"
        if not was:
            said.append(f"{name} added")
        elif now:
            said.append(f"{name} renamed to {now}")
        else:
            said.append(f"{name} removed")
    if len(said) > _MOST_RENAMINGS:
        said[_MOST_RENAMINGS:] = [f"and {len(said) - _MOST_RENAMINGS:,} more"]
    if layout.moved:
        yield f"also changed: {', '.join(said)}"
    else:
        yield from said


def meaning_json(change: Explanation | None) -> dict[str, Any]:
    counts = change.census.names if change and change.census else ()
    biomes = change.census.biomes if change and change.census else ()
    ground = change and change.ground
    return {
        "census": [{"layer": c.layer, "name": c.name, "was": c.was, "now": c.now} for c in counts],
        "biomes": {masked(name): chunks for name, chunks in biomes},
        "ground": ground and {"columns": ground.columns, "rose": ground.rose, "fell": ground.fell},
    }
