"""Samples an output's numbers to keep in its baseline, and compares them after a mismatch."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from .._baseline.baseline import Baseline
from .._baseline.extent import Key
from .._baseline.number_lines import MOST_NUMBERS, Number, place_of
from .._changes.diff import Diff, Tally, measure
from .._changes.noise import Noise, noise_in
from .._changes.number_paths import Found, fields_of, look_up, spread
from .._changes.unfold import view
from .._changes.walk import within
from .._hashing.rules import Tolerance
from .._remark import Remark, remark
from .._sources.scanning import Scan
from .._system.secrets import masked
from .change import Change
from .findings import Explanation
from .tolerance_advice import differing_parts

_MOST_SHOWN = 4


def numbers_to_keep(scanned: Scan, root: str, old: Baseline | None) -> tuple[str, ...]:
    """Return the lines of sampled numbers, such as `tick 3: hp = 9`, for a new baseline file.

    There are at most `MOST_NUMBERS`, spread over the chunks, ticks or seeds of the run `scanned`.
    If that kept no sample, the numbers of the `old` baseline are reused where the hashes still
    agree. `root` is the name to print for an output that has no fields.
    """
    new, offered = scanned.baseline, dict[Key, list[Number]]()
    if old is not None and not scanned.is_sampled:
        for key, numbers in _by_key(old).items():
            if old[key] == new.get(key):
                offered[key] = numbers
    contents = {key: view(packed) for key, packed in scanned.samples.items()}
    having = [key for key, content in contents.items() if any(spread(content, root, 0))]
    keys = sorted({*offered, *having}, key=new.extent.slot)
    if len(keys) > MOST_NUMBERS:
        keys = [keys[n * (len(keys) - 1) // (MOST_NUMBERS - 1)] for n in range(MOST_NUMBERS)]

    def of_key(turn: int, key: Key) -> Iterator[tuple[int, Number]]:
        if key in offered:
            return ((turn, number) for number in offered[key])
        place = place_of(new.extent, key)
        found = spread(contents[key], root, turn)
        return ((turn, Number(place, path, text)) for path, text in found if masked(text) == text)

    rounds = zip_longest(*(of_key(turn, key) for turn, key in enumerate(keys)))
    chosen = islice(filter(None, chain.from_iterable(rounds)), MOST_NUMBERS)
    in_order = sorted(chosen, key=lambda pair: (pair[0], _naturally(pair[1].path)))
    return tuple(str(number) for _, number in in_order)


def _by_key(baseline: Baseline) -> dict[Key, list[Number]]:
    if not (stored := baseline.numbers_by_place):
        return {}
    places = ((key, place_of(baseline.extent, key)) for key in baseline)
    return {key: stored[place] for key, place in places if place in stored}


@lru_cache  # The outputs of a parametrised test have the same paths.
def _naturally(path: str) -> str:
    """Return a sort key for a path, by which `[9]` comes before `[10]`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)


class _Move(NamedTuple):
    key: Key
    was: Number
    now: Found | None  # None if no number stands there any more.

    @property
    def field(self) -> str:
        first = re.match(r'\["?([^\]"]*)|(\w*)', self.was.path)
        return first[1] or first[2] or "" if first else ""

    @property
    def is_of_floats(self) -> bool:
        is_float = self.now is not None and isinstance(self.now.number, float | np.floating)
        return is_float and not self.was.text.lstrip("-").isdecimal()

    def sides(self) -> list[np.ndarray]:
        """Return the old and the new number as one-element arrays, both of the new one's dtype."""
        assert self.now is not None
        now = np.array([self.now.number])
        with np.errstate(over="ignore"):
            return [np.array([float(self.was.text)]).astype(now.dtype), now]


def with_stored_numbers(explanation: Explanation, change: Change) -> Explanation:
    """Return the explanation with notes on how the numbers kept in the baseline file changed.

    Its `noise` is replaced by an assessment of whether those changes look like float rounding. This
    serves when the old output itself is not available.
    """
    old, scanned = change.old, change.scanned
    contents, stored = {**scanned.contents, **scanned.samples}, _by_key(old)
    keys = [key for key in change.comparison.keys if key in stored and key in contents]
    moves: list[_Move] = []
    for key in keys:
        fields = fields_of(view(contents[key]), change.source.root)
        found = (_Move(key, number, look_up(fields, number.path)) for number in stored[key])
        moves += [move for move in found if _has_moved(move, old.tolerance)]
    remarks, noise = list(_move_remarks(moves, sum(len(stored[key]) for key in keys))), None
    if unread := len(old.numbers) - sum(map(len, stored.values())):
        remarks.append(remark("numbers unread", count=unread))
    if moves:
        noise = _noise(moves, change)
    return explanation._replace(noise=noise, numbers=tuple(remarks))


def _has_moved(move: _Move, tolerance: Tolerance | None) -> bool:
    if move.now is None or move.now.text == move.was.text:
        return move.now is None
    if tolerance is None:
        return True
    # A path does not tell a table's column from any other key, so each name in it may be one.
    steps = [word or name for word, name in re.findall(r'\["(.*?)"\]|(\w+)', move.was.path)]
    bounds = tolerance.bounds(move.field, *steps, "value")
    if bounds is not None and move.is_of_floats:
        was, now = move.sides()
        return not within(was, now, bounds)[0]
    return True


def _move_remarks(moves: Sequence[_Move], compared: int) -> Iterator[Remark]:
    firsts = list({move.field: move for move in reversed(moves)}.values())[::-1]
    shown = {id(move) for move in [*firsts, *moves][:_MOST_SHOWN]}
    shown.update(
        map(id, islice((m for m in moves if id(m) not in shown), _MOST_SHOWN - len(shown)))
    )
    for move in moves:
        if id(move) in shown:
            now = move.now.text if move.now else "(no number)"
            yield remark("number moved", where=move.was.where, was=move.was.text, now=now)
    if moves:
        yield remark("numbers moved", moved=len(moves), compared=compared)
    elif compared:
        yield remark("numbers alike", compared=compared)


def _noise(moves: Sequence[_Move], change: Change) -> Noise | None:
    """Return an assessment of whether the changes in sampled numbers look like rounding noise.

    Returns None if the sample would mislead: it looks like noise, but a field outside it differs
    too, or the run ended at another tick.
    """
    noise = noise_in(_diff([move for move in moves if move.key == moves[0].key]), _diff(moves))
    comparison, moved = change.comparison, {move.field for move in moves}
    if noise.starts_small and (differing_parts(comparison) - moved or comparison.ends):
        return None
    return noise._replace(is_sampled=True)


def _diff(moves: Sequence[_Move]) -> Diff:
    tallies: Mapping[str, Tally] = {move.field: Tally() for move in moves}
    for move in moves:
        if move.now is not None and move.is_of_floats:
            was, now = move.sides()
            measure(tallies[move.field], was, now, move.now.among)
        else:
            tallies[move.field].only_floats = False
    return Diff(dict(tallies))
