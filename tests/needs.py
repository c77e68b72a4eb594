"""What a test needs from the machine. Without it the test skips, except in CI, where it fails."""

import os

import pytest


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")
    return present
