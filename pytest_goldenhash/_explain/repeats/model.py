"""The scan of which we ask whether it repeats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from ..._baseline.extent import Key
from ..._baseline.store import Store
from ..._changes.diff import Diff
from ..._changes.unfold import view
from ..._sources.scan import Scan
from ..._sources.source import Output, Source, fresh_rows
from ..._system.errors import best_effort
from ..._system.fake_files import real_files
from ..findings import Repeat, RepeatKind
from ..stored import stored_content

MOST_SUSPECTS = 16  # The experiments look at so many of the keys that differ.
_CONTROLS = 3  # So many equal runs make a row steady.


@dataclass(frozen=True)
class Original:
    """The check's own scan, with which each repeat is compared."""

    source: Source
    scanned: Scan
    store: Store | None = None
    # After a mismatch, it holds the baseline's rows for the first keys that differ.
    expected: Mapping[Key, str] = field(default_factory=dict)
    tolerate: frozenset[str] = frozenset()
    _steady: dict[tuple[Key, ...], dict[Key, str]] = field(default_factory=dict)

    def output(self, key: Key) -> Output:
        """Return what the scan got, with its content if that was kept."""
        rows = self.scanned.baseline
        with real_files():
            content = self.scanned.contents.get(key)
            content = content or stored_content(self.source, self.store, rows, [key]).get(key)
        return Output(key, rows[key], content)

    def steady_row(self, key: Key, order: Sequence[Key] | None = None) -> str | None:
        """Return the key's row if fresh serial runs agree, in this order or else the scan's."""
        keys = tuple(self.scan_up_to(key) if order is None else order)
        if keys not in self._steady:
            runs = (fresh_rows(self.source.serial(), keys) for _ in range(_CONTROLS))
            first = next(runs)
            self._steady[keys] = first if all(run == first for run in runs) else {}
        return self._steady[keys].get(key)

    def scan_up_to(self, last: Key) -> list[Key]:
        return [*takewhile(lambda key: key != last, self.source.extent.in_order()), last]

    def compare(self, kind: RepeatKind, one: Output, other: Output) -> Repeat:
        if one.row == other.row:
            return Repeat(kind, True)
        sides = tuple(side.content for side in (one, other) if side.content)
        with best_effort():
            if len(sides) == 2:
                diff, contents = Diff(), list(map(view, sides))
                self.source.add_changes(diff, one.key, contents, self.scanned.layout, ())
                return Repeat(kind, False, diff, sides)
        return Repeat(kind, False, None, sides)
