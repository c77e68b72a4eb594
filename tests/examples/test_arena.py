from pathlib import Path

from tests.examples.arena import Arena

INPUTS = Path(__file__).with_name("arena_inputs.txt")


def test_arena(goldenhash):
    goldenhash.check_simulation(
        Arena,
        name="arena",
        seed=1337,
        ticks=1000,
        systems=Arena.systems,
        inputs=INPUTS,
        save=Arena.save,
        load=Arena.load,
    )
