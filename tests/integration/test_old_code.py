"""The code of an earlier revision runs, however the project is installed and reached."""

import json
import os
import re

import pytest

from .edited import FUNCTION, blame, change, edits, start, start_function


@pytest.fixture
def function(project):
    return start_function(project)


def test_compare_holds_a_new_test_to_the_old_code_and_writes_no_baseline(function):
    files, compare = function.files(), ("--goldenhash-mode=compare", "--goldenhash-against=HEAD")
    function.write("test_new.py", FUNCTION.replace("range(3)", "range(500)"))
    change(function, "gen.py", "seed + 62", "62 + seed")
    run = function.run(*compare)
    assert (run.ret, run.statuses, function.files()) == (0, ["match", "match"], files)
    change(function, "gen.py", "62 + seed", "62 + seed % 499")
    run = blame(function, *compare, "test_new.py")
    assert (run.ret, run.check["seeds"], run.check["baseline"]) == (1, [499], None)
    assert edits(run.check, "lines", "proved", "moves") == [([2, 2], True, 1)]
    assert "561 -> 62" in run.out
    assert not list(function.golden.rglob("*.new"))


def test_compare_fails_if_the_old_code_cannot_run_or_is_not_named(function):
    function.write("gen.py", "def f(seed): return 1\ndef g(seed): return 2\n")
    function.write("test_it.py", FUNCTION.replace("import f", "import g as f"))
    run = function.run("--goldenhash-mode=compare", "--goldenhash-against=HEAD")
    assert (run.ret, run.check["status"], "cannot import name 'g'" in run.out) == (
        1,
        "aborted",
        True,
    )
    assert "needs --goldenhash-against" in function.run("--goldenhash-mode=compare").out


def old_value(project, *args, **options):
    """Tell whether the old code ran: only then does `compare` see the change."""
    compare = "--goldenhash-mode=compare", "--goldenhash-against=HEAD", "--goldenhash-budget=0"
    run = project.run(*compare, *args, **options)
    return "62 -> 68" in run.out


@pytest.mark.parametrize("kind", ["copy", pytest.param("hook", marks=pytest.mark.slow)])
def test_the_old_code_runs_however_the_project_is_installed(project, tmp_path, kind):
    site, source = tmp_path / "site", project.write("lib/__init__.py", "def f(seed): return 62\n")
    project.write("tests/test_it.py", FUNCTION)
    project.git("init", "-q")
    project.commit()
    source.write_text("def f(seed): return 68\n")
    (info := site / "gen-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: gen\nVersion: 1\n")
    (info / "direct_url.json").write_text(json.dumps({"url": project.path.as_uri()}))
    (info / "RECORD").write_text("gen/__init__.py,,\n" * (kind == "copy"))
    if kind == "copy":
        (site / "gen").mkdir()
        (site / "gen/__init__.py").write_bytes(source.read_bytes())
    else:
        (site / "sitecustomize.py").write_text(
            "import sys, importlib.util as u\nclass Finder:\n  def find_spec(name, *_):\n"
            f"    if name == 'gen': return u.spec_from_file_location(name, {str(source)!r})\n"
            "sys.meta_path.append(Finder)"
        )
    assert old_value(project, PYTHONPATH=str(site))


def test_compare_never_passes_on_todays_code(function):
    insert = f"import sys; sys.path.insert(0, {str(function.path)!r})\n"
    function.write("test_it.py", insert + FUNCTION)
    run = function.run("--goldenhash-mode=compare", "--goldenhash-against=HEAD")
    assert (run.ret, "test_it.py:2 reads today's " in run.out) == (1, True)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
@pytest.mark.slow
def test_the_old_code_runs_for_a_test_path_through_a_link(function, tmp_path):
    (tmp_path / "link").symlink_to(function.path)
    change(function, "gen.py", "62", "68")
    assert old_value(function, str(tmp_path / "link/test_it.py"))
    assert old_value(function, "link/test_it.py", cwd="..")


@pytest.mark.slow
def test_a_submodule_is_part_of_the_old_code_and_of_the_edits(project, tmp_path):
    project.write("../inner/__init__.py", "def f(seed): return 62\n")
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "inner"]):
        project.git("-C", "../inner", *words)
    project.git("init", "-q")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "../inner", "gen")
    setup = "[pytest]\ngoldenhash_setup = git submodule update --init\n"
    start(project, {"test_it.py": FUNCTION, "pytest.ini": setup})
    change(project, "gen/__init__.py", "62", "68")
    assert old_value(project)
    assert edits(blame(project, "--goldenhash-budget=0").check, "file", "proved") == [
        ("gen/__init__.py", True)
    ]


@pytest.mark.slow
def test_in_a_hook_of_a_linked_worktree_a_changed_baseline_is_not_new(project):
    files = {
        "sub/gen.py": "def f(seed): return 62\n",
        "sub/test_it.py": FUNCTION,
        "sub/pytest.ini": "",
    }
    start(project, files, "sub")
    project.git("worktree", "add", "-q", "../linked")
    project.write("../linked/sub/gen.py", "def f(seed): return 68\n")
    project.capture("../linked/sub")
    folder = project.path / ".git/worktrees/linked"
    hook = {"GIT_DIR": str(folder), "GIT_INDEX_FILE": str(folder / "index")}
    run = project.run("--goldenhash-against=HEAD", "--cache-clear", cwd="../linked/sub", **hook)
    assert ("62 -> 68" in run.out, "new since" in run.out) == (True, False)


def test_an_edit_that_came_with_a_merge_is_put_down_to_its_own_commit(function):
    change(function, "gen.py", "def f", "OTHER = 1\n\n\n\ndef f")
    base = function.commit()
    change(function, "gen.py", "seed + 62", "seed + 68")
    culprit = function.commit()
    function.git("checkout", "-q", base)
    change(function, "gen.py", "OTHER = 1", "OTHER = 2")
    function.commit()
    function.git("merge", "-q", "--no-edit", culprit)
    assert (culprit,) in edits(function.run().check, "commit")


def test_a_shallow_clone_is_not_told_to_compare_with_its_own_commit(function, tmp_path):
    change(function, "gen.py", "seed + 62", "seed + 68")
    function.commit()
    function.git("clone", "-q", "--depth=1", function.path.as_uri(), str(tmp_path / "shallow"))
    run = function.run("--goldenhash-against=HEAD^", cwd=tmp_path / "shallow")
    assert "a shallow clone may lack it" in run.out
    assert not re.search("goldenhash_setup|to regenerate", run.out)
