"""`build=`, and a program that is older than its sources."""

import os
import shutil
import subprocess
import sys

import pytest

from pytest_goldenhash import program
from pytest_goldenhash._check.stale_program import stale_program
from pytest_goldenhash._sources.aborting import Aborted
from pytest_goldenhash._sources.source import fresh_rows
from pytest_goldenhash._system.builds import Build, Builds
from pytest_goldenhash._system.kernel import can_restrict
from tests import sources_of
from tests.needs import need
from tests.programs.toolchains import add_helper

SOURCE = r"""#include <stdio.h>
int damage(void) { return 111; }

int main(void) {
    char line[99];
    puts("goldenhash 1 function world");
    while (fflush(stdout), fgets(line, sizeof line, stdin))
        if (line[0] != 's') printf("reply 5 0\n[%d]", damage());
}
"""
COMPILE = ["cc", "m.c", "-o", "game"]
COMPARE = ("--goldenhash-mode=compare", "--goldenhash-against=HEAD")


@pytest.fixture
def game(project, tmp_path):
    """A project whose build notes the folder that it runs in."""
    need(shutil.which("cc"), "cc on the path")
    log = tmp_path / "builds"
    project.write("m.c", SOURCE)
    project.write(".gitignore", "game\n")
    project.write("build.sh", f"pwd >>{log}; cc m.c -o $1")
    project.tests("""
        from pytest_goldenhash import program
        OUT = os.getenv("OUT", "./game")
        GAME = program([OUT], build=["sh", "build.sh", OUT])
        def test_a(goldenhash): goldenhash.check_function(GAME)
        def test_b(goldenhash): goldenhash.check_world(GAME, radius=1, processes=2)
    """)

    project.builds = lambda: [
        "tree" if at == str(project.path) else "copy" for at in log.read_text().split()
    ]
    project.forget_builds = log.unlink
    return project


@pytest.mark.slow
def test_workers_processes_and_children_share_one_build(game):
    run = game.capture("-n2")
    assert game.builds() == ["tree"]
    assert "the date was not tried" not in run.out


@pytest.mark.slow
def test_an_edit_is_built_compared_with_its_old_content_and_blamed(game):
    game.capture("-k", "test_a", "--goldenhash-budget=0", "-p", "no:cacheprovider")
    game.commit()
    game.write("m.c", SOURCE.replace("111", "222"))
    game.forget_builds()
    run = game.run("-k", "test_a", "--goldenhash-blame")
    assert [(edit["file"], edit["proved"]) for edit in run.check["edits"]] == [("m.c", True)]
    assert game.builds().count("tree") == 1


def test_compare_mode_builds_each_side_once_and_shows_why_the_old_one_failed(game):
    game.commit()
    game.write("m.c", SOURCE.replace("111", "222"))
    run = game.run("-k", "test_a", "--goldenhash-budget=0", *COMPARE)
    assert (run.statuses, game.builds()) == (["mismatch"], ["tree", "copy"])
    assert "111 -> 222" in run.out
    game.write("m.c", SOURCE.replace("111", "no_such_name"))
    game.commit()
    game.write("m.c", SOURCE)
    run = game.run("-k", "test_a", *COMPARE)
    assert (run.statuses, "no_such_name" in run.after("exited with 1")) == (["aborted"], True)


@pytest.mark.slow
def test_a_copy_never_leaves_its_program_in_the_place_of_todays(game, tmp_path):
    game.commit()
    game.write("m.c", SOURCE.replace("111", "222"))
    run = game.run("-k", "test_a", *COMPARE, OUT=str(tmp_path / "outside"))
    assert (run.statuses, "have it write in the project" in run.out) == (["aborted"], True)
    assert b"222" in subprocess.check_output(tmp_path / "outside", input=b"value\n")


def built_by(game, argv, build):
    """Capture and commit a check of this program, with its build."""
    game.tests(f"""
        from pytest_goldenhash import program
        def test_a(goldenhash): goldenhash.check_function(program({argv}, build={build}))
    """)
    game.write(".gitignore", "game\nbuild\ntarget\n__pycache__\n")
    game.capture("--goldenhash-budget=0")
    game.commit()


