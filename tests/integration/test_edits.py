"""A true change lists the edits that could have made it, and blame proves which did."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from ..needs import need
from .edited import FUNCTION, blame, change, edits, start, start_function

GENERATOR = """
import json, pathlib, random
PACK = pathlib.Path(__file__).with_name("pack")
SIZE = json.loads((PACK.parent / "size.json").read_text())
def make(seed):
    ores = [json.loads(file.read_text()) for file in sorted(PACK.glob("*.json"))]
    def generate(cx, cz):  # Stone first.
        cells = [0] * SIZE
        for n, ore in enumerate(ores):
            for at in random.Random(f"{seed} {cx} {cz} {n}").sample(range(SIZE), ore["tries"]):
                cells[at] = ore["block"]
        return cells
    return generate
def loot():
    return 1
"""


@pytest.fixture
def pack(project):
    ores = {
        "pack/ruby.json": '{"block": 2, "tries": 8}',
        "pack/jade.json": '{"block": 3, "tries": 5}',
        "pack/notes.txt": "to do",
    }
    check = "goldenhash.check_world(make, radius=1, pack='pack')"
    test = f"from gen import make\ndef test_it(goldenhash): {check}"
    start(project, {"gen.py": GENERATOR, "size.json": "64", "test_it.py": test, **ores})
    return project


@pytest.fixture
def function(project):
    return start_function(project)


@pytest.mark.slow
def test_a_key_and_a_rename_are_listed_and_then_proved_with_nothing_touched(pack):
    change(pack, "pack/ruby.json", "8", "4")
    halved = pack.commit()
    change(pack, "gen.py", "Stone first", "All stone")
    change(pack, "gen.py", "return 1", "return 2")
    pack.commit()
    (pack.path / "pack/jade.json").rename(pack.path / "pack/zircon.json")
    expected = [
        ("pack/ruby.json", ["tries"], None, halved),
        ("pack/zircon.json", None, "pack/jade.json", None),
    ]
    run = pack.run()
    assert edits(run.check, "file", "key", "renamed_from", "commit") == expected[::-1]
    assert edits(run.check, "proved", "moves") == [(False, None)] * 2

    def state():
        files = (
            p
            for p in pack.path.rglob("*")
            if p.is_file() and "cache" not in str(p.relative_to(pack.path))
        )
        return {path: path.read_bytes() for path in files}

    before = state()
    run = pack.follow(run.after("to prove"))
    assert edits(run.check, "file", "key", "renamed_from", "commit") == expected
    assert edits(run.check, "proved", "moves") == [(True, 9)] * 2
    assert f"pack/ruby.json:1  tries: 8 -> 4  ({halved[:7]})  alone: 9 chunks, " in run.out
    assert state() == before


def test_a_file_that_only_an_import_reads_is_listed(pack):
    pack.write("size.json", "65")
    pack.write("notes.txt", "nothing reads this")
    assert edits(pack.run().check, "file") == [("size.json",)]


READ_ELSEWHERE = """
import pathlib, subprocess, sys
ORES = pathlib.Path(__file__).with_name("pack") / "ores.txt"
def test_it(goldenhash):
    command = [sys.executable, "-Sc", "import sys; print(open(sys.argv[1]).read())", ORES]
    goldenhash.check_function(lambda seed: subprocess.check_output(command), seeds=1, pack="pack")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege")
def test_a_link_that_was_turned_to_another_file_is_a_suspect(project):
    (link := project.path / "current").symlink_to("a")
    gen = "def f(seed): return [seed, open('current/ore').read()]"
    start(project, {"gen.py": gen, "test_it.py": FUNCTION, "a/ore": "ruby", "b/ore": "jade"})
    link.unlink()
    link.symlink_to("b")
    assert edits(project.run().check, "file") == [("current",)]


def test_a_pack_that_only_another_process_reads_is_suspected_and_counts_as_checked(project):
    start(project, {"test_it.py": READ_ELSEWHERE, "pack/ores.txt": "ruby"})
    project.write("pack/ores.txt", "jade")
    project.write("size.json", "nothing reads this")
    run = project.run("--goldenhash-against=HEAD")
    assert edits(run.check, "file") == [("pack/ores.txt",)]
    assert re.findall(r"unchecked.*: (.*)", run.out) == ["size.json added  (not committed)"]


def test_a_file_that_python_skips_in_a_pack_that_it_reads_is_not_listed(pack):
    pack.write("size.json", "65")
    pack.write("pack/notes.txt", "nothing reads this")
    assert edits(pack.run().check, "file") == [("size.json",)]


