"""The baselines that one check has for other kinds of machine."""

from collections.abc import Callable, Iterator
from pathlib import Path

from .._baseline import naming
from .._baseline.comparison import conflicts
from .._baseline.extent import Row
from .._baseline.model import Baseline, unescape
from .._baseline.reading import Corrupt
from .model import Context

_MOST = 12
Gives = Callable[[Baseline], bool]  # Whether today's output matches a baseline.


def when_missing(path: Path, context: Context, new: Baseline, gives: Gives) -> Iterator[Row]:
    for label, same in _others(path, context, new, gives):
        yield "variants", f"{label}: this output {'equals it' if same else 'differs from it'}"


def when_replaced(path: Path, context: Context, new: Baseline, gives: Gives) -> Iterator[Row]:
    if behind := [label for label, same in _others(path, context, new, gives) if not same]:
        advice = "capture each on its own machine, or accept its .new file from CI"
        yield "warning", f"these variants are now out of date: {', '.join(behind)}; {advice}"


def _others(
    path: Path, context: Context, new: Baseline, gives: Gives
) -> Iterator[tuple[str, bool]]:
    family = naming.without_variant(path.name)
    names = [n for n in context.namesakes(path) if naming.without_variant(n) == family]
    for name in [name for name in names if name != path.name][:_MOST]:
        try:
            other = context.read(path.with_name(name))
        except Corrupt:
            continue
        if other is not None:
            comparable = other.format == new.format and not conflicts(
                other, new.identity, ["variant"]
            )
            label = unescape(other.identity.get("variant", "(no variant)"))
            yield label, comparable and gives(other)
