"""Environment variables that the code reads. Their values never leave the child."""

import os
from typing import Any

from ..factor import Factor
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
            if touch and touch.variant:
                raise KeyError(name)
        return real(environ, name)

    def _value(name: str) -> str | None:
        try:
            return real(os.environ, name)
        except KeyError:
            return None

    type(os.environ).__getitem__ = read  # type: ignore[method-assign]


FACTOR = Factor(
    "environment",
    part="variables",
    summary="an environment variable reaches the output",
    fix="pass the setting in as an argument, or have the test set or delete it with monkeypatch",
    install=_install,
    lever="unsetting {}",
    ubiquitous=True,
    often_meant=True,
)
