"""Repeats a check in a second process, under another hash seed. This is a capture's proof."""

import os
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

from ..._baseline.extent import Key
from ..._remark import remark
from ..._rerun.messages import Conditions, Contents, Failed, Rows
from ..._rerun.rerunner import Rerunner
from ..._sources.source import Aborted
from ..._system.fake_files import files_of_the_test
from .model import MOST_SUSPECTS, Original, Repeatability

_HASH_SEED = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
SECOND_PROCESS = Conditions(env=(("PYTHONHASHSEED", _HASH_SEED),), process="shared")


def repeat_elsewhere(original: Original, found: Repeatability, rerunner: Rerunner) -> Repeatability:
    source, baseline = original.source, original.scanned.baseline
    (theirs,) = rerunner.run((SECOND_PROCESS, Rows(source.known.only(baseline))))
    if isinstance(theirs, Failed):
        return replace(found, unproved=theirs.reason)
    pairs = zip(baseline, zip_longest(baseline.marks(), theirs), strict=False)
    differing = {key for key, (one, other) in pairs if one != other}
    if not (keys := [key for key in source.extent.in_order() if key in differing]):
        return found
    return replace(
        found,
        key=keys[0],
        varied=True,
        only_elsewhere=True,
        summary=remark("differs elsewhere", key=keys[0]),
        suspects=tuple(keys[:MOST_SUSPECTS]),
    )


def show_difference(
    original: Original, found: Repeatability, key: Key, rerunner: Rerunner
) -> Repeatability:
    """Add a diff of the key's content here against its content in the second process."""
    source, ours = original.source, original.output(key)
    job = Contents((key,), in_order=True, known=source.known.only([key]))
    (theirs,) = rerunner.run((SECOND_PROCESS, job))
    if isinstance(theirs, Failed) or not theirs:
        return found
    if ours.content is None and not rerunner.exclusive:  # Otherwise its fixtures are gone by now.
        with suppress(Aborted), files_of_the_test(), source.serial().open() as instance:
            *_, ours = instance.produce(original.scan_up_to(key), {key: ""}.get)
    if ours.key != key or ours.row == theirs[0].row:
        return found
    repeats = *found.repeats, original.compare("another process", ours, theirs[0])
    where = source.extent.diverge(key, ours.row, theirs[0].row)
    return replace(found, key=key, repeats=repeats, divergence=where)
