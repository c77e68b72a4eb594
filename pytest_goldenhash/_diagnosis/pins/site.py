"""A site: a line at which a factor enters, with the calls that led there."""

import json
from typing import NamedTuple

Line = tuple[str, int]


class Site(NamedTuple):
    verb: str  # What happens there: "drawn", "iterated".
    lines: tuple[Line, ...]  # Innermost first.
    made: Line | None = None  # Where the set that is iterated was made.
    subject: str = ""  # What it happens to, if that has a name, as a variable has.

    def dumps(self) -> str:
        return json.dumps(self)

    @classmethod
    def loads(cls, text: str) -> "Site":
        verb, lines, made, subject = json.loads(text)
        return cls(verb, tuple(map(tuple, lines)), made and tuple(made), subject)
