"""Whole objects of published models, at each tick of a run."""

import pickle
import sys
import warnings
from collections import Counter
from functools import partial

from benchmarks.harness import best
from benchmarks.values import tick

TICKS = 20


def queues():
    import ciw

    ciw.data_record.Record = ciw.DataRecord  # Pickle looks for the class under this name.
    ciw.seed(1)
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(5), None],
        service_distributions=[ciw.dists.Exponential(2), ciw.dists.Exponential(3)],
        routing=[[0.0, 0.7], [0.1, 0.0]],
        number_of_servers=[3, 2],
    )
    simulation = ciw.Simulation(network)
    for until in range(100, 100 + TICKS):
        simulation.simulate_until_max_time(until)
        yield simulation.get_all_individuals()


def stepped(model):
    for _ in range(TICKS):
        model.step()
        yield model


def wealth(agent):
    return agent.wealth


def boltzmann():
    from mesa.examples.basic.boltzmann_wealth_model.model import BoltzmannWealth

    model = BoltzmannWealth(seed=1)
    model.datacollector.agent_reporters["Wealth"] = wealth  # Pickle refuses Mesa's own closure.
    return stepped(model)


def life():
    from mesa.examples.basic.conways_game_of_life.model import ConwaysGameOfLife

    with warnings.catch_warnings(action="ignore"):  # Its grid has a generator with no seed.
        return stepped(ConwaysGameOfLife(seed=1))


MODELS = {"Ciw's individuals": queues, "Mesa's Boltzmann model": boltzmann, "Mesa's Life": life}


def measure():
    sys.setrecursionlimit(100_000)  # Pickle follows a grid's cells from one to the next.
    for name, run in MODELS.items():
        seconds = Counter()
        for state in run():
            contenders = {"pickle": partial(pickle.dumps, state), "ours": partial(tick, state)}
            seconds.update(best(contenders, 5))
        yield f"{name}, against pickle.dumps", seconds["ours"] / seconds["pickle"], "<= 6"
