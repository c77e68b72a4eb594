"""Random histories of one baseline, against a simple model.

A run is green only if the output equals the baseline, and a baseline changes only when asked.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from pytest_goldenhash import digest
from pytest_goldenhash._cli import main

SUITE = """
import json, pathlib, shutil
HERE = pathlib.Path(__file__).parent
PLAN = json.loads((HERE / "plan.json").read_text())

def test_other():
    pass

if PLAN["used"]:
    def test_value(goldenhash):
        goldenhash.check_value(PLAN["output"], name=PLAN["name"])
        if PLAN["pull"] is not None:
            (HERE / "golden").mkdir(exist_ok=True)
            shutil.copy(PLAN["pull"], HERE / "golden")

    def test_port(goldenhash):
        if PLAN["port"] is not None:
            goldenhash.check_value(PLAN["port"], name=PLAN["name"], mode="verify")
"""
FILE = "golden/v-value.hashes"
values = st.integers(0, 2)


class History(RuleBasedStateMachine):
    upstream: Path  # A folder for each value, with its baseline.

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir=self.upstream))
        (self.root / "pytest.ini").write_text("[pytest]\ngoldenhash_budget = 0\n")
        self.output, self.baseline = 0, None
        self.proposed = None  # The .new file: what it was made against, and what it holds.

    def teardown(self):
        shutil.rmtree(self.root)

    def green(self, *options, port=None, pull=None, used=True):
        plan = {"output": self.output, "name": "v", "port": port, "used": used}
        plan["pull"] = None if pull is None else str(self.upstream / str(pull) / FILE)
        (self.root / "plan.json").write_text(json.dumps(plan))
        # Once unused, the test's name must be gone from the file as well.
        (self.root / "test_it.py").write_text(SUITE if used else "def test_other(): pass")
        return run_pytest(self.root, *options) == 0

    @initialize(value=st.none() | values)
    def clone(self, value):
        if value is not None:
            self.replace_from_outside(value)

    @rule(value=values)
    def edit(self, value):
        self.output = value

    @rule(value=values)
    def replace_from_outside(self, value):
        shutil.copytree(
            self.upstream / str(value) / "golden", self.root / "golden", dirs_exist_ok=True
        )
        self.baseline = value

    @rule()
    def verify(self):
        assert self.green() == (self.output == self.baseline)
        differs = self.baseline not in (None, self.output)
        self.proposed = (self.baseline, self.output) if differs else None

    @rule(port=st.none() | values)
    def capture(self, port):
        agreed = port in (None, self.output)
        assert self.green("--golden-capture", port=port) == agreed
        unchanged = self.baseline == self.output
        self.proposed = (self.baseline, port) if unchanged and not agreed else None
        self.baseline = self.output if agreed else self.baseline

    @rule(pull=st.none() | values)
    def auto(self, pull):
        if self.baseline is not None:
            assert self.green("--goldenhash-mode=auto") == (self.output == self.baseline)
            self.proposed = None if self.output == self.baseline else (self.baseline, self.output)
        else:
            self.baseline, self.proposed = self.output if pull is None else pull, None
            assert self.green("--goldenhash-mode=auto", pull=pull) == (self.output == self.baseline)

    @rule(pull=st.none() | values)
    def accept(self, pull):
        if pull is not None:
            self.verify()
            self.replace_from_outside(pull)
        against, value = self.proposed or (self.baseline, self.baseline)
        fits = self.baseline in (against, value)
        assert (main(["accept", "--yes", f"--dir={self.root / 'golden'}"]) == 0) == fits
        if fits:
            self.baseline, self.proposed = value, None

    @rule(used=st.booleans())
    def prune(self, used):
        if used:
            assert self.green("--goldenhash-prune") == (self.output == self.baseline)
            differs = self.baseline not in (None, self.output)
            self.proposed = (self.baseline, self.output) if differs else None
        else:
            assert self.green("--goldenhash-prune", used=False)
            self.baseline = self.proposed = None

    @invariant()
    def the_file_is_what_the_model_says(self):
        file = self.root / FILE
        assert file.exists() == (self.baseline is not None)
        assert self.baseline is None or f"\n0 {digest(self.baseline)} " in file.read_text()


def run_pytest(root, *options):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PYTEST_", "GITHUB_"))]:
            patch.delenv(name)
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.chdir(root)
        patch.setattr("sys.dont_write_bytecode", True)
        quick = ["-q", "--tb=no", "--assert=plain", "--import-mode=importlib", "--capture=no"]
        for plugin in ("cacheprovider", "faulthandler", "unraisableexception", "logging"):
            quick += ["-p", f"no:{plugin}"]
        try:
            return pytest.main([*quick, "-p", "pytest_goldenhash.plugin", *options])
        finally:
            sys.modules.pop("test_it", None)


@pytest.mark.parametrize("histories", [8, pytest.param(30, marks=pytest.mark.slow)])
def test_a_run_is_green_only_on_its_baseline_and_a_baseline_changes_only_when_asked(
    tmp_path, histories
):
    History.upstream = tmp_path
    for value in range(3):
        author = History()
        author.output = value
        assert author.green("--golden-capture")
        author.root.rename(tmp_path / str(value))
    run_state_machine_as_test(
        History, settings=settings(max_examples=histories, stateful_step_count=10)
    )
