"""A change between an old baseline and today's output, and what explainers find out about it."""

from collections.abc import Mapping
from dataclasses import dataclass

from .._baseline.extent import Comparison, Key
from .._baseline.model import Baseline
from .._changes.diff import Diff
from .._changes.noise import Noise
from .._remark import Remark
from .._sources.scan import Scan
from .._sources.source import Source


@dataclass(frozen=True)
class Change:
    """The baseline may be the check's own, one that a capture replaces, or a revision's."""

    source: Source
    old: Baseline
    scanned: Scan
    comparison: Comparison


@dataclass(frozen=True)
class OldContent:
    packed: Mapping[Key, bytes]
    remarks: tuple[Remark, ...] = ()  # They say why some is lacking.


@dataclass(frozen=True)
class Explanation:
    """All that the reports say about a change."""

    comparison: Comparison | None  # None if the two sides are not of the same world.
    diff: Diff | None = None
    noise: Noise | None = None
    remarks: tuple[Remark, ...] = ()
    revision: str = ""  # The old baseline is that of this revision.
