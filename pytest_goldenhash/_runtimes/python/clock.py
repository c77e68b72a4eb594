"""Replaces Python's clocks and file times with repeatable ones, which can be shifted on purpose."""

import datetime
import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..dates import leap_of
from ..lever import RECENT, Lever
from ..pins import frames
from ..pins.pin import InChild, Pin, scopes
from ..pins.setting import Setting
from ..pins.standin import TwoFacedMethod, TwoFacedModule, replace_method, wrap

_TICK = 1e-4  # A pinned clock advances when read, or a loop that waits for it would never end.
_UPTIME = 1000.0
_STALL, _STALLS = 0.05, 40
_READ, _FILE_TIME = "read", "file time read"
_wall, _steady = time.time, time.perf_counter
_LOADED = _wall()
_BOOT = _LOADED - _steady()


def _is_taken_over() -> bool:
    """Tell whether the real clock has jumped by over 5 seconds, as when time-machine sets it."""
    return abs(_wall() - _steady() - _BOOT) > 5


def _read(pin: Pin, *, is_timer: bool = False) -> float | None:
    """Advance the fake clock, and return its time in seconds since its origin.

    The time is shifted if `pin` is set to vary the clock for the calling line. Returns None if the
    caller must get the real time, as pytest and this plugin do. `is_timer` is true for a clock that
    has no date, such as `time.monotonic`.
    """
    touch = None if _is_taken_over() else pin.touch(_READ, brief=is_timer)
    if touch is None:
        return None
    leap = leap_of(touch.setting)
    if touch.setting is Setting.OTHER_DATE:
        return _wall() - pin.epoch + leap
    scope = scopes.current()
    scope.counts["reads"] += 1
    reads = scope.counts["reads"]
    seconds = scope.start + reads * _TICK + scope.counts["microseconds slept"] / 1e6
    pin.leave_trail(seconds)
    # The first setting is a slower machine a moment later. It comes first because a loop that
    # waits for a deadline still ends when only the line that set the deadline is released.
    if touch.setting.is_released:
        seconds += 0.0371 + 6 * reads * _TICK
    if leap:  # A timer has no date, and must not fall below zero.
        seconds += (-leap if is_timer else leap) + min(reads, _STALLS) * _STALL
    return seconds


def _counter(pin: Pin, origin: float, real: Any) -> Any:
    # A compiler times its passes thousands of times, far down its stack.
    if (now := _read(pin, is_timer=origin == _UPTIME)) is None:
        return real()
    return int(origin) * 10**9 + int(now * 1e9) if real.__name__.endswith("_ns") else origin + now


def _defaulting(position: int, now: Callable[[], object], real: Any, *args: object) -> Any:
    omitted = len(args) >= position and args[position:] in ((), (None,))
    return real(*args[:position], now()) if omitted else real(*args)


def _file_status(pin: Pin, real: Any, *args: Any, **keywords: Any) -> Any:
    """Return the result of `real`, a `stat` function, with a recent file's times on the fake clock.

    A file that the test has just written then looks as new as it would on the real clock.
    """
    status, test_began = real(*args, **keywords), InChild.began or _LOADED
    recent = status.st_mtime > (pin.epoch or _LOADED) - RECENT and not _is_taken_over()
    if not (recent and (touch := pin.touch(_FILE_TIME))):
        return status
    fields, named = status.__reduce__()[1]
    numbers = list(fields)
    for index, name in enumerate(("st_atime", "st_mtime", "st_ctime"), 7):
        # Squeezed in before the first reading of the pinned clock, in their real order.
        since = getattr(status, name) - test_began
        pinned = pin.epoch - 0.5 + since / (1000 if since > 0 else 1)
        seconds = leap_of(touch.setting) + (pinned if pin.epoch else getattr(status, name))
        numbers[index] = int(seconds)
        named |= {name: seconds, f"{name}_ns": int(seconds * 1e9)}
    return os.stat_result(numbers, named)


def _sleep(real: Any, seconds: float, /) -> None:
    real(seconds)
    if frames.chain():
        scopes.current().counts["microseconds slept"] += int(seconds * 1e6)


def _install_datetime() -> None:
    real_now = vars(datetime.datetime)["now"]

    def now(cls: type[datetime.datetime], tz: datetime.tzinfo | None = None) -> Any:
        return real_now(cls, tz) if _is_taken_over() else cls.fromtimestamp(time.time(), tz)

    def utcnow(cls: type[datetime.datetime]) -> Any:
        return now(cls, datetime.UTC).replace(tzinfo=None)

    def today(cls: type[datetime.date]) -> datetime.date:
        return cls.fromtimestamp(time.time())

    for kind, method in (
        (datetime.datetime, now),
        (datetime.datetime, utcnow),
        (datetime.date, today),
    ):
        name = method.__name__
        replace_method(kind, name, TwoFacedMethod(vars(kind)[name], classmethod(method)))


def _install_listed_files(pin: Pin) -> None:
    real = os.DirEntry.stat

    def stat(entry: os.DirEntry[Any], **keywords: Any) -> Any:
        return _file_status(pin, real, entry, **keywords)

    replace_method(os.DirEntry, "stat", stat)


def _install(pin: Pin) -> None:
    wrap(_sleep, "time", "sleep")
    wrap(partial(_counter, pin, pin.epoch), "time", "time", "time_ns")
    for name in ("monotonic", "perf_counter", "process_time", "thread_time"):
        if hasattr(time, name) and pin.setting is not Setting.OTHER_DATE:
            wrap(partial(_counter, pin, _UPTIME), "time", name, f"{name}_ns")
    wrap(partial(_defaulting, 0, time.time), "time", "localtime", "gmtime", "ctime")
    wrap(partial(_defaulting, 0, time.localtime), "time", "asctime")
    wrap(partial(_defaulting, 1, time.localtime), "time", "strftime")
    wrap(partial(_file_status, pin), "os", "stat", "lstat", "fstat")
    _install_listed_files(pin)
    time.__class__ = TwoFacedModule
    _install_datetime()


LEVERS = [
    Lever("clock", install=_install, invents=True, compared=(_READ, _FILE_TIME), may_miss=True)
]