def test_an_edit_that_is_not_committed_is_the_first_suspect(pack):
    change(pack, "gen.py", "[0] * SIZE", "SIZE * [0]")
    pack.commit()
    change(pack, "pack/ruby.json", '"tries": 8', '"tries": 9')
    assert edits(pack.run().check, "file") == [("pack/ruby.json",), ("gen.py",)]


@pytest.mark.slow
def test_a_deleted_file_comes_back(pack):
    (pack.path / "pack/ruby.json").unlink()
    assert "edit     pack/ruby.json deleted  (not committed)  alone: 9 chunks" in blame(pack).out


def test_the_reviewer_gets_the_edit_on_its_line_and_what_no_check_ran(pack):
    change(pack, "gen.py", "[0] * SIZE", "[1] * SIZE")
    change(pack, "gen.py", "return 1", "return 2")
    change(pack, "pack/jade.json", "}", ', "colour": 1}')
    pack.capture()
    pack.commit()
    reports = "--goldenhash-report=r.md", "--goldenhash-report=r.html", "--goldenhash-json=r.json"
    run = blame(pack, "--goldenhash-against=HEAD~1", *reports, GITHUB_ACTIONS="true")
    found = json.loads((pack.path / "r.json").read_text())
    assert edits(found["checks"][0]["changed_since"], "file", "lines", "proved") == [
        ("gen.py", [8, 8], True)
    ]
    assert [(edit["file"], edit["lines"]) for edit in found["unchecked"]] == [("gen.py", [15, 15])]
    assert "::notice file=gen.py,line=8,endLine=8,title=goldenhash%3A this edit moved 1" in run.out
    for text in (run.out, *((pack.path / name).read_text() for name in ("r.md", "r.html"))):
        assert "gen.py:8  make.generate: cells = [0] * SIZE" in text
        assert "unchecked, though edited since HEAD~1: gen.py:15  loot" in text
        assert re.search(r"not seen in .*, though edited since HEAD~1: pack/jade.json:1", text)
    assert run.ret == 0


@pytest.mark.slow
def test_checks_share_a_search_and_a_fixture_is_no_obstacle(project):
    constants = "".join(f"K{n} = {n}\n" for n in range(20))
    test = """
        import pytest, gen
        @pytest.fixture
        def total():
            return sum(getattr(gen, f"K{n}") for n in range(20))
        @pytest.mark.parametrize("n", range(2))
        def test_it(goldenhash, total, n):
            with open(f"{LOG}{n}", "a") as log:
                log.write("x")
            goldenhash.check_value(total + n)
    """.replace("{LOG}", (project.path.parent / "runs").as_posix())
    start(project, {"gen.py": constants, "test_it.py": test})
    project.write("gen.py", constants.replace("\n", " + 0\n").replace("= 13 +", "= 14 +"))
    for n in range(2):
        (project.path.parent / f"runs{n}").unlink()
    run = blame(project, "--goldenhash-budget=0")
    assert [edits(check, "lines", "proved") for check in run.checks] == [[([14, 14], True)]] * 2
    assert [check["conclusion"] for check in run.checks] == ["changed"] * 2
    first, second = ((project.path.parent / f"runs{n}").stat().st_size for n in range(2))
    assert second <= 5 < first


PROGRAM = """
import sys
N = 62
print("goldenhash 1 function", flush=True)
for line in sys.stdin:
    if line.startswith("value"):
        text = str(N + int(open("data.txt").read()))
        print(f"reply {len(text)} 0\\n{text}", end="", flush=True)
"""


@pytest.mark.slow
def test_a_program_is_seen_to_read_a_file_and_is_rebuilt_for_each_trial(project):
    test = """
        import sys
        from pytest_goldenhash import program
        def test_it(goldenhash):
            goldenhash.check_function(program([sys.executable, "built.py"]))
    """
    setup = "python -c \"import shutil; shutil.copy('source.c', 'built.py')\""
    files = {"source.c": PROGRAM, "built.py": PROGRAM, "data.txt": "1", "test_it.py": test}
    files |= {
        "pytest.ini": f"[pytest]\ngoldenhash_setup = {setup}",
        ".gitignore": "*.pyc\nbuilt.py",
    }
    start(project, files | {"unread.txt": "1"})
    for name in ("source.c", "built.py"):
        change(project, name, "62", "68")
    project.write("data.txt", "01")
    project.write("unread.txt", "2")
    listed = edits(project.run().check, "file")
    assert listed == [("data.txt",)] * (sys.platform == "linux") + [("source.c",)]
    assert edits(blame(project).check, "file", "lines", "proved") == [("source.c", [3, 3], True)]


