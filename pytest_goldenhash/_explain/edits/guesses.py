"""Guesses small sets of edits whose undoing may restore the baseline, to shorten the search."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from .bisection import Hunks
from .hunks import Hunk
from .suspects import NAMED, NEAR, RAN, Ranking

_DRAWS = re.compile(r"rand|rng|seed|shuffle|choice|sample\(", re.IGNORECASE)
_FEW = 8  # So many single hunks and files are tried, and a set of that size is quickly searched.


def guesses(hunks: Sequence[Hunk], in_check: Ranking, anywhere: Ranking) -> Iterator[Hunks]:
    """Yield sets of edits whose undoing may restore the baseline, the likeliest first.

    The sets are drawn from `hunks`, and may be empty or repeat. `in_check` ranks edits by the code
    and files that the check itself used; `anywhere` counts imports and fixtures too.
    """
    ran = [hunk for hunk in hunks if in_check.rank(hunk) == RAN]
    suspects = [hunk for hunk in hunks if anywhere.rank(hunk) >= NAMED]
    if len(ran) > _FEW:
        drawing = [hunk for hunk in ran if _DRAWS.search(hunk.was + hunk.now)]
    else:
        drawing = []
    yield Hunks(drawing)
    yield Hunks(ran)
    yield Hunks(suspects)
    # A suspect may need the rest of its file in order to run, and another may not run at all.
    yield _with_their_files(ran, hunks)
    yield from (Hunks([hunk]) for hunk in drawing[:_FEW])
    one_of_each_file = {hunk.file: hunk for hunk in (*drawing, *ran)}.values()
    yield from (_with_their_files([hunk], hunks) for hunk in islice(one_of_each_file, _FEW))
    yield _with_their_files(suspects, hunks)
    yield Hunks(hunk for hunk in hunks if anywhere.rank(hunk) >= NEAR)
    packages = dict.fromkeys(hunk.file.package for hunk in hunks)
    for package in islice(filter(None, packages), _FEW):
        yield Hunks(hunk for hunk in hunks if hunk.file.package == package)


def _with_their_files(chosen: Sequence[Hunk], hunks: Sequence[Hunk]) -> Hunks:
    files = {hunk.file for hunk in chosen}
    return Hunks(hunk for hunk in hunks if hunk.file in files)
