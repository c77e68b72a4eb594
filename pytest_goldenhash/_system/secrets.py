"""Masks the values of environment variables whose names mark them as secrets."""

import json
import os
import re
from functools import lru_cache
from typing import Any

_SECRET_NAME = re.compile(
    r"SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|API_?KEY|(^|_)(KEYS?|PASS|AUTH|DSN)(_|$)", re.I
)
is_secret_name = lru_cache(maxsize=1024)(_SECRET_NAME.search)
_SHORTEST = 6  # Shorter text, such as "true", stands in too many innocent places.
_known: set[str] = set()  # The secret values that were seen.
_forms: list[str] = []  # The ways to write them, the longest first.


class Public(str):
    """Text in which secrets are not masked: a test id, a path, a command, or text already masked.

    A password such as "postgres" may well be part of a name. Any text that is built from this one
    is a plain `str`, and so is masked again unless it is wrapped in this class too.
    """

    __slots__ = ()


def note_environment() -> None:
    """Remember the values of environment variables with names like TOKEN, for `masked` to hide.

    A test may set one, and remove it again before its report is written. Values under six
    characters, and absolute paths that exist, are not taken for secrets.
    """
    for name in filter(is_secret_name, list(os.environ)):
        if (value := os.environ.get(name, "")) not in _known:
            names_a_file = os.path.isabs(value) and os.path.exists(value)
            parts = [] if names_a_file else [value.strip(), *value.splitlines()]
            forms = {form for p in parts for form in (p, repr(p)[1:-1], json.dumps(p)[1:-1])}
            forms = {form for form in forms if len(form) >= _SHORTEST}.union(_forms)
            _forms[:] = sorted(forms, key=len, reverse=True)
            _known.add(value)


def masked(text: str) -> str:
    """Return the text with `***` in place of each secret that `note_environment` has seen.

    A secret that is cut short by "..." is masked too. A `Public` text is returned unchanged.
    """
    if isinstance(text, Public):
        return text
    for secret in _forms:
        text = text.replace(secret, "***")
        if "..." not in text:
            continue
        for size in range(len(secret) - 1, _SHORTEST - 1, -1):
            text = text.replace(f"{secret[:size]}...", "***").replace(f"...{secret[-size:]}", "***")
    return text


def masked_data(data: Any) -> Any:
    """Return JSON data with `***` in place of each known secret in its values, but not its keys."""
    if isinstance(data, dict):
        return {key: masked_data(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(masked_data, data))
    if type(data) is int and (text := masked(str(data))) != str(data):
        return text
    return masked(data) if isinstance(data, str) else data


note_environment()
