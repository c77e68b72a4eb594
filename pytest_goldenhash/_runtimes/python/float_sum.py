"""Since Python 3.12, sum() of floats compensates for rounding, and so gives other last bits."""

import math
import operator
import sys
from collections.abc import Iterable
from functools import reduce
from itertools import chain, islice
from typing import Any

from ..lever import Lever
from ..pins import frames
from ..pins.pin import Pin
from ..pins.standin import replace

_MOST_ITEMS = 2_000_000  # More would have to be held in memory.
_COMPENSATES = sys.version_info >= (3, 12)


def _compensated(items: list[Any], start: Any) -> float:
    """Neumaier's method, with integers added as they come."""
    total, lost = float(start), 0.0
    for item in items:
        following = total + item
        if type(item) is float:
            larger, smaller = (total, item) if abs(total) >= abs(item) else (item, total)
            lost += (larger - following) + smaller
        total = following
    return total + lost if math.isfinite(lost) else total


def _install(pin: Pin) -> None:
    real = sum

    def pinned_sum(iterable: Iterable[Any], /, start: Any = 0) -> Any:
        if not frames.watched(sys._getframe(1)):
            return real(iterable, start)
        rest = iter(iterable)
        if len(items := list(islice(rest, _MOST_ITEMS))) == _MOST_ITEMS:
            return real(chain(items, rest), start)
        result = real(items, start)
        if type(result) is not float or not {int, float}.issuperset(map(type, [start, *items])):
            return result
        other = reduce(operator.add, items, start) if _COMPENSATES else _compensated(items, start)
        touch = pin.touch("floats summed") if other != result else None
        return other if touch and touch.setting else result

    replace("builtins", "sum", pinned_sum)


LEVER = Lever("environment", part="sum", install=_install, ubiquitous=True, often_meant=True)