@pytest.mark.skipif(sys.platform != "linux", reason="it builds a shared library")
@pytest.mark.slow
def test_the_source_of_a_loaded_library_is_a_suspect_and_never_unchecked(project):
    need(shutil.which("gcc"), "gcc")
    command = "gcc -shared -fPIC core.c -o core.so"

    def build(factor):
        project.write("core.c", f"int f(int x) {{ return x * {factor}; }}\n")
        subprocess.run(command.split(), cwd=project.path, check=True)

    build(2)
    load = "import ctypes\nf = ctypes.CDLL(__file__.replace('gen.py', 'core.so')).f\n"
    test = "import gen\ndef test_it(goldenhash): goldenhash.check_value(gen.f(1))"
    start(project, {".gitignore": "*.so\n*.pyc", "gen.py": load, "test_it.py": test})
    build(3)
    run = blame(project, "--goldenhash-against=HEAD", "--goldenhash-budget=0")
    assert edits(run.check, "file", "proved") == [("core.c", False)]
    assert ("unchecked" in run.out, "goldenhash_setup" in run.out) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["limit", "ctrl-c"])
def test_blame_that_is_stopped_reports_its_smallest_set_and_every_suspect(project, stop):
    if stop == "ctrl-c" and os.name == "nt":
        pytest.skip("it needs signals")
    # Only a copy that has some of the edits and not all, as in the search, stalls.
    stall = "os.kill(os.getppid(), 2), " if stop == "ctrl-c" else ""
    code = f"""
        import os, time
        def f(seed):
            a = 1
            b = 1
            if a != b:
                {stall}time.sleep(600)
            return seed + a + b
        def g(seed):
            return seed + 1
    """
    second = "from gen import g\ndef test_next(goldenhash): goldenhash.check_function(g)\n"
    conftest = "import signal; signal.signal(2, signal.default_int_handler)"
    start(project, {"gen.py": code, "test_it.py": FUNCTION + second, "conftest.py": conftest})
    change(project, "gen.py", " 1\n", " 2\n")
    run = blame(project, f"--goldenhash-budget={15 if stop == 'limit' else 0}")
    assert "undoing the first 2 suspects gives the old output" in run.out
    assert ("stopped at its limit of 15 s" in run.out) == (stop == "limit")
    assert [edits(check, "lines", "proved") for check in run.checks] == [
        [([4, 4], False), ([5, 5], False)],
        [([10, 10], False)],
    ]


def test_nothing_is_blamed_if_the_base_does_not_give_the_baseline(function):
    change(function, "gen.py", "62", "1")
    function.capture()
    change(function, "gen.py", "1", "2")
    run = blame(function, "--goldenhash-budget=0")
    assert "the code before them does not give the old output" in run.out
    assert edits(run.check, "proved") == [(False,)]


def test_nothing_is_blamed_if_the_output_varies(function):
    change(function, "gen.py", "62", "__import__('random').random()")
    run = blame(function, "--goldenhash-budget=0")
    assert (run.check["edits"], "since the output varies" in run.out) == ([], True)


def test_nothing_is_blamed_if_only_a_copy_gives_other_output(function):
    change(function, "gen.py", "62", "len(__file__)")
    assert "does not give today's output" in blame(function, "--goldenhash-budget=0").out


def test_a_shallow_clone_is_named_as_the_obstacle(function):
    change(function, "gen.py", "62", "68")
    function.commit()
    function.git("clone", "-q", "--depth=1", function.path.as_uri(), "../shallow")
    run = blame(function, "--goldenhash-budget=0", cwd="../shallow")
    assert (run.check["edits"], "this is a shallow clone" in run.out) == ([], True)


@pytest.mark.skipif(os.name == "nt", reason="it needs signals")
@pytest.mark.slow
def test_ctrl_c_during_blame_leaves_the_project_as_it_was_and_no_copy(function, tmp_path):
    # Only a copy, whose folder is another, interrupts the parent.
    here = f"__file__.startswith({str(function.path)!r})"
    interrupt = "os.kill(os.getppid(), 2) or __import__('time').sleep(60)"
    function.write("gen.py", f"import os\ndef f(seed):\n    return 68 if {here} else {interrupt}\n")
    function.write("conftest.py", "import signal; signal.signal(2, signal.default_int_handler)")
    (temporary := tmp_path / "temporary").mkdir()
    before = function.git("status", "--porcelain"), (function.path / "gen.py").read_text()
    run = blame(function, "--goldenhash-budget=0", TMPDIR=str(temporary), PYTHONHASHSEED="0")
    assert "KeyboardInterrupt" in run.out
    assert (function.git("status", "--porcelain"), (function.path / "gen.py").read_text()) == before
    assert not list(temporary.glob("goldenhash-*"))
