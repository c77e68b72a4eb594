"""A pack with `cover`, from its first capture to its pruning."""

import json
import re
from pathlib import Path

import pytest

from pytest_goldenhash._baseline.comparison import narrowed
from pytest_goldenhash._baseline.reading import Corrupt, parse, read
from pytest_goldenhash._baseline.writing import render
from tests.cover.packs import FILE, chosen, edit, pack
from tests.cover.patchwork import BIOMES, Patchwork
from tests.project import NO_CHILDREN, as_baseline


def test_a_cover_catches_an_edit_to_a_rare_biome_and_blame_names_it(project):
    run = pack(project).capture()
    holds = "5 biomes, 7 blocks, chosen from 256 candidates and 31 nearby chunks"
    assert run.after("  holds") == holds
    assert run.check["holds"]["biomes"] == sorted(BIOMES)
    project.commit()
    edit(project, crater=[15, "tuff", 1])
    run = project.run("--goldenhash-blame")
    assert (run.check["status"], run.check["holds"]) == ("mismatch", None)
    assert {Patchwork(1337).biome(*key) for key in run.check["chunks"]} == {"crater"}
    assert "a real change" in run.out
    assert run.after("  biomes").startswith("changed chunks in crater")
    assert [(each["key"], each["proved"]) for each in run.check["edits"]] == [(["crater", 1], True)]


def test_a_square_says_what_it_holds_and_offers_a_cover(project):
    run = pack(project, "radius=0").capture(NO_CHILDREN)
    assert run.after("  holds") == "1 biome, 3 blocks"
    assert "cover=64" in run.after("  hint")
    assert set(run.check["holds"]) == {"biomes", "blocks"}


def test_a_cover_that_is_too_small_says_what_it_left_out(project):
    run = pack(project, "cover=2, chunks=[(x, 0) for x in range(300)]").capture(NO_CHILDREN)
    assert re.match(r"3 biomes \(.*\); 3 blocks \(", run.after("  no room"))


def test_a_name_that_came_only_from_the_order_of_the_search_is_not_said_to_lack_room(project):
    project.tests("""
        from pytest_goldenhash import Chunk
        def make(seed):
            made = []
            def generate(cx, cz):
                made.append(cx)
                return Chunk([[["moth" if len(made) == 30 else "air"]]])
            return generate
        def test_it(goldenhash):
            goldenhash.check_world(make, cover=2, tolerate=["order"])
    """)
    run = project.capture(NO_CHILDREN)
    assert (run.check["holds"]["blocks"], "no room" in run.out) == (["air"], False)


def test_no_edit_is_called_unchecked_after_a_check_that_raised(project):
    pack(project).commit()
    text = (project.path / "patchwork.py").read_text()
    project.write("patchwork.py", text.replace("        left = roll", "        left = 1 / 0, roll"))
    run = project.run("--goldenhash-mode=compare", "--goldenhash-against=HEAD")
    assert (run.statuses, "unchecked" in run.out) == (["aborted"], False)


def test_the_command_to_retry_reaches_the_candidate_that_raised(project):
    pack(project).capture(NO_CHILDREN)
    text = (project.path / "patchwork.py").read_text()
    fault = f"        assert (cx, cz) in {chosen(project)}\n        left = roll"
    project.write("patchwork.py", text.replace("        left = roll", fault))
    run = project.run("--golden-capture")
    assert project.follow(run.after("to retry:")).statuses == ["aborted"]


def test_a_finite_world_gets_its_center_and_a_warning_if_it_has_no_radius(project):
    test = """
        def make(seed):
            return lambda cx, cz: {{"height": [] if cx or cz else [{}]}}
        def test_it(goldenhash):
            goldenhash.check_world(make, cover=4)
    """
    project.tests(test.format(5))
    assert "3 of the 4 chosen chunks are the same" in project.capture(NO_CHILDREN).out
    project.tests(test.format(50))
    assert project.run(NO_CHILDREN).check["chunks"] == [[0, 0]]


@pytest.mark.parametrize(
    "check",
    ["check_function(level, seeds=64, ", "check_world(lambda seed: level, chunks=ROW, "],
)
def test_a_cover_holds_a_candidate_that_its_exclude_matches(project, check):
    project.tests(f"""
        ROW = [(x, 0) for x in range(64)]
        def level(x, z=0):
            return dict([("kind", "hall"), ("time", random.random())][: 1 + (x == 40)])
        def test_it(goldenhash):
            goldenhash.{check}cover=2, exclude=["time"])
    """)
    assert project.capture(NO_CHILDREN).statuses == ["captured"]
    assert project.run().statuses == ["match"]


def test_accept_says_that_the_baseline_changed_if_it_has_other_chunks_by_now(project):
    pack(project).capture(NO_CHILDREN)
    edit(project, desert=[60, "red_sand", 3])
    assert project.run(NO_CHILDREN).ret == 1
    pulled = narrowed(read(project.golden / FILE), sorted(chosen(project))[1:])
    (project.golden / FILE).write_bytes(b"".join(render(pulled)))
    run = project.call("goldenhash", "accept", "--yes")
    assert (run.ret, "was made against another baseline" in run.out) == (1, True)
    assert len(chosen(project)) == 7


