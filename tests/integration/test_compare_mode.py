"""Compare mode does not match where the old side had today's world or packages."""

import json
import shutil
from importlib.metadata import version

import pytest

from tests.needs import need
from tests.project import NO_CHILDREN
from tests.sources.saved.worlds import chunk, write_chunks

from .edited import FUNCTION, change, start, start_function

COMPARE = "--goldenhash-mode=compare", "--goldenhash-against=HEAD"


@pytest.mark.parametrize(
    ("place", "status"), [("../outside", "aborted"), ("ignored", "aborted"), ("tracked", "match")]
)
def test_a_saved_world_is_not_compared_with_itself(project, place, status):
    folder = (project.path / place).resolve()
    write_chunks(folder, chunk(0, 0))
    project.write(".gitignore", "ignored\n__pycache__\n")
    path = place if folder.is_relative_to(project.path) else str(folder)
    project.tests(f"""
        from pytest_goldenhash import saved_world
        def test_it(goldenhash):
            goldenhash.check_world(saved_world({path!r}), radius=0)
    """)
    project.commit()
    run = project.run(*COMPARE)
    assert (run.statuses, "the same saved world" in run.out) == ([status], status == "aborted")


@pytest.mark.parametrize(
    ("was", "now", "status"),
    [
        ("Pillow==1.0", "Pillow=={}", "aborted"),
        ('name = "pillow"\nversion = "1.0"', 'name = "pillow"\nversion = "{}"', "aborted"),
        ("pillow=={}\nunused==1.0", "pillow=={}\nunused==2.0", "match"),
        ("pillow-simd==1.0", "pillow-simd=={}", "match"),
    ],
)
def test_a_package_that_was_upgraded_is_not_taken_for_the_old_one(project, was, now, status):
    installed = version("pillow")
    project.write("requirements/base.txt", was.format(installed))
    project.tests("""
        from PIL import ImageColor
        def test_it(goldenhash):
            goldenhash.check_function(lambda seed: ImageColor.getrgb("red"))
    """)
    project.commit()
    project.write("requirements/base.txt", now.format(installed))
    run = project.run(*COMPARE)
    assert (run.statuses, f"pillow {installed}" in run.out) == ([status], status == "aborted")


def test_an_npm_package_that_was_upgraded_is_not_taken_for_the_old_one(project):
    need(shutil.which("node"), "node")
    project.write(".gitignore", "node_modules\n__pycache__\n")
    project.write("goldenhash.cjs", project.call("goldenhash", "helper", "javascript").out)
    project.write("node_modules/dice/package.json", json.dumps({"version": "2.0.0"}))
    project.write("node_modules/dice/index.js", "module.exports = 4;")
    project.write("package.json", json.dumps({"dependencies": {"dice": "^1.0.0"}}))
    world = "{ make: () => require('dice'), chunk: (roll) => roll }"
    project.write("world.cjs", f"require('./goldenhash.cjs').serve({world});")
    project.tests("""
        from pytest_goldenhash import program
        def test_it(goldenhash):
            goldenhash.check_world(program(["node", "world.cjs"]), radius=0)
    """)
    project.commit()
    assert project.run(*COMPARE).statuses == ["match"]
    change(project, "package.json", "1.0.0", "2.0.0")
    run = project.run(*COMPARE)
    assert (run.statuses, "both sides ran dice 2.0.0" in run.out) == (["aborted"], True)


def test_an_installed_copy_that_lacks_the_edit_is_not_taken_for_todays_code(project, tmp_path):
    site, source = tmp_path / "site", project.write("src/gen/__init__.py", "f = lambda seed: 62\n")
    project.write("tests/test_it.py", FUNCTION)
    project.commit()
    (info := site / "gen-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: gen\nVersion: 1\n")
    (info / "direct_url.json").write_text(json.dumps({"url": project.path.as_uri()}))
    (info / "RECORD").write_text("gen/__init__.py,,\n")
    shutil.copytree(source.parent, site / "gen")
    source.write_text("f = lambda seed: 60 + 2\n")
    run = project.run(*COMPARE, PYTHONPATH=str(site))
    assert (run.statuses, "copy of src/gen/__init__.py lacks" in run.out) == (["aborted"], True)
    shutil.copy(source, site / "gen")
    assert project.run(*COMPARE, PYTHONPATH=str(site)).statuses == ["match"]


def test_old_code_that_reads_what_today_has_cached_does_not_match(project, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    project.write(
        "gen.py",
        f"""
        from pathlib import Path
        def f(seed):
            if not (file := Path({str(cache)!r}, str(seed))).exists():
                file.write_text(str(seed + 62))
            return file.read_text()
        """,
    )
    project.write("test_it.py", FUNCTION)
    project.commit()
    change(project, "gen.py", "seed + 62", "seed + 68")
    run = project.run(*COMPARE)
    assert (run.statuses, "today's code had just written" in run.out) == (["aborted"], True)


@pytest.mark.parametrize("options", [COMPARE, COMPARE[1:], ["--goldenhash-blame"]])
def test_old_code_deletes_no_older_file_outside_the_project(project, tmp_path, options):
    (exports := tmp_path / "exports").mkdir()
    gen = f"""
        from pathlib import Path
        def f(seed):
            Path({str(exports / "notes")!r}).unlink(missing_ok=True)
            Path({str(exports / "world")!r}).write_text("made")
            return seed + 62
    """
    start(project, {"gen.py": gen, "test_it.py": FUNCTION}, NO_CHILDREN)
    shutil.rmtree(project.path / ".pytest_cache")
    (exports / "notes").write_text("mine")
    change(project, "gen.py", ".unlink(missing_ok=True)", "")
    change(project, "gen.py", "seed + 62", "seed + 68")
    run = project.run(*options)
    assert (run.ret, (exports / "notes").read_text()) == (1, "mine")
    assert "old code ran too, and gen.py:" in run.out


def test_a_check_may_be_given_more_seeds_but_not_other_code(project):
    start_function(project)
    change(project, "test_it.py", "range(3)", "500")
    assert project.run(*COMPARE).statuses == ["match"]
    change(project, "test_it.py", "(f, ", "(lambda seed: f(seed + 1), ")
    assert project.run(*COMPARE).statuses == ["aborted"]
