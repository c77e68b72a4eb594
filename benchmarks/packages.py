"""Checks on heavy packages: `python -m benchmarks.packages` captures, verifies and edits each.

It needs: jax "mesa<3.4" networkx polars pygame-ce scipy shapely simpy tcod-ecs torch xarray.
"""

import json
import os
import shutil
import sys

import numpy as np

from benchmarks.harness import ROOT, folder, run_pytest

EDIT = "EDIT" in os.environ
# By test: what the report of the planted change must hold.
PATHS = {
    "test_tcod_ecs": "hp: 9 -> 8",
    "test_mesa_agents": "[3].wealth: 1 -> 2",
    "test_torch": "weight[1][2]: ",
    "test_simpy": "now: 2 -> 3",
    "test_jax": "x[0]: ",
    "test_native_types": "at.arguments[1]: 2.0 -> 3.0",
    "test_sparse": "values[0]: 1 -> 2",
    "test_polars": "nulls",
    "test_xarray": "coords.x.data[1]: 1 -> 2",
}


class Health:
    def __init__(self, hp):
        self.hp = hp


def test_tcod_ecs(goldenhash):
    import tcod.ecs

    def game(seed):
        registry = tcod.ecs.Registry()
        entities = [registry[object()] for _ in range(6)]
        for n, entity in enumerate(entities):
            entity.components |= {Health: Health(9 - (EDIT and n == 3)), int: n}
            entity.relation_tag["hunts"] = entities[(n + 1) % 6]
        for entity in entities:
            yield registry
            entity.relation_tag["hunts"].components[Health].hp -= 1

    goldenhash.check_simulation(game)


def test_mesa_agents(goldenhash):
    from mesa.examples.basic.boltzmann_wealth_model.model import BoltzmannWealth

    def make(seed):
        model = BoltzmannWealth(seed=seed)
        list(model.agents)[3].wealth += EDIT
        return model

    goldenhash.check_simulation(make, ticks=10, state=lambda model: model.agents)


def test_torch(goldenhash):
    import torch

    def trained(seed):
        torch.manual_seed(seed)
        net = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.BatchNorm1d(3))
        net(torch.randn(5, 4)).square().sum().backward()
        torch.optim.SGD(net.parameters(), 0.1).step()
        net[0].weight.data[1, 2] += EDIT
        return net

    goldenhash.check_function(trained, seeds=[1, 2])


def test_simpy(goldenhash):
    import simpy

    def queue(seed):
        env = simpy.Environment()
        for delay in (1, 2 + EDIT, 9):
            env.timeout(delay)
        while env.peek() < 9:
            env.step()
            yield {"now": env.now}

    goldenhash.check_simulation(queue)


def test_jax(goldenhash):
    import jax

    def walk(seed):
        key, x = jax.random.key(seed), jax.numpy.zeros(2)
        while True:
            yield {"key": key, "x": x}
            key, used = jax.random.split(key)
            x = x + jax.random.normal(used, (2,)) + EDIT

    goldenhash.check_simulation(walk, ticks=5)


def test_native_types(goldenhash):
    import pygame
    import shapely

    parts = {"at": pygame.Vector2(1, 2 + EDIT), "box": pygame.Rect(0, 0, 2, 2)}
    goldenhash.check_value(parts | {"zone": shapely.Point(0, 0).buffer(1)})


def test_sparse(goldenhash):
    from scipy import sparse

    from pytest_goldenhash import digest

    cells = np.array([[0, 1 + EDIT], [3, 0]])
    assert digest(sparse.csr_array(cells)) == digest(sparse.csc_matrix(cells))
    goldenhash.check_value(sparse.lil_array(cells))


def test_xarray(goldenhash):
    import xarray

    array = xarray.DataArray([5.0, 6.0], {"x": [0, 1 + EDIT]}, "x")
    goldenhash.check_value(array.to_dataset(name="height"))


def test_polars(goldenhash):
    import polars

    goldenhash.check_value(polars.Series([None if EDIT else float("nan"), None]))


def main():
    with folder() as where:
        run_pytest(where, ROOT / "tests/hashing/test_vectors.py")
        results = where / "results.json"
        args = [shutil.copy(__file__, where / "test_packages.py"), f"--goldenhash-json={results}"]
        run_pytest(where, *args, "--golden-capture", PYTHONHASHSEED="1")
        run_pytest(where, *args, PYTHONHASHSEED="2")
        run_pytest(where, *args, "--goldenhash-budget=0", expect=1, EDIT="1")
        wrong = 0
        for check in json.loads(results.read_text())["checks"]:
            (report,) = (name for name in check["artifacts"] if ".diag-" in name)
            lines = (where / report).read_text().splitlines()
            found = next((line.strip() for line in lines if PATHS[check["name"]] in line), None)
            wrong += found is None
            print(f"{check['name']:<20}{found or 'WRONG: ' + str(check['changes'][:2])}")
    return wrong


if __name__ == "__main__":
    sys.exit(main())
