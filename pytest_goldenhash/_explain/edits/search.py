"""Finds the edits that moved a hash, by undoing sets of them. It runs nothing itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import PurePath

from ..._rerun.changed import Upgrade
from .hunks import Hunk, text_of

Hunks = frozenset[Hunk]
Marks = list[str]
# It gives the output with each set undone, or None where that does not import, build or run.
Trial = Callable[..., list[Marks | None]]
Enough = Callable[[Sequence[Hunks]], list[bool]]
_MOST_NEEDED, _MOST_SUBSETS = 10, 40
_RARE = (
    16,
    4,
    2,
    0,
)  # A word is rare if at most so many hunks have it. Each is a step of the search.
Level = Callable[[Hunk], Hashable]  # Hunks that it gives one key are tried as a unit.
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True)
class Proof:
    undone: Hunks  # Undoing these gives the baseline.
    culprits: Sequence[Hunk] = ()
    partners: Sequence[Hunk] = ()  # They need no undoing, but the culprits act only with them.
    tangled: Sequence[Hunk] = ()  # They cannot be undone apart, and at least one moves the hash.


class Search:
    """`hunks` has the likeliest first. Undoing them all gives `was`, and undoing none `now`."""

    def __init__(self, hunks: Sequence[Hunk], trial: Trial, was: Marks, now: Marks) -> None:
        self._hunks, self._trial, self._was, self._now = hunks, trial, was, now
        self._renamed = _names_on_one_side(hunks)
        words = {hunk: set(_words(hunk)) for hunk in hunks}
        uses = Counter(word for found in words.values() for word in found)
        # Hunks that share a rare word may well need each other, so they stay together at first.
        linking = ({w for w in uses if uses[w] <= most or w in self._renamed} for most in _RARE)
        self._groupings = [_groups(words, shared) for shared in linking]

    def prove(self, start: Hunks) -> Proof:
        """Shrink a set whose undoing gives the baseline, and say what part each member plays."""
        undone, is_least = self._shrink(
            start, lambda sets: [m == self._was for m in self._trial(*sets)]
        )
        members = self._ordered(undone)
        if not is_least:
            return Proof(undone, tangled=members)
        # Without some, the rest does not even run. That is no proof that they move the hash.
        without = self._trial(*(undone - {hunk} for hunk in members))
        tangled = [hunk for hunk, marks in zip(members, without, strict=True) if marks is None]
        culprits = [hunk for hunk in members if hunk not in tangled]
        settled: list[Hunk] = []
        for level in (lambda hunk: hunk, *reversed(self._groupings), lambda hunk: None):
            for unit in self._units(tangled, level):
                if (marks := self._trial(unit)[0]) is not None:
                    tangled = [hunk for hunk in tangled if hunk not in unit]
                    guilty = [h for h in self._ordered(unit) if not self._only_renames(h)] or [
                        *unit
                    ]
                    (culprits if len(guilty) == 1 else settled).extend(
                        guilty * (marks != self._now)
                    )
        return Proof(undone, culprits, self._partners(undone), settled + tangled)

    def _partners(self, undone: Hunks) -> list[Hunk]:
        """Return what the old code needs, besides the culprits, to give today's output."""
        others = frozenset(self._hunks) - undone
        if self._trial(others)[0] in (None, self._now):
            return []
        made, is_least = self._shrink(
            others, lambda sets: [m == self._now for m in self._trial(*(others - s for s in sets))]
        )
        return [
            h
            for h in self._ordered(made)
            if is_least and self._trial(others - made | {h}) != [None]
        ]

    def _shrink(self, hunks: Hunks, enough: Enough) -> tuple[Hunks, bool]:
        """Return fewer hunks that are still enough, and whether none of those can be spared."""
        levels: list[Level] = [
            lambda h: h.file.origin if isinstance(h.file.origin, Upgrade) else self._groupings[0](h)
        ]
        levels += [
            *self._groupings,
            lambda h: h.file,
            lambda h: (h.file, h.owners[:1] or h),
            lambda h: h,
        ]
        for level in levels:
            needed = _pruned(_narrowed(self._units(hunks, level), enough), enough)
            hunks = _union(needed)
            if len(needed) > _MOST_NEEDED:
                return hunks, False
        return hunks, True

    def _units(self, hunks: Collection[Hunk], level: Level) -> list[Hunks]:
        units = defaultdict(list)
        for hunk in self._ordered(hunks):
            units[level(hunk)].append(hunk)
        return list(map(Hunks, units.values()))

    def _ordered(self, hunks: Collection[Hunk]) -> list[Hunk]:
        return [hunk for hunk in self._hunks if hunk in hunks]

    def _only_renames(self, hunk: Hunk) -> bool:
        was, now = (
            _WORD.sub(lambda word: word[0] * (word[0] not in self._renamed), text)
            for text in (hunk.was, hunk.now)
        )
        return hunk.kind == "text" and was == now


