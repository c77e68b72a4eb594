"""The commands and paths that reports print. They work from where the user typed the last one."""

import os
import shlex
import subprocess
from collections.abc import Sequence

import pytest

from .._baseline.naming import split_nodeid
from .._gate.model import Places
from .state import STATE, RunState

# Without these a printed command would use another folder, or not find its test.
_CARRIED = ["--goldenhash-dir", "--goldenhash-artifacts", "--rootdir", "--import-mode"]
_CARRIED += ["--config-file", "-c", "--override-ini", "-o"]


def places(state: RunState) -> Places:
    config, settings = state.config, state.settings
    return Places(config.rootpath, state.cwd, settings.golden, settings.artifacts)


def quote(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def pytest_command(
    config: pytest.Config, nodeid: str | None, options: Sequence[str], before: Sequence[str]
) -> str:
    typed, carried = list(map(str, config.invocation_params.args)), []
    for index, word in enumerate(typed):
        if word.startswith("--goldenhash-child="):
            break  # What follows was added for a child run.
        if word in _CARRIED:
            carried += typed[index : index + 2]
        elif word.partition("=")[0] in _CARRIED:
            carried.append(word)
    tests = [_from_here(config, test) for test in [*before, nodeid] if test]
    return quote(["pytest", *options, *carried, *tests])


def _from_here(config: pytest.Config, nodeid: str) -> str:
    file, _ = split_nodeid(nodeid)
    path = os.path.relpath(config.rootpath / file, config.stash[STATE].cwd)
    return path.replace(os.sep, "/") + nodeid.removeprefix(file)
