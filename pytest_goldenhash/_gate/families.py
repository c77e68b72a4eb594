"""Checks of one piece of code that fail in one way are a family, which is diagnosed once."""

from dataclasses import replace
from typing import Any

from .._diagnosis.model import Findings
from .._result import Verdict
from .._sources.source import Source
from .model import Check

_PLACING = ("seed", "center", "radius", "ticks", "variant")


def place_of(source: Source) -> str:
    identity = source.identity()
    return ", ".join(f"{key} {identity[key]}" for key in _PLACING if key in identity)


def family_of(check: Check, nodeid: str, *symptoms: object) -> str:
    """The same in every worker."""
    make: Any = getattr(check.source.make, "func", check.source.make)  # Within a partial.
    name = getattr(make, "__qualname__", "")
    if name and not (name.endswith("<lambda>") and check.is_named):  # Each test writes its own.
        line = getattr(getattr(make, "__code__", None), "co_firstlineno", 0)
        maker = f"{getattr(make, '__module__', '')}.{name}:{line}"
    elif check.source.is_program:
        maker = repr(make.argv)
    else:
        maker = check.name if check.is_named else nodeid.partition("[")[0]
    return repr((check.source.extent.kind, maker, sorted(check.tolerate), *symptoms))


def inherited(first: Verdict, own: Findings) -> Findings:
    """For a later check. That `first` repeats says nothing of whether this one does."""
    name = f"{first.name} ({first.place})" if first.place else first.name
    causes = [
        replace(cause, evidence=f"shown for {name}: {cause.evidence}", key=None)
        for cause in first.findings.causes
    ]
    note = f"it was not diagnosed on its own, since {name} fails in the same way"
    return Findings(tuple(causes) or own.causes, notes=(note,))
