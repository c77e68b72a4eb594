"""Output that is to be captured must come out the same in a second process."""

from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

from .._baseline.extent import Key
from .._diagnosis.model import ChildError
from .._diagnosis.repeatability import Reruns
from .._sources.source import Aborted, Source
from .._system.fake_files import files_of_the_test
from .model import SecondProcess

MOST_SUSPECTS = 16  # Of the keys that differ, how many the experiments look at.


def begin_early(second: SecondProcess | None, source: Source) -> None:
    """Beside the scan. Not with `reset`, which clears something shared, nor with a tolerance,
    whose edges the scan has yet to choose."""
    if second and source.reset is None and source.rules.atol is None and not source.reads_files:
        with suppress(ChildError):
            second.begin(source.known, [])


def prove(second: SecondProcess, reruns: Reruns, seconds: float) -> bool:
    """If not, `reruns` says where the two differ. Raises `ChildError`."""
    source, baseline = reruns.source, reruns.scanned.baseline
    was_beside = second.has_begun
    if not was_beside:
        second.begin(source.known, list(baseline))
    theirs = second.result(seconds)
    ours = baseline.marks()
    if theirs.marks != ours and was_beside and theirs.touched_outside:
        second.stop()
        return prove(second, reruns, seconds)
    pairs = zip(baseline, zip_longest(ours, theirs.marks), strict=False)
    differing = {key for key, (one, other) in pairs if one != other}
    if not differing:
        return True
    keys = [key for key in source.extent.in_order() if key in differing]
    summary = f"{source.extent.describe(keys[0])} differs in another process"
    reruns.found = replace(
        reruns.found, key=keys[0], varied=True, summary=summary, suspects=keys[:MOST_SUSPECTS]
    )
    show_difference(second, reruns, keys[0], seconds)
    return False


def show_difference(second: SecondProcess, reruns: Reruns, key: Key, seconds: float) -> None:
    source = reruns.source
    with suppress(ChildError, Aborted):  # The verdict stands without it.
        theirs = second.output(key, source.known, seconds)
        with files_of_the_test(), source.serial().open() as instance:
            *_, ours = instance.produce(reruns.scan_up_to(key), {key: ""}.get)
        if theirs is not None and ours.key == key and ours.row != theirs.row:
            where = source.extent.diverge(key, ours.row, theirs.row)
            fresh = reruns.compared("another process", ours, theirs)
            reruns.content = ours.content
            reruns.found = replace(
                reruns.found, key=key, fresh=fresh, system=where.system, fields=where.fields
            )
