"""A small entity-component simulation: two teams chase coins and tag each other.

It replays exactly because it uses only integers, visits entities in order of their ids, and keeps
everything that affects the future, its random number generator included, in its state.
"""

import json
import zlib

SIZE = 48
TEAMS = ("red", "blue")
FIGHTERS = 8
COINS = 6
FULL_HEALTH = 20


def distance(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def sign(number):
    return (number > 0) - (number < 0)


def team(fighter):
    return TEAMS[fighter % len(TEAMS)]


class Arena:
    def __init__(self, seed):
        self.rng = zlib.crc32(str(seed).encode())
        # A fighter is an index into each of these components.
        self.position = [self.somewhere() for _ in range(FIGHTERS)]
        self.velocity = [[0, 0] for _ in range(FIGHTERS)]
        self.health = [FULL_HEALTH] * FIGHTERS
        self.coins = []
        self.score = dict.fromkeys(TEAMS, 0)

    def roll(self, sides):
        self.rng = (self.rng * 1664525 + 1013904223) % 2**32
        return self.rng * sides >> 32

    def somewhere(self):
        return [self.roll(SIZE), self.roll(SIZE)]

    def systems(self):
        """What happens in one tick, in order. Each is given that tick's events."""
        return [self.control, self.steer, self.move, self.fight, self.collect, self.spawn]

    def step(self, events=()):
        for system in self.systems():
            system(events)

    def control(self, events):
        for event in events:
            match event.split():
                case ["drop", x, y]:
                    self.coins.append([int(x), int(y)])
                case ["teleport", fighter, x, y]:
                    self.position[int(fighter)] = [int(x), int(y)]
                case ["heal", fighter]:
                    self.health[int(fighter)] = FULL_HEALTH
                case _:
                    raise ValueError(f"unknown event {event!r}")

    def steer(self, events):
        for fighter, here in enumerate(self.position):
            if self.coins and self.roll(4):
                # Equal distances are settled by position, so there is never a tie.
                _, (x, y) = min((distance(here, coin), coin) for coin in self.coins)
                self.velocity[fighter] = [sign(x - here[0]), sign(y - here[1])]
            else:
                self.velocity[fighter] = [self.roll(3) - 1, self.roll(3) - 1]

    def move(self, events):
        for here, velocity in zip(self.position, self.velocity, strict=True):
            for axis in (0, 1):
                here[axis] = min(max(here[axis] + velocity[axis], 0), SIZE - 1)

    def fight(self, events):
        for attacker, here in enumerate(self.position):
            for target, there in enumerate(self.position):
                if team(attacker) != team(target) and distance(here, there) <= 2:
                    self.health[target] -= 1 + self.roll(3)

    def collect(self, events):
        for fighter, here in enumerate(self.position):
            if here in self.coins:
                self.coins.remove(here)
                self.score[team(fighter)] += 1

    def spawn(self, events):
        for fighter, health in enumerate(self.health):
            if health <= 0:
                self.position[fighter] = self.somewhere()
                self.health[fighter] = FULL_HEALTH
        if len(self.coins) < COINS:
            self.coins.append(self.somewhere())

    def state(self):
        return vars(self)

    def save(self):
        return json.dumps(self.state())

    @classmethod
    def load(cls, text):
        arena = cls(0)
        vars(arena).update(json.loads(text))
        return arena
