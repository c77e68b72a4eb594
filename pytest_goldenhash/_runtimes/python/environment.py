"""The time zone and the locale."""

import os
import shutil
import subprocess
from functools import cache

from ..._remark import Remark, remark
from ..lever import Lever, Variables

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


def _settings(setting: int) -> Variables:
    if not setting:
        return {}
    if setting % 2:
        return {"TZ": _ZONES[0]} | ({"LC_ALL": _other_locale()} if _other_locale() else {})
    return {"TZ": _ZONES[1], "LC_ALL": "C"}


def _gaps() -> list[Remark]:
    return [] if _other_locale() else [remark("no other locale")]


LEVER = Lever("environment", variables=_settings, gaps=_gaps)
