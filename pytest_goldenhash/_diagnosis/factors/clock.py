"""Wall, monotonic and processor time."""

import ctypes
import datetime
import gc
import time
from collections.abc import Callable
from typing import Any

from ..factor import Factor
from ..pins import frames
from ..pins.pin import Pin, scopes
from ..pins.standin import replace

_TICK = 1e-4  # A pinned clock advances when read, or a loop that waits for it would never end.
_UPTIME = 1000.0
_LEAP = 401 * 86400 + 7 * 3600 + 13 * 60 + 17.123  # Changes every field of a date and time.
_STALL, _STALLS = 0.05, 40


def _read(pin: Pin) -> float | None:
    """Seconds since the search began, as this site sees them; None for the harness."""
    touch = pin.touch("read")
    if touch is None:
        return None
    scope = scopes.current()
    scope.counts["reads"] += 1
    reads = scope.counts["reads"]
    seconds = scope.start + reads * _TICK + scope.counts["microseconds slept"] / 1e6
    pin.leave_trail(seconds)
    # The first variant is a slower machine a moment later. It comes first because a loop that
    # waits for a deadline still ends when only the line that set the deadline is released.
    if touch.variant:
        seconds += 0.0371 + 6 * reads * _TICK
    if touch.variant > 1:
        seconds += (touch.variant - 1) * _LEAP + min(reads, _STALLS) * _STALL
    return seconds


def _counter(pin: Pin, name: str, origin: float) -> None:
    real, real_ns = getattr(time, name), getattr(time, f"{name}_ns")

    def seconds() -> Any:
        return real() if (now := _read(pin)) is None else origin + now

    def nanoseconds() -> Any:
        return real_ns() if (now := _read(pin)) is None else int(origin) * 10**9 + int(now * 1e9)

    replace("time", name, seconds)
    replace("time", f"{name}_ns", nanoseconds)


def _defaults_to_now(name: str, position: int, now: Callable[[], object]) -> None:
    real = getattr(time, name)

    def call(*args: object) -> Any:
        omitted = len(args) >= position and args[position:] in ((), (None,))
        return real(*args[:position], now()) if omitted else real(*args)

    replace("time", name, call)


def _install_datetime() -> None:
    def now(cls: type[datetime.datetime], tz: datetime.tzinfo | None = None) -> datetime.datetime:
        return cls.fromtimestamp(time.time(), tz)

    def utcnow(cls: type[datetime.datetime]) -> datetime.datetime:
        return now(cls, datetime.UTC).replace(tzinfo=None)

    def today(cls: type[datetime.date]) -> datetime.date:
        return cls.fromtimestamp(time.time())

    # Swapping in a subclass would break isinstance and pickling, so the classes themselves change.
    for kind, methods in ((datetime.datetime, (now, utcnow)), (datetime.date, (today,))):
        (attributes,) = gc.get_referents(vars(kind))
        attributes.update({method.__name__: classmethod(method) for method in methods})
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def _install(pin: Pin) -> None:
    real_sleep = time.sleep

    def sleep(seconds: float, /) -> None:
        real_sleep(seconds)
        if frames.chain():
            scopes.current().counts["microseconds slept"] += int(seconds * 1e6)

    replace("time", "sleep", sleep)
    _counter(pin, "time", pin.epoch)
    for name in ("monotonic", "perf_counter", "process_time", "thread_time"):
        if hasattr(time, name):
            _counter(pin, name, _UPTIME)
    for name in ("localtime", "gmtime", "ctime"):
        _defaults_to_now(name, 0, time.time)
    _defaults_to_now("asctime", 0, time.localtime)
    _defaults_to_now("strftime", 1, time.localtime)
    _install_datetime()


FACTOR = Factor(
    "clock",
    summary="the time reaches the output",
    fix="count ticks or iterations instead of seconds, and never seed from the time",
    install=_install,
    lever="shifting and slowing the clock",
    invents=True,
    may_miss=True,
)
