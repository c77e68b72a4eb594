import copy
import pickle
import random


class Walker:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.position = 0
        self.speed = 0

    def step(self):
        self.speed += self.dice.randint(1, 9)
        self.position += self.speed

    def state(self):
        return {"position": self.position}


def resume(saved):
    walker = Walker(1337)
    vars(walker).update(copy.deepcopy(saved))
    return walker


def saving(*names):
    return lambda walker: {name: copy.deepcopy(getattr(walker, name)) for name in names}


def test_the_generator_is_not_saved(goldenhash):
    """Blames restore."""
    goldenhash.check_simulation(Walker, ticks=20, save=saving("position", "speed"), load=resume)


def test_a_field_outside_the_state_is_not_saved(goldenhash):
    """Blames restore."""
    goldenhash.check_simulation(Walker, ticks=20, save=saving("position", "dice"), load=resume)


def test_every_field_is_saved(goldenhash):
    save = saving("position", "speed", "dice")
    goldenhash.check_simulation(Walker, ticks=20, save=save, load=resume)


def test_the_fields_are_pickled(goldenhash):
    goldenhash.check_simulation(
        Walker,
        ticks=20,
        save=lambda walker: pickle.dumps(vars(walker)),
        load=lambda data: resume(pickle.loads(data)),
    )
