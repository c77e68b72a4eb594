"""Varies what differs between machines: time zone, locale, environment, `sum` and CPU features."""

import math
import operator
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, reduce
from importlib import import_module
from itertools import chain, islice
from typing import Any

from ..lever import Blamed, Lever, Variables
from ..pins import frames
from ..pins.pin import InChild, Pin
from ..pins.setting import Setting
from ..pins.standin import wrap

# One of the two is always on another date. POSIX notation needs no zone database, but Node reads
# it only in whole hours.
_EAST = "Pacific/Chatham" if os.path.exists("/usr/share/zoneinfo/Pacific/Chatham") else "FAR-14"
_WEST = "FAR+12"
_CONTRARY = ("tr_TR", "de_DE", "fr_FR", "en_US")  # Dotless i, decimal comma, another collation.
_MOST_ITEMS = 2_000_000  # More would have to be held in memory.
# Since Python 3.12, sum() of floats compensates for rounding, and so gives other last bits.
_COMPENSATES = sys.version_info >= (3, 12)
_NUMPY_VARIABLES = ("NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES")
_VARIABLES = (*_NUMPY_VARIABLES, "GLIBC_TUNABLES")


@cache
def _other_locale() -> str:
    listed = ""
    if program := shutil.which("locale"):
        listed = subprocess.run(
            [program, "-a"], capture_output=True, text=True, errors="replace", check=False
        ).stdout
    own = os.environ.get("LC_ALL") or os.environ.get("LANG") or ""
    usable = [name for name in listed.split() if "utf" in name.lower() and name[:5] != own[:5]]
    return next((name for start in _CONTRARY for name in usable if name.startswith(start)), "")


def _settings(setting: Setting) -> Variables:
    if not setting.is_released:
        return {}
    if setting.is_opposite:
        return {"TZ": _EAST} | ({"LC_ALL": _other_locale()} if _other_locale() else {})
    # Left to itself, Python would take the C locale as a reason to use UTF-8.
    return {"TZ": _WEST, "LC_ALL": "C", "PYTHONUTF8": "0"}


def _pin_variables(pin: Pin) -> None:
    """Hook `os.environ`, to record which inherited variables the code under test reads.

    If `pin.setting` is an odd number, the variables appear unset. Their values are never recorded.
    """
    inherited = dict(os.environ)
    real = type(os.environ).__getitem__

    def read(environ: Any, name: Any) -> Any:
        lines, value = frames.chain() if environ is os.environ else (), None
        with suppress(KeyError):
            value = real(environ, name)
        # One that the test has set is an input, like the seed.
        if lines and InChild.is_near(lines[0][0]) and value == inherited.get(name):
            touch = pin.touch("read", subject=name)
            if touch and touch.setting.is_opposite:
                raise KeyError(name)
        return real(environ, name)

    type(os.environ).__getitem__ = read  # type: ignore[method-assign]


def _compensated(items: list[Any], start: Any) -> float:
    """Return `start` plus the sum of `items`, corrected for rounding as in Python 3.12's `sum`.

    This is Neumaier's method. Integers are added without a correction.
    """
    total, lost = float(start), 0.0
    for item in items:
        following = total + item
        if type(item) is float:
            larger, smaller = (total, item) if abs(total) >= abs(item) else (item, total)
            lost += (larger - following) + smaller
        total = following
    return total + lost if math.isfinite(lost) else total


def _pin_sum(pin: Pin) -> None:
    def pinned_sum(real: Any, iterable: Iterable[Any], /, start: Any = 0) -> Any:
        if not frames.watched(sys._getframe(1)):
            return real(iterable, start)
        rest = iter(iterable)
        if len(items := list(islice(rest, _MOST_ITEMS))) == _MOST_ITEMS:
            return real(chain(items, rest), start)
        result = real(items, start)
        if type(result) is not float or not {int, float}.issuperset(map(type, [start, *items])):
            return result
        other = reduce(operator.add, items, start) if _COMPENSATES else _compensated(items, start)
        touch = pin.touch("floats summed") if other != result else None
        return other if touch and touch.setting.is_opposite else result

    wrap(pinned_sum, "builtins", "sum")


def _dispatched() -> list[str]:
    """Return the optional CPU features that numpy has found at run time.

    Those that its build requires are left out, since numpy refuses to start if one is disabled.
    """
    config = import_module("numpy").show_config(mode="dicts")
    return list(config.get("SIMD Extensions", {}).get("found", ()))


def _on_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def _can_tune_libc() -> bool:
    return _on_x86() and platform.libc_ver()[0] == "glibc"


def _cpu_settings(setting: Setting) -> Variables:
    if not setting.is_released:
        return {}
    if not setting.is_opposite:  # The processor at its best, in case this run is held back.
        return {name: None for name in _VARIABLES if name in os.environ}
    oldest: dict[str, str | None] = {}
    if "NPY_ENABLE_CPU_FEATURES" not in os.environ and (features := _dispatched()):
        disabled = os.environ.get("NPY_DISABLE_CPU_FEATURES", "").split()
        oldest["NPY_DISABLE_CPU_FEATURES"] = " ".join(disabled + features)
    # Whoever has fixed the kernel has usually done so because another one crashes.
    if _on_x86() and "OPENBLAS_CORETYPE" not in os.environ:
        oldest["OPENBLAS_CORETYPE"] = "Nehalem"
    if _can_tune_libc():
        oldest["GLIBC_TUNABLES"] = "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4"
    return oldest


_CPU_NEEDS = ("no optional features", _dispatched), ("no glibc on x86", _can_tune_libc)
LEVERS = [
    Lever("environment", variables=_settings, needs=(("no other locale", _other_locale),)),
    Lever(
        "environment",
        part="variables",
        install=_pin_variables,
        blamed=Blamed.ONLY_IF_IT_MENDS,
        needs_barrier=True,  # Without DATA_DIR, say, the code may fall back on the real data.
    ),
    Lever("environment", part="sum", install=_pin_sum, blamed=Blamed.ONLY_IF_IT_MENDS),
    Lever("cpu-math", variables=_cpu_settings, needs=_CPU_NEEDS, blamed=Blamed.IF_IT_MENDS),
]
