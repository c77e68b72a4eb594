"""Floating-point routines that are chosen to suit the processor."""

import os
import platform
from importlib import import_module

from ..._remark import Remark, remark
from ..lever import Lever, Variables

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


def _gaps() -> list[Remark]:
    gaps = [] if _dispatched() else [remark("no optional features")]
    return gaps if _can_tune_libc() else [*gaps, remark("no glibc on x86")]


def _settings(setting: int) -> Variables:
    if not setting:
        return {}
    if setting % 2 == 0:  # The processor at its best, in case this run is held back.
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


LEVER = Lever("cpu-math", variables=_settings, gaps=_gaps, ubiquitous=True)
