"""float-accumulation, float-equality and platform-math."""

import pytest

from tests.audit.marked import assert_findings_are_as_marked, snippets

HAZARDS = """
def f(bodies):
    total = 0.0
    for body in set(bodies):
        total += body.mass  # critical float-accumulation
    for body in set(bodies):
        total = total + body.mass  # critical float-accumulation
    a = sum(body.mass * 0.5 for body in set(bodies))  # critical float-accumulation
    b = sum(body.mass for body in set(bodies))  # warning float-accumulation
    c = sum({0.1, 0.2, 0.3})  # warning float-accumulation
---
class Body:
    mass: float
class World:
    def __init__(self):
        self.bodies: set[Body] = set()
    def mass(self):
        return np.sum([body.mass for body in self.bodies])  # critical float-accumulation
---
def f(futures):
    total = 0.0
    for future in concurrent.futures.as_completed(futures):
        total += future.result()  # critical float-accumulation
---
def f(x, y: float, z: float):
    a = x == 0.3  # warning float-equality
    b = -1.5 != x  # warning float-equality
    c = y == z  # warning float-equality
    d = y - z == 0  # warning float-equality
    e = x / 3 == 1  # warning float-equality
---
from math import exp as e
math.sin(x)  # warning platform-math
e(x)  # warning platform-math
np.arctan2(y, x)  # warning platform-math
np.zeros(3, np.longdouble)  # warning platform-math
"""

LOOK_ALIKES = """
def f(bodies, table):
    total, letters = 0.0, 0
    for body in sorted(set(bodies)):
        total += body.mass
    for mass in table.values():
        total += mass
    for body in set(bodies):
        letters += len(body.name)
        body.x += 0.5
    return math.fsum(body.mass for body in set(bodies)), sum({1, 2})
---
def f(x: float, n: int):
    assert x == 0.5
    return n == 3, x < 0.3, x == 0.0, x != x, x == math.inf, x == int(x), math.isclose(x, 0.3)
---
math.sqrt(x), math.floor(x), np.abs(x), np.power(2, 3), table.sin(x), logging.log(1, "a")
"""


@pytest.mark.parametrize("snippet", snippets(HAZARDS))
def test_fragile_floats_are_found(snippet):
    assert_findings_are_as_marked(snippet)


@pytest.mark.parametrize("snippet", snippets(LOOK_ALIKES))
def test_exact_or_ordered_arithmetic_is_no_finding(snippet):
    assert_findings_are_as_marked(snippet)
