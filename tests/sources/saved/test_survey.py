import itertools

from hypothesis import given
from hypothesis import strategies as st

from pytest_goldenhash._sources.saved import reader
from tests.sources.saved.worlds import chunk, refusal, write_chunks


def square(x, z, radius):
    return set(itertools.product(*(range(n - radius, n + radius + 1) for n in (x, z))))


@given(st.sets(st.sampled_from(sorted(square(0, 0, 4))), max_size=30))
def test_the_largest_square_is_the_one_that_trying_them_all_finds(holes):
    chunks = square(0, 0, 4) - holes
    center, radius = reader.largest_square(chunks)
    assert square(*center, radius) <= chunks
    assert not any(square(*other, radius + 1) <= chunks for other in chunks)


def test_a_missing_or_unfinished_chunk_names_the_largest_finished_square(tmp_path):
    inner = square(31, -1, 1)
    write_chunks(
        tmp_path,
        *(chunk(*at, status="full" if at in inner else "features") for at in square(31, -1, 2)),
        *(chunk(*at, version=2730) for at in square(10, 10, 2)),
    )
    advice = "; the largest finished square is center=(31, -1), radius=1"
    assert refusal(tmp_path, at=(29, 0)).endswith(f"its status is 'features'{advice}")
    assert refusal(tmp_path, at=(0, 0)).endswith(f"has not been generated{advice}")
    assert refusal(tmp_path, at=(900, 900)).endswith(f"has not been generated{advice}")


def test_a_world_with_nothing_finished_says_so(tmp_path):
    assert "no chunk is finished" in refusal(write_chunks(tmp_path, chunk(status="biomes")))


def test_an_old_world_is_named_as_old_even_where_it_has_no_chunk(tmp_path):
    message = refusal(write_chunks(tmp_path, chunk(5, 5, version=2566)))
    assert "data version 2566, and only 2860 (Minecraft 1.18) to 5099 (26.3) can be read" in message


def test_in_a_large_world_only_the_nearest_regions_are_surveyed(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_REGIONS", 2)
    write_chunks(tmp_path, *(chunk(*at) for at in {(5, 5), (40, 5), *square(100, 5, 1)}))
    assert "in the 2 nearest region files is center=(5, 5), radius=0" in refusal(tmp_path)
