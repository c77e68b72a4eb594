from hypothesis import given
from hypothesis import strategies as st

from pytest_goldenhash._check.cover.choice import Choice
from pytest_goldenhash._check.cover.table import Table
from pytest_goldenhash._sources.holdings.holding import Holding, Kind


def having(kind, *names):
    return {(kind, "layer", "", name, None): 1 for name in names}


def named(*names):
    return having(Kind.NAME, *names)


def within(biome, **blocks):
    pairs = {(Kind.PAIR, "blocks", "biomes", name, biome): n for name, n in blocks.items()}
    return pairs | named(biome) | {(Kind.AREA, "biomes", "", biome, None): 16}


def choice_of(candidates, chosen=()):
    table = Table()
    for key, amounts in enumerate(candidates):
        table.add(key, Holding(amounts=amounts))
    appraisal = table.appraise(table.totals(range(len(candidates))))
    return Choice(list(table.amounts.values()), *appraisal, chosen)


def filled(candidates, size):
    choice = choice_of(candidates)
    choice.fill(size)
    return choice.chosen


def with_news(candidates, chosen):
    choice = choice_of(candidates, chosen)
    while choice.improve(only_for_news=True):
        pass
    return choice.chosen


def test_one_new_name_outweighs_thousands_of_details():
    assert filled([having(Kind.DETAIL, *range(5000)), named(0)], 1) == [1]


def test_spare_places_hold_each_trait_a_second_time():
    assert filled([named(0), named(0), named(0), named(1), named(1)], 4) == [0, 3, 1, 4]


def test_the_chunk_with_the_most_of_a_rare_flower_is_chosen():
    meadows = [within("meadow", poppy=1), within("meadow", poppy=3), within("meadow")]
    assert filled(meadows, 1) == [1]


def test_a_spare_place_goes_to_the_biome_in_which_a_rate_could_rise_unseen():
    bare, sparse = within("desert", sand=64), within("meadow", grass=64)
    candidates = [bare, bare, within("meadow", grass=64, poppy=1), sparse]
    assert sorted(filled(candidates, 3)) == [0, 2, 3]


def test_an_ore_that_is_everywhere_is_not_sought_in_every_biome():
    candidates = [within(biome, coal=1) for biome in "abc" for _ in range(4)]
    candidates += [within("a", poppy=1), within("b"), within("c")]
    assert with_news(candidates, [12, 13, 14, 0]) == [12, 13, 14, 0]


def test_a_new_name_takes_the_place_of_a_key_that_holds_nothing_of_its_own():
    assert with_news([named(0, 1), named(1), named(2), named(3)], [0, 1, 2]) == [0, 3, 2]


def test_a_key_is_not_given_up_for_an_equal_one_or_for_bands_or_for_more_of_the_same():
    assert with_news([named(0), named(1)], [0]) == [0]
    assert with_news([named(0), named(0) | having(Kind.BAND, 1, 2, 3)], [0]) == [0]
    assert with_news([within("meadow", poppy=1), within("meadow", poppy=9)], [0]) == [0]


traits = st.tuples(st.sampled_from(Kind), st.just("a"), st.just("a"), *[st.integers(0, 2)] * 2)
candidates = st.lists(st.dictionaries(traits, st.integers(1, 90)), min_size=1, max_size=12)


@given(candidates, st.integers(1, 14))
def test_every_place_is_filled_once_and_a_settled_choice_stays(candidates, size):
    choice = choice_of(candidates)
    choice.fill(size)
    while choice.improve():
        pass
    assert len(choice.chosen) == len(set(choice.chosen)) == min(size, len(candidates))
    assert with_news(candidates, sorted(choice.chosen)) == sorted(choice.chosen)
    held = {trait for at in choice.chosen for trait in candidates[at]}
    if size >= 9:
        assert {trait for each in candidates for trait in each if trait[0] is Kind.NAME} <= held


@given(candidates)
def test_each_pick_is_the_one_that_adds_the_most_worth(candidates):
    chosen = filled(candidates, 4)
    for place, pick in enumerate(chosen):
        left = [at for at in range(len(candidates)) if at not in chosen[:place]]
        worth = {at: choice_of(candidates, [*chosen[:place], at]).total_worth() for at in left}
        assert pick == max(left, key=worth.get)
