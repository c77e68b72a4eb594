import io
import os
import sys
from dataclasses import replace
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_goldenhash._baseline import files, naming, reading
from pytest_goldenhash._baseline.baseline import unescape
from pytest_goldenhash._baseline.chunks import Region
from pytest_goldenhash._baseline.provenance import pack_digest
from pytest_goldenhash._baseline.reading import Corrupt, parse, read
from pytest_goldenhash._baseline.writing import render
from pytest_goldenhash._sources.scanning import scan
from tests import sources_of
from tests.iris_world import IrisWorld


def world(name="w", format="native", center=(0, 0), radius=1):
    make = IrisWorld.between(0, 4) if format == "iris" else lambda seed: lambda x, z: [x, z]
    source = sources_of.world(make, seed=-3, center=center, radius=radius)
    return scan(replace(source, format=format), name).baseline


def simulation(field="hp", ticks=5, every=2):
    def systems(sim):
        return {
            "Grow up": lambda: sim.update({field: len(sim), "N": sim["N"] + 1}),
            field: sim.copy,
        }

    source = sources_of.simulation(
        lambda seed: {"N": 0}, seed=1, ticks=ticks, every=every, state=dict, systems=systems
    )
    return scan(source, "sim").baseline


def text(baseline):
    return b"".join(render(baseline)).decode()


def parsed(content):
    return parse(io.StringIO(content), len(content))


SAMPLES = [text(world()), text(world(format="iris")), text(simulation())]
formats = st.sampled_from(["native", "iris"])


@given(st.text(min_size=1), formats, st.tuples(*[st.integers(-3, 3)] * 2), st.integers(0, 1))
def test_a_world_reads_back_as_it_was_written(name, format, center, radius):
    baseline = world(name, format, center, radius)
    again = parsed(text(baseline))
    assert (again.identity, dict(again)) == (baseline.identity, dict(baseline))
    assert text(again) == text(baseline)
    assert unescape(again.identity["name"]) == name


@given(st.text(), st.integers(0, 6), st.integers(1, 4))
def test_a_simulation_reads_back_whatever_its_fields_are_called(field, ticks, every):
    baseline = simulation(field + "x", ticks, every)
    assert dict(parsed(text(baseline))) == dict(baseline)


def test_lines_sort_by_x_then_unsigned_z_and_chunks_go_in_order():
    assert [z for x, z in Region((0, 0), 2) if x == -2] == [0, 1, 2, -2, -1]
    offsets = [(x - 5, z + 1) for x, z in Region((5, -1), 3).in_order()]
    square = [(dx, dz) for dx in range(-3, 4) for dz in range(-3, 4)]
    assert offsets == sorted(square, key=lambda d: (d[0] ** 2 + d[1] ** 2, *d))


@pytest.mark.parametrize("sample", SAMPLES, ids=["native", "iris", "ticks"])
@pytest.mark.parametrize(
    "save",
    [
        lambda t: t.replace("\n", "\r\n"),
        lambda t: "\ufeff" + t,
        lambda t: "\n" + t.replace("\n", " \t\n\n  "),
        lambda t: t.rstrip("\n"),
        lambda t: t.replace("#seed=", "#SEED = ").replace("#combined", "#Combined"),
        lambda t: t.replace(t[-65:], t[-65:].upper()),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, sample, save):
    (tmp_path / "b").write_bytes(save(sample).encode())
    assert text(read(tmp_path / "b")) == sample


@given(st.sampled_from(SAMPLES), st.data())
def test_a_truncated_file_is_corrupt(sample, data):
    with pytest.raises(Corrupt):
        parsed(sample[: data.draw(st.integers(0, len(sample) - 2))])


@given(st.sampled_from(SAMPLES), st.data())
def test_an_edited_character_is_corrupt_or_changes_no_row(sample, data):
    at = data.draw(st.integers(0, len(sample) - 1))
    try:
        edited = parsed(sample[:at] + data.draw(st.text(max_size=2)) + sample[at + 1 :])
    except Corrupt:
        return
    assert dict(edited) == dict(parsed(sample))


@pytest.mark.parametrize("sample", SAMPLES, ids=["native", "iris", "ticks"])
@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda lines: [*lines[:-2], lines[-1]], "cut short"),
        (lambda lines: [*lines[:-1], *lines[-2:]], "surplus"),
        (lambda lines: [*lines[:-3], lines[-2], lines[-3], lines[-1]], "should be the line"),
        (lambda lines: [*lines, lines[-2]], "follows #combined"),
        (lambda lines: [*lines[:-1], "#combined=" + "0" * 64], "edited"),
        (lambda lines: [*lines[:-2], "<<<<<<< HEAD", *lines[-2:]], "conflict marker"),
        (lambda lines: [line for line in lines if "#seed" not in line], "lacks #seed"),
        (lambda lines: [*lines[:4], *lines[3:]], "repeats"),
        (lambda lines: [*lines[:2], "#x=" + "y" * reading.MAX_LINE], "longer than the limit"),
    ],
)
def test_damage_is_named(sample, edit, reason):
    with pytest.raises(Corrupt, match=reason):
        parsed("\n".join(edit(sample.splitlines())))


