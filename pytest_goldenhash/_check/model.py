"""A check, as a test asks for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from .._baseline.model import Baseline
from .._baseline.reading import Corrupt
from .._sources.source import Source

Mode = Literal["verify", "capture", "auto"]


@dataclass(frozen=True)
class Check:
    source: Source
    name: str
    relative: str  # The baseline's path below the golden folder.
    mode: str
    is_named: bool = False  # The test gave the name.
    forced: bool = False  # The test gave the mode, so no option can change it.
    format: str | None = None
    pack: Path | None = None
    meta: Mapping[str, str] = field(default_factory=dict)
    inputs: str | None = None  # The input log's digest.
    deep: bool = False
    stress: bool = False
    tolerate: frozenset[str] = frozenset()

    def source_for(self, found: Baseline | Corrupt | None) -> Source:
        """Return the source in the format that the test names, or else in that of its file."""
        format = self.format or (found.format if found is not None else None)
        return replace(self.source, format=format) if format in self.source.formats else self.source
