"""global-rng, unseeded-rng and time-seed."""

import pytest

from pytest_goldenhash._cli import main
from tests.audit.marked import assert_findings_are_as_marked, audit_of, snippets

HAZARDS = """
random.random()  # critical global-rng
np.random.rand(3)  # critical global-rng
np.random.seed(3)  # warning global-rng
---
import random as r, numpy.random as npr, numpy.random
from random import shuffle as mix
from numpy import random as nr
r.choice(xs)  # critical global-rng
npr.normal()  # critical global-rng
numpy.random.normal()  # critical global-rng
mix(xs)  # critical global-rng
nr.randint(3)  # critical global-rng
---
from math import *
from random import *
uniform(0, floor(2))  # critical global-rng
---
roll = random.randint
def f():
    return roll(1, 6)  # critical global-rng
---
class World:
    def __init__(self):
        self.rng = np.random
    def f(self):
        return self.rng.rand()  # critical global-rng
---
try:
    import numpy.random as fast
except ImportError:
    fast = None
fast.rand()  # critical global-rng
---
def f(seed):
    random.seed(seed)  # warning global-rng
    return random.random()  # warning global-rng
---
xs = map(random.choice, rows)  # critical global-rng
def f(rng=random):  # warning global-rng
    return rng.random()
---
random.Random()  # critical unseeded-rng
np.random.default_rng()  # critical unseeded-rng
np.random.default_rng(seed=None)  # critical unseeded-rng
np.random.RandomState(None)  # critical unseeded-rng
np.random.Generator(np.random.PCG64())  # critical unseeded-rng
random.seed()  # critical unseeded-rng
random.SystemRandom()  # critical unseeded-rng
random.Random(os.urandom(8))  # critical unseeded-rng
---
from dataclasses import dataclass, field
@dataclass
class World:
    rng: random.Random = field(default_factory=random.Random)  # critical unseeded-rng
---
from uuid import uuid4
def save():
    return uuid4()  # warning unseeded-rng
def step(world):
    world.spawn(uuid4())  # critical unseeded-rng
---
def f(rng=None, seed=None):
    a = np.random.default_rng() if rng is None else rng  # warning unseeded-rng
    b = rng or random.Random()  # warning unseeded-rng
    if seed is None:
        seed = random.randrange(99)  # warning global-rng
---
def zero_is_lost(seed=None):
    a = seed if seed else random.randint(1, 99)  # critical global-rng
    b = seed or random.randint(1, 99)  # critical global-rng
---
def f(rng):
    if rng.random() < 0.5:
        return random.random()  # critical global-rng
---
from time import time_ns as now
from datetime import datetime as dt
random.Random(time.time())  # critical time-seed
np.random.default_rng(int(now()) % 2**32)  # critical time-seed
World(seed=dt.now().microsecond)  # critical time-seed
rng.seed(os.getpid())  # critical time-seed
seed = int(time.time())  # critical time-seed
def f(seed=time.time()):  # critical time-seed
    started = time.monotonic()  # critical time-seed
    mixed = int(started * 1000)
    return random.Random(mixed)
"""

LOOK_ALIKES = """
random.Random(1).random()
rng = np.random.default_rng(seed)
rng.shuffle(xs)
np.random.Generator(np.random.PCG64(0))
np.random.RandomState(seed=3)
np.random.default_rng(**options)
---
def f(random):
    return random.random()
def g(world):
    random = world.random
    return random.uniform(0, 1) + world.random.random()
---
from mine import choice
from . import random
choice(xs), random.random()
---
a = random.Random()
a.seed(4)
b = np.random.default_rng()
b.bit_generator.state = saved
---
def f(rng: random.Random):
    return isinstance(rng, random.Random), "random.random()"  # random.random()
---
def f(seed):
    started = time.time()
    rng = random.Random(seed)
    print(seed, time.time() - started)
"""


@pytest.mark.parametrize("snippet", snippets(HAZARDS))
def test_uncontrolled_randomness_is_found(snippet):
    assert_findings_are_as_marked(snippet)


@pytest.mark.parametrize("snippet", snippets(LOOK_ALIKES))
def test_seeded_randomness_is_no_finding(snippet):
    assert_findings_are_as_marked(snippet)


def global_findings(source):
    return [(f.severity, f.message) for f in audit_of(source).findings if "draws" in f.message]


DRAWS = "import random, numpy as np\n" + "".join(
    f"def pick_{n}(xs):\n    return random.choice(xs)\n" for n in range(8)
)


def test_a_convention_is_one_warning_with_a_count():
    ((severity, message),) = global_findings(DRAWS)
    assert (severity, "in 8 places in 1 file" in message) == ("warning", True)


@pytest.mark.parametrize(
    "stray",
    [
        "NOISE = random.random()",
        "def roll(seed):\n    return random.random()",
        "def seed(n):\n    random.seed(n)\ndef roll():\n    return np.random.rand()",
    ],
)
def test_what_stays_wrong_after_seeding_stays_critical(stray):
    assert [severity for severity, _ in global_findings(DRAWS + stray)] == ["warning", "critical"]


def test_draws_in_a_package_that_mostly_has_its_own_generators_stay_critical():
    own = "".join(f"def own_{n}(rng):\n    return rng.random()\n" for n in range(9))
    assert [severity for severity, _ in global_findings(DRAWS + own)] == ["critical"] * 8


def test_torch_and_scipy():
    assert_findings_are_as_marked("""
import torch
from scipy import stats
def f(g):
    torch.randn(3, generator=g), stats.norm.rvs(size=3, random_state=g)
    torch.randn(3)  # critical global-rng
    stats.norm.rvs(size=3)  # critical global-rng
    stats.qmc.Sobol(2)  # critical unseeded-rng
""")


def test_a_rule_can_be_left_out(tmp_path, capsys):
    (tmp_path / "sim.py").write_text("import random\nrandom.random()\n")
    assert main(["audit", str(tmp_path)]) == 1
    assert main(["audit", str(tmp_path), "--ignore", "global-rng"]) == 0
    assert "Rules left out: `global-rng`" in capsys.readouterr().out
