"""The extent of each kind of check."""

from collections.abc import Mapping

from .chunks import ChunkSet, Region
from .extent import Extent
from .seeds import Seeds
from .ticks import OneValue, Ticks

_ALL: list[type[Extent]] = [Region, ChunkSet, Ticks, OneValue, Seeds]


def extent_class(header: Mapping[str, str]) -> type[Extent] | None:
    """Of the header's kind, the one that lacks the fewest lines."""
    fitting = [extent for extent in _ALL if extent.kind == header["kind"]]
    return min(fitting, key=lambda extent: len({*extent.required} - {*header}), default=None)


def extent_of(header: Mapping[str, str]) -> Extent:
    extent = extent_class(header)
    assert extent is not None
    return extent.from_header(header)
