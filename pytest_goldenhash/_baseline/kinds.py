"""The extent of each kind of check."""

from collections.abc import Mapping

from .extent import Extent
from .region import Region
from .ticks import OneValue, Ticks

_ALL: list[type[Extent]] = [Region, Ticks, OneValue]
EXTENTS: dict[str, type[Extent]] = {extent.kind: extent for extent in _ALL}


def extent_of(header: Mapping[str, str]) -> Extent:
    return EXTENTS[header["kind"]].from_header(header)
