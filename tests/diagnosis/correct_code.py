"""Things that correct code does. They must hold with no pins, with pins, and with pins released."""

import collections
import copy
import ctypes
import dataclasses
import datetime
import functools
import gc
import os
import pathlib
import pickle
import queue
import random
import shutil
import sys
import tempfile
import threading
import time
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
import pytest


class Thing:
    def __deepcopy__(self, memo):
        twin = memo[id(self)] = Thing()
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


class Tags(set):
    def __init__(self, members=(), note=""):
        super().__init__(members)
        self.note = note


@dataclasses.dataclass
class Bag:
    items: set[str] = dataclasses.field(default_factory=set)


def sets_pass_for_the_real_classes():
    names, frozen = {"a", "b"}, frozenset("ab")
    assert isinstance(names, set)
    assert type(names) is set
    assert names.__class__ is set
    assert type(frozen) is frozenset
    assert not isinstance(frozen, set)
    assert {frozen: 1}[frozenset(["b", "a"])] == 1
    assert [repr(set()), repr({"a"}), repr(frozenset("a"))] == [
        "set()",
        "{'a'}",
        "frozenset({'a'})",
    ]
    describe = functools.singledispatch(lambda value: "other")
    describe.register(set, lambda value: "set")
    assert describe(names) == "set"
    with pytest.raises(TypeError):
        hash(names)
    with pytest.raises(TypeError):
        names |= ["c"]
    with pytest.raises(KeyError):
        set().pop()


def set_operators_work():
    left, right = {"a", "b"}, {"b", "c"}
    assert (left | right, left & right, left ^ right) == (set("abc"), {"b"}, {"a", "c"})
    assert type(frozenset(left) - right) is frozenset
    assert set.union(left, right) == left.union(iter("c")) == {*left, *right}
    assert dict.fromkeys("ab").keys() - right == left - dict.fromkeys("bc").keys() == {"a"}
    alias = left
    left ^= right
    left.update(letter for letter in "xy")
    assert alias is left
    popped = [left.pop()]
    left.discard(rest := next(iter(left)))
    left.add("z")
    popped += [left.pop() for _ in range(len(left))]
    assert sorted([*popped, rest]) == ["a", "c", "x", "y", "z"]


def sets_of_numbers_keep_their_real_order():
    moment = functools.partial(datetime.datetime.fromtimestamp, tz=datetime.UTC)
    for expression, pinned in {
        "{90, 8, 17, 64, 3, 1000}": {90, 8, 17, 64, 3, 1000},
        "{n * 37 % 101 for n in range(20)}": {n * 37 % 101 for n in range(20)},
        "set(range(0, 900, 64)) - {64}": set(range(0, 900, 64)) - {64},
        "frozenset(zip(range(9), range(9)))": frozenset(zip(range(9), range(9), strict=True)),
        "{moment(n) for n in range(9)}": {moment(n) for n in range(9)},
    }.items():
        assert list(pinned) == list(eval(expression, {"moment": moment})), expression


def sets_copy_and_pickle():
    groups = collections.defaultdict(set)
    groups["k"].add("a")
    for value in ({"a", "b"}, frozenset("ab"), Tags("ab", "note"), groups, Bag({"a"})):
        data = pickle.dumps(value)
        assert b"goldenhash" not in data
        for twin in (pickle.loads(data), copy.copy(value), copy.deepcopy(value)):
            assert twin == value
            assert type(twin) is type(value)
    assert copy.deepcopy(Tags("a", "note")).note == "note"
    assert pickle.loads(pickle.dumps(groups))["new"] == set()


def cycles_survive_a_deep_copy():
    thing = Thing()
    thing.friends = [thing]
    twin = copy.deepcopy(thing)
    assert twin.friends[0] is twin


def the_name_set_may_mean_something_else():
    def set(value):
        return f"set {value}"

    assert set(1) == "set 1"


def objects_are_still_freed():
    things = [Thing(), Thing()]
    strong, weak = set(things), weakref.WeakSet(things)
    assert len({id(thing) for thing in strong}) == len(list(weak)) == 2
    del things, strong
    gc.collect()
    assert not weak


def an_id_can_become_its_object():
    thing = Thing()
    assert ctypes.cast(id(thing), ctypes.py_object).value is thing


def the_process_id_is_this_process():
    pid = os.getpid()
    assert sys.platform == "win32" or os.getpgid(pid) == os.getpgid(0)


def seeded_generators_give_their_usual_numbers():
    random.seed(5)
    np.random.seed(5)
    assert random.random() == random.Random(5).random()
    assert np.random.rand() == np.random.RandomState(5).rand()
    state = np.random.get_state()
    first = np.random.rand()
    np.random.set_state(state)
    assert np.random.mtrand._rand.rand() == first
    assert len({uuid.uuid4() for _ in range(50)}) == 50


def replaced_functions_behave_as_built_in_ones():
    class Holder:
        clock, draw = time.monotonic, random.random

    assert Holder().clock() < Holder().clock()
    assert 0 <= Holder().draw() < 1
    assert pickle.loads(pickle.dumps(time.time)) is time.time
    assert (os.scandir in os.supports_fd) == (os.listdir in os.supports_fd)


def time_passes():
    start = time.monotonic()
    time.sleep(0.02)
    assert time.monotonic() - start >= 0.02
    now = datetime.datetime.now(datetime.UTC)
    assert type(pickle.loads(pickle.dumps(now))) is datetime.datetime
    assert abs(now.timestamp() - time.time()) < 1
    assert time.strftime("%Y", time.gmtime(0)) == "1970"


def folders_are_listed_in_full():
    folder = pathlib.Path(tempfile.mkdtemp())
    for name in "abc":
        (folder / name).touch()
    with os.scandir(folder) as entries:
        assert sorted(entry.name for entry in entries) == sorted(os.listdir(folder)) == list("abc")
    shutil.rmtree(folder)


def empty_arrays_have_the_type_asked_for():
    for dtype in ("?", "u1", "f2", "c8", "U3", "S2", "V4", "M8[s]", "O", [("a", "i4", 2)]):
        assert np.empty((2, 0, 3), dtype).dtype == np.empty((), dtype).dtype == np.dtype(dtype)
    assert isinstance(np.empty_like(np.ma.masked_array([1, 2])), np.ma.MaskedArray)


def threads_may_wait_for_their_starter():
    inbox, results = queue.Queue(), []
    worker = threading.Thread(target=lambda: results.append(inbox.get()))
    worker.start()
    inbox.put(7)
    worker.join()
    with ThreadPoolExecutor(2) as pool:
        results += sorted(f.result() for f in as_completed(pool.submit(abs, -n) for n in (1, 2)))
    assert results == [7, 1, 2]


def run():
    behaviours = [v for v in globals().values() if type(v) is type(run) and v is not run]
    behaviours = [v for v in behaviours if v.__module__ == __name__]
    for behaviour in behaviours:
        behaviour()
    return len(behaviours)
