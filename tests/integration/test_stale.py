import shutil
import sys

import pytest

from tests.project import Project

A = """
    import os, pytest
    def test_a(goldenhash):
        goldenhash.check_value(1)
    @pytest.mark.parametrize("n", os.environ.get("PARAMS", "12"))
    def test_p(goldenhash, n):
        goldenhash.check_value(n)
    def test_named(goldenhash):
        if os.environ.get("DO") == "exit":
            pytest.exit("enough", returncode=0)
        if os.environ.get("DO") == "interrupt":
            raise KeyboardInterrupt
        if os.environ.get("DO") == "skip":
            pytest.skip()
        assert os.environ.get("DO") != "fail"
        if os.environ.get("DO") != "branch":
            goldenhash.check_value(2, name="named")
    if os.environ.get("DO") != "undefined":
        def test_platform(goldenhash):
            goldenhash.check_value(5)
"""
B = """
    import os, pytest
    if os.environ.get("DO") == "importorskip":
        pytest.importorskip("not_installed")
    assert os.environ.get("DO") != "broken"
    def test_b(goldenhash):
        goldenhash.check_value(3)
        goldenhash.check_value(4, name="orph" + "aned")
"""
CONFTEST = """
    import os
    collect_ignore = ["test_b.py"] if os.environ.get("DO") == "ignore" else []
    def pytest_collection_modifyitems(items):
        if os.environ.get("DO") == "hook":
            items[:] = [item for item in items if item.name != "test_b"]
"""
PRUNE = "--goldenhash-prune"


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("stale") / "project")
    for name, text in {"test_a.py": A, "test_b.py": B, "conftest.py": CONFTEST}.items():
        project.write(name, text)
    project.capture()
    # Its first owner is gone, but test_b still uses it.
    shared = project.golden / "orphaned-value.hashes"
    shared.write_text(shared.read_text().replace("test_b.py::test_b", "test_gone.py::test_gone"))
    return project


@pytest.fixture
def suite(project, captured):
    shutil.copytree(captured.path, project.path, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize(
    ("options", "env"),
    [
        *(
            (options.split(), {})
            for options in [
                "-k test_a -n 1",
                "test_a.py",
                "test_a.py::test_a",
                "--ignore=test_b.py",
                "--deselect=test_b.py",
                "--collect-only",
                "--setup-only",
                "--setup-plan",
            ]
        ),
        *(
            ([], {"DO": do})
            for do in [
                "exit",
                "interrupt",
                "skip",
                "fail",
                "branch",
                "undefined",
                "importorskip",
                "ignore",
                "hook",
            ]
        ),
        (["-n", "1"], {"DO": "broken"}),
        (["-n", "1"], {"DO": "hook"}),
        ([], {"PARAMS": "1"}),
    ],
    ids=str,
)
def test_no_partial_run_prunes_a_live_baseline(suite, options, env):
    before = suite.files()
    suite.run(PRUNE, *options, **env)
    assert suite.files() == before


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.slow)])
def test_stale_files_are_listed_and_only_ours_are_pruned(suite, workers):
    shutil.copy(suite.golden / "named-value.hashes", suite.golden / "backup.hashes")
    suite.write("golden/notes.hashes", "not a baseline")
    before = suite.files()
    (suite.path / "test_b.py").unlink()
    suite.write(
        "test_a.py", A.replace("test_a(goldenhash):\n        g", "test_z():\n        0 and g")
    )
    run = suite.run("-n", workers)
    assert run.out.count("(stale)") == 3
    assert suite.files() == before
    suite.follow(f"{run.after('to delete the stale ones:')} -n {workers}")
    assert before.keys() - suite.files().keys() == {
        "orphaned-value.hashes",
        "test_a/test_a-value.hashes",
        "test_b/test_b-value.hashes",
    }


def test_a_changed_seed_leaves_a_stale_file_but_an_iris_file_is_never_pruned(project):
    project.world('name="w", radius=0, seed=1, format="iris"')
    project.capture()
    project.world('name="w", radius=0, seed=2')
    project.capture()
    project.world('name="w", radius=0, seed=3')
    project.capture(PRUNE)
    assert list(project.files()) == ["w-s1-c0x0-r0.hashes", "w-s3-c0x0-r0.hashes"]


def test_a_module_that_moved_out_of_sight_keeps_its_baselines(suite):
    before = suite.files()
    (suite.path / "build").mkdir()
    (suite.path / "test_b.py").rename(suite.path / "build" / "test_b.py")
    assert suite.run(PRUNE).ret == 0
    assert suite.files() == before


def test_a_rename_is_pointed_out_and_not_pruned(suite):
    before = suite.files()
    suite.write("test_a.py", A.replace("def test_a(", "def test_renamed("))
    run = suite.run(PRUNE)
    assert "same hashes as the missing golden/test_a/test_renamed-value.hashes" in run.out
    assert suite.files() == before


@pytest.mark.parametrize("folder", ["[old]", *(["a::b"] if sys.platform != "win32" else [])])
def test_a_skipped_module_keeps_its_baseline_whatever_its_folder_is_called(project, folder):
    source = """
        if "SKIP" in os.environ:
            pytest.importorskip("not_installed_here")
        def test_it(goldenhash):
            goldenhash.check_value(1)
            goldenhash.check_value(1, name="shared")
    """
    project.tests(source, f"{folder}/test_a.py")
    project.write("test_b.py", "def test_b(): pass")
    project.capture()
    before = project.files()
    assert (project.run("--goldenhash-prune", SKIP="1").ret, project.files()) == (0, before)
    project.write(f"{folder}/test_a.py", "def test_other(): pass")
    assert (project.run("--goldenhash-prune").ret, project.files()) == (0, {})


def test_a_test_whose_name_is_made_up_on_import_keeps_its_baseline(project):
    project.tests("""
        for backend in os.environ.get("BACKENDS", "a").split():
            globals()[f"test_{backend}"] = lambda goldenhash: goldenhash.check_value(1)
    """)
    project.run("--golden-capture", BACKENDS="a b")
    before = project.files()
    assert (len(before), project.run(PRUNE).ret, project.files()) == (2, 0, before)
