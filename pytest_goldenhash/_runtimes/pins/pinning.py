"""How much is pinned. A search starts with what is quick and safe, and pins more if it must."""

from typing import Literal, NamedTuple

from . import frames

SETS = "sets"  # The pin that rewrites modules. Every other pin is named by its factor's key.


class Pinning(NamedTuple):
    on: bool = True
    without: tuple[str, ...] = ()  # Pins that break this check.
    # Beyond the user's own files and those that ran: whose sets, ids and hashes are pinned.
    reach: Literal["no further", "installed packages", "everything"] = "no further"
    # Whether id() and the process id are made up, which breaks code that uses them as they are.
    made_up: bool = False
    last_resorts: bool = False  # Whether such factors are pinned too.

    @property
    def utmost(self) -> bool:
        return self.reach == "everything"

    def has(self, pin: str) -> bool:
        return self.on and pin not in self.without


class InChild:
    """What holds in this process, if it is a pinned child."""

    pinning = Pinning(on=False)
    ran: frozenset[str] = frozenset()  # The files that the parent saw running in the check.

    @classmethod
    def is_near(cls, filename: str) -> bool:
        return frames.is_own(filename) or filename in cls.ran

    @classmethod
    def reaches(cls, filename: str) -> bool:
        if cls.is_near(filename):
            return True
        if frames.role(filename) is frames.Role.WATCHED:
            return cls.pinning.reach != "no further"
        return cls.pinning.utmost and frames.is_standard(filename)
