import importlib.util
import os
from pathlib import Path

import pytest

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
    if not os.environ.get("GOLDENHASH_TEST_DATA"):
        pytest.skip("GOLDENHASH_TEST_DATA is not set")
    return Path(os.environ["GOLDENHASH_TEST_DATA"]).resolve()


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and "slow" not in item.config.option.markexpr:
        pytest.skip("it runs only with -m slow")
