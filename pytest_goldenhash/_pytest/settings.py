"""Reads and validates the plugin's options from the command line and the ini file."""

import math
import os
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .._check.places import Places, absolute

if TYPE_CHECKING:
    from .._rerun.revision import Repository

SETTINGS: "pytest.StashKey[Settings]" = pytest.StashKey()
BACKEND = pytest.StashKey[Any]()  # The `Checker`, or a child's `Server`. It carries out checks.
WORKER = "goldenhash-worker"  # The name of that plugin.
_USUAL_BUDGET = 30.0
# Without these options, a printed command would use other folders or not find its test.
_CARRIED = ["--goldenhash-dir", "--goldenhash-artifacts", "--rootdir", "--import-mode"]
_CARRIED += ["--config-file", "-c", "--override-ini", "-o"]
# With these, reading the configuration loads none of the project's code and patches nothing.
_INERT = "--noconftest --disable-plugin-autoload --assert=plain -o pythonpath= -o required_plugins="
_INERT += " -p no:capture -p no:warnings -p no:legacypath -p pytest_goldenhash.plugin"


class Settings:
    """The plugin's options for one pytest run. Bad options raise `pytest.UsageError`."""

    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        if option.golden_capture and option.goldenhash_mode not in (None, "capture"):
            raise pytest.UsageError(
                f"--golden-capture contradicts --goldenhash-mode={option.goldenhash_mode}"
            )
        self.mode: str = "capture" if option.golden_capture else option.goldenhash_mode or "verify"
        self.environ = dict(os.environ)  # No test has had the chance to change it yet.
        self.began = time.time()
        self.places = _places(config)
        # With no ini file, the rootdir moves with the folder in which pytest is run.
        self.golden_is_a_guess = config.inipath is None and not option.goldenhash_dir
        self.earlier_rows: dict[str, str] = getattr(option, "goldenhash_rows", {})  # From a parent.
        self.store = _path(config, "store", ini=True)
        self.json = _path(config, "json")
        reports = option.goldenhash_report or ()
        named = (absolute(config.invocation_params.dir, r) for r in reports if r)
        # The key is True for Markdown and False for HTML. The last path of each kind wins.
        self.reports = {path.suffix.lower() == ".md": path for path in named}
        given = _budget(config)
        self.budget = _USUAL_BUDGET if given is None else given
        self.blame_budget = given or math.inf  # A budget of 0 does not limit --goldenhash-blame.
        self.against: str = option.goldenhash_against or ""
        if self.mode == "compare" and not self.against:
            raise pytest.UsageError("--goldenhash-mode=compare needs --goldenhash-against=REV")
        self.setup: str = _key(config, "goldenhash_setup")
        self.stale_fails: bool = option.goldenhash_stale == "fail"
        self.prune: bool = option.goldenhash_prune
        self._config = config
        self._places_by_file: dict[Path, Places] = {}

    def places_of(self, test: pytest.Item) -> Places:
        """Return the folders for a test's baselines and files, which a conftest.py may have set."""
        if test.path not in self._places_by_file:
            from .homes import places_of_test

            self._places_by_file[test.path] = places_of_test(test, self.places)
        return self._places_by_file[test.path]

    def repository(self, tests: Iterable[Path], golden: Path) -> "Repository":
        """Return a handle on the project's git repository, whose baselines are in `golden`.

        With --goldenhash-mode=compare, each copy of an old revision gets the current version of the
        `tests` files and of the ini file.
        """
        from .._rerun.revision import Repository

        option, places = self._config.option, self.places
        others = filter(None, (getattr(option, name, None) for name in ("xmlpath", "htmlpath")))
        outputs = [self.json, self.store, *self.reports.values(), *map(places.cwd.joinpath, others)]
        if places.artifacts != places.golden:
            outputs.append(places.artifacts)
        kept = [*tests, self._config.inipath] if self.mode == "compare" else []
        written, tests = (tuple({p.resolve() for p in paths if p}) for paths in (outputs, kept))
        return Repository(places.root, golden, self.setup, written, tests)


def places_here() -> tuple[Places, bool]:
    """Return the plugin's folders as pytest would set them in the current directory, and a flag.

    The flag tells whether --goldenhash-dir is set, in `addopts` or PYTEST_ADDOPTS. Raises
    ValueError for a bad configuration.
    """
    try:
        config = pytest.Config.fromdictargs({}, _INERT.split())
        added = [*config.getini("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
        config._parser.parse_known_args(added, config.option)
        return _places(config), bool(config.option.goldenhash_dir)
    except pytest.UsageError as error:
        raise ValueError(str(error)) from None


def _places(config: pytest.Config) -> Places:
    """Return the run's folders for baselines and artifacts, from the options and the ini file."""
    cwd, typed = config.invocation_params.dir, list(map(str, config.invocation_params.args))
    carried = []
    for index, word in enumerate(takewhile(lambda word: word != "--goldenhash-child", typed)):
        if word in _CARRIED:
            carried += typed[index : index + 2]
        elif word.partition("=")[0] in _CARRIED:
            carried.append(word)
    golden = _path(config, "dir", ini=True) or config.rootpath / "golden"
    artifacts = _path(config, "artifacts", ini=True) or golden
    shuffles = getattr(config.option, "randomly_reorganize", False)
    in_order = ("--randomly-dont-reorganize",) if shuffles else ()
    return Places(config.rootpath, cwd, golden, artifacts, tuple(carried), in_order)


def _path(config: pytest.Config, name: str, *, ini: bool = False) -> Path | None:
    """Return the path that `--goldenhash-<name>` gives, resolved from where pytest was run.

    With `ini`, fall back on the ini key, which is resolved from the rootdir.
    """
    base, text = config.invocation_params.dir, getattr(config.option, f"goldenhash_{name}", None)
    if not text and ini:
        base, text = config.rootpath, _key(config, f"goldenhash_{name}")
    return absolute(base, text) if text else None


def _key(config: pytest.Config, name: str) -> Any:
    """Return the value of a key of the ini file."""
    try:
        return config.getini(name)
    except TypeError as error:  # From pytest 9.2 on it is a UsageError already.
        raise pytest.UsageError(str(error)) from None


def _budget(config: pytest.Config) -> float | None:
    """Return the seconds for diagnosis that the command line or the ini file gives, if any."""
    try:
        text = config.option.goldenhash_budget or _key(config, "goldenhash_budget")
    except pytest.UsageError:  # It may be a TOML number. Before pytest 9.2 a key has only one type.
        config._parser.addini("goldenhash_budget", "seconds for diagnosis", type="float")
        text = str(_key(config, "goldenhash_budget"))
    if not text:
        return None
    with suppress(ValueError):
        if 0 <= float(text) < 1e6:
            return float(text)
    raise pytest.UsageError(f"--goldenhash-budget must be a number of seconds, not {text!r}")
