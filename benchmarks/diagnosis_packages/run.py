"""Diagnose published packages, compare the findings with their known faults, and time that.

On Python 3.12, with `pip install -r benchmarks/diagnosis_packages/requirements.txt`:

    python benchmarks/diagnosis_packages/run.py
"""

import math
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

# Not through `tests`, a name that one of these packages installs too.
sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "diagnosis"))

from grading import MODULE, run_pytest

BOUND = 4.0
TURNS = 3  # Each side's best time counts, and the finding must be right every time.
# Faults that a plain capture must refuse: the file, the factor, and a site that must be named.
REFUSED = {
    "test_crafter": ("checks.py", "address", "crafter/env.py:162"),
    "test_mesa_virus_on_network": ("checks.py", "global-rng", "virus_on_network/model.py:43"),
    "test_torch": ("checks.py", "global-rng", "torch/nn/init.py"),
    "test_numba": ("checks.py", "global-rng", MODULE),
    "test_scikit_learn": ("checks.py", "threads", ""),
    "test_networkx_6655": ("reports.py", "hash-seed", MODULE),
    "test_gymnasium_185": ("reports.py", "entropy", "gymnasium/spaces/box.py"),
    "test_nengo_1275": ("reports.py", "global-rng", "nengo/builder/network.py:169"),
    "test_gym_pusht_27": ("reports.py", "entropy", "gym_pusht/envs/pusht.py:276"),
    "test_minigrid_503": ("reports.py", "shared-state", "babyai/core/levelgen.py:92"),
}
STRESSED = {"test_perlin_noise": ["threads"], "test_opensimplex": [], "test_tcod": []}


def capture(file: str, test: str, *options: str) -> tuple[dict[str, str], float]:
    """Each factor with its sites, and the seconds. Nothing is kept from an earlier run."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(Path(__file__).with_name(file), Path(name, MODULE))
        start = time.monotonic()
        check = run_pytest(Path(name), "--golden-capture", *options, f"{MODULE}::{test}")[1][test]
        seconds = time.monotonic() - start
    return {cause["factor"]: " ".join(cause["sites"]) for cause in check["causes"]}, seconds


def main(chosen: list[str]) -> int:
    wrong, ratios = 0, []
    for test in (test for test in REFUSED if test in chosen or not chosen):
        file, factor, site = REFUSED[test]
        os.environ.pop("OMP_NUM_THREADS", None)
        os.environ.update({"OMP_NUM_THREADS": "8"} if factor == "threads" else {})
        plain = seconds = math.inf
        right = True
        for _ in range(TURNS):
            plain = min(plain, capture(file, test, "--goldenhash-budget=0")[1])
            found, taken = capture(file, test)
            seconds = min(seconds, taken)
            if not (right := list(found) == [factor] and site in found[factor]):
                break
        wrong += not right
        ratios.append(seconds / plain if right else math.inf)  # A miss is quick, and no gain.
        print(f"{'right' if right else 'WRONG'} {test}: {seconds:.0f} s, {ratios[-1]:.1f}x {found}")
    for test in (test for test in STRESSED if test in chosen or not chosen):
        found, _ = capture("checks.py", test, "--goldenhash-stress")
        wrong += list(found) != STRESSED[test]
        print(f"{'right' if list(found) == STRESSED[test] else 'WRONG'} {test}: {found}")
    median = statistics.median(ratios or [0])
    print(f"a refused capture with its cause, against budget 0: {median:.2f}x (bound {BOUND:g})")
    return int(bool(wrong) or median > BOUND)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
