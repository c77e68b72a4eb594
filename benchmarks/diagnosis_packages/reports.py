"""Public reports of "same seed, different result", each as a check. `run.py` marks them."""

import gymnasium
import numpy as np


def test_networkx_6655(goldenhash):
    """Louvain with a seed follows the order of the nodes, which here come from a set of names."""
    import networkx

    def communities(seed):
        edges = networkx.les_miserables_graph().edges
        graph = networkx.Graph({(a, b) for a, b in edges})
        return sorted(map(sorted, networkx.community.louvain_communities(graph, seed=seed)))

    goldenhash.check_function(communities, seeds=range(3))


def test_gymnasium_185(goldenhash):
    """`reset(seed=...)` does not seed the action space."""

    def episode(seed):
        env = gymnasium.make("Pendulum-v1")
        yield env.reset(seed=seed)[0]
        while True:
            yield env.step(env.action_space.sample())[0]

    goldenhash.check_simulation(episode, ticks=20)


def test_nengo_1275(goldenhash):
    """The seed is passed where the network takes its label."""
    import nengo

    def spikes(seed):
        with nengo.Network(seed) as model:
            ensemble = nengo.Ensemble(10, 1)
            nengo.Connection(nengo.Node(np.sin), ensemble)
            probe = nengo.Probe(ensemble.neurons)
        with nengo.Simulator(model, progress_bar=False) as simulator:
            simulator.run(0.05)
        return simulator.data[probe]

    goldenhash.check_function(lambda seed: spikes(str(seed)))


def test_gym_pusht_27(goldenhash):
    """A later reset makes a generator from its own seed, which is None."""
    import gym_pusht  # noqa: F401

    def starts(seed):
        env = gymnasium.make("gym_pusht/PushT-v0", disable_env_checker=True)
        return [env.reset(seed=seed)[0], env.reset()[0]]

    goldenhash.check_function(starts)


def test_minigrid_503(goldenhash):
    """A level remembers the locked room of the episode before."""
    import minigrid  # noqa: F401

    env = gymnasium.make("BabyAI-Synth-v0")
    goldenhash.check_function(lambda seed: env.reset(seed=seed)[0], seeds=range(25))
