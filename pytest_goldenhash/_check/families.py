"""Checks of one piece of code that fail in one way are a family, which is diagnosed once."""

from typing import Any

from .._explain.findings import Explanation, Findings
from .._remark import remark
from .._sources.source import OwnProcesses
from .model import Check
from .verdict import Subject


def inherited(first: Subject, found: Findings, own: Findings) -> Findings:
    """Return the findings for a later check. That the first repeats says nothing of it."""
    name = f"{first.name} ({first.place})" if first.place else first.name
    causes = tuple(cause._replace(key=None, shown_for=name) for cause in found.causes)
    return Findings(causes or own.causes, remarks=(remark("like another", name=name),))


def family_of(check: Check, nodeid: str, *symptoms: object) -> str:
    """Return the family's id, which is the same in every worker."""
    make: Any = getattr(check.source.make, "func", check.source.make)  # Look within a partial.
    name = getattr(make, "__qualname__", "")
    if name and not (name.endswith("<lambda>") and check.is_named):  # Each test writes its own.
        line = getattr(getattr(make, "__code__", None), "co_firstlineno", 0)
        maker = f"{getattr(make, '__module__', '')}.{name}:{line}"
    elif isinstance(make, OwnProcesses):
        maker = repr(make.argv)
    else:
        maker = check.name if check.is_named else nodeid.partition("[")[0]
    return repr((check.source.extent.kind, maker, sorted(check.tolerate), *symptoms))


def likeness(change: Explanation | None) -> object:
    """Return what two changes must share to be alike: where they lie, and their kind and size."""
    if change is None or (comparison := change.comparison) is None:
        return None
    where, noise = comparison.divergence, change.noise
    layers = [name for name, differing in comparison.layers.items() if differing]
    kind = noise and (noise.starts_small, noise.stays_small, noise.only_floats)
    return layers, where.system, where.fields, comparison.ends is None, kind
