"""Whatever a test that ran earlier in the process left behind."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..factor import Factor
from ..shrink import smallest
from ..words import listed

if TYPE_CHECKING:
    from ..bench import Bench, Trial
    from ..lab import Lab
    from ..model import Cause


def polluter(
    bench: "Bench",
    alone: "Trial",
    earlier: Sequence[str],
    command: Callable[[Sequence[str], Sequence[str]], str],
) -> "Cause | None":
    """The fewest earlier tests that change the output, given that all of them together do."""
    from ..model import Cause  # It loads numpy, and children import this module before the pins.

    usual = bench.one(alone).rows

    def after(chosen: Sequence[str]) -> "Trial":
        return replace(alone, before=tuple(test for test in earlier if test in chosen))

    def pollute(chosen: Sequence[str]) -> bool:
        return bench.one(after(chosen)).rows not in (usual, {})

    guilty = after(smallest(earlier[::-1], pollute))
    outcome = bench.one(guilty)
    repeat, control = bench.run(replace(guilty, take=101), replace(alone, take=102))
    if outcome.error or repeat.rows in (usual, {}) or control.rows != usual:
        return None
    tests = listed(guilty.before)
    return Cause(
        FACTOR.name,
        FACTOR.summary,
        f"alone, the check repeats in fresh processes; after {tests} it differs",
        where=f"left behind by {tests}",
        fix=FACTOR.fix,
        command=command(["--goldenhash-stress"], guilty.before),
        key=outcome.runs[0].first_difference(usual),
    )


def _probe(lab: "Lab", factor: Factor) -> None:
    case = lab.case
    earlier = tuple(dict.fromkeys(test for test in case.earlier if test != case.nodeid))
    if not earlier:
        lab.cannot_try(factor, "no test ran before this one")
        return
    # This process has run the experiment already.
    if all(case.seen.get(key) == row for key, row in lab.control.rows.items()):
        return
    outcome = lab.bench.one(lab.trial(before=earlier))
    if outcome.error:
        lab.failed(factor, outcome)
    elif lab.moves(outcome) is not None and not lab.entangles(factor, outcome.runs[0]):
        if cause := polluter(lab.bench, lab.trial(), earlier, case.command):
            lab.causes[factor.name] = cause
        else:
            lab.did_not_repeat(factor)


FACTOR = Factor(
    "test-order",
    summary="a test that ran earlier in the same process changes the output",
    fix="have the earlier test undo its change (monkeypatch does), or give each test its own state",
    rank=130,
    probe=_probe,
)
