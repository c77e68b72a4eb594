"""The diagnosis file: the report at full length, then a dump of the first differing output."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from .._baseline.extent import Key, describe
from .._changes.diff import SAMPLE
from .._changes.dump import dump_cells, dump_value
from .._result import Verdict
from .changes import Row, diff_rows, sample_lines
from .text import drift_rows, finding_rows, headline, layout, word
from .where import where_rows

MAX_DUMP = 200_000  # Lines for each layer.
_TITLES = {
    True: (
        "repeat-generation {}: {} generated twice in a row",
        "fresh state {}: {} after reset, against the scan",
    ),
    False: ("repeat runs {}: {}", "save and load {}: {}, against the unbroken run"),
}


def ending(kind: str, key: Key) -> str:
    if kind == "world":
        return f".diag-c{key[0]}x{key[1]}.txt"
    return f".diag-t{key[0]}.txt" if kind == "simulation" else ".diag-value.txt"


def diagnosis_file(verdict: Verdict, key: Key, content: Any, min_y: int | None) -> str:
    """`content` is unpacked, or None if it was not kept."""
    kind, basics = verdict.kind, verdict.basics
    rows: list[Row] = [("baseline", verdict.path or "")]
    if verdict.comparison is not None:
        rows += where_rows(kind, verdict.comparison)
    rows += [*drift_rows(verdict.drift, verdict.same), *(("note", n) for n in basics.notes)]
    parts = [layout(headline(verdict), rows)]
    for title, trial in zip(_TITLES[kind == "world"], (basics.repeat, basics.fresh), strict=True):
        if trial is not None:
            lines = sample_lines(trial.diff, kind, 4 * SAMPLE, "against") if trial.diff else []
            place = describe(kind, basics.key or key)
            parts.append(layout(title.format(word(trial), place), (("", line) for line in lines)))
    if found := list(finding_rows(verdict)):
        parts.append(layout("experiments", found))
    if verdict.diff is not None:
        parts.append(layout("against the baseline", diff_rows(verdict.diff, kind, 4 * SAMPLE)))
    if content is not None:
        parts += _dumps(kind, key, content, min_y)
    return "\n\n".join(parts) + "\n"


def _dumps(kind: str, key: Key, content: Any, min_y: int | None) -> Iterator[str]:
    place = describe(kind, key)
    if min_y is not None:
        yield _dump(
            f"{place}, blocks (x y z name, without air)", dump_cells(content["blocks"], min_y)
        )
        yield _dump(f"{place}, biomes (x y z name)", dump_cells(content["biomes"], min_y, 4))
        others = (name for name in content if name not in ("blocks", "biomes"))
        yield from (_dump(place, dump_value(name, content[name])) for name in others)
    elif kind == "world":
        yield from (_dump(place, dump_value(name, layer)) for name, layer in content.items())
    else:
        yield _dump(place, dump_value("state" if kind == "simulation" else "value", content))


def _dump(title: str, lines: Iterator[str]) -> str:
    kept = list(islice(lines, MAX_DUMP))
    cut = [f"(cut at {MAX_DUMP:,} lines)"] if next(lines, None) is not None else []
    return "\n".join([f"dump of {title}", *kept, *cut])
