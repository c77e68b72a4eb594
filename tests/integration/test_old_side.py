import os
import shutil
import zipfile
import zlib

import pytest

from pytest_goldenhash._baseline import store
from pytest_goldenhash._baseline.chunks import Region
from pytest_goldenhash._baseline.store import Draft, Store
from pytest_goldenhash._sources.scanning import scan
from tests import sources_of
from tests.iris_world import real_terrain
from tests.project import NO_CHILDREN, WORLD

CHANGE = {"layer": "blocks", "at": [5, -60, -3], "was": "minecraft:stone", "now": "minecraft:dirt"}


def entries(project):
    return list(project.path.glob(".pytest_cache/d/goldenhash/*.zip"))


def committed(project):
    project.write(".gitignore", "__pycache__\n")
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "start")
    shutil.rmtree(project.path / ".pytest_cache")


def test_the_store_fills_at_the_first_match_and_later_matches_leave_it_alone(project):
    project.world()
    project.capture("-p", "no:cacheprovider")
    project.run("-o", "goldenhash_store=kept")
    (entry,) = project.path.glob("kept/*.zip")
    inode = entry.stat().st_ino
    project.run("-o", "goldenhash_store=kept")
    assert entry.stat().st_ino == inode
    project.edit([5, -60, -3])
    assert project.run("-o", "goldenhash_store=kept").check["changes"] == [CHANGE]


@pytest.mark.parametrize("damage", ["swapped", "truncated"])
def test_a_damaged_store_never_gives_a_false_diff(project, damage):
    project.world()
    project.capture()
    (entry,) = entries(project)
    with zipfile.ZipFile(entry) as archive:
        other = archive.read("0_0")
    with zipfile.ZipFile(entry, "w") as archive:
        archive.writestr("0_-1", other)
    if damage == "truncated":
        entry.write_bytes(entry.read_bytes()[:30])
    project.edit([5, -60, -3])
    run = project.run()
    assert (run.statuses, run.check["changes"]) == (["mismatch"], [])
    assert "--goldenhash-against=HEAD" in run.out
    assert not entry.exists()


def test_a_stored_value_whose_array_was_altered_gives_no_diff(project):
    project.tests("""
        def test_it(goldenhash):
            goldenhash.check_value(np.frombuffer(os.environ.get("CELLS", "sand").encode(), "u1"))
    """)
    project.capture()
    (entry,) = entries(project)
    with zipfile.ZipFile(entry) as archive:
        (name,) = archive.namelist()
        stream = zlib.decompress(archive.read(name))
    assert len(project.run(NO_CHILDREN, CELLS="band").check["changes"]) == 1
    with zipfile.ZipFile(entry, "w") as archive:
        archive.writestr(name, zlib.compress(stream.replace(b"sand", b"silt")))
    run = project.run(NO_CHILDREN, CELLS="band")
    assert (run.statuses, run.check["changes"], entry.exists()) == (["mismatch"], [], False)


@pytest.mark.parametrize(
    "workers", [[], pytest.param(["-n", "2"], marks=pytest.mark.slow)], ids=["serial", "xdist"]
)
def test_git_gives_the_old_side_and_is_left_as_it_was(project, workers):
    project.world()
    project.edit()
    project.capture()
    committed(project)
    project.edit([5, -60, -3])
    project.write("staged.txt", "")
    project.git("add", "staged.txt")
    status = project.git("status", "--porcelain")
    index = (project.path / ".git" / "index").read_bytes()
    hint = project.run().out.partition("pytest --goldenhash-against")[2].partition("\n")[0]
    run = project.follow(" ".join([f"pytest --goldenhash-against{hint}", *workers]))
    assert run.check["changes"] == [CHANGE]
    assert (project.path / ".git" / "index").read_bytes() == index
    assert project.git("status", "--porcelain") == status


@pytest.mark.slow
def test_old_code_is_preferred_to_an_editable_install_and_the_wrong_code_gives_no_diff(project):
    project.write("src/pack/__init__.py", WORLD)
    project.write(
        "test_it.py",
        """
        from pack import World
        def test_it(goldenhash):
            goldenhash.check_world(World, radius=1)
        """,
    )
    editable = {"PYTHONPATH": str(project.path / "src")}
    project.run("--golden-capture", **editable)
    committed(project)
    project.write("src/pack/edits.json", "[[5, -60, -3]]")
    assert project.run("--goldenhash-against=HEAD", **editable).check["changes"] == [CHANGE]
    project.git("add", ".")
    project.git("commit", "-qm", "change")
    for revision, reason in [("HEAD", "other hashes"), ("--nonsense", "no such revision")]:
        run = project.run(f"--goldenhash-against={revision}", **editable)
        assert (run.statuses, run.check["changes"]) == (["mismatch"], [])
        assert reason in run.out


@pytest.mark.slow
def test_git_gives_the_old_side_of_simulations_and_values(project):
    source = """
        def test_it(goldenhash):
            step = lambda sim: sim.append({0})
            goldenhash.check_simulation(lambda seed: [], ticks=3, step=step, state=list)
        def test_value(goldenhash):
            goldenhash.check_value({{"a": [0.5, {0}]}})
    """
    project.tests(source.format(1))
    project.capture()
    committed(project)
    project.tests(source.format(2))
    run = project.run("--goldenhash-against=HEAD")
    assert "state[0]: 1 -> 2" in run.out
    assert "a[1]: 1 -> 2" in run.out


def test_the_store_is_bounded_and_evicts_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_BASELINE", 2500)
    monkeypatch.setattr(store, "MAX_STORE", 5000)
    (tmp_path / "holiday.zip").write_bytes(bytes(9000))
    for digit in "123":
        draft = Draft(Region((0, 0), 1))
        for n in range(9):
            draft.offer((n, 0), bytes(1000))
        Store(tmp_path).put(digit * 64, draft.contents)
    assert len(Store(tmp_path).get("3" * 64, [(n, 0) for n in range(9)])) == 2
    assert len(list(tmp_path.iterdir())) == 3
    assert (tmp_path / "holiday.zip").exists()


def test_an_entry_of_the_store_is_rewritten_only_if_its_bytes_differ(tmp_path):
    entry, cache = tmp_path / f"{'1' * 64}.zip", Store(tmp_path)
    cache.put("1" * 64, {(0,): b"one"})
    first = entry.stat().st_ino
    os.utime(entry, (0, 0))
    cache.put("1" * 64, {(0,): b"one"})
    assert entry.stat().st_ino == first
    assert entry.stat().st_mtime > 0  # It counts as recently used.
    entry.write_bytes(entry.read_bytes().replace(b"one", b"two"))
    cache.put("1" * 64, {(0,): b"one"})
    assert cache.get("1" * 64, [(0,)]) == {(0,): b"one"}


def test_289_real_chunks_take_under_3_mb(tmp_path, data):
    real = real_terrain(data)(0)
    world = sources_of.world(lambda seed: lambda x, z: real(x % 8 - 4, z % 8 - 4), seed=0, radius=8)
    draft = Draft(world.extent)
    combined = scan(world, "w", draft=draft).baseline.combined
    Store(tmp_path).put(combined, draft.contents)
    assert len(Store(tmp_path).get(combined, world.extent)) == 289
    assert (tmp_path / f"{combined}.zip").stat().st_size < 3_000_000
