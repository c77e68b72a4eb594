"""The advice in a refusal works when it is pasted, and never hides a native object's state."""

import collections
import ctypes
import dataclasses
import datetime
import io
import itertools
import re
import socket
import threading

import numpy as np
import pytest

from pytest_goldenhash import digest


class Unit:
    def __init__(self, **attributes):
        vars(self).update(attributes)


@dataclasses.dataclass(frozen=True)
class Frozen:
    part: object


def refusal(value, **options):
    with pytest.raises(TypeError) as error:
        digest(value, **options)
    return str(error.value)


def advised(message):
    found = re.search(r"exclude=(\[.*?\])", message)
    return found and eval(found[1])


HOLDERS = {
    "key": lambda part: {part: None},
    "ordered key": lambda part: collections.OrderedDict({part: 1, "other": 2}),
    "key and item": lambda part: {part: Unit(lock=threading.Lock())},
    "tuple key": lambda part: {(1, part): None},
    "frozen key": lambda part: {Frozen(part): None},
    "member": lambda part: {part, 1},
    "item": lambda part: {Unit(): part},
    "dotted name": lambda part: {"a.b": part},
    "empty name": lambda part: {"": part},
    "object array": lambda part: np.array([part, None]),
    "deep list": lambda part: [[[[[[[[[part]]]]]]]]],
}


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(HOLDERS, repeat=2)))
def test_the_advised_exclude_works_and_keeps_the_rest_of_the_object(outer, inner):
    def value(hp):
        unit = Unit(lock=threading.Lock(), hp=hp)
        return {"units": HOLDERS[outer](Unit(held=HOLDERS[inner](unit)))}

    exclude = advised(refusal(value(1)))
    assert digest(value(1), exclude=exclude) != digest(value(2), exclude=exclude)


@pytest.mark.parametrize("holder", HOLDERS)
def test_no_exclude_is_advised_that_does_not_work(holder):
    value = {"units": HOLDERS[holder](threading.Lock())}
    if exclude := advised(refusal(value)):
        assert digest(value, exclude=exclude)


def test_the_advice_keeps_the_entries_that_were_given():
    value = Unit(one=threading.Lock(), other=threading.Lock(), part=Frozen(1))
    exclude = advised(refusal(value, exclude=["one", Frozen]))
    assert digest(value, exclude=exclude) == digest(Unit())


def test_the_advice_for_a_layer_of_a_chunk_works(project):
    source = """
    import threading
    def test_it(goldenhash):
        chunk = lambda x, z: {"units": [{"lock": threading.Lock(), "hp": 3}], "x": x}
        goldenhash.check_world(lambda seed: chunk, radius=0, exclude=%r)
    """
    project.tests(source % [])
    project.tests(source % advised(project.run("--golden-capture", "--tb=line").out))
    assert project.capture().statuses == ["captured"]


@pytest.mark.parametrize(
    "handle",
    [ctypes.c_void_p(8), ctypes.pointer(ctypes.c_int()), datetime.datetime_CAPI, np.nditer([1])],
    ids=["address", "pointer", "capsule", "extension"],
)
def test_a_native_handle_is_not_to_be_excluded(handle):
    message = refusal(Unit(lock=threading.Lock(), space=Unit(handle=handle)))
    assert "value.space.handle" in message
    assert "excluding the handle would check nothing" in message
    assert "__goldenhash__" in message
    assert not advised(message)


def test_locks_sockets_and_files_are_still_to_be_excluded():
    class Connection(socket.socket):
        pass

    with Connection() as connection, io.BufferedReader(io.BytesIO()) as file:
        value = Unit(lock=threading.RLock(), connection=connection, file=file)
        assert advised(refusal(value)) == ["lock", "connection", "file"]
