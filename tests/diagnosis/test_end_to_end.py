"""Real children. benchmarks/diagnosis_corpus.py runs the whole corpus."""

import shlex
import textwrap

import pytest

from pytest_goldenhash._diagnosis.factor import FACTORS
from tests.diagnosis.grading import CORPUS, MODULE, expectations, grade, run_pytest

QUICK = {
    "address": ["test_a_set_of_objects_orders_the_draws"],
    "earlier_tests": [
        "test_rolls_the_dice",
        "test_a_value_shares_a_generator_with_an_earlier_test",
    ],
    "shared_state": ["test_ids_come_from_a_class_counter"],
    "stacked": [
        "test_every_pin_is_touched_and_none_matters",
        "test_a_tolerated_order_does_not_hide_a_set_of_strings",
    ],
    "threads": ["test_chunks_share_a_scratch_buffer"],
}


def write(folder, source):
    (folder / MODULE).write_text(textwrap.dedent(source), encoding="utf-8")


def test_the_corpus_has_two_faults_for_each_factor_and_as_many_look_alikes():
    cases = [
        e for path in CORPUS.glob("*.py") for e in expectations(path.read_text("utf-8")).values()
    ]
    assert [name for name in FACTORS if sum(list(e.sites) == [name] for e in cases) < 2] == []
    assert 2 * sum(not expected.sites for expected in cases) >= len(cases)


@pytest.mark.parametrize("module", QUICK)
def test_stress_names_the_right_factors_and_lines(module, tmp_path):
    complaints = [complaint for _, complaint in grade(module, tmp_path, QUICK[module]).values()]
    assert complaints
    assert not any(complaints), complaints


def test_a_refused_capture_names_the_line_and_a_command_that_finds_it_again(tmp_path):
    write(
        tmp_path,
        """
        import random

        class Drift:
            def __init__(self, seed): self.x = 0
            def step(self): self.x += random.random()
            def state(self): return self.x

        def test_it(goldenhash):
            goldenhash.check_simulation(Drift, ticks=3)
        """,
    )
    process, checks = run_pytest(tmp_path, "--golden-capture", "--goldenhash-budget=600")
    causes = [(cause["factor"], cause["sites"]) for cause in checks["test_it"]["causes"]]
    assert (checks["test_it"]["status"], causes) == ("unstable", [("global-rng", [f"{MODULE}:6"])])
    assert list(tmp_path.rglob("*.hashes")) == []
    (diagnosis,) = tmp_path.rglob("*.diag-*.txt")
    assert f"drawn at {MODULE}:6" in diagnosis.read_text(encoding="utf-8")

    line = next(line for line in process.stdout.splitlines() if "--goldenhash-stress" in line)
    _, again = run_pytest(tmp_path, *shlex.split(line.partition("pytest ")[2]))
    assert again["test_it"]["causes"][0]["sites"] == [f"{MODULE}:6"]


def test_a_real_change_is_called_one_and_accuses_nothing(tmp_path):
    source = """
        import random, time

        def make(seed):
            print(time.time(), sorted({"a", "b"}))
            return lambda cx, cz: [random.Random(seed + cx).random(), SEA]

        def test_it(goldenhash):
            goldenhash.check_world(make, radius=1)
        """
    write(tmp_path, source.replace("SEA", "62"))
    run_pytest(tmp_path, "--golden-capture")
    write(tmp_path, source.replace("SEA", "100"))
    process, checks = run_pytest(tmp_path, "--goldenhash-budget=600")
    assert (checks["test_it"]["status"], checks["test_it"]["causes"]) == ("mismatch", [])
    assert "a real change" in process.stdout


def test_a_source_that_no_pin_holds_is_reported_as_unknown(tmp_path):
    write(
        tmp_path,
        """
        import pathlib, random

        def test_it(goldenhash):
            print(random.random())
            with open("visits.txt", "a") as file:
                file.write("x")
            goldenhash.check_value(pathlib.Path("visits.txt").read_text(), stress=True)
        """,
    )
    process, checks = run_pytest(tmp_path)
    assert (checks["test_it"]["status"], checks["test_it"]["causes"]) == ("unstable", [])
    assert "unknown" in process.stdout
