"""The causes that experiments proved, and what else a search came to."""

from dataclasses import dataclass

from .._baseline.extent import Key
from .._remark import Remark
from .._runtimes.lever import factor_of


@dataclass(frozen=True)
class NamedSite:
    """A site, with each of its lines as `file:line`."""

    verb: str
    line: str
    callers: tuple[str, ...] = ()
    made: str | None = None
    subject: str = ""
    seeded: str | None = None  # The nearest of its callers that had a seed in hand.


@dataclass(frozen=True)
class Cause:
    """A factor that an experiment showed to move the hash."""

    lever: str  # The lever's name, or the factor's if it has none.
    key: Key | None  # The first chunk or tick that it was seen to change.
    proof: tuple[Remark, ...]
    sites: tuple[NamedSite, ...] = ()  # Releasing the factor there alone moves the hash.
    traced: tuple[NamedSite, ...] = ()  # These were found by following values.
    carriers: tuple[str, ...] = ()
    earlier_tests: tuple[str, ...] = ()
    aspect: str = ""  # Picks a sharper summary than the lever's own.
    shown_for: str = ""  # The other check of its family on which the experiments ran.

    @property
    def factor(self) -> str:
        return factor_of(self.lever)

    @property
    def lines(self) -> list[str]:
        """Return every line worth showing, the guilty ones first."""
        lines: list[str | None] = []
        for sites in (self.sites, self.traced):
            lines += [site.line for site in sites]
            lines += [line for site in sites for line in (site.seeded, site.made, *site.callers)]
        return list(dict.fromkeys(filter(None, lines)))


@dataclass(frozen=True)
class Findings:
    causes: tuple[Cause, ...] = ()
    # True: other processes agree with this one. False: runs vary, whether or not a cause was
    # found. None: the experiments did not get far enough to say.
    reproducible: bool | None = None
    cleared: tuple[str, ...] = ()  # These factors were tried, and moved nothing.
    unreached: tuple[str, ...] = ()  # These were left when the budget ran out.
    untried: tuple[tuple[str, Remark], ...] = ()  # These levers could not be tried, and why.
    leads: tuple[str, ...] = ()  # Runs differ at these lines, which may not reach the output.
    remarks: tuple[Remark, ...] = ()

    @property
    def failure(self) -> str:
        """Return why the experiments could not be run, if they could not."""
        failures = (
            each for each in self.remarks if each.topic in ("cannot rerun", "search failed")
        )
        return next((str(each.values["why"]) for each in failures), "")
