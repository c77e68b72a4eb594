"""What the reports say about edits."""

from dataclasses import dataclass

from ..._remark import Remark
from ..._rerun.changed import Upgrade

MOST_LISTED = 500
PACKAGE = "package."  # A header line of a baseline has this, and the name of a package that ran.


@dataclass(frozen=True)
class Edit:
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


@dataclass(frozen=True)
class Blame:
    edits: tuple[Edit, ...] = ()  # The likeliest comes first.
    remarks: tuple[Remark, ...] = ()
    can_prove: bool = False  # --goldenhash-blame has not been tried, and could be.

    @property
    def proved(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.proved]


@dataclass(frozen=True)
class Reach:
    """How a check bears on the hunks since --goldenhash-against, by their ids."""

    reached: tuple[str, ...] = ()  # It ran or read them, and no earlier check of its process did.
    in_pack: tuple[str, ...] = ()