@pytest.mark.skipif(not can_restrict(), reason="only the kernel can stop a compiler")
def test_a_build_that_reads_todays_sources_gives_no_match(game):
    game.write("build.sh", f"cc {game.path}/m.c -o game")
    built_by(game, ["./game"], ["sh", "build.sh"])
    game.write("m.c", SOURCE.replace("111", "222"))
    run = game.run(*COMPARE)
    assert (run.statuses, "Permission denied" in run.out) == (["aborted"], True)


@pytest.mark.slow
def test_a_configured_build_folder_builds_the_copys_sources(game):
    need(shutil.which("cmake"), "cmake on the path")
    game.write("CMakeLists.txt", "project(game C)\nadd_executable(game m.c)\n")
    assert game.call("cmake", "-S", ".", "-B", "build").ret == 0
    built_by(game, ["build/game"], ["cmake", "--build", "build"])
    game.write("m.c", SOURCE.replace("111", "222"))
    assert "111 -> 222" in game.run("--goldenhash-budget=0", *COMPARE).out


@pytest.mark.slow
def test_old_code_is_not_built_into_a_target_folder_that_cargo_shares(game, tmp_path):
    need(shutil.which("cargo"), "cargo on the path")
    main = "mod goldenhash;\nfn main() { goldenhash::Program::new(|_| 0).value(|_| 111).serve(); }"
    game.write(".cargo/config.toml", f"build.target-dir = '{tmp_path / 'shared'}'")
    game.write("Cargo.toml", "[package]\nname = 'game'\nedition = '2021'\n")
    add_helper(source := game.write("src/main.rs", main), source.parent)
    built_by(game, ["cargo", "run", "-q"], ["cargo", "build"])
    source.write_text(main.replace("111", "222"))
    assert "111 -> 222" in game.run("--goldenhash-budget=0", *COMPARE).out
    assert game.run("--goldenhash-budget=0").statuses == ["mismatch"]


def test_a_program_with_edited_data_built_in_is_not_compared_with_itself(game):
    game.write("m.c", SOURCE.replace("111", 'atoi(\n#include "rules.json"\n)'))
    game.write("rules.json", '"111"')
    subprocess.run([*COMPILE, "-include", "stdlib.h"], cwd=game.path, check=True)
    built_by(game, ["./game"], None)
    rules = game.write("rules.json", '"222"')
    game.write("game.d", f"game: {game.path / 'm.c'} {rules}\n")
    assert "game is older than rules.json" in game.run().out
    subprocess.run([*COMPILE, "-include", "stdlib.h"], cwd=game.path, check=True)
    game.write(".git/info/exclude", "game.d")
    assert game.run(*COMPARE).statuses == ["aborted"]


def test_a_failed_build_is_aborted_with_its_last_lines_and_no_old_program_runs(game):
    subprocess.run(COMPILE, cwd=game.path, check=True)
    game.write("m.c", SOURCE.replace("111", "no_such_name"))
    with pytest.raises(Aborted, match=r"the build `cc m\.c -o game` exited with 1") as caught:
        fresh_rows(sources_of.function(program(["./game"], cwd=game.path, build=COMPILE)))
    assert "no_such_name" in caught.value.details


def test_a_build_that_cannot_start_or_is_no_list_is_refused():
    with pytest.raises(Aborted, match="could not be started: no-such-compiler"):
        program(["x"], build=["no-such-compiler"])(1)
    with pytest.raises(TypeError, match="build must be a list"):
        program(["x"], build="cargo build")


def test_a_build_runs_again_only_after_another_has_overwritten_its_program(tmp_path):
    builds, file = Builds(), tmp_path / "game"
    write = "import os, sys; open('game', 'a').write(sys.argv[1]); os.utime('game', (0, {}))"
    one, other = (
        Build((sys.executable, "-Sc", write.format(n), str(n)), str(tmp_path)) for n in (1, 2)
    )
    for build in (one, one, other, other, one):
        assert builds.ensure(build, [str(file)]) is None
    assert file.read_text() == "121"


