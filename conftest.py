import importlib.util
import os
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


@pytest.fixture(scope="session")
def data():
    """The folder of outside data: real terrain, Iris's files and saved worlds."""
    return Path(need(os.environ.get("GOLDENHASH_TEST_DATA"), "GOLDENHASH_TEST_DATA")).resolve()
