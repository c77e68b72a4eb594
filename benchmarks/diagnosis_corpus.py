"""Stress every check of the diagnosis corpus, and count the right answers.

python benchmarks/diagnosis_corpus.py [--runs 5] [MODULE ...]
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.diagnosis.grading import CORPUS, grade


def run_once(modules: list[str]) -> bool:
    start = time.monotonic()
    total: Counter[bool] = Counter()
    right: Counter[bool] = Counter()
    for module in modules:
        with tempfile.TemporaryDirectory() as folder:
            for name, (faulty, complaint) in grade(module, Path(folder)).items():
                total[faulty] += 1
                right[faulty] += not complaint
                if complaint:
                    print(f"  {module}::{name}: {complaint}", flush=True)
    print(
        f"{right[True]} of {total[True]} faulty checks attributed, "
        f"{right[False]} of {total[False]} innocent ones clean, {time.monotonic() - start:.0f} s",
        flush=True,
    )
    return right == total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=sorted(p.stem for p in CORPUS.glob("*.py")))
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    results = [run_once(options.modules) for _ in range(options.runs)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
