import re
import time

import pytest

from tests.project import NO_CHILDREN

SIM = """
    import copy, dataclasses
    PLANT = os.environ.get("PLANT", "")

    @dataclasses.dataclass
    class Agent:
        x: float

    class Sim:
        def __init__(self, seed):
            self.tick, self.agents, self.log = 0, [Agent(n / 2) for n in range(20)], []
            self.rng, self.total = random.Random(seed), 0
        def advance(self, events=()):
            self.tick += 1
            while events:
                self.log.append(events.pop(0))
        def move(self, events=()):
            self.agents[self.rng.randrange(10)].x += 1
            if self.tick >= 637 and PLANT:
                self.agents[17].x += 0.25 if PLANT == "change" else random.random()
        def count(self, events=()):
            self.total = sum(agent.x for agent in self.agents)
        def systems(self):
            return [self.advance, self.move, self.count]
        def step(self, *events):
            for system in self.systems():
                system(*events)
        def state(self):
            return {"agents": self.agents, "total": self.total, "log": self.log}
"""
FILE = "sim-s1337-t700.hashes"


def simulate(project, arguments=""):
    call = f"goldenhash.check_simulation(Sim, name='sim', ticks=700, {arguments})"
    project.tests(f"{SIM}\n    def test_sim(goldenhash):\n        {call}")


def located(run):
    return run.check["status"], run.check["tick"], run.check["system"], run.check["fields"]


def test_a_planted_change_is_reported_as_its_tick_system_and_field(project):
    simulate(project, "systems=Sim.systems")
    project.capture()
    run = project.run(NO_CHILDREN, "-p", "no:cacheprovider", PLANT="change")
    assert located(run) == ("mismatch", 637, "move", ["agents"])
    assert "first differs at tick 637, in system move" in run.out
    assert "repeat runs STABLE" in run.out
    assert {f"{FILE}.new", f"{FILE}.diag-t637.txt"} <= project.files().keys()
    run = project.run(NO_CHILDREN, PLANT="change")
    assert "agents[17].x: 8.5 -> 8.75" in run.out
    change = {"layer": "state", "at": ["agents", 17, "x"], "was": 8.5, "now": 8.75}
    assert run.check["changes"][0] == change


def test_with_every_the_interval_is_given_and_no_system_is_blamed(project):
    simulate(project, "systems=Sim.systems, every=60")
    project.capture()
    run = project.run(NO_CHILDREN, PLANT="change")
    assert located(run) == ("mismatch", 660, None, ["agents", "total"])
    assert "ticks 601 to 660" in run.out


STRAYING = """
import itertools, os, time
RUNS = itertools.count()
class Game:
    def __init__(self, seed):
        self.tick, self.x = 0, 0
        self._strays_at = {strays_at}
    def count(self):
        self.tick += 1
    def walk(self):
        self.x += 10 * self.tick if self.tick == self._strays_at else 1
def test_it(goldenhash):
    systems, state = lambda game: [game.count, game.walk], lambda game: dict(x=game.x)
    goldenhash.check_simulation(Game, ticks=4, systems=systems, state=state)
"""


def test_a_run_that_strayed_a_tick_earlier_does_not_accuse_the_first_system(project):
    project.tests(STRAYING.format(strays_at="[None, 3, 2, 2][min(next(RUNS), 3)]"))
    run = project.run("--golden-capture", NO_CHILDREN)
    assert located(run) == ("unstable", 3, "walk", ["x"])


