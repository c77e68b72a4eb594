"""The command line and the ini file, read and checked once."""

import os
from pathlib import Path
from typing import Any

import pytest

PARSER = pytest.StashKey[pytest.Parser]()


class Settings:
    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        if option.golden_capture and option.goldenhash_mode not in (None, "capture"):
            raise pytest.UsageError(
                f"--golden-capture contradicts --goldenhash-mode={option.goldenhash_mode}"
            )
        self.mode: str = "capture" if option.golden_capture else option.goldenhash_mode or "verify"
        self.golden = _path(config, "dir", ini=True) or config.rootpath / "golden"
        # With no ini file, the rootdir moves with the folder in which pytest is run.
        self.golden_is_a_guess = config.inipath is None and not option.goldenhash_dir
        self.artifacts = _path(config, "artifacts", ini=True) or self.golden
        self.store = _path(config, "store", ini=True)
        self.json = _path(config, "json")
        # The last of each kind counts.
        named = (
            _absolute(config.invocation_params.dir, text)
            for text in option.goldenhash_report or ()
            if text
        )
        self.reports = {path.suffix.lower() == ".md": path for path in named}  # By "is Markdown".
        self.budget = _seconds(option.goldenhash_budget or _budget_key(config) or "30")
        self.against: str | None = option.goldenhash_against or None
        self.setup: str = _key(config, "goldenhash_setup")
        self.stale_fails: bool = option.goldenhash_stale == "fail"
        self.deep: bool = option.goldenhash_deep
        self.stress: bool = option.goldenhash_stress
        self.prune: bool = option.goldenhash_prune


def _path(config: pytest.Config, name: str, *, ini: bool = False) -> Path | None:
    """An option counts from where it was typed, and an ini key from the rootdir."""
    base, text = config.invocation_params.dir, getattr(config.option, f"goldenhash_{name}", None)
    if not text and ini:
        base, text = config.rootpath, _key(config, f"goldenhash_{name}")
    return _absolute(base, text) if text else None


def _absolute(base: Path, text: str) -> Path:
    return Path(os.path.abspath(base / os.path.expanduser(text)))


def _budget_key(config: pytest.Config) -> str:
    """Text or, in pytest 9's native TOML, a number. Before 9.2 a key can have only one type."""
    try:
        return str(_key(config, "goldenhash_budget"))
    except pytest.UsageError:
        config.stash[PARSER].addini("goldenhash_budget", "seconds for diagnosis", type="float")
        return str(_key(config, "goldenhash_budget"))


def _key(config: pytest.Config, name: str) -> Any:
    try:
        return config.getini(name)
    except TypeError as error:  # From pytest 9.2 on it is a UsageError already.
        raise pytest.UsageError(str(error)) from None


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < 1e6:
            return float(text)
    except ValueError:
        pass
    raise pytest.UsageError(f"--goldenhash-budget must be a number of seconds, not {text!r}")