def _narrowed(units: list[Hunks], enough: Enough) -> list[Hunks]:
    """Find the shortest prefix that is enough, keep its last unit, and go on with those before."""
    needed: list[Hunks] = []
    while units and len(needed) < _MOST_NEEDED:
        too_few, plenty = -bool(needed), len(units)
        while (span := plenty - too_few) > 1:
            third = 0 if too_few < 0 else too_few + max(1, span // 3)
            cuts = sorted({third, plenty - max(1, span // 3)})
            answers = enough([_union([*needed, *units[:cut]]) for cut in cuts])
            plenty = min([plenty, *(cut for cut, yes in zip(cuts, answers, strict=True) if yes)])
            too_few = max([too_few, *(cut for cut in cuts if cut < plenty)])
        needed, units = units[:plenty][-1:] + needed, units[: max(0, plenty - 1)]
    return units + needed


def _pruned(units: list[Hunks], enough: Enough) -> list[Hunks]:
    """Drop the units that are needed only by each other, as the halves of a harmless change are."""
    sizes = sorted(range(1, len(units)), key=lambda size: min(size, len(units) - size))
    subsets = islice(
        (list(kept) for size in sizes for kept in combinations(units, size)), _MOST_SUBSETS
    )
    while pair := list(islice(subsets, 2)):
        for kept, yes in zip(pair, enough(list(map(_union, pair))), strict=True):
            if yes:
                return _pruned(kept, enough)
    return units


def _union(units: Iterable[Hunks]) -> Hunks:
    return frozenset().union(*units)


def _names_on_one_side(hunks: Sequence[Hunk]) -> set[str]:
    """Return the words that the changed files had only before the edits, or only after."""
    was, now = set[str](), set[str]()
    for file in {
        hunk.file
        for hunk in hunks
        if hunk.kind == "text" or not isinstance(hunk.file.origin, Upgrade)
    }:
        was.update(_WORD.findall(text_of(file.old) or ""))
        now.update(_WORD.findall(text_of(file.today) or ""))
    return was ^ now


def _groups(words: Mapping[Hunk, set[str]], linking: set[str]) -> Level:
    """Group the hunks that are joined, directly or not, by one of the `linking` words."""
    leaders: dict[Hashable, Hashable] = {}

    def leader(item: Hashable) -> Hashable:
        while (above := leaders.get(item, item)) != item:
            leaders[item], item = leaders.get(above, above), above
        return item

    for hunk, found in words.items():
        for word in found & linking:
            leaders[leader(word)] = leader(hunk)
    return leader


def _words(hunk: Hunk) -> Iterator[str]:
    if hunk.kind != "text":
        yield from (PurePath(name).stem for name in (hunk.file.name, hunk.file.old_name))
    elif not hunk.is_inert:
        yield from _WORD.findall(" ".join([hunk.was, hunk.now, *hunk.owners]))
