import json
import shutil
import xml.etree.ElementTree as ET

import pytest

from tests.project import as_baseline

FILE = "w-s1337-c0x0-r2.hashes"


@pytest.fixture
def failing(project):
    project.world()
    project.capture()
    project.edit([5, -60, -3])
    return project


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.slow)])
def test_a_mismatch_reaches_every_report(failing, workers):
    failing.plugins += ["pytest_html.plugin", "pytest_metadata.plugin", "allure_pytest.plugin"]
    run = failing.run(
        *("-n", workers, "--show-capture=no", "--junitxml=j.xml", "-o", "junit_logging=system-out"),
        *("--html=r.html", "--self-contained-html", "--alluredir=allure"),
        "--goldenhash-report=page.html",
        GITHUB_ACTIONS="true",
    )
    case = ET.parse(failing.path / "j.xml").find(".//testcase")
    assert "MISMATCH w: 1 of 25" in case.find("failure").text
    attached = case.find("system-out").text
    assert attached.count(f"[[ATTACHMENT|{failing.golden / FILE}.new]]") == 1
    html = (failing.path / "r.html").read_text()
    assert f"{FILE}.diag-c0x-1.txt" in html
    assert f"{FILE}.map.png" in html
    assert f"name&#34;: &#34;{FILE}.new&#34;" in html  # It is attached, and not only mentioned.
    (result,) = (failing.path / "allure").glob("*-result.json")
    names = {attachment["name"] for attachment in json.loads(result.read_text())["attachments"]}
    assert {"goldenhash report", f"{FILE}.new", f"{FILE}.map.png"} <= names
    (line,) = [line for line in run.out.splitlines() if line.startswith("::error")]
    assert line.startswith("::error file=test_it.py,line=")
    assert "%0A  chunks   (0,-1)" in line
    assert "data:image/png" in (failing.path / "page.html").read_text()


def test_junit_gets_its_attachments_when_it_logs_only_failures(failing):
    failing.run(
        "--junitxml=j.xml", "-o", "junit_logging=all", "-o", "junit_log_passing_tests=false"
    )
    assert (failing.path / "j.xml").read_text().count(".new]]") == 1


def test_without_tracebacks_the_summary_still_has_the_paths(failing):
    assert f"\n  golden/{FILE}.new\n" in failing.run("--tb=no").out


def test_the_controller_writes_for_workers_that_share_no_disk(failing):
    # The worker sees a golden folder of its own, as one on another machine would.
    failing.write(
        "conftest.py",
        """
        import shutil, pytest
        @pytest.hookimpl(tryfirst=True)
        def pytest_configure(config):
            if hasattr(config, "workerinput"):
                shutil.copytree("golden", "remote", dirs_exist_ok=True)
                config.option.goldenhash_dir = "remote"
        """,
    )
    run = failing.run("-n", "1")
    assert {f"{FILE}.new", f"{FILE}.diag-c0x-1.txt"} <= failing.files().keys()
    assert run.check["baseline"] == f"golden/{FILE}"
    assert f"golden/{FILE}.new" in run.check["artifacts"]
    new = failing.files()[f"{FILE}.new"]
    failing.capture("-n", "1")
    assert failing.files() == {FILE: as_baseline(new)}
    assert (failing.path / "remote" / FILE).read_bytes() != new


@pytest.mark.slow
def test_a_worker_in_another_folder_prints_paths_and_commands_that_work_here(failing):
    shutil.copytree(failing.path, failing.path.parent / "remote")
    remote = f"--tx=popen//chdir={failing.path.parent / 'remote'}"
    run = failing.run("--dist=load", remote, "--goldenhash-budget=0")
    assert run.after("if intended:") == "pytest --golden-capture test_it.py::test_world"
    assert f"{FILE}.new" in failing.files()


@pytest.mark.slow
def test_leftovers_stay_out_of_git_or_go_elsewhere(failing):
    failing.write(".gitignore", "__pycache__\n")
    failing.git("init", "-q")
    failing.git("add", ".")
    failing.git("commit", "-qm", "start")
    run = failing.run("--goldenhash-artifacts=out")
    assert list(failing.files()) == [FILE]
    assert f"out/{FILE}.new" in run.check["artifacts"]
    failing.run("--goldenhash-deep")
    assert failing.git("status", "--porcelain") == ""


def test_hostile_names_stay_text(project):
    project.tests(r"""
        def test_it(goldenhash):
            block = os.environ.get("BLOCK", "a") + "\n::error::forged\x1b[2J\x00<b>"
            make = lambda seed: lambda x, z: Chunk(np.full((1, 1, 1), block))
            meta = {"k\n#seed": block}
            goldenhash.check_world(make, name="../a\n::error::x,y", radius=0, meta=meta)
    """)
    project.capture()
    assert project.run().ret == 0
    run = project.run("--junitxml=j.xml", BLOCK="b", GITHUB_ACTIONS="true")
    assert run.statuses == ["mismatch"]
    assert sum(line.lstrip().startswith("::") for line in run.out.splitlines()) == 1
    assert "\x1b" not in run.out
    assert ET.parse(project.path / "j.xml").find(".//failure") is not None
    assert all("/" not in name for name in project.files())
