from hypothesis import given
from hypothesis import strategies as st

from pytest_goldenhash._rerun.shrink import culprits, smallest

ITEMS = range(40)


@given(st.sets(st.sampled_from(ITEMS), min_size=1, max_size=5))
def test_every_culprit_is_found_and_nothing_else(guilty):
    def move(group):
        return bool(guilty.intersection(group))

    assert sorted(culprits(ITEMS, move, lambda item: item % 3)) == [[i] for i in sorted(guilty)]


def test_items_that_only_act_together_come_out_together():
    assert list(culprits([1, 2], lambda group: len(group) == 2)) == [[1, 2]]


@given(st.sets(st.sampled_from(ITEMS), min_size=1, max_size=3))
def test_the_smallest_reproduction_is_exactly_what_is_needed(needed):
    assert smallest(ITEMS, needed.issubset) == sorted(needed)


def test_shrinking_gives_up_early_when_sheer_number_matters():
    tried = []

    def enough(items):
        tried.append(items)
        return len(items) >= 100

    assert len(smallest(range(300), enough)) == 100
    assert len(tried) < 50
