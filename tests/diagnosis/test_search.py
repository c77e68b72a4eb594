"""The search's reasoning, against scripted children. test_end_to_end.py has real ones."""

import random
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from pytest_goldenhash._diagnosis.model import Case, ChildError

from pytest_goldenhash._baseline.region import Region
from pytest_goldenhash._explain.causes import order
from pytest_goldenhash._explain.causes.search import find_causes, find_polluter
from pytest_goldenhash._runtimes.lever import FACTORS
from pytest_goldenhash._runtimes.pins.site import Site
from pytest_goldenhash._runtimes.python import cpu_math
from pytest_goldenhash._sources import world

ROOT = Path("/project").absolute()
KEYS = [(0, 0), (1, 0), (0, 1)]
USUAL = dict.fromkeys(KEYS, "usual")
OTHER = dict.fromkeys(KEYS, "other")
ORDER = replace(order.FACTOR.cause(None, "seen in this process"), command="pytest")


class ThreeChunks(Region):
    def in_order(self):
        return KEYS


World = partial(world.World, make=print, seed=1, extent=ThreeChunks((0, 0), 1))


def site(line):
    return Site("drawn", ((str(ROOT / "pack.py"), line),)).dumps()


def releases(task, factor, line):
    return factor in task["release"] and (task["sites"] is None or site(line) in task["sites"])


def children(row, touched=()):
    """A `RunChild` in which every chunk's row is `row(task, env, before)`."""

    def fresh(task, env, timeout, before=()):
        text = row(task, env, before)
        steps = [step for step in task["plan"] if step.do in ("run", "race") and not step.second]
        return {
            "runs": [{"rows": [(k, text) for k in s.keys or KEYS], "trails": {}} for s in steps],
            "error": "",
            **{name: [] for name in ("carriers", "used", "watched", "log", "check_line")},
            "early": {},
            "touched": {name: {site(n): 2 for n in range(1, 20)} for name in touched},
        }

    return fresh


def command(options, tests):
    return " ".join(["pytest", *options, *tests, "t.py::it"])


def investigate(fresh, **changes):
    mismatch = {
        "source": World(),
        "seen": USUAL,
        "expected": dict.fromkeys(KEYS, "captured"),
        "suspects": KEYS,
        "known": (),
        "tolerate": frozenset(),
        "deadline": time.monotonic() + 600,
        "seconds": 0.0,
        "nodeid": "t.py::it",
        "earlier": (),
        "root": ROOT,
        "command": command,
    }
    return find_causes(Case(run_child=fresh, **mismatch | changes))


def steady(*_):
    return "usual"


def noisy(seed=0, sides=10**9):
    dice = random.Random(seed)
    return lambda *_: ["usual", "other"][n] if (n := dice.randrange(sides)) < 2 else str(n)


def test_steady_output_is_a_real_change_and_every_factor_is_accounted_for():
    found = investigate(children(steady, ["global-rng", "clock"]))
    assert (found.reproducible, found.causes, found.unreached) == (True, (), ())
    untried = [entry.partition(" (")[0] for entry in found.unavailable if " in " not in entry]
    assert sorted([*found.cleared, *untried, "impure-call"]) == sorted(FACTORS)


def test_stacked_causes_each_get_their_lines_a_fix_and_a_command():
    def row(task, env, before):
        lines = [("global-rng", 3), ("global-rng", 17), ("clock", 8)]
        return str([releases(task, *line) for line in lines])

    found = investigate(children(row, ["global-rng", "clock", "entropy"]), seen=OTHER)
    assert {cause.factor: set(cause.sites) for cause in found.causes} == {
        "global-rng": {"pack.py:3", "pack.py:17"},
        "clock": {"pack.py:8"},
    }
    assert all(cause.fix and "--goldenhash-stress" in cause.command for cause in found.causes)
    assert found.reproducible is False
    assert "entropy" in found.cleared


def test_a_control_that_varies_means_an_unknown_cause():
    found = investigate(children(noisy(), ["global-rng"]))
    assert (found.reproducible, found.causes, found.cleared) == (False, (), ())
    assert "the cause is unknown" in found.notes[0]


def test_a_coin_toss_that_no_pin_holds_is_blamed_on_nothing():
    for seed in range(100):
        fresh = children(noisy(seed, sides=2), ["global-rng", "clock"])
        found = investigate(fresh, source=World(reset=print), deadline=None)
        assert found.causes == (), seed


@pytest.mark.parametrize("copies_vary", [True, False])
def test_copies_are_given_up_only_if_they_hide_what_varies(copies_vary):
    noise, fresh_runs, are_copies = noisy(), [], []

    def row(task, env, before):
        are_copies.append(task["copy"])
        fresh_runs.extend([task] * (not task["copy"]))
        varies = not task["copy"] or (copies_vary and len(fresh_runs) > 1)
        return noise() if varies else "usual"

    assert investigate(children(row), varied=True).causes == ()
    assert are_copies[-1] == copies_vary


