"""A capture warns of a simulation whose state changes only in its first step."""

import pytest

from tests.project import NO_CHILDREN


@pytest.mark.parametrize(
    ("moves", "options", "warns"),
    [
        (1, "ticks=50", True),
        (1, "ticks=50, every=10", True),
        (2, "ticks=50", False),
        (1, "ticks=3", False),
        (50, "ticks=50, every=50", False),
    ],
)
def test_a_long_run_that_rests_after_its_first_step_is_warned_of(project, moves, options, warns):
    project.tests(f"""
    def test_it(goldenhash):
        state = lambda steps: min(len(steps), {moves})
        step = lambda steps: steps.append(1)
        goldenhash.check_simulation(lambda seed: [], step=step, state=state, {options})
    """)
    assert ("the same at every hashed tick from tick" in project.capture(NO_CHILDREN).out) == warns
