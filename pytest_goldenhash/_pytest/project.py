"""Builds what all the checks of a process share, from pytest's configuration."""

import os
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from .._baseline import files
from .._baseline.store import Store
from .._check.project import Budget, Project
from .._report.progress import Console
from .._rerun.messages import Test
from .._rerun.pool import Invocation, Pool
from .nodes import may_use_fixture, plain_id
from .settings import SETTINGS

_WORKERS_IDENTITY = ("workerid", "workercount", "testrunuid")


def project_of(config: pytest.Config) -> Project:
    settings = config.stash[SETTINGS]
    repository = settings.repository(Path(test.file) for test in _suite(config))
    return Project(
        settings.places,
        _console(config),
        _store(config),
        Budget(settings.budget),
        repository,
        repository.at(settings.against) if settings.against else None,
        config.option.goldenhash_blame,
        files.golden_folder_above(config.rootpath) if settings.golden_is_a_guess else None,
    )


def pool_of(config: pytest.Config) -> Pool:
    """Return a pool whose children start as this pytest did, and end with it."""
    worker = getattr(config, "workerinput", {})
    invocation = Invocation(
        f"{__package__}.child_main",
        tuple(map(str, config.invocation_params.args)),
        config.invocation_params.dir,
        config.rootpath,
        config.stash[SETTINGS].environ,
        _suite(config),
        worker.get("randomly_seed", getattr(config.option, "randomly_seed", None)),
        {key: worker[key] for key in _WORKERS_IDENTITY if key in worker},
        has_cache=hasattr(config, "cache"),
        has_coverage=config.pluginmanager.has_plugin("pytest_cov"),
    )
    pool = Pool(invocation)
    config.add_cleanup(lambda: pool.end_children(shared_too=True))
    return pool


def _suite(config: pytest.Config) -> tuple[Test, ...]:
    items = getattr(config.pluginmanager.get_plugin("session"), "items", ())
    return tuple(Test(plain_id(i.nodeid), str(i.path)) for i in items if may_use_fixture(i))


def _store(config: pytest.Config) -> Store | None:
    if folder := config.stash[SETTINGS].store:
        return Store(folder)
    try:
        return Store(config.cache.mkdir("goldenhash")) if hasattr(config, "cache") else None
    except OSError:  # The checkout is read-only.
        return None


def _console(config: pytest.Config) -> Console:
    plugins = config.pluginmanager
    # Workers share the controller's standard error, where bars would overwrite each other.
    terminal = None if hasattr(config, "workerinput") else plugins.get_plugin("terminalreporter")

    def write(line: str) -> None:
        capture = plugins.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            if terminal is not None:
                terminal.write(line, flush=True)
            elif sys.__stderr__ is not None:
                os.write(sys.__stderr__.fileno(), line.encode())

    is_live = terminal is not None and terminal.isatty
    return Console(write, shutil.get_terminal_size().columns if is_live else None)