@pytest.mark.parametrize(("only_in_copies", "blamed"), [(False, ["threads"]), (True, [])])
def test_thread_pools_are_not_blamed_because_copies_agree(only_in_copies, blamed):
    noise = noisy()

    def row(task, env, before):
        held = env.get("OMP_NUM_THREADS") == "1" and (task["copy"] or not only_in_copies)
        return "usual" if held else noise()

    assert [cause.factor for cause in investigate(children(row), varied=True).causes] == blamed


def test_values_are_followed_in_fresh_processes_if_traced_copies_agree():
    noise = noisy()
    child = children(lambda task, *_: "usual" if task["copy"] and task["tracing"] else noise())

    def at_line_7(*orders):
        return child(*orders) | {"check_line": [(str(ROOT / "pack.py"), 7)]}

    assert investigate(at_line_7, varied=True).leads == ("pack.py:7",)


def test_a_tolerated_factor_does_not_hide_an_unknown_one():
    found = investigate(children(noisy()), known=(ORDER,), tolerate=frozenset({"order"}))
    assert (found.reproducible, found.causes) == (False, ())


def test_a_known_cause_is_kept():
    (cause,) = investigate(children(steady), known=(ORDER,)).causes
    assert (cause.evidence, bool(cause.fix), bool(cause.command)) == (ORDER.evidence, True, True)


def test_a_known_cause_is_dropped_when_another_factor_explains_it():
    fresh = children(lambda task, *_: str(releases(task, "entropy", 4)), ["entropy"])
    found = investigate(fresh, known=(ORDER,), seen=OTHER)
    assert [cause.factor for cause in found.causes] == ["entropy"]


def test_a_spent_budget_starts_no_child_and_claims_nothing():
    found = investigate(children(lambda *_: pytest.fail("started")), deadline=time.monotonic() - 1)
    assert (found.reproducible, found.cleared) == (None, ())
    assert sorted([*found.unreached, "impure-call"]) == sorted(FACTORS)


def test_a_cause_is_kept_when_time_runs_out_on_its_sites(monkeypatch):
    def row(task, env, before):
        if task["sites"] is not None:
            monkeypatch.setattr(time, "monotonic", lambda: float("inf"))
            raise ChildError("timed out")
        return str(releases(task, "clock", 4))

    found = investigate(children(row, ["clock"]), seen=OTHER)
    monkeypatch.undo()
    assert [(cause.factor, cause.sites) for cause in found.causes] == [("clock", ())]
    assert "order" in found.unreached


def failing(when):
    def row(task, env, before):
        if when(task):
            raise ChildError("no database")
        return "usual"

    return children(row, ["clock"])


@pytest.mark.parametrize("when", [lambda task: True, lambda task: task["placebo"]])
def test_children_that_fail_give_no_verdict(when):
    found = investigate(failing(when))
    assert (found.reproducible, found.causes, found.cleared) == (None, (), ())
    assert "no database" in found.notes[0]


def test_only_the_pin_that_breaks_the_check_is_left_out():
    found = investigate(failing(lambda task: task["start"]["pinning"].has("clock")))
    assert found.reproducible is True
    assert [entry for entry in found.unavailable if "pinned" in entry] == [
        "clock (the check fails when it is pinned)"
    ]
    assert found.notes[0].startswith("the pin on clock was left out")


def test_a_release_that_fails_is_neither_accused_nor_cleared():
    found = investigate(failing(lambda task: "clock" in task["release"]))
    assert found.causes == ()
    assert "clock (the experiment failed: no database)" in found.unavailable


@pytest.mark.parametrize(("row", "blamed"), [("captured", ["cpu-math"]), ("other", [])])
def test_the_processor_is_blamed_for_a_mismatch_only_if_it_brings_the_baseline_back(row, blamed):
    older = cpu_math.FACTOR.variables(1).keys()
    found = investigate(children(lambda t, env, b: row if older & env.keys() else "usual"))
    assert [cause.factor for cause in found.causes] == blamed


def test_output_that_only_this_process_gives_is_not_called_a_real_change():
    found = investigate(children(steady), seen=OTHER)
    assert (found.reproducible, found.causes) == (False, ())


def polluter_among(row):
    earlier = [f"t.py::{number}" for number in range(30)]
    return find_polluter(children(row), "t.py::it", earlier, time.monotonic() + 600, command)


def test_the_earlier_tests_that_pollute_together_are_named_in_order():
    cause = polluter_among(lambda task, env, before: str({"t.py::4", "t.py::21"} <= set(before)))
    assert cause.factor == "test-order"
    assert cause.command == "pytest --goldenhash-stress t.py::4 t.py::21 t.py::it"


@pytest.mark.parametrize("row", [steady, noisy()])
def test_no_earlier_test_is_named_without_a_steady_control_and_a_difference(row):
    assert polluter_among(row) is None
