"""What the plugin adds to a suite that does not use it."""

from statistics import median

from benchmarks.harness import best, folder, run_pytest

TEST = """
import json, sys
def test_plain():
    open("answers.jsonl", "w").write(json.dumps({"numpy": "numpy" in sys.modules}))
"""


def measure():
    with folder() as where:
        (where / "test_plain.py").write_text(TEST)
        imported = run_pytest(where)["numpy"]
        # For any `-p`, pytest searches all installed packages. So the control loads an empty one.
        runs = {
            "with": lambda: run_pytest(where),
            "without": lambda: run_pytest(where, plugins=("benchmarks",)),
        }
        # A whole run varies by more than the plugin costs, so take many pairs.
        pairs = [best(runs, 1) for _ in range(80)]
    return [
        (
            "pytest start-up: ms added",
            median(t["with"] - t["without"] for t in pairs) * 1000,
            "<= 15",
        ),
        ("  numpy imported", float(imported), "<= 0"),
    ]
