import importlib.util
import os
import tempfile
from pathlib import Path

import pytest

from tests.needs import need

pytest_plugins = ["tests.project"]

if importlib.util.find_spec("hypothesis"):  # The examples run without the test extra.
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "seeded",
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fail a test in which the plugin swallowed an error of its own, in any process."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        log = Path(folder, "swallowed.log")
        patch.setenv("GOLDENHASH_ERROR_LOG", str(log))
        result = yield
        if log.exists():
            pytest.fail(f"an error was swallowed:\n{log.read_text('utf-8')}")
    return result


@pytest.fixture(scope="session")
def data():
    """The folder of outside data: real terrain, Iris's files and saved worlds."""
    return Path(need(os.environ.get("GOLDENHASH_TEST_DATA"), "GOLDENHASH_TEST_DATA")).resolve()
