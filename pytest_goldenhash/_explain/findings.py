"""Records that explain a check's result: why its output varies, what changed, and which edit."""

import re
from typing import Literal, NamedTuple, Self

from .._baseline.extent import Comparison, Divergence, Key
from .._changes.census import Census, Ground
from .._changes.diff import Diff
from .._changes.noise import Noise
from .._changes.renamings import Renaming
from .._remark import Remark
from .._runtimes.lever import factor_of
from .._runtimes.packages import Upgrade

RepeatKind = Literal[
    "repeat-generation",
    "fresh state",
    "after other use",
    "repeat runs",
    "save and load",
    "another process",
]
MOST_LISTED = 500
PACKAGE = "package."  # A header line of a baseline has this, and the name of a package that ran.


class NamedSite(NamedTuple):
    """A line of code that uses a source of nondeterminism, with its callers, as `file:line`."""

    verb: str
    line: str
    callers: tuple[str, ...] = ()
    made: str | None = None
    subject: str = ""
    seeded: str | None = None  # The nearest of its callers that had a seed in hand.


class Cause(NamedTuple):
    """A source of variation, such as the clock, that an experiment showed to change the hash."""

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
        """Return each `file:line` worth showing, starting with those proved to cause the change."""
        lines: list[str | None] = []
        for sites in (self.sites, self.traced):
            lines += [site.line for site in sites]
            lines += [line for site in sites for line in (site.seeded, site.made, *site.callers)]
        return list(dict.fromkeys(filter(None, lines)))


class Findings(NamedTuple):
    """The result of a search for why an output varies: the causes, and what was ruled out."""

    causes: tuple[Cause, ...] = ()
    # True: other processes agree with this one. False: runs vary, whether or not a cause was
    # found. None: the experiments did not get far enough to say.
    reproducible: bool | None = None
    cleared: tuple[str, ...] = ()  # These factors were tried, and moved nothing.
    unreached: tuple[str, ...] = ()  # These were left when the budget ran out.
    untried: tuple[tuple[str, Remark], ...] = ()  # These levers could not be tried, and why.
    leads: tuple[str, ...] = ()  # Runs differ at these lines, which may not reach the output.
    remarks: tuple[Remark, ...] = ()
    failure: str = ""  # It says why the experiments could not be run, if they could not.


class Repeat(NamedTuple):
    """The result of comparing two runs' output for one chunk, tick or seed, which should agree.

    `kind` says how the run was repeated, and `is_stable` whether the hashes agreed. If they did
    not, `diff` says how the contents differ, provided that both are available.
    """

    kind: RepeatKind
    is_stable: bool
    diff: Diff | None = None
    sides: tuple[bytes, ...] = ()  # The packed content of each that is at hand, if they differ.


class Repeatability(NamedTuple):
    """What repeating a check has shown: whether its output varied, where, and any known cause."""

    key: Key | None = None  # The chunk or tick that was looked at.
    repeats: tuple[Repeat, ...] = ()
    varied: bool = False
    only_elsewhere: bool = False  # Runs in this process agree, and another process differs.
    was_reversed: bool = False  # That process had its sets reversed, and not sorted.
    in_one_order: bool = False  # Runs in the same order disagreed, which `order` cannot explain.
    hashing_files: tuple[str, ...] = ()  # It saw these make sets, iterate them or take hashes.
    summary: Remark | None = None
    suspects: tuple[Key, ...] = ()
    divergence: Divergence = Divergence()
    other_order: tuple[Key, ...] = ()  # An order of chunks, not the scan's, that was tried.
    causes: tuple[Cause, ...] = ()
    remarks: tuple[Remark, ...] = ()
    pin_error: str = ""  # Why the other process had to do without its pins.
    unproved: str = ""  # Why the other process gave no answer.
    caveats: tuple[Remark, ...] = ()  # These are said if the check passes all the same.

    def blaming(self, cause: Cause) -> Self:
        return self._replace(varied=True, causes=(cause,))

    def remarking(self, new: Remark) -> Self:
        return self._replace(remarks=(*self.remarks, new))

    def without_content(self) -> Self:
        return self._replace(
            repeats=tuple(each._replace(sides=()) for each in self.repeats), hashing_files=()
        )


class LayoutChange(NamedTuple):
    renamings: tuple[Renaming, ...]
    moved: bool  # Some value differs under the old names too.
    unchecked: int = 0  # So many keys could not be compared, for want of their old content.


class Explanation(NamedTuple):
    """All that a report says about how an output differs from an old baseline, such as the diff."""

    comparison: Comparison | None  # None if the two sides are not of the same world.
    diff: Diff | None = None
    noise: Noise | None = None
    remarks: tuple[Remark, ...] = ()
    revision: str = ""  # The old baseline is that of this revision.
    census: Census | None = None
    ground: Ground | None = None
    layout: LayoutChange | None = None  # If a value moved too, the rest is of that alone.
    numbers: tuple[Remark, ...] = ()  # They compare the numbers that the baseline file keeps.
    is_rebased: bool = False  # The sides have other settings, and were hashed anew to compare them.
    new_keys: int = 0  # How many chunks or seeds of a cover the revision's baseline lacks.

    @property
    def conclusion(self) -> Literal["changed", "layout", "undecided"]:
        """Return whether values changed, or only names did ("layout"), or that is undecided.

        This compares old and new output only. Whether the new output repeats is another question.
        """
        if self.layout is None or self.layout.moved:
            return "changed" if self.comparison else "undecided"
        return "undecided" if self.layout.unchecked else "layout"


def short(revision: str) -> str:
    return revision[:7] if re.fullmatch("[0-9a-f]{13,64}", revision) else revision


class Edit(NamedTuple):
    file: str | None = None  # None for a package as a whole.
    lines: tuple[int, int] | None = None
    key: tuple[str | int, ...] | None = None
    renamed_from: str | None = None
    package: Upgrade | None = None
    commit: str | None = None
    proved: bool = False
    moves: int | None = None  # So many chunks, ticks or seeds change if it alone is undone.
    cells: int | None = None
    together: bool = False  # It changes the output only along with another edit.
    function: str = ""
    was: str = ""  # The key's value, or the first line that differs.
    now: str = ""
    action: str = ""  # In place of those: "added", "deleted", "changed" or "3 hunks".
    id: str = ""  # That of its hunk.


class Blame(NamedTuple):
    edits: tuple[Edit, ...] = ()
    remarks: tuple[Remark, ...] = ()
    can_prove: bool = False  # --goldenhash-blame has not been tried, and could be.

    @property
    def proved(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.proved]


class Reach(NamedTuple):
    """Lists the edits since the --goldenhash-against git revision that one check used or tests.

    Each entry is the id of a hunk, the smallest part of an edit that can be undone. `in_pack` has
    those that the check is meant to test, such as edits to its `pack=` of input files.
    """

    reached: tuple[str, ...] = ()  # It ran or read them, and no earlier check of its process did.
    in_pack: tuple[str, ...] = ()
