"""Checks of published packages that repeat. Each must be captured, and then match.

Run `python -m benchmarks.deterministic`. It needs: chess ciw deap faker gymnasium "mesa<3.4"
networkx opensimplex optuna pandas scikit-learn scipy simpy.
"""

import json
import random
import shutil

import numpy as np

from benchmarks.harness import folder, run_pytest


def test_mesa_schelling(goldenhash):
    from mesa.examples.basic.schelling.model import Schelling

    goldenhash.check_simulation(lambda seed: Schelling(seed=seed), ticks=5, state=lambda m: m)


def test_mesa_event_queue(goldenhash):
    from mesa.examples.advanced.wolf_sheep.model import WolfSheep
    from mesa.experimental.devs import ABMSimulator

    goldenhash.check_simulation(
        lambda seed: WolfSheep(10, 10, 20, 5, seed=seed, simulator=ABMSimulator()),
        ticks=5,
        step=lambda model: model.simulator.run_for(1),
        state=lambda model: model,
        exclude=["unique_id"],  # Events are numbered by a counter on their class.
    )


def test_ciw(goldenhash):
    import ciw

    def queue(seed):
        ciw.seed(seed)
        network = ciw.create_network(
            arrival_distributions=[ciw.dists.Exponential(5)],
            service_distributions=[ciw.dists.Exponential(2)],
            number_of_servers=[3],
        )
        simulation = ciw.Simulation(network)
        for until in range(1, 20):
            simulation.simulate_until_max_time(until)
            yield simulation

    goldenhash.check_simulation(queue)


def test_chess(goldenhash):
    import chess

    def game(seed):
        board, rng = chess.Board(), random.Random(seed)
        while not board.is_game_over():
            yield board
            board.push(rng.choice(list(board.legal_moves)))

    goldenhash.check_simulation(game, ticks=60)


def test_gymnasium(goldenhash):
    import gymnasium

    def episode(seed):
        with gymnasium.make("Taxi-v4") as env:
            env.reset(seed=seed)
            env.action_space.seed(seed)
            while True:
                yield env
                env.step(env.action_space.sample())

    goldenhash.check_simulation(episode, ticks=5)


def test_deap(goldenhash):
    from deap import algorithms, base, creator, tools

    creator.create("Most", base.Fitness, weights=(1.0,))
    creator.create("Bits", list, fitness=creator.Most)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda bits: (sum(bits),))
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)
    toolbox.register("select", tools.selTournament, tournsize=3)

    def evolved(seed):
        random.seed(seed)
        people = [creator.Bits(random.choices((0, 1), k=20)) for _ in range(20)]
        return toolbox, algorithms.eaSimple(people, toolbox, 0.5, 0.2, 5, verbose=False)

    goldenhash.check_function(evolved, seeds=[1, 2])


def test_faker(goldenhash):
    from faker import Faker

    def people(seed):
        (fake := Faker()).seed_instance(seed)
        return [(fake.name(), fake.address(), fake.uuid4(None)) for _ in range(9)]

    goldenhash.check_function(people, seeds=[1, 2])


def test_networkx(goldenhash):
    import networkx as nx

    def laid_out(seed):
        graph = nx.barabasi_albert_graph(40, 2, seed)
        return {"graph": graph, "at": nx.spring_layout(graph, seed=seed)}

    goldenhash.check_function(laid_out, atol={"at": 1e-6})


def test_opensimplex(goldenhash):
    from opensimplex import OpenSimplex

    def terrain(seed):
        noise, cells = OpenSimplex(seed), np.arange(8) / 8
        return lambda x, z: {"height": noise.noise2array(cells + x, cells + z)}

    goldenhash.check_world(terrain, radius=2, axes="zx", atol=1e-9)


def test_optuna(goldenhash):
    import optuna

    def study(seed):
        made = optuna.create_study(study_name="it", sampler=optuna.samplers.TPESampler(seed=seed))
        made.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=15)
        return made.trials

    goldenhash.check_function(study, exclude=["_datetime_start", "datetime_complete"])


def test_scikit_learn(goldenhash):
    from sklearn.datasets import make_classification
    from sklearn.ensemble import RandomForestClassifier

    def forest(seed):
        data = make_classification(random_state=seed)
        return RandomForestClassifier(5, random_state=seed).fit(*data)

    goldenhash.check_function(forest)


def test_scipy(goldenhash):
    import pandas as pd
    from scipy import stats

    def drawn(seed):
        law = stats.gamma(2.0)
        return {"law": law, "draws": pd.DataFrame({"x": law.rvs(50, random_state=seed)})}

    goldenhash.check_function(drawn, seeds=[1, 2])


def main():
    with folder() as where:
        results = where / "results.json"
        args = [shutil.copy(__file__, where / "test_it.py"), f"--goldenhash-json={results}"]
        for options in (["--golden-capture"], []):
            run_pytest(where, *args, *options)
            for check in json.loads(results.read_text())["checks"]:
                print(f"{check['name']:<24}{check['status']}")


if __name__ == "__main__":
    main()
