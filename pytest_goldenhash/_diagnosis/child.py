"""The child's side of an experiment: install the pins, then carry out the plan."""

import random
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .pins import imports, sets
from .pins.pin import Pin, installed, start_all
from .pins.pinning import SETS, InChild, Pinning
from .pins.site import Site
from .pins.trace import Tracing
from .pins.watch import watch
from .plan import Step

if TYPE_CHECKING:
    from .._sources.source import Source
    from .pins.tracer import Tracer

_ballast: list[object] = []


def prepare(start: Mapping[str, Any]) -> None:
    """Call this before pytest or any of the user's code is imported."""
    _scatter(start["placebo"])
    InChild.pinning, InChild.ran = Pinning(*start["pinning"]), frozenset(start["ran"])
    imports.install(start["cache"])
    if not InChild.pinning.on:
        return
    if InChild.pinning.has(SETS):
        sets.install()
    from .factors import every_lever  # After the hook: it imports modules that make sets.

    for factor in every_lever():
        if factor.install and factor.key in start["levers"] and InChild.pinning.has(factor.key):
            installed.append(Pin(factor.key, epoch=start["epoch"]))
            factor.install(installed[-1])
    _release(start)


class Experiment:
    """Made just before the test is set up."""

    def __init__(self, task: Mapping[str, Any]) -> None:
        self.task = task
        self.tracer: Tracer | None = None
        _scatter(task["placebo"])
        InChild.pinning = InChild.pinning._replace(made_up=task["made_up"])
        for pin in installed:
            pin.early, pin.touched = pin.touched, {}
        _release(task)
        start_all()
        if task["watch"]:
            from .factors import every_lever

            factor = next(factor for factor in every_lever() if factor.key == task["watch"])
            assert factor.watch is not None
            factor.watch()
        if task["tracing"] is not None:
            from .pins import tracer

            self.tracer = tracer.Tracer(Tracing(*task["tracing"]))
            self.tracer.start()

    def perform(self, source: "Source") -> dict[str, Any]:
        from .._sources.edges import KnownRows
        from .._sources.source import Aborted, WrongWorld
        from .._system.fake_files import files_of_the_test
        from .plan_runner import PlanRunner

        plan = [
            Step(do, tuple(map(tuple, keys)), number, second, tuple(names))
            for do, keys, number, second, names in self.task["plan"]
        ]
        known = KnownRows.from_listed(self.task["known"])
        runner, error = PlanRunner(replace(source, known=known), self.tracer), ""
        try:
            with files_of_the_test():
                runner.follow(plan)
        except (Aborted, WrongWorld) as raised:
            error = str(raised)
        log, check_line = self.tracer.finish() if self.tracer else ((), ())
        return {
            "runs": runner.runs,
            "carriers": runner.carriers,
            "error": error,
            "touched": {pin.name: _listed(pin.touched) for pin in installed},
            "early": {pin.name: _listed(pin.early) for pin in installed},
            "used": [pin.name for pin in installed if pin.was_used()],
            "watched": [site.dumps() for site in list(watch.sites)],
            "log": log,
            "check_line": check_line,
        }


def _listed(touched: dict[Site, int]) -> dict[str, int]:
    return {site.dumps(): phase for site, phase in touched.copy().items()}


def _release(orders: Mapping[str, Any]) -> None:
    only = None if orders["sites"] is None else set(map(Site.loads, orders["sites"]))
    for pin in installed:
        pin.variant, pin.only = orders["release"].get(pin.name, 0), only


def _scatter(placebo: int) -> None:
    """Leave holes in the heap, so that output which follows addresses fails the control."""
    if placebo:
        chance = random.Random(placebo)
        blocks = [bytes(2 + size % 200) for size in chance.randbytes(20_000)]
        _ballast.extend(b for b, n in zip(blocks, chance.randbytes(20_000), strict=True) if n % 2)
