import random

CONFIG = {"sea_level": 62, "snow_line": 120}
DICE = random.Random(0)


def test_reads_the_configuration():
    assert CONFIG["sea_level"] == 62


def test_raises_the_sea():
    CONFIG["sea_level"] = 80
    assert CONFIG["sea_level"] > 62


def test_lowers_the_snow_for_a_while(monkeypatch):
    monkeypatch.setitem(CONFIG, "snow_line", 0)
    assert not CONFIG["snow_line"]


def test_rolls_the_dice():
    assert DICE.random() < 1


def test_a_world_reads_what_an_earlier_test_changed(goldenhash):
    """Blames test-order. Says ::test_raises_the_sea it differs."""
    goldenhash.check_world(lambda seed: lambda cx, cz: [CONFIG["sea_level"] + cx], radius=1)


def test_a_value_shares_a_generator_with_an_earlier_test(goldenhash):
    """Blames test-order. Says ::test_rolls_the_dice it differs."""
    goldenhash.check_value(DICE.random())


def test_an_earlier_change_was_undone(goldenhash):
    goldenhash.check_world(lambda seed: lambda cx, cz: [CONFIG["snow_line"] + cx], radius=1)


def test_a_shared_generator_is_seeded_again(goldenhash):
    DICE.seed(4)
    goldenhash.check_value(DICE.random())
