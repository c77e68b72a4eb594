"""Checks of published packages, written as their users would. `run.py` runs and marks them."""

import numpy as np


def test_crafter(goldenhash):
    import crafter

    class Game:
        def __init__(self, seed):
            self.env = crafter.Env(area=(32, 32), seed=seed)
            self.env.reset()
            self.actions = np.random.default_rng(seed)
            self.info = {}

    def step(game):
        game.info = game.env.step(game.actions.integers(game.env.action_space.n))[3]

    goldenhash.check_simulation(Game, ticks=300, step=step, state=lambda game: game.info)


def test_mesa_virus_on_network(goldenhash):
    from mesa.examples import VirusOnNetwork

    goldenhash.check_simulation(
        lambda seed: VirusOnNetwork(num_nodes=30, rng=seed),
        ticks=30,
        state=lambda model: [agent.state for agent in model.agents],
    )


def cells(cx, cz):
    return [((cx * 8 + x) / 16, (cz * 8 + z) / 16) for x in range(8) for z in range(8)]


def test_perlin_noise(goldenhash):
    from perlin_noise import PerlinNoise

    def make(seed):
        noise = PerlinNoise(octaves=3, seed=seed)
        return lambda cx, cz: [int(noise(cell) * 100) for cell in cells(cx, cz)]

    goldenhash.check_world(make, radius=2)


def test_opensimplex(goldenhash):
    from opensimplex import OpenSimplex

    def make(seed):
        noise = OpenSimplex(seed)
        return lambda cx, cz: [noise.noise2(*cell) for cell in cells(cx, cz)]

    goldenhash.check_world(make, radius=2)


def test_tcod(goldenhash):
    import tcod.noise

    def make(seed):
        noise = tcod.noise.Noise(2, algorithm=tcod.noise.Algorithm.SIMPLEX, seed=seed)
        return lambda cx, cz: noise[tuple(np.array(cells(cx, cz)).T)]

    goldenhash.check_world(make, radius=2)


def test_torch(goldenhash):
    import torch

    def weights(seed):
        return torch.nn.Linear(3, 2).weight * seed

    goldenhash.check_function(weights)


def test_numba(goldenhash):
    import numba

    @numba.njit
    def scatter(count):
        return np.random.random(count)

    def points(seed):
        np.random.seed(seed)  # It does not reach compiled code.
        return scatter(5)

    goldenhash.check_function(points)


def test_scikit_learn(goldenhash):
    """`run.py` gives it 8 OpenMP threads."""
    from sklearn.cluster import KMeans

    def centres(seed):
        points = np.random.default_rng(seed).random((20_000, 4))
        return KMeans(8, n_init=1, max_iter=20, random_state=seed).fit(points).cluster_centers_

    goldenhash.check_function(centres)
