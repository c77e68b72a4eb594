"""Values and steps are followed from one audited file to another."""

import pytest

from tests.audit.marked import audit_of

ENGINE = """
import collections

class World:
    def __init__(self):
        self._chunks = collections.defaultdict(set)

    @property
    def chunks(self):
        return self._chunks.copy()
"""

SIM = """
{statement}

class Env:
    def __init__(self):
        self.world = {world}()

    def step(self):
        for chunk, things in self.world.chunks.items():
            self.cull(things)

    def cull(self, things):
        cows = [thing for thing in things if thing.is_cow]
        cows[self.rng.randrange(len(cows))].remove()
"""


@pytest.mark.parametrize(
    ("statement", "world"),
    [
        ("from . import engine", "engine.World"),
        ("from .engine import World as Map", "Map"),
        ("from .engine import *", "World"),
        ("from pack import engine", "engine.World"),
        ("import pack.engine", "pack.engine.World"),
        ("import engine as e", "e.World"),
    ],
)
def test_a_set_is_reported_where_it_is_read_with_where_it_was_made(statement, world):
    sim = SIM.format(statement=statement, world=world)
    [finding] = audit_of(sim, engine=ENGINE, __init__="").findings
    assert (finding.path, finding.line, finding.severity) == ("pack/sim.py", 13, "critical")
    assert "made at engine.py:6" in finding.message


def test_a_step_reaches_a_clock_in_another_file():
    sim = "from .light import daylight\ndef step(world):\n    world.light = daylight()"
    [finding] = audit_of(sim, light="import time\ndef daylight():\n    return time.time()").findings
    assert (finding.path, finding.line, finding.rule.name) == ("pack/light.py", 3, "clock")
    assert "which `step` calls" in finding.message


def test_a_module_named_like_the_standard_librarys_does_not_hide_it():
    [finding] = audit_of("import random\nrandom.random()", random="def random(): ...").findings
    assert finding.rule.name == "global-rng"


def test_circular_definitions_end():
    sim = "from .other import b\nclass A(b): ...\na = b\ndef f(x): return f(f(x))\nlist(f(a).x)"
    assert audit_of(sim, other="from .sim import a, A\nb = a\nclass B(A): ...").findings == ()
