import os
from pathlib import Path

import numpy  # noqa: F401  In-process pytester runs fail if they are the first to import numpy.
import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester", "tests.project"]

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
