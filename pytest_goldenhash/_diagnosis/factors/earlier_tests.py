"""Whatever a test that ran earlier in the process left behind."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..factor import Cause, Factor
from ..shrink import smallest
from ..site_names import listed
from . import ProbedFactor

if TYPE_CHECKING:
    from ..model import Command
    from ..search_state import Search
    from ..trials import Trial, TrialRunner


def polluter(
    runner: "TrialRunner", alone: "Trial", earlier: Sequence[str], command: "Command"
) -> Cause | None:
    """The fewest earlier tests that change the output, given that all of them together do."""
    usual = runner.one(alone).rows

    def after(chosen: Sequence[str]) -> "Trial":
        return replace(alone, before=tuple(test for test in earlier if test in chosen))

    def pollute(chosen: Sequence[str]) -> bool:
        return runner.one(after(chosen)).rows not in (usual, {})

    guilty = after(smallest(earlier[::-1], pollute))
    outcome = runner.one(guilty)
    repeat, control = runner.run(replace(guilty, take=101), replace(alone, take=102))
    if outcome.error or repeat.rows in (usual, {}) or control.rows != usual:
        return None
    tests = listed(guilty.before)
    evidence = f"alone, the check repeats in fresh processes; after {tests} it differs"
    return replace(
        FACTOR.cause(outcome.runs[0].first_difference(usual), evidence),
        where=f"left behind by {tests}",
        command=command(["--goldenhash-stress"], guilty.before),
    )


def _probe(search: "Search", factor: Factor) -> None:
    case = search.case
    earlier = tuple(dict.fromkeys(test for test in case.earlier if test != case.nodeid))
    if not earlier:
        search.cannot_try(factor, "no test ran before this one")
        return
    # This process ran the earlier tests. If it still agrees with the control, they are cleared.
    if all(case.seen.get(key) == row for key, row in search.control.rows.items()):
        return
    outcome = search.runner.one(search.trial(before=earlier))
    if outcome.error:
        search.failed(factor, outcome)
    elif search.moves(outcome) is not None and not search.is_confounded(factor, outcome.runs[0]):
        if cause := polluter(search.runner, search.trial(), earlier, case.command):
            search.causes[factor.name] = cause
        else:
            search.did_not_repeat(factor)


FACTOR = ProbedFactor(
    "test-order",
    summary="a test that ran earlier in the same process changes the output",
    fix="have the earlier test undo its change (monkeypatch does), or give each test its own state",
    probe=_probe,
)
