"""Environment variables that the code reads. Their values never leave the child."""

import os
from typing import Any

from ..lever import Lever
from ..pins import frames
from ..pins.pin import Pin
from ..pins.pinning import InChild


def _install(pin: Pin) -> None:
    inherited = dict(os.environ)
    real = type(os.environ).__getitem__

    def read(environ: Any, name: Any) -> Any:
        lines = frames.chain() if environ is os.environ else ()
        # One that the test has set is an input, like the seed.
        if lines and InChild.is_near(lines[0][0]) and _value(name) == inherited.get(name):
            touch = pin.touch("read", subject=name)
            if touch and touch.setting:
                raise KeyError(name)
        return real(environ, name)

    def _value(name: str) -> str | None:
        try:
            return real(os.environ, name)
        except KeyError:
            return None

    type(os.environ).__getitem__ = read  # type: ignore[method-assign]


LEVER = Lever("environment", part="variables", install=_install, ubiquitous=True, often_meant=True)
