"""Builds the `Project`: the folders, time budgets and caches that a process's checks share."""

import os
import shutil
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .._baseline import files
from .._baseline.store import Store
from .._check.observation import Budget, Project
from .._check.places import Places
from .._report.progress import Console
from .._rerun.messages import Test
from .nodes import may_use_fixture, plain_id
from .settings import SETTINGS

if TYPE_CHECKING:
    from .._rerun.revision import Repository


def project_of(config: pytest.Config) -> Project:
    """Return a new `Project`, with the default folders, time budgets and cache of this run."""
    settings = config.stash[SETTINGS]
    return Project(
        settings.places,
        _console(config),
        _store(config),
        Budget(settings.budget),
        Budget(settings.blame_budget),
        partial(_repository, config, settings.places.golden),
        settings.against,
        config.option.goldenhash_blame,
        files.golden_folder_above(config.rootpath) if settings.golden_is_a_guess else None,
    )


def with_places(project: Project, places: Places, config: pytest.Config) -> Project:
    """Return `project` with its folders set to `places`. Its cache and time budgets stay shared."""
    if places == project.places:
        return project
    return replace(
        project,
        places=places,
        find_repository=partial(_repository, config, places.golden),
        golden_above=None if places.home else project.golden_above,
    )


def _repository(config: pytest.Config, golden: Path) -> "Repository":
    tests = (Path(test.file) for test in suite_of(config))
    return config.stash[SETTINGS].repository(tests, golden)


def suite_of(config: pytest.Config) -> tuple[Test, ...]:
    """Return the id and file of each collected test that may use the `goldenhash` fixture."""
    items = getattr(config.pluginmanager.get_plugin("session"), "items", ())
    return tuple(Test(plain_id(i.nodeid), str(i.path)) for i in items if may_use_fixture(i))


def _store(config: pytest.Config) -> Store | None:
    """Return the cache of old output, or None if there is no folder for it.

    Its folder is the one that the setting `goldenhash_store` names, or else one in pytest's cache.
    """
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
