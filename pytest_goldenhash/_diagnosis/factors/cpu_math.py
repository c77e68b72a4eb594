"""Floating-point routines that are chosen to suit the processor."""

import os
import platform
from importlib import import_module

from ..factor import Factor, Variables

_NUMPY_VARIABLES = ("NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES")
_VARIABLES = (*_NUMPY_VARIABLES, "GLIBC_TUNABLES")


def _dispatched() -> list[str]:
    """The features that numpy picks at run time. It refuses to start without a baseline one."""
    config = import_module("numpy").show_config(mode="dicts")
    return list(config.get("SIMD Extensions", {}).get("found", ()))


def _on_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def _can_tune_libc() -> bool:
    return _on_x86() and platform.libc_ver()[0] == "glibc"


def _gaps() -> list[str]:
    gaps = [] if _dispatched() else ["in numpy (it uses no optional feature of this processor)"]
    return gaps if _can_tune_libc() else [*gaps, "in the C library (needs glibc on x86-64)"]


def _settings(variant: int) -> Variables:
    if not variant:
        return {}
    if variant % 2 == 0:  # The processor at its best, in case this run is held back.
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


FACTOR = Factor(
    "cpu-math",
    summary="floating-point results depend on which routines the processor selects",
    fix="keep to integers, or to + - * / and sqrt; or follow the advice on floats",
    variables=_settings,
    gaps=_gaps,
    ubiquitous=True,
)
