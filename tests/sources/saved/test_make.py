import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from pytest_goldenhash import saved_world
from tests.sources.saved.worlds import chunk, section, write_chunks, write_filled, write_seed


def test_the_path_is_fixed_at_once_and_the_world_may_come_later(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make = saved_world("world")
    monkeypatch.chdir(write_filled(tmp_path / "elsewhere/world", "pack:wrong").parent)
    write_filled(tmp_path / "world/region", "pack:right")
    assert make(0).generate(0, 0).blocks.palette == ["pack:right"]


def test_a_world_rewritten_with_the_same_size_and_time_is_read_afresh(tmp_path):
    make, file = saved_world(tmp_path), tmp_path / "r.0.0.mca"
    for block in ("pack:old", "pack:new"):
        write_filled(tmp_path, block)
        os.utime(file, (0, 0))
        assert make(0).generate(0, 0).blocks.palette == [block]


def test_a_make_survives_pickling_with_its_settings(tmp_path):
    make = saved_world(write_filled(tmp_path, "wheat[age=1]"), ignore_properties=["age"])
    make(0)
    copy = pickle.loads(pickle.dumps(make))
    assert copy(0).generate(0, 0).blocks.palette == ["minecraft:wheat"]
    assert copy.goldenhash_identity == {"ignore": "age"}


def test_threads_share_one_generator(tmp_path):
    write_chunks(tmp_path, *(chunk(x, 0, [section(0, [f"pack:n{x}"])]) for x in range(40)))
    world = saved_world(tmp_path)(0)
    with ThreadPoolExecutor(8) as pool:
        palettes = list(pool.map(lambda x: world.generate(x % 40, 0).blocks.palette, range(200)))
    assert palettes == [[f"pack:n{x % 40}"] for x in range(200)]


def test_reading_leaves_the_world_as_it_was(tmp_path):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    write_filled(tmp_path / "region", "stone")
    write_seed(tmp_path / "level.dat", 0)
    before = snapshot()
    saved_world(tmp_path)(0).generate(0, 0)
    assert snapshot() == before


def test_without_the_extra_the_error_gives_the_install_command():
    code = (
        "import sys; sys.modules.update(nbtlib=None, lz4=None, xxhash=None)\n"
        "from pytest_goldenhash import saved_world\n"
        "saved_world('world')(0)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'lz4, nbtlib, xxhash: pip install "pytest-goldenhash[minecraft]"' in run.stderr
