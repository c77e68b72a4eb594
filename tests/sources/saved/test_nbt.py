import contextlib

import nbtlib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_goldenhash._sources.saved import nbt
from pytest_goldenhash._sources.saved.decode import decode
from pytest_goldenhash._sources.saved.names import Spelling
from pytest_goldenhash._sources.saved.nbt import Unfinished, Unreadable
from tests.sources.saved.worlds import chunk, section, to_bytes

ROOT = b"\x0a\0\0"
SMALL = to_bytes(chunk(sections=[section(0, ["minecraft:wheat[age=3]"], biomes=["a:b", "a:c"])]))


def test_every_kind_of_tag_is_read():
    text = '{b:1b,s:2s,i:3,l:4L,f:0.5f,d:1.5d,t:"é",e:[],n:[[1],[],[2,3]],c:[{x:[{}]}],a:[L;-7L]}'
    root = nbt.parse(to_bytes(nbtlib.parse_nbt(text)))
    assert root.pop("a").tolist() == [-7]
    assert root == {
        **{"b": 1, "s": 2, "i": 3, "l": 4, "f": 0.5, "d": 1.5, "t": "é"},
        **{"e": [], "n": [[1], [], [2, 3]], "c": [{"x": [{}]}]},
    }


def test_no_part_of_a_chunk_passes_for_the_whole():
    for length in range(len(SMALL)):
        with pytest.raises(Unreadable, match="cut short"):
            nbt.parse(SMALL[:length])


def compounds(depth):
    return ROOT * depth + b"\0" * depth


def lists(depth):
    return ROOT + b"\x09\0\0" + b"\x09\0\0\0\1" * (depth - 2) + bytes(5) + b"\0"


@pytest.mark.parametrize("nested", [compounds, lists])
def test_nesting_is_read_up_to_the_limit_and_no_further(nested):
    assert list(nbt.parse(nested(nbt.MAX_DEPTH))) == [""]
    for depth in (nbt.MAX_DEPTH + 1, 100_000):
        with pytest.raises(Unreadable, match="limit of 128 levels"):
            nbt.parse(nested(depth))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"<html>", "does not hold NBT"),
        (ROOT + b"\0\0", "ends before its data does"),
        (ROOT + b"\x0d\0\0", "unknown type 13"),
        (ROOT + b"\x09\0\0\x00\x7f\xff\xff\xff\0", "items with no type"),
        (ROOT + b"\x09\0\0\x0a\x7f\xff\xff\xff\0", "cut short"),
        (ROOT + b"\x0c\0\0\x7f\xff\xff\xff\0", "cut short"),
        (ROOT + b"\x07\0\0\xff\xff\xff\xf9\0", "cut short"),
        (ROOT + b"\x09\0\0\x01\x7f\xff\xff\xff" + bytes(nbt.MAX_ITEMS), "limit of 500,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_data_claims_is_not_taken_on_trust(data, message):
    with pytest.raises(Unreadable, match=message):
        nbt.parse(data)


@settings(max_examples=500, deadline=None)
@given(st.dictionaries(st.integers(0, len(SMALL) - 1), st.integers(0, 13) | st.integers(0, 255)))
def test_garbled_data_raises_only_our_own_errors(edits):
    data = bytes(edits.get(at, byte) for at, byte in enumerate(SMALL))
    with contextlib.suppress(Unreadable, Unfinished):
        got = decode(nbt.parse(data), 0, 0, Spelling.of((), None).block)
        assert got.blocks.ids.shape == (16, 16, 16)
        assert got.biomes.ids.max() < len(got.biomes.palette)
