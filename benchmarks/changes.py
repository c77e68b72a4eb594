"""What it costs to explain a change: whole runs of pytest, with default options."""

import json
import math
import os

from benchmarks.harness import best, folder, run_pytest

UNITS = """
from pathlib import Path
from benchmarks.objects import Unit

def army(seed):
    units = [Unit(number) for number in range(100_000)]
    extra = int(Path("extra.txt").read_text())
    for unit in units:
        unit.hp, unit.target = unit.hp + extra, units[unit.id // 2]
    return {"units": units}

def test_army(goldenhash):
    goldenhash.check_function(army)
"""

# Each has a passing run when `EXTRA` is 0, and a real change when it is 1.
CHANGING = {
    "a set of objects": """
import random

class Visitor:
    def __init__(self, patience):
        self.patience = patience

class Park:
    def __init__(self, seed):
        self.dice, self.visitors = random.Random(seed), set()

    def step(self):
        self.visitors.add(Visitor(self.dice.getrandbits(20) + EXTRA))

def test_it(goldenhash):
    goldenhash.check_simulation(Park, ticks=40, state=lambda park: park)
""",
    "Optuna's TPE sampler": """
import optuna

def trials(seed):
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda trial: (trial.suggest_float("x", -9, 9) - EXTRA) ** 2, n_trials=40)
    return [(trial.params, trial.value) for trial in study.trials]

def test_it(goldenhash):
    goldenhash.check_function(trials, seeds=[1, 2, 3])
""",
}


def change_against_pass(code):
    with folder() as where:
        (where / "test_it.py").write_text(f"EXTRA = int(open('extra.txt').read())\n{code}")

        def run(extra, *options):
            (where / "extra.txt").write_text(str(extra))
            run_pytest(where, "--goldenhash-json=results.json", *options, expect=extra)

        run(0, "--golden-capture")
        times = best({"pass": lambda: run(0), "change": lambda: run(1)}, 7)
        (check,) = json.loads((where / "results.json").read_text())["checks"]
    return times["change"] / times["pass"] if check["conclusion"] == "changed" else math.inf


def seconds(where, *args, expect=0):
    """The processor time of a run, with its children."""
    before = os.times()
    run_pytest(where, *args, expect=expect)
    return sum(os.times()[2:4]) - sum(before[2:4])


def measure():
    for name, code in CHANGING.items():
        yield f"a real change in {name}, against a pass", change_against_pass(code), "<= 3"
    with folder() as where:
        (where / "test_army.py").write_text(UNITS)
        (where / "extra.txt").write_text("0")
        capture = seconds(where, "--golden-capture")
        (where / "extra.txt").write_text("1")
        mismatch = seconds(where, expect=1)
    yield "a capture of 100,000 objects, s", capture, ""
    yield "a mismatch in all of them, against that", mismatch / capture, "<= 5"
