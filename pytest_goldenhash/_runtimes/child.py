"""Installs the pins in a child, and releases those that an experiment names."""

import random
import time

from .experiment import Pins, Released
from .pins import imports, sets
from .pins.pin import SETS, InChild, Pin, installed, start_all

_ballast: list[object] = []


def install(pins: Pins) -> None:
    """Install the pins. This must come before pytest or any of the user's code is imported."""
    _scatter(pins.placebo)
    InChild.pinning, InChild.ran = pins.pinning, pins.ran
    imports.install()
    if not pins.pinning.on:
        return
    if pins.pinning.has(SETS):
        sets.install()
    from .runtime import LEVERS  # It imports modules that make sets, so it follows the hook.

    for name in filter(pins.pinning.has, pins.levers):
        if (hook := LEVERS[name].install) is not None:
            setting = dict(pins.released.settings).get(name, 0)
            installed.append(Pin(name, setting, epoch=pins.epoch, secret=pins.secret))
            hook(installed[-1])
    _release(pins.released)


def begin(released: Released, made_up: bool, placebo: int, watch: str) -> None:
    """Set the pins for an experiment, just before its test is set up."""
    from .runtime import LEVERS

    _scatter(placebo)
    InChild.pinning = InChild.pinning._replace(made_up=made_up)
    InChild.began = InChild.began or time.time()
    for pin in installed:
        pin.early, pin.touched = pin.early | pin.touched, {}
    _release(released)
    start_all()
    if watch and (start_watching := LEVERS[watch].watch):
        start_watching()


def _release(released: Released) -> None:
    only = None if released.sites is None else set(released.sites)
    for pin in installed:
        pin.setting, pin.only = dict(released.settings).get(pin.name, 0), only


def _scatter(placebo: int) -> None:
    """Leave holes in the heap, so that output which follows addresses fails the control."""
    if placebo:
        chance = random.Random(placebo)
        blocks = [bytes(2 + size % 200) for size in chance.randbytes(20_000)]
        _ballast.extend(b for b, n in zip(blocks, chance.randbytes(20_000), strict=True) if n % 2)
