import contextlib
import hashlib
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_goldenhash import Keyed, digest
from pytest_goldenhash._baseline.state_hashes import hash_state
from pytest_goldenhash._hashing import packing
from pytest_goldenhash._hashing.packing import digest_of, pack, unpack
from pytest_goldenhash._hashing.rules import Rules
from pytest_goldenhash._hashing.stream.iris import iris_digest
from pytest_goldenhash._hashing.stream.keyed import keyed_digest
from tests.hashing import reference
from tests.hashing.values import everything, values


@given(values)
def test_the_encoder_agrees_with_the_specification(value):
    assert digest(value) == reference.digest(value)


@pytest.mark.parametrize("kinds", [2, 200, 255, 256, 257, 70_000])
@pytest.mark.parametrize("run", [1, 3, 40])
def test_every_fast_path_for_names_gives_the_specified_runs(kinds, run):
    rng = np.random.default_rng(kinds)
    ids = rng.integers(0, kinds - 1, max(20_000, 4 * kinds) // run // 8 * 8).repeat(run)
    ids[-1] = kinds - 1
    palette = [f"n{n}" for n in rng.permutation(kinds)]
    for names in (palette, [palette[1], *palette[1:]]):
        layer = Keyed(ids, names)
        assert keyed_digest(layer) == digest(layer) == reference.digest(np.array(names)[ids])


def test_an_unused_entry_of_a_small_palette_may_be_unhashable():
    assert keyed_digest(Keyed([0, 0], ["a", []])) == digest(np.array(["a", "a"]))


def test_a_small_layer_changed_in_place_is_never_answered_from_memory():
    layer, seen = Keyed(np.zeros((2, 2), np.uint16), ["a", "b"]), set()
    for change in (lambda: None, lambda: layer.ids.fill(1), layer.palette.reverse):
        change()
        assert keyed_digest(layer) == digest(layer)
        seen.add(digest(layer))
    assert len(seen) == 2


@pytest.mark.parametrize("shape", [(70_001,), (300, 300), (2, 600_000)])
def test_large_arrays_hash_alike_in_blocks_whatever_their_layout(shape):
    array = np.random.default_rng(0).random(shape, np.float32)
    array.flat[-1] = -np.nan
    assert digest(np.asfortranarray(array.astype(">f4"))) == digest(array)
    assert digest(array.repeat(2, axis=-1)[..., ::2]) == digest(array)
    assert array.size > 100_000 or digest(array) == reference.digest(array)


@settings(max_examples=400)
@given(everything, st.none() | st.integers(-2, 4))
def test_packed_content_comes_back_with_the_same_digest(value, decimals):
    packed = pack(value, Rules(decimals))
    assert digest(unpack(packed)) == digest_of(packed) == digest(value, decimals=decimals)


@given(values, st.data())
def test_damaged_content_never_keeps_its_digest(value, data):
    raw = bytearray(zlib.decompress(pack(value)))
    raw[data.draw(st.integers(0, len(raw) - 1))] ^= data.draw(st.integers(1, 255))
    with contextlib.suppress(ValueError):
        assert digest_of(zlib.compress(raw)) != digest(value)


@given(values)
def test_a_states_digest_is_the_digest_of_the_state(value):
    assert hash_state(value).digest == digest(value)


@given(values, st.data())
def test_damaged_content_is_refused_or_read_as_plain_data(value, data):
    raw = bytearray(zlib.decompress(pack(value)))
    raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(ValueError):
        assert len(digest(unpack(zlib.compress(raw)))) == 64


def test_content_past_the_limits_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="nested"):
        unpack(zlib.compress(bytes(8) + (b"l" + reference.count(1)) * 5000))
    monkeypatch.setattr(packing, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="too large"):
        unpack(pack(bytes(2000)))


@given(st.integers(1, 40), st.sampled_from([1, 3, 3000]), st.integers(1, 900), st.integers(0, 99))
def test_the_iris_digest_is_sha256_of_the_names_by_x_z_y(height, kinds, run, seed):
    ids = np.random.default_rng(seed).integers(0, kinds, 256 * height // run + 1).repeat(run)
    ids = ids[: 256 * height].reshape(16, 16, height).transpose(0, 2, 1)
    palette = [f"n{i // 2}é" for i in range(kinds)]
    cells = (ids[x, y, z] for x in range(16) for z in range(16) for y in range(height))
    text = "".join(palette[i] + "\n" for i in cells)
    assert iris_digest(Keyed(ids, palette)) == hashlib.sha256(text.encode()).hexdigest()