def test_a_newer_version_and_an_oversized_file_are_not_to_be_replaced(tmp_path, monkeypatch):
    with pytest.raises(Corrupt, match=r"version 5.*upgrade") as newer:
        parsed(SAMPLES[0].replace("v4", "v5"))
    (tmp_path / "b").write_text(SAMPLES[0])
    monkeypatch.setattr(reading, "MAX_FILE", 10)
    with pytest.raises(Corrupt, match="larger") as large:
        read(tmp_path / "b")
    assert not newer.value.replaceable
    assert not large.value.replaceable


@given(st.text(min_size=1, max_size=300), st.text(min_size=1))
def test_file_names_are_safe_and_never_collide(one, other):
    identity = {"kind": "value"}
    path = naming.relative_path(one, identity, f"../{other}.py")
    assert not path.is_absolute()
    for part in path.parts:
        assert part.isascii()
        assert len(part) < 100
        assert not set(part) & set('<>:"\\|?* ')
        assert part[0] != "."
        assert part[-1] != "."
    assert (naming.safe(one).lower() == naming.safe(other).lower()) == (one == other)


def test_names_that_other_tools_confuse_stay_apart():
    names = ["t[1,-2]", "t[1.-2]", "World", "world", "a/b", "a_b", "x", "x#1", "con", "con.a", "x."]
    assert len({naming.safe(name).lower() for name in names}) == len(names)
    assert naming.safe("con") != "con"
    identity = world().identity
    assert naming.relative_path("w", identity, None) == PurePosixPath("w-s-3-c0x0-r1.hashes")


def test_a_write_that_is_interrupted_leaves_the_old_file_and_nothing_else(tmp_path):
    def blocks():
        yield b"half"
        raise KeyboardInterrupt

    (tmp_path / "b").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        files.write_atomically(tmp_path / "b", blocks())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "old"}


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege")
@pytest.mark.parametrize(("target", "written"), [("kept/b", "link"), ("kept", "link/b")])
def test_a_write_follows_a_link_even_if_its_target_is_yet_to_be_made(tmp_path, target, written):
    (tmp_path / "link").symlink_to(tmp_path / target)
    for content in (b"first", b"second"):
        files.write_atomically(tmp_path / written, [content])
        assert (tmp_path / "link").is_symlink()
        assert [path.read_bytes() for path in (tmp_path / "kept").iterdir()] == [content]


def test_a_write_that_may_not_replace_a_file_leaves_it_and_nothing_else(tmp_path):
    (tmp_path / "b").write_text("old")
    with pytest.raises(FileExistsError):
        files.write_atomically(tmp_path / "b", [b"new"], replace=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "old"}


@pytest.mark.parametrize(("is_renamed", "left"), [(False, {}), (True, {"b": "new"})])
def test_an_interrupted_first_write_leaves_no_empty_file(tmp_path, monkeypatch, is_renamed, left):
    rename = os.replace

    def interrupted(draft, path):
        if is_renamed:
            rename(draft, path)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        files.write_atomically(tmp_path / "b", [b"new"], replace=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == left


def test_a_packs_hash_follows_its_content_and_not_its_checkout(tmp_path):
    (tmp_path / "a.json").write_bytes(b"{\n}\n")
    clean = pack_digest(tmp_path)
    (tmp_path / "a.json").write_bytes(b"\xef\xbb\xbf{\r\n}\r\n")
    (tmp_path / ".DS_Store").write_text("litter")
    (tmp_path / "w.hashes.new").write_text("litter")
    assert pack_digest(tmp_path) == clean
    (tmp_path / "ore.hashes_table.json").write_text("{}")
    assert pack_digest(tmp_path) != clean
    (tmp_path / "ore.hashes_table.json").unlink()
    (tmp_path / "a.json").rename(tmp_path / "b.json")
    assert pack_digest(tmp_path) != clean
