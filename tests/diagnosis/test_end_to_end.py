"""Diagnosis with real child processes. test_corpus.py has the corpus."""

import platform
import shlex
import textwrap

import pytest

from tests.diagnosis.grading import MODULE, run_pytest


def write(folder, source):
    (folder / MODULE).write_text(textwrap.dedent(source), encoding="utf-8")


@pytest.mark.slow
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


@pytest.mark.slow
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
    assert checks["test_it"]["leads"] == [f"{MODULE}:8"]


def test_output_that_varies_is_shown_and_drawn_with_no_budget(tmp_path):
    write(
        tmp_path,
        """
        import os, numpy as np

        def make(seed):
            heights = np.zeros((8, 8))
            heights[3, 4] = int.from_bytes(os.urandom(4))
            return lambda cx, cz: heights

        def test_it(goldenhash):
            goldenhash.check_world(make, radius=1)
        """,
    )
    process, checks = run_pytest(tmp_path, "--golden-capture", "--goldenhash-budget=0")
    assert "varies   chunk (0,0) value[3][4]" in process.stdout
    assert any(file.endswith(".png") for file in checks["test_it"]["artifacts"])


@pytest.mark.slow
def test_a_variable_and_sum_are_blamed_only_if_they_bring_the_baseline_back(tmp_path, monkeypatch):
    source = """
        import math, os, sys

        def rules(seed):
            level = len(os.getenv("GAME_LEVEL", "")) + len(os.getenv("GAME_KEY", ""))
            tenths = [0.1] * 10
            other = 1.0 if sys.version_info < (3, 12) else math.nextafter(1, 0)
            return [level, TOTAL]

        def test_it(goldenhash):
            goldenhash.check_function(rules)
        """
    monkeypatch.setenv("GAME_KEY", "hunter2")
    write(tmp_path, source.replace("TOTAL", "other"))
    run_pytest(tmp_path, "--golden-capture", "--goldenhash-budget=0")
    with monkeypatch.context() as patch:
        patch.setenv("GAME_LEVEL", "nightmare")
        process, checks = run_pytest(tmp_path, "--goldenhash-budget=600")
    (cause,) = checks["test_it"]["causes"]
    assert (cause["factor"], cause["sites"]) == ("environment", [f"{MODULE}:5"])
    assert "unsetting GAME_LEVEL there" in cause["evidence"]
    written = [path.read_text("utf-8") for path in (tmp_path / "golden").rglob("*.*")]
    assert not any(
        word in text for word in ("nightmare", "hunter2") for text in [process.stdout, *written]
    )
    write(tmp_path, source.replace("TOTAL", "sum(tenths)"))
    # On the Python that made the baseline, `sum` rounds as it did then, and the edit is the cause.
    assert run_pytest(tmp_path, "--goldenhash-budget=600")[1]["test_it"]["causes"] == []
    (file,) = tmp_path.rglob("*.hashes")
    file.write_bytes(file.read_bytes().replace(platform.python_version().encode(), b"3.9.0"))
    (cause,) = run_pytest(tmp_path, "--goldenhash-budget=600")[1]["test_it"]["causes"]
    assert (cause["factor"], cause["sites"]) == ("environment", [f"{MODULE}:8"])


@pytest.mark.slow
def test_a_pin_that_breaks_the_check_is_left_out_alone_and_time_machine_needs_none(tmp_path):
    write(
        tmp_path,
        """
        import os, random, time, time_machine, types

        @time_machine.travel(1e9, tick=False)
        def test_it(goldenhash):
            assert type(os.listdir) is types.BuiltinFunctionType and time.time() == 1e9
            goldenhash.check_value([time.time(), random.random()], stress=True)
        """,
    )
    process, checks = run_pytest(tmp_path)
    (cause,) = checks["test_it"]["causes"]
    assert (cause["factor"], cause["sites"][0]) == ("global-rng", f"{MODULE}:7")
    assert "every factor but listing-order pinned" in cause["evidence"]
    assert "the pin on listing-order was left out" in process.stdout


@pytest.mark.slow
def test_two_live_instances_that_disturb_each_other_get_a_warning(tmp_path):
    write(
        tmp_path,
        """
        import random

        def walk(seed):
            random.seed(seed)
            while True:
                yield random.random()

        def test_it(goldenhash):
            goldenhash.check_simulation(walk, ticks=3)
        """,
    )
    process, checks = run_pytest(tmp_path, "--golden-capture", "--goldenhash-stress")
    assert (checks["test_it"]["status"], checks["test_it"]["causes"]) == ("captured", [])
    assert "one at a time is sound" in process.stdout
