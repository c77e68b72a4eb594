import io
import shutil

import pytest

from tests.project import Project, as_baseline

NAMED, UNNAMED = "w-s1337-c0x0-r1.hashes", "test_it/test_world-s1337-c0x0-r1.hashes"


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("accept") / "project")
    project.tests("""
        def test_named(goldenhash):
            goldenhash.check_world(World, name="w", radius=1, format="iris")
        def test_world(goldenhash):
            goldenhash.check_world(World, radius=1)
    """)
    project.capture()
    project.edit([5, -60, -3])
    project.run()
    return project


@pytest.fixture(autouse=True)
def _copied(project, failed):
    shutil.copytree(failed.path, project.path, dirs_exist_ok=True)


@pytest.fixture
def accepted(failed):
    return {name: as_baseline(failed.files()[f"{name}.new"]) for name in (NAMED, UNNAMED)}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_accept_shows_what_changes_then_promotes_and_clears_up(cli, project, accepted):
    status, out = cli("accept", "--yes")
    assert status == 0
    assert "chunks   (0,-1)" in out
    assert "stone -> dirt: 1" in out
    assert project.files() == accepted
    assert project.run().ret == 0


def test_it_asks_on_a_terminal_and_does_nothing_without_one(cli, project, monkeypatch, accepted):
    before = project.files()
    monkeypatch.setattr("sys.stdin", io.StringIO("y\ny\n"))
    assert cli("accept")[0] == 2
    assert project.files() == before
    monkeypatch.setattr("sys.stdin", Terminal("\nY\n"))
    assert cli("accept")[0] == 1
    assert project.files()[UNNAMED] == before[UNNAMED]
    assert project.files()[NAMED] == accepted[NAMED]


@pytest.mark.parametrize("download", ["whole folder", "flat"])
def test_files_downloaded_from_ci_find_their_way_home(cli, project, accepted, download):
    shutil.copytree(project.golden, project.path / "ci")
    for path in project.golden.rglob("*.new"):
        path.unlink()
    if download == "flat":
        for path in list((project.path / "ci").rglob("*.hashes*")):
            if path.suffix == ".new":
                shutil.copy(path, f"ci/{len(path.name)} (1).hashes.new")
            path.unlink()
    project.write("pytest.ini", "[pytest]\ngoldenhash_dir = hashes\n")
    project.golden = project.golden.rename(project.path / "hashes")
    assert cli("accept", "--yes", "ci")[0] == 0
    assert project.files() == accepted


def test_iriss_headerless_new_file_takes_the_baselines_header(cli, project, accepted):
    (project.golden / f"{NAMED}.new").write_bytes(accepted[NAMED].split(b"#radius=1\n")[1])
    assert cli("accept", "--yes", f"golden/{NAMED}.new")[0] == 0
    assert project.files()[NAMED] == accepted[NAMED]


@pytest.mark.parametrize(
    ("edit", "status", "message"),
    [
        (lambda data: data[:-80], 2, "corrupt"),
        (lambda data: data.replace(b"#python", b"#unstable=clock\n#python"), 1, "unstable run"),
        (lambda data: data.replace(b"#seed=1337", b"#seed=1"), 2, "wrong world"),
    ],
)
def test_an_unfit_file_is_refused(cli, project, accepted, edit, status, message):
    (project.golden / f"{UNNAMED}.new").write_bytes(edit(accepted[UNNAMED]))
    before = project.files()
    found, out = cli("accept", "--yes", f"golden/{UNNAMED}.new")
    assert (found, project.files()) == (status, before)
    assert message in out


def test_two_downloads_that_disagree_are_both_refused(cli, project, accepted):
    before = project.files()
    project.write(f"linux/{NAMED}.new", accepted[NAMED].decode())
    project.write(f"windows/{NAMED}.new", before[NAMED].decode())
    assert cli("accept", "--yes", "linux", "windows")[0] == 1
    assert project.files() == before


@pytest.mark.parametrize("pulled", ["another baseline", "a conflict"])
def test_a_file_that_was_made_against_another_baseline_is_refused(cli, project, pulled):
    project.edit([6, -60, -3])
    project.capture("--goldenhash-dir=upstream")
    if pulled == "a conflict":
        project.write(f"upstream/{NAMED}", "<<<<<<< HEAD")
    shutil.copytree(project.path / "upstream", project.golden, dirs_exist_ok=True)
    before = project.files()
    status, out = cli("accept", "--yes")
    assert (status, project.files()) == (1, before)
    assert out.count("was made against another baseline") == 2


def test_a_file_from_the_first_release_is_accepted_without_a_diff_it_cannot_vouch_for(
    cli, project, accepted
):
    for name, data in accepted.items():
        (project.golden / f"{name}.new").write_bytes(data)
    status, out = cli("accept", "--yes")
    assert (status, project.files()) == (0, accepted)
    assert ("chunks   (0,-1)" in out, "dirt" in out) == (True, False)


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[project]", "tox.ini": "[pytest]\ngoldenhash_dir = hashes"},
        {"sub/pyproject.toml": "[project]", "setup.cfg": "[tool:pytest]\ngoldenhash_dir = hashes"},
        {
            "tox.ini": "[tox]",
            "pyproject.toml": "[tool.pytest.ini_options]\ngoldenhash_dir='hashes'",
        },
        {"pytest.ini": "[pytest]\naddopts = -q --goldenhash-dir ../hashes"},
        {"setup.py": ""},
    ],
)
def test_it_finds_the_folder_that_pytest_uses(cli, project, monkeypatch, files):
    (project.path / "pytest.ini").unlink()
    for name, text in files.items():
        project.write(name, text)
    project.tests(
        "def test_it(goldenhash): goldenhash.check_value([os.getenv('V')])", "sub/test_sub.py"
    )
    shutil.rmtree(project.golden)
    project.run("--golden-capture", cwd="sub")
    project.run("--goldenhash-budget=0", cwd="sub", V="new")
    monkeypatch.chdir("sub")
    assert "accepted" in cli("accept", "--yes")[1]
    assert project.run(cwd="sub", V="new").statuses == ["match"]


def test_finding_the_folder_needs_none_of_the_projects_code(cli, project, accepted):
    project.write("conftest.py", "raise SystemExit")
    project.write(
        "pytest.ini",
        """
        [pytest]
        addopts = -p absent --option-of-a-plugin
        required_plugins = absent
        filterwarnings = error::absent.Warning
        """,
    )
    assert (cli("accept", "--yes")[0], project.files()) == (0, accepted)


@pytest.mark.parametrize("text", ["pytest]", "[pytest]\naddopts = 'open"])
def test_a_configuration_that_cannot_be_read_is_misuse(cli, project, text):
    project.write("pytest.ini", text)
    status, out = cli("accept", "--yes")
    assert (status, "--dir" in out) == (2, True)


@pytest.mark.parametrize(
    "check",
    [
        "check_value(1 if MOVES else None)",
        "check_simulation(lambda seed: [0], step=lambda s: s.extend([1][:MOVES]), state=len)",
    ],
)
def test_output_that_a_capture_would_refuse_cannot_be_accepted(cli, project, check):
    shutil.rmtree(project.golden)
    project.tests(f"MOVES = 1\ndef test_it(goldenhash): goldenhash.{check}")
    project.capture()
    project.tests(f"MOVES = 0\ndef test_it(goldenhash): goldenhash.{check}")
    run = project.run()
    assert (run.statuses, "a capture would be refused" in run.out) == (["mismatch"], True)
    assert "There is no .new file" in cli("accept", "--yes")[1]
