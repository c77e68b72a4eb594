"""What a child is to do on reaching the check, as data that the parent writes."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .._baseline.extent import Key


class Step(NamedTuple):
    """One action on the generator or simulation under test, or on a second one beside it.

    `build` calls `make`, with another seed unless `number` is 0. `run` produces `keys` in order,
    or every key if there are none. `race` produces them on `number` threads. `mark` notes the state
    of the program, and watches the parts in `names` for the lines that change them. `undo` puts
    back those in `names`, or all if there are none. `vary` switches the pins in `names` to the
    setting `number`.
    """

    do: Literal["build", "run", "race", "mark", "undo", "vary"]
    keys: tuple[Key, ...] = ()
    number: int = 0
    second: bool = False  # The second one's rows are not reported, and its errors are ignored.
    names: tuple[str, ...] = ()


Plan = tuple[Step, ...]


def afresh(keys: Iterable[Key]) -> Plan:
    return Step("build"), Step("run", tuple(keys))
