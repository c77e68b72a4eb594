import shutil
from pathlib import Path

import pytest

from tests.iris_world import IrisWorld

WORLD = "tests.iris_world:IrisWorld"


class Changed(IrisWorld):
    def generate(self, cx, cz):
        chunk = super().generate(cx, cz)
        chunk.blocks.ids[5, 4, 13] *= (cx, cz) != (0, -1)
        return chunk


def drifting(seed):
    calls = iter(range(999))
    return lambda cx, cz: next(calls)


@pytest.fixture
def write(cli):
    def write(path, *options, source=WORLD):
        status, _ = cli("scan", source, "--name=w", "--radius=1", "-o", path, *options)
        assert status == 0
        return Path(path)

    return write


def test_compare_says_who_agrees_with_whom_and_where_the_others_differ(cli, write):
    write("linux")
    write("windows", source=f"{__name__}:Changed")
    write("mac").write_bytes(Path("linux").read_bytes().replace(b"numpy=", b"numpy=0."))
    status, out = cli("compare", "linux", "mac")
    assert status == 0
    assert "warning  #numpy is" in out
    status, out = cli("compare", "windows", "linux", "mac")
    assert status == 1
    assert out.index("mac") < out.index("group 2") < out.index("windows")
    assert "chunks   (0,-1)\n" in out


def test_compare_refuses_what_cannot_be_compared(cli, write, project):
    write("a")
    write("seed", "--seed=2")
    write("iris", "--format=iris")
    write("cut").write_bytes(Path("a").read_bytes()[:-99])
    for other, reason in {
        "seed": "wrong world",
        "iris": "mixed",
        "cut": "corrupt",
        "no": "exist",
    }.items():
        status, out = cli("compare", "a", other)
        assert status == 2
        assert reason in out
    (project.path / "empty").mkdir()
    assert cli("compare", "empty", "empty")[0] == 2


def test_folders_agree_only_if_each_has_every_file_and_no_run_failed(cli, write):
    write("a/sub/w.hashes")
    shutil.copytree("a", "b")
    assert cli("compare", "a", "b")[0] == 0
    new = write("b/sub/w.hashes.new")
    assert cli("compare", "a", "b")[0] == 1
    new.rename("b/other.hashes")
    status, out = cli("compare", "a", "b")
    assert status == 1
    assert "MISSING other.hashes" in out


def test_files_do_not_agree_if_a_failed_run_left_another_beside_them(cli, write):
    shutil.copy(write("a.hashes"), "b.hashes")
    shutil.copy("a.hashes", "b.hashes.new")
    status, out = cli("compare", "a.hashes", "b.hashes")
    assert (status, "b.hashes.new" in out) == (1, True)
    assert cli("compare", "b.hashes", "b.hashes.new")[0] == 0


def test_scan_replaces_a_baseline_of_any_name_and_no_other_file(cli, write):
    before = write("out").read_bytes()
    assert write("out", source=f"{__name__}:Changed").read_bytes() != before
    Path("notes.txt").write_text("mine")
    status, _ = cli("scan", WORLD, "--name=w", "--radius=1", "-o", "notes.txt")
    assert (status, Path("notes.txt").read_text()) == (2, "mine")


def test_compare_reads_iriss_headerless_new_file(cli, data):
    file = data / "iris" / "overworld-s1337-c0x0-r1.hashes"
    status, out = cli("compare", file, f"{file}.new")
    assert status == 1
    assert "chunks   (0,-1)\n" in out
    assert cli("compare", f"{file}.new", data / "iris" / "overworld-s1337-c0x0-r8.hashes")[0] == 2


def test_dumps_as_people_save_them_agree_and_a_missing_line_is_air(cli, project):
    project.write("a/-1_2.txt", "0 5 1 minecraft:stone\n2 5 1 minecraft:dirt\n")
    project.write("b/-1_2.txt", "\ufeff0 5 1  minecraft:stone \r\n\r\n2 5 1 minecraft:dirt")
    assert cli("compare", "a", "b")[0] == 0
    project.write("b/-1_2.txt", "0 5 1 minecraft:stone\n")
    status, out = cli("compare", "a", "b")
    assert status == 1
    assert "block (-14,5,33)  minecraft:dirt -> minecraft:air" in out
    project.write("b/-1_2.txt", "0 5 one minecraft:stone\n")
    assert cli("compare", "a", "b")[0] == 2


def test_a_scan_writes_a_baseline_that_pytest_verifies(cli, project):
    project.world('name="w", radius=1, center=(-3, 1)')
    project.golden.mkdir()
    options = ["scan", "test_it:World", "--name", "w", "--center=-3,1", "--radius", "1"]
    before = set(project.path.rglob("*"))
    probe = project.call("goldenhash", *options)
    assert set(project.path.rglob("*")) == before
    assert project.call("goldenhash", *options, "-o", "golden").ret == 0
    run = project.run()
    assert run.statuses == ["match"]
    assert probe.out.endswith(f"#combined={run.check['combined']}\n")


def test_a_scan_of_a_saved_world_agrees_with_iris(cli, data):
    world = data / "worlds" / "1.18.1-overworld"
    options = ["--name=overworld", "--seed=0", "--format=iris", "-o", "mine"]
    assert cli("scan", world, "--radius=3", *options)[0] == 0
    assert cli("compare", "mine", data / "iris" / "overworld-s0-c0x0-r3.hashes")[0] == 0
    assert cli("scan", world, "--radius=1", "--center=40,40", *options)[0] == 2


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([f"{__name__}:drifting", "--name=w"], 1, "UNSTABLE"),
        (["nowhere:make", "--name=w"], 2, "cannot load"),
        (["no/such/world", "--name=w"], 2, "ABORTED"),
        ([WORLD, "--name=w", "--radius=999"], 2, "radius"),
        ([WORLD], 2, "--name"),
    ],
)
def test_a_scan_that_fails_writes_nothing(cli, words, status, message):
    found, out = cli("scan", "--radius=1", *words, "-o", "out")
    assert (found, Path("out").exists()) == (status, False)
    assert message in out