def test_without_a_build_a_stale_program_warns_and_is_never_as_at_a_revision(game):
    game.tests("""
        from pytest_goldenhash import program
        def test_a(goldenhash): goldenhash.check_function(program(["./game"]))
    """)
    subprocess.run(COMPILE, cwd=game.path, check=True)
    assert "older" not in game.capture("--goldenhash-budget=0").out
    game.commit()
    game.write("m.c", SOURCE.replace("111", "222"))
    run = game.run()
    assert (run.statuses, "game is older than m.c" in run.out) == (["match"], True)
    run = game.run(*COMPARE, "-o", "goldenhash_setup=cc m.c -o game")
    assert (run.statuses, "game is older than m.c" in run.out) == (["aborted"], True)


@pytest.mark.parametrize(
    ("argv", "files", "stale"),
    [
        ("a/target/game", "a/target/game a/src/main.rs", ["a/src/main.rs"]),
        ("a/target/game", "a/src/main.rs a/target/game b/main.rs a/target/out.rs a/x.java", []),
        ("env/bin/tool", "env/pyvenv.cfg env/bin/tool m.c", []),
        ("java -cp out Main", "out/Main.class src/Main.java", ["src/Main.java"]),
        ("java -cp out Main", "out/Main.class src/Unit.java out/a/Unit.class", []),
        ("java -jar build/game.jar", "build/game.jar src/Main.kt", ["src/Main.kt"]),
        ("java Main.java", "Old.class Main.java", []),
        ("node dist/game.js", "dist/game.js src/game.ts dist/game.d.ts", ["src/game.ts"]),
        ("node game.js", "game.js site/app.ts", []),
    ],
)
def test_only_a_programs_own_newer_sources_make_it_stale(tmp_path, argv, files, stale):
    """The files are listed from the oldest to the newest."""
    for date, name in enumerate(files.split()):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (date, date))
    made = program(argv.split(), cwd=tmp_path)
    made.executables.add(tmp_path / made.argv[0])
    found = stale_program(sources_of.function(made), tmp_path)
    assert [name for each in found for name in each.values["lines"]] == stale


@pytest.mark.parametrize(
    ("files", "stale"),
    [
        ({"game": "\0a.c\0", "a.c": "", "b.c": "", "b.h": ""}, ["a.c", "b.h"]),
        ({"game": "", "game.d": "game: /x/a\\ a/m.rs", "a a/m.rs": "", "b/m.rs": ""}, ["a a/m.rs"]),
    ],
)
def test_the_sources_of_a_neighbouring_program_are_left_out(project, files, stale):
    for date, (name, text) in enumerate(files.items()):
        os.utime(project.write(name, text), (date, date))
    source = sources_of.function(program(["./game"], cwd=project.path))
    source.program.executables.add(project.path / "game")
    assert stale_program(source, project.path)[0].values["lines"] == stale


def test_a_committed_program_is_stale_only_once_a_source_has_changed(project):
    for date, name in enumerate(["game", "m.c"]):
        os.utime(project.write(name, ""), (date, date))
    project.commit()
    source = sources_of.function(program(["./game"], cwd=project.path))
    source.program.executables.add(project.path / "game")
    assert not stale_program(source, project.path)
    project.write("m.c", "edited")
    assert stale_program(source, project.path)


@pytest.mark.slow
def test_a_suspect_that_only_the_compiler_read_is_not_also_unchecked(game):
    game.write("m.c", SOURCE.replace("111;", '\n#include "damage.txt"\n;'))
    game.write("damage.txt", "111")
    game.commit()
    game.write("damage.txt", "222")
    run = game.run(*COMPARE, "-k", "test_a")
    assert (run.after("  suspect ")[:10], "unchecked" in run.out) == ("damage.txt", False)
