"""Diffs of objects and of tables name places as their users would."""

import copy
import functools

import pandas as pd
import pytest
from hypothesis import given

from pytest_goldenhash import digest
from pytest_goldenhash._changes.diff import Diff
from pytest_goldenhash._changes.dump import dump_value
from pytest_goldenhash._changes.unfold import view
from pytest_goldenhash._hashing.packing import pack
from pytest_goldenhash._report.change_lines import sample_lines
from tests.hashing.graphs import Node, build, plans


def lines(old, new):
    diff = Diff()
    diff.add_state("state", view(pack(old)), view(pack(new)))
    return sample_lines(diff, 9)


def game():
    units = [Node(hp=9, target=None) for _ in range(20)]
    units[3].target, units[4].target = Node(hp=9), units[5]
    made = Node(units=units, it=units[1], herd={Node(id=n, hp=9) for n in range(3)})
    made.dust, made.grid = {Node(x=n, hp=9) for n in range(3)}, [0] * 99
    for unit in units:
        unit.game, unit.grid = made, made.grid
    return made


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        ("g.units[3].target.hp = 8", "units[3].target.hp: 9 -> 8"),
        ("g.it.hp = 8", "units[1].hp: 9 -> 8"),
        ("g.it = g.units[2]", "it: <units[1]> -> <units[2]>"),
        ("g.units[4].target = g", "units[4].target: <units[5]> -> <the top>"),
        ("min(g.herd, key=lambda n: n.id).hp = 8", "herd{id=0}.hp: 9 -> 8"),
        ("max(g.dust, key=lambda n: n.x).hp = 8", "dust{Node}.hp: 9 -> 8"),
        ("g.grid[7] = 1", "grid[7]: 0 -> 1"),
    ],
)
def test_one_edit_is_one_line(edit, line):
    exec(edit, {"g": (edited := game())})
    assert lines(game(), edited) == [line]


def test_a_change_at_the_end_of_a_long_chain_is_found():
    old, new = (functools.reduce(lambda to, _: Node(to=to), range(2000), end) for end in (1, 2))
    assert lines(old, new) == ["state{to object 1998}.to: 1 -> 2"]


@given(plans(), plans())
def test_the_diff_of_two_lists_of_objects_is_empty_only_if_the_digests_agree(one, other):
    old, new = build(one), build(other)
    assert lines(old, copy.deepcopy(old)) == []
    assert bool(lines(old, new)) == (digest(old) != digest(new))
    assert all("\n" not in line for line in dump_value("state", view(pack(set(old)))))


def test_a_frame_with_several_levels_of_labels_is_named_by_them_all():
    old = pd.DataFrame({"a": [1, 1], "b": [1, 2], "hp": [9, 9]}).set_index(["a", "b"])
    assert lines({"t": old}, {"t": old.assign(hp=[9, 8])}) == ["t.hp[[1, 2]]: 9 -> 8"]


def test_a_frame_is_named_by_column_and_row():
    old = pd.DataFrame({"hp": [9, 9], "job": ["a", "b"]}, index=["ann", "bo b"])
    assert lines({"t": old}, {"t": old.assign(hp=[8, 9], job=["a", "c"])}) == [
        "t.hp.ann: 9 -> 8",
        "t.job['bo b']: b -> c",
    ]
    assert lines(old.hp, old.hp.iloc[:1]) == ["state['bo b']: 9 -> (absent)"]
    assert "{index}.labels[0]" in lines(old, old.iloc[::-1])[0]
