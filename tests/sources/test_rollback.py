"""`rollback=N`, on simulations in Python."""

import copy
import itertools

import pytest

from pytest_goldenhash._explain.original import Original
from pytest_goldenhash._explain.repeats.here import repeat_here
from pytest_goldenhash._sources.aborting import Aborted
from pytest_goldenhash._sources.scanning import scan
from tests import sources_of
from tests.programs.lockstep import Game, load


def repeats(make=Game, lose="", **options):
    usual = {"ticks": 40, "systems": Game.systems, "save": lambda game: game.save(lose)}
    source = sources_of.simulation(make, **usual | {"load": load} | options)
    scanned = scan(source, "")
    return repeat_here(Original(source.knowing(scanned.baseline), scanned), 0)


def topics(found):
    (cause,) = found.causes
    return [cause.factor, cause.aspect, *(part.topic for part in cause.proof)]


def test_the_four_pauses_miss_state_that_lives_for_two_ticks():
    assert not repeats(lose="charge").varied


@pytest.mark.parametrize(
    "options",
    [
        {"rollback": 1},
        {"rollback": 8, "every": 10},
        {"rollback": 8, "every": 10, "atol": 0.1},
        {"rollback": 99},
        {"rollback": 8, "ticks": 14},
        {"rollback": 8, "until": lambda game: game.tick == 14},
    ],
)
def test_rollback_names_the_tick_the_system_and_the_field(options):
    assert not repeats(**options).varied
    found = repeats(lose="charge", **options)
    assert (found.key, found.divergence[:2]) == ((14,), ("cast spells", ("hp",)))
    assert topics(found) == ["restore", "", "rolled back", "in fields"]


def test_a_field_that_the_load_lost_is_not_put_down_to_the_first_system():
    assert topics(repeats(lose="hp", rollback=2))[-1] == "lost at once"


def test_each_tick_is_loaded_once_and_run_again_for_n_ticks():
    loads, latest = [], []

    def noting(game):
        loads.append((game.tick, max(latest)))
        return game  # The snapshot itself goes on, so it could not be loaded twice.

    def systems(game):
        return {**game.systems(), "note": lambda: latest.append(game.tick)}

    source = sources_of.simulation(
        Game, ticks=5, systems=systems, save=copy.deepcopy, load=noting, rollback=2
    )
    list(source.rolled_back(5, lambda key: None))
    assert loads == [(0, 2), (1, 3), (2, 4), (3, 5), (4, 5)]
    assert latest == [1, 2, 1, 2, 3, 2, 3, 4, 3, 4, 5, 4, 5, 5]


def test_every_simulation_is_closed_once_and_few_are_open_at_a_time():
    living, sizes = [], []

    def born(game):
        living.append(game)
        sizes.append(len(living))
        return game

    found = repeats(
        lambda seed: born(Game(seed)),
        load=lambda saved: born(load(saved)),
        close=living.remove,
        rollback=3,
    )
    assert (found.varied, living, max(sizes)) == (False, [], 3)


def test_a_snapshot_that_shares_live_objects_is_told_apart():
    found = repeats(save=vars, rollback=2)
    assert topics(found)[:2] == ["restore", "shares"]


def test_a_save_that_changes_the_simulation_is_told_apart():
    def save(game):
        game.x += 1
        return game.save()

    assert topics(repeats(save=save, rollback=2))[:2] == ["restore", "save changes"]


def test_output_that_varies_anyway_accuses_no_snapshot_and_says_that_rollback_was_not_tried():
    counter = itertools.count()
    found = repeats(lambda seed: Game(next(counter)), rollback=2)
    assert (found.varied, found.causes) == (True, ())
    assert [each.topic for each in found.caveats] == ["rollback untried"]


def test_a_load_that_raises_is_aborted_with_its_tick():
    with pytest.raises(Aborted, match="load of tick 0, at tick 3: KeyError"):
        repeats(load=lambda saved: saved["absent"], rollback=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rollback": 2, "save": None, "load": None}, "rollback needs save and load"),
        ({"rollback": 0}, "rollback must be from 1"),
        ({"rollback": True}, "rollback must be an integer"),
    ],
)
def test_a_rollback_that_cannot_be_done_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        repeats(**options)


class Straying(Game):
    """Its second system moves it at tick 5, and the next tick's first system may put that right."""

    def __init__(self, seed, strays, recovers):
        super().__init__(seed)
        self._strays, self._recovers = strays, recovers

    def move(self, events=()):
        super().move(events)
        self.x -= self._strays and self._recovers and self.tick == 6

    def cast_spells(self, events=()):
        super().cast_spells(events)
        self.x += self._strays and self.tick == 5


@pytest.mark.parametrize("recovers", [False, True])
def test_a_control_run_that_strays_is_reported_at_its_own_first_difference(recovers):
    runs = itertools.count()  # The scan, its repeat, the rollback, and then the first control.

    def make(seed):
        return Straying(seed, next(runs) == 3, recovers)

    found = repeats(make, lose="charge", rollback=1)
    assert (found.key, found.divergence[:2], found.causes) == ((5,), ("cast spells", ("x",)), ())
