"""What it costs to explain a change: whole runs of pytest, with default options."""

import os

from benchmarks.harness import folder, run_pytest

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


def seconds(where, *args, expect=0):
    """The processor time of a run, with its children."""
    before = os.times()
    run_pytest(where, *args, expect=expect)
    return sum(os.times()[2:4]) - sum(before[2:4])


def measure():
    with folder() as where:
        (where / "test_army.py").write_text(UNITS)
        (where / "extra.txt").write_text("0")
        capture = seconds(where, "--golden-capture")
        (where / "extra.txt").write_text("1")
        mismatch = seconds(where, expect=1)
    return [
        ("a capture of 100,000 objects, s", capture, ""),
        ("a mismatch in all of them, against that", mismatch / capture, "<= 5"),
    ]
