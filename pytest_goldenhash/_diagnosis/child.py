"""The child's side of an experiment: install the pins, then carry out the plan."""

import os
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .factors import every_factor
from .pins import imports
from .pins.pin import Pin
from .pins.site import Site
from .plan import Step

if TYPE_CHECKING:
    from .._sources.source import Source

_pins: list[Pin] = []
_ballast: list[object] = []


def prepare(task: Mapping[str, Any]) -> None:
    """Call this before pytest or any of the user's code is imported."""
    # pytest would otherwise load test modules itself, past the import hook.
    os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "") + " --assert=plain"
    _scatter(task["placebo"])
    imports.install(task["cache"], rewriting=task["pinning"] == "all")
    if task["pinning"] == "none":
        return
    only = None if task["sites"] is None else set(map(Site.loads, task["sites"]))
    for factor in every_factor():
        if factor.install is not None:
            _pins.append(Pin(factor.name, task["release"].get(factor.name, 0), only, task["epoch"]))
            factor.install(_pins[-1])


def perform(task: Mapping[str, Any], source: "Source") -> dict[str, Any]:
    # These load numpy, so not before the pins.
    from .._sources.edges import KnownRows
    from .._sources.source import Aborted, WrongWorld
    from .._system.fake_files import files_of_the_test
    from .plan_runner import PlanRunner

    plan = [
        Step(do, tuple(map(tuple, keys)), number, second, tuple(carriers))
        for do, keys, number, second, carriers in task["plan"]
    ]
    runner, error = PlanRunner(replace(source, known=KnownRows.from_listed(task["known"]))), ""
    try:
        with files_of_the_test():
            runner.follow(plan)
    except (Aborted, WrongWorld) as raised:
        error = str(raised)
    touched = {pin.name: {s.dumps(): n for s, n in pin.touched.copy().items()} for pin in _pins}
    return {"runs": runner.runs, "carriers": runner.carriers, "error": error, "touched": touched}


def _scatter(placebo: int) -> None:
    """Leave holes in the heap, so that output which follows addresses fails the control."""
    if placebo:
        chance = random.Random(placebo)
        blocks = [bytes(chance.randrange(2, 200)) for _ in range(20_000)]
        _ballast.extend(block for block in blocks if chance.random() < 0.5)