@pytest.mark.slow
def test_a_child_that_strayed_a_tick_earlier_does_not_accuse_the_first_system(project, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    in_child = f"(3 if time.time() > {time.time() - 60} else 2)"  # Some children get an old date.
    strays_at = f"{in_child} if 'PYTHONHASHSEED' in os.environ else None"
    project.tests(STRAYING.format(strays_at=strays_at))
    assert located(project.run("--golden-capture")) == ("unstable", 3, None, ["x"])


def test_a_simulation_that_does_not_repeat_is_shown_by_path_and_never_accepted(project):
    simulate(project)
    run = project.run("--golden-capture", PLANT="noise")
    assert located(run) == ("unstable", 637, None, ["agents", "total"])
    assert FILE not in project.files()
    project.capture()
    run = project.run(NO_CHILDREN, PLANT="noise")
    assert "repeat runs UNSTABLE" in run.out
    assert re.search(r"agents\[17\]\.x: [\d.]+ against [\d.]+", run.out)
    assert "--golden-capture" not in run.out
    before = project.files()
    assert project.call("goldenhash", "accept", "--yes").ret == 1
    assert project.files() == before


def test_a_simulation_that_seeds_a_global_generator_is_not_called_unstable(project):
    project.tests("""
        def make(seed):
            random.seed(seed)
            return [os.environ.get("START", "")]
        def test_it(goldenhash):
            step = lambda sim: sim.append(random.random())
            goldenhash.check_simulation(make, ticks=5, step=step, state=list)
    """)
    project.capture()
    run = project.run(NO_CHILDREN, START="other")
    assert located(run)[:2] == ("mismatch", 0)
    assert "repeat runs STABLE" in run.out


def test_every_form_of_inputs_replays_alike_and_a_change_in_them_is_said(project):
    project.write("log.txt", "3|say a|b\n1|go\n3|stop\n")
    project.tests(f"""{SIM}
    from pytest_goldenhash import InputLog
    recorded = InputLog()
    for tick, event in [(1, "go"), (3, "say a|b"), (3, "stop")]:
        recorded.record(tick, event)

    @pytest.mark.parametrize("inputs", ["log.txt", recorded, {{3: ["say a|b", "stop"], 1: ["go"]}}])
    def test_sim(goldenhash, inputs):
        goldenhash.check_simulation(Sim, name="sim", ticks=5, inputs=inputs)
    """)
    project.capture()
    project.write("log.txt", "1|go\n3|stop\n3|say a|b\n")
    run = project.run("-k", "log.txt")
    assert located(run) == ("mismatch", 3, None, ["log"])
    assert "inputs   changed since the capture" in run.out


@pytest.mark.slow
def test_a_save_that_loses_state_is_unstable_even_when_the_baseline_matches(project):
    simulate(project, "save=copy.deepcopy, load=copy.deepcopy")
    project.capture()
    simulate(project, "save=copy.deepcopy, load=lambda sim: sim.rng.seed(0) or sim")
    run = project.run()
    assert (run.check["status"], run.check["fields"]) == ("unstable", ["agents"])
    assert [cause["factor"] for cause in run.check["causes"]] == ["restore"]
    assert "paused at tick 1," in run.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("step=lambda sim: sim.step() or 1 / (5 - sim.tick)", "tick 5: ZeroDivisionError"),
        ("systems=lambda sim: {'bad': lambda: 1 / 0}", "tick 1: system bad: Zero"),
        ("systems=lambda sim: []", "no system"),
        ("state=lambda sim: None", "tick 0: the state is None"),
        ("state=lambda sim: {'agents': [0, 0, 0, open(__file__)]}", 'state["agents"][3]'),
    ],
)
def test_a_broken_simulation_aborts_at_its_tick(project, arguments, message):
    simulate(project, arguments)
    run = project.run("--golden-capture")
    assert (run.statuses, project.files()) == (["aborted"], {})
    assert message in run.out


def test_seeds_must_repeat_and_must_matter(project):
    project.tests(f"""{SIM}
    def world(rng):
        def make(seed):
            base = float(rng(seed).random())
            return lambda cx, cz: base + cx
        return make
    def test_a_simulation(goldenhash):
        assert goldenhash.check_seeds(Sim) is None
    def test_b_no_negative_seeds(goldenhash):
        goldenhash.check_seeds(world(np.random.default_rng), radius=0)
    def test_c_zero_is_unseeded(goldenhash):
        goldenhash.check_seeds(world(lambda seed: random.Random(seed or None)))
    def test_d_mostly_ignored(goldenhash):
        goldenhash.check_seeds(world(lambda seed: random.Random(seed % 30)))
    def test_e_raises(goldenhash):
        goldenhash.check_seeds(world(lambda seed: random.Random(1 / seed)))
    """)
    run = project.run()
    assert run.statuses == ["match", "match", "unstable", "mismatch", "aborted"]
    assert "seed -1234567 is not accepted" in run.out
    assert "seed 0: chunk (0,0) differs" in run.out
    assert "100 seeds give 30 different outputs in 9 chunks" in run.out
    assert "pass radius= with more than 1" in run.out
    assert project.files() == {}


@pytest.mark.parametrize(("length", "ran", "hinted"), [(100, 20, True), (6, 5, False)])
def test_an_ignored_seed_is_reported_with_the_ticks_that_ran(project, length, ran, hinted):
    project.tests(f"""
        def late(seed):
            for tick in range({length}):
                yield {{"x": seed if tick > 25 else tick}}
        def test_default(goldenhash): goldenhash.check_seeds(late, seeds=[1, 2, 3])
        def test_longer(goldenhash): goldenhash.check_seeds(late, seeds=[1, 2, 3], ticks=30)
    """)
    run = project.run()
    assert run.statuses == ["mismatch", "match" if hinted else "mismatch"]
    assert f"3 seeds give 1 different output in {ran} ticks" in run.out
    assert ("pass ticks= with more than 20" in run.out) == hinted
