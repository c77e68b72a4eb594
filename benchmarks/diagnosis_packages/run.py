"""Stress published packages, and compare the findings with their known faults.

On Python 3.12, with `pip install -r benchmarks/diagnosis_packages/requirements.txt`:

    python benchmarks/diagnosis_packages/run.py
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

# Not through `tests`, a name that one of these packages installs too.
sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "diagnosis"))

from grading import MODULE, run_pytest

STRESS = ("--golden-capture", "--goldenhash-stress")
# The test, its options, and each factor that must be found with one of its sites.
TRIALS = [
    ("test_crafter", STRESS, {"address": "crafter/env.py:162"}),
    ("test_crafter", ("--golden-capture",), {"address": "crafter/env.py:162"}),
    (
        "test_mesa_virus_on_network",
        STRESS,
        {"global-rng": "mesa/examples/basic/virus_on_network/model.py:43"},
    ),
    ("test_perlin_noise", STRESS, {"threads": None}),
    ("test_opensimplex", STRESS, {}),
    ("test_tcod", STRESS, {}),
]


def trial(test: str, options: tuple[str, ...], faults: dict[str, str | None]) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(Path(__file__).with_name("checks.py"), folder / MODULE)
        start = time.monotonic()
        check = run_pytest(folder, *options, f"{MODULE}::{test}")[1][test]
        seconds = time.monotonic() - start
    found = {cause["factor"]: cause["sites"] for cause in check["causes"]}
    right = (
        check["status"] == ("unstable" if faults else "captured")
        and found.keys() == faults.keys()
        and all(site is None or site in found[factor] for factor, site in faults.items())
    )
    verdict = "right" if right else "WRONG"
    print(f"{verdict} {test} {' '.join(options)}: {check['status']} {found}, {seconds:.0f} s")
    return right


if __name__ == "__main__":
    results = [trial(*row) for row in TRIALS]
    sys.exit(0 if all(results) else 1)
