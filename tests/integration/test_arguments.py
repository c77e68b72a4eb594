from concurrent.futures import Executor

import pytest

WRONG = {
    "check_world": [
        {"make": 5},
        {"radius": -1},
        {"radius": 513},
        {"radius": 2.0},
        {"threads": 0},
        {"threads": 257},
        {"seed": 1.5},
        {"seed": True},
        {"center": (1, 2, 3)},
        {"center": (2**31, 0)},
        {"name": " "},
        {"name": 3},
        {"processes": 0},
        {"processes": 2, "threads": 2},
        {"executor": 2},
        {"executor": Executor(), "processes": 2},
        {"reset": 1},
        {"pack": "no/such/pack"},
        {"meta": {"a": object()}},
        {"format": "json"},
        {"decimals": 2, "format": "iris"},
        {"decimals": 99},
        {"mode": "update"},
        {"deep": "yes"},
        {"stress": 1},
        {"tolerate": ["luck"]},
    ],
    "check_simulation": [
        {"ticks": -1},
        {"every": 0},
        {"save": print},
        {"systems": print, "step": print},
        {"inputs": {1001: ["late"]}},
        {"inputs": {0: ["early"]}},
        {"inputs": {1: "not a list"}},
        {"inputs": "no/such/log"},
    ],
    "check_seeds": [{"seeds": 1}, {"seeds": [3, 3]}, {"radius": 1, "ticks": 1}],
}


@pytest.mark.parametrize(
    ("method", "wrong"), [(method, wrong) for method in WRONG for wrong in WRONG[method]]
)
def test_a_wrong_argument_is_named(goldenhash, method, wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        getattr(goldenhash, method)(**{"make": print, **wrong})
