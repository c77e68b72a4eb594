"""Finds the edits that changed an output, by undoing sets of them. A callback does the runs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from ..._runtimes.packages import Upgrade
from .grouping import Grouping, groupings, only_renames, renamed_words
from .hunks import Hunk

Hunks = frozenset[Hunk]
Marks = list[str]
# A trial gives the hashes with each set undone, or None where that does not import, build or run.
Trial = Callable[..., list[Marks | None]]
Enough = Callable[[Sequence[Hunks]], list[bool]]
_MOST_NEEDED, _MOST_SUBSETS = 10, 40


class Culprits(NamedTuple):
    """The edits that a bisection found to have changed an output, as sets of hunks (edit parts)."""

    undone: Hunks  # Undoing these gives the baseline.
    culprits: list[Hunks]  # Each is one hunk, or several of one function that need each other.
    tangled: list[Hunks]  # By function. They cannot be tried apart, and some move the hash.
    partners: Sequence[Hunks] = ()  # They need no undoing, but the culprits act only with them.


class Bisection:
    """Searches for the hunks (smallest parts of edits) that changed a check's output.

    `hunks` has the likeliest first. Undoing them all gives the hashes `was`, and undoing none
    `now`. `trial` returns the hashes with given sets undone. The hunks of a package in `whole` are
    never tried apart.
    """

    def __init__(
        self,
        hunks: Sequence[Hunk],
        trial: Trial,
        was: Marks,
        now: Marks,
        whole: Collection[Upgrade] = (),
    ) -> None:
        self._hunks, self._trial, self._was, self._now = hunks, trial, was, now
        self._whole = whole
        self._renamed = renamed_words(hunks)
        self._groupings = groupings(hunks, self._renamed)

    def prove(self) -> Culprits:
        """Find the fewest edits whose undoing gives the baseline, and return them.

        The result's `culprits` are each proved to change the output. Its `tangled` edits could not
        be tried apart from each other.
        """

        def gives_baseline(sets: Sequence[Hunks]) -> list[bool]:
            return [marks == self._was for marks in self._trial(*sets)]

        undone, is_least = self._shrink(Hunks(self._hunks), gives_baseline)
        if not is_least:
            return Culprits(undone, [], self._units(undone, _function))
        members = self._units(undone, _itself)
        without = self._trial(*(undone - member for member in members))
        culprits = [member for member, marks in zip(members, without, strict=True) if marks]
        # Without the others the rest does not even run, which is no proof that they move the hash.
        # So they are judged in the smallest units that do run when they alone are undone.
        unjudged, tangled = undone - _union(culprits), list[Hunks]()
        for grouping in (_itself, *reversed(self._groupings), lambda hunk: None):
            for unit in self._units(unjudged, grouping):
                (marks,) = self._trial(unit)
                if marks:
                    unjudged -= unit
                if marks and marks != self._now:
                    guilty = [hunk for hunk in unit if not only_renames(hunk, self._renamed)]
                    functions = self._units(guilty or unit, _function)
                    if len(functions) == 1:
                        culprits += functions
                    else:
                        tangled += functions
        tangled += self._units(unjudged, _function)
        return Culprits(undone, culprits, tangled)

    def partners(self, undone: Hunks) -> list[Hunks]:
        """Return the edits that change the output only together with the culprits in `undone`.

        The old code with only `undone` applied may not give today's output. These are the fewest
        further edits with which it does.
        """
        others = Hunks(self._hunks) - undone

        def gives_today(sets: Sequence[Hunks]) -> list[bool]:
            return [marks == self._now for marks in self._trial(*(others - s for s in sets))]

        if self._trial(others)[0] in (None, self._now):
            return []
        made, is_least = self._shrink(others, gives_today)
        members = self._units(made, _itself) if is_least else []
        return [member for member in members if self._trial(others - made | member)[0]]

    def _shrink(self, hunks: Hunks, enough: Enough) -> tuple[Hunks, bool]:
        """Return a subset of the edits that `enough` still accepts, and whether it is minimal.

        `enough` tells for each set of edits whether it has the effect sought. The search stops
        short of the minimum if more than `_MOST_NEEDED` groups of edits are needed.
        """
        for grouping in (self._package, *self._groupings, lambda h: h.file, _function, _itself):
            needed = _pruned(_narrowed(self._units(hunks, grouping), enough), enough)
            hunks = _union(needed)
            if len(needed) > _MOST_NEEDED:
                return hunks, False
        return hunks, True

    def _package(self, hunk: Hunk) -> Hashable:
        return hunk.file.package or self._groupings[0](hunk)

    def _units(self, hunks: Collection[Hunk], grouping: Grouping) -> list[Hunks]:
        units = defaultdict(list)
        for hunk in filter(hunks.__contains__, self._hunks):
            package = hunk.file.package
            units[package if package in self._whole else grouping(hunk)].append(hunk)
        return list(map(Hunks, units.values()))


def _itself(hunk: Hunk) -> Hashable:
    return hunk


def _function(hunk: Hunk) -> Hashable:
    return hunk.file, hunk.owners[:1] or hunk


def _narrowed(units: list[Hunks], enough: Enough) -> list[Hunks]:
    """Return the groups of edits in `units` that are needed to pass the test `enough`.

    `enough` tells for each set of edits whether it has the effect sought. Needed groups are found
    one by one, from the end. After `_MOST_NEEDED` the search stops, and the groups not yet ruled
    out are returned too.
    """
    needed: list[Hunks] = []
    while units and len(needed) < _MOST_NEEDED:
        too_few = -1 if needed else 0  # Once a unit is kept, the empty prefix may be enough.
        plenty = len(units)
        while plenty - too_few > 1:
            third = max(1, (plenty - too_few) // 3)
            cuts = sorted({0 if too_few < 0 else too_few + third, plenty - third})
            answers = enough([_union([*needed, *units[:cut]]) for cut in cuts])
            plenty = min([plenty, *(cut for cut, yes in zip(cuts, answers, strict=True) if yes)])
            too_few = max([too_few, *(cut for cut in cuts if cut < plenty)])
        units = units[:plenty]
        if units:
            needed.insert(0, units.pop())
    return units + needed


def _pruned(units: list[Hunks], enough: Enough) -> list[Hunks]:
    """Return a smaller subset of the groups of edits `units` that passes `enough`, or else all.

    `enough` tells for each set of edits whether it has the effect sought. Only a few subsets are
    tried. This finds groups that can only be dropped together, such as both halves of a rename.
    """
    sizes = sorted(range(1, len(units)), key=lambda size: min(size, len(units) - size))
    subsets = islice((kept for size in sizes for kept in combinations(units, size)), _MOST_SUBSETS)
    while pair := list(islice(subsets, 2)):
        for kept, yes in zip(pair, enough(list(map(_union, pair))), strict=True):
            if yes:
                return _pruned(list(kept), enough)
    return units


def _union(units: Iterable[Hunks]) -> Hunks:
    return Hunks().union(*units)
