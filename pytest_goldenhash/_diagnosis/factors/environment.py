"""The time zone and the locale."""

import os
import shutil
import subprocess
from functools import cache

from ..factor import Factor, Variables

# In POSIX notation, which needs no zone database. One of the two is always on another date.
_ZONES = ("FAR-13:45", "FAR+11:30")
_CONTRARY = ("tr_TR", "de_DE", "fr_FR", "en_US")  # Dotless i, decimal comma, another collation.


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


def _settings(variant: int) -> Variables:
    if not variant:
        return {}
    if variant % 2:
        return {"TZ": _ZONES[0]} | ({"LC_ALL": _other_locale()} if _other_locale() else {})
    return {"TZ": _ZONES[1], "LC_ALL": "C"}


def _gaps() -> list[str]:
    return [] if _other_locale() else ["in another language (no such locale is installed)"]


FACTOR = Factor(
    "environment",
    summary="the time zone or the locale reaches the output",
    fix="work in UTC, name the encoding of each file, and do not sort or format by the locale",
    variables=_settings,
    gaps=_gaps,
)
