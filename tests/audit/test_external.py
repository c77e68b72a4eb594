"""clock, environment, file-read and network."""

import pytest

from tests.audit.marked import assert_findings_are_as_marked, snippets

HAZARDS = """
from time import perf_counter as now
class World:
    def step(self):
        self.x += time.time() - self.last  # critical clock
        self.grow()
    def grow(self):
        if datetime.datetime.now().hour > 20:  # critical clock
            self.night = True
    def update(self):
        dt = now() - self.last  # critical clock
        self.move(dt)
    def tick(self):
        started = now()  # warning clock
        self.spent = now() - started  # warning clock
        self.timings.append(now())  # warning clock
        self.label = datetime.datetime.now().isoformat()  # warning clock
---
def step(world):
    started = time.time()  # critical clock
    while time.time() - started < 0.01:  # critical clock
        world.think()
---
def movement_system(world):
    return time.monotonic()  # critical clock
def generate(cx, cz):
    return Chunk(time.time())  # critical clock
def turn(world):
    world.t = time.time()  # critical clock
check_simulation(make, step=turn)
---
def step(world):
    now = time.time()  # warning clock
---
from os import environ, getenv
def step(world):
    a = os.environ["SPEED"]  # warning environment
    b = environ.get("SPEED")  # warning environment
    c = getenv("SPEED")  # warning environment
---
def step(world, path):
    with open(path) as file:  # warning file-read
        a = file.read()
    b = path.read_text()  # warning file-read
    c = np.load(path)  # warning file-read
    d = Path(path).open("rb")  # warning file-read
---
import requests, socket
from urllib.request import urlopen
class World:
    def __init__(self):
        self.link = socket.socket()
        self.session = requests.Session()
    def step(self):
        a = requests.get(URL).json()  # critical network
        b = urlopen(URL)  # critical network
        c = self.link.recv(9)  # critical network
        d = self.session.get(URL)  # critical network
        requests.post(URL, a)  # warning network
"""

LOOK_ALIKES = """
import requests
SPEED = os.environ.get("SPEED")
class World:
    def __init__(self, path):
        self.started = time.time()
        self.rules = open(path).read(), requests.get(URL)
    def step(self):
        self.x = self.time + self.clock.time() + self.table.get("a")
def main():
    started = time.time()
    World("rules").step()
    return time.time() - started
---
def step(world):
    started = time.perf_counter()
    world.move()
    elapsed = time.perf_counter() - started
    if elapsed > 1:
        logging.warning("slow: %s", elapsed)
    time.sleep(1 - elapsed)
    print(f"{datetime.datetime.now().isoformat()} done")
---
def step(world, time):
    os.environ["DONE"] = "1"
    with open("log", "a") as file:
        file.write(time.time())
"""


@pytest.mark.parametrize("snippet", snippets(HAZARDS))
def test_outside_state_in_a_step_is_found(snippet):
    assert_findings_are_as_marked(snippet)


@pytest.mark.parametrize("snippet", snippets(LOOK_ALIKES))
def test_outside_state_that_cannot_reach_a_step_is_no_finding(snippet):
    assert_findings_are_as_marked(snippet)
