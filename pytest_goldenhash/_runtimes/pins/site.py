"""A site: a line at which a factor enters, with the calls that led there."""

from typing import NamedTuple

Line = tuple[str, int]


class Site(NamedTuple):
    verb: str  # What happens there: "drawn", "iterated".
    lines: tuple[Line, ...]  # Innermost first.
    made: Line | None = None  # Where the set that is iterated was made.
    subject: str = ""  # What it happens to, if that has a name, as a variable has.