def test_accept_gives_the_file_that_a_capture_would(project):
    pack(project).capture(NO_CHILDREN)
    edit(project, desert=[60, "red_sand", 3])
    assert project.run(NO_CHILDREN).ret == 1
    proposed = project.files()[f"{FILE}.new"]
    assert project.call("goldenhash", "accept", "--yes").ret == 0
    assert project.files() == {FILE: as_baseline(proposed)}
    assert "red_sand" in read(project.golden / FILE).holds["blocks"]
    assert project.capture(NO_CHILDREN).statuses == ["match"]


def test_a_chunk_that_depends_on_its_neighbour_is_refused(project):
    project.tests("""
        def leaky(seed):
            spilled = set()
            def generate(cx, cz):
                spilled.add((cx + 1, cz))
                return [(cx, cz) in spilled]
            return generate
        def test_it(goldenhash):
            goldenhash.check_world(leaky, cover=4)
    """)
    check = project.run("--golden-capture").check
    assert (check["status"], [cause["factor"] for cause in check["causes"]]) == (
        "unstable",
        ["order"],
    )
    assert not list(project.golden.rglob("*.hashes"))


def test_a_program_that_follows_the_order_can_be_held_to_one_order(project):
    project.write(
        "leaky.py",
        """
        import sys
        print("goldenhash 1 world", flush=True)
        made = set()
        for word, *rest in map(str.split, sys.stdin):
            if word == "chunk":
                x, z = map(int, rest)
                made.add((x, z))
                print(f"reply 1 0\\n{int((x - 1, z) in made)}", end="", flush=True)
    """,
    )
    test = """
        import sys
        from pytest_goldenhash import program
        def test_it(goldenhash):
            goldenhash.check_world(program([sys.executable, "-S", "leaky.py"]), cover=2, {})
    """
    project.tests(test.format(""))
    run = project.run("--golden-capture", NO_CHILDREN)
    assert (run.statuses, 'tolerate=["order"]' in run.out) == (["unstable"], True)
    project.tests(test.format('tolerate=["order"]'))
    project.capture()
    assert project.run().statuses == ["match"]


def test_a_second_process_proves_the_chosen_seeds(project):
    project.tests("""
        def level(seed):
            return {"loot": list(set("abcdefgh"))} if seed == 27 else {"kind": "hall"}
        def test_it(goldenhash):
            goldenhash.check_function(level, cover=2)
    """)
    run = project.run("--golden-capture")
    assert (run.check["status"], run.check["seeds"]) == ("unstable", [27])
    assert [cause["factor"] for cause in run.check["causes"]] == ["hash-seed"]


def test_a_cover_is_pruned_only_when_its_test_asks_for_another(project):
    pack(project).capture(NO_CHILDREN)
    pack(project, "cover=int('4')").capture(NO_CHILDREN, "--goldenhash-prune")
    assert FILE in project.files()
    pack(project, "cover=4").capture(NO_CHILDREN, "--goldenhash-prune")
    assert list(project.files()) == [FILE.replace("cover8", "cover4")]


def test_the_command_line_scans_and_compares_covers(project):
    def scan(file):
        words = ["patchwork:Patchwork", "--cover=8", "--name=w", "-o", file]
        assert project.call("goldenhash", "scan", *words).ret == 0

    pack(project).capture(NO_CHILDREN)
    scan("same")
    assert project.call("goldenhash", "compare", f"golden/{FILE}", "same").ret == 0
    project.write("patchwork.json", json.dumps({"fen": [0, "mud", 1], "plains": [0, "moss", 4]}))
    scan("other")
    run = project.call("goldenhash", "compare", "same", "other")
    assert (run.ret, "the files chose other chunks" in run.out) == (1, True)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [(r"#chosen=.*\n", "", "lacks #chosen"), ("#chosen=", "#chosen=5000,0 ", "is no candidate")],
)
def test_a_file_with_no_keys_or_with_stray_ones_is_corrupt(pattern, replacement, message):
    sample = next(Path(__file__).parents[1].glob("baseline/released/v4-cover/w-*"))
    text = re.sub(pattern, replacement, sample.read_text())
    with pytest.raises(Corrupt, match=message):
        parse(text.splitlines(), len(text))


def test_checks_that_share_a_baseline_share_its_keys_whatever_lines_they_run(project):
    project.tests("""
        def plain(seed):
            return seed % 2
        def branched(seed):
            if seed == 20:
                return 0
            return seed % 2
        @pytest.mark.parametrize("function", [plain, branched])
        def test_it(goldenhash, function):
            goldenhash.check_function(function, name="f", cover=3)
    """)
    apart = project.run("--golden-capture", NO_CHILDREN, "-n2")
    assert (apart.statuses, "with -n 0" in apart.out) == (["unstable"] * 2, True)
    assert project.capture().statuses == ["captured"] * 2
