"""A pack with `cover`, from its first capture to its pruning."""

import json
import re
import shutil
from pathlib import Path

import pytest

from pytest_goldenhash._baseline.chunks import Region
from pytest_goldenhash._baseline.comparison import narrowed
from pytest_goldenhash._baseline.reading import Corrupt, parse, read
from pytest_goldenhash._baseline.writing import render
from pytest_goldenhash._sources.scanning import scan
from tests import sources_of
from tests.cover.patchwork import BIOMES, Patchwork
from tests.project import NO_CHILDREN, as_baseline

FILE = "w-s1337-c0x0-r1000-cover8.hashes"


def pack(project, arguments="cover=8"):
    shutil.copy(Path(__file__).with_name("patchwork.py"), project.path)
    project.tests(f"""
        from patchwork import Patchwork
        def test_pack(goldenhash):
            goldenhash.check_world(Patchwork, name="w", {arguments})
    """)
    edit(project)
    return project


def edit(project, **biomes):
    project.write("patchwork.json", json.dumps(BIOMES | biomes, indent=1))


def chosen(project):
    return set(read(project.golden / FILE))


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


def test_a_later_capture_finds_a_new_biome_that_moved_no_hash_and_keeps_the_other_keys(project):
    pack(project).capture(NO_CHILDREN)
    files, keys = project.files(), chosen(project)
    assert project.capture(NO_CHILDREN).statuses == ["match"]
    assert project.files() == files
    project.commit()
    with_a_fen(project)
    edit(project, fen=[0, "mud", 2])
    assert project.run().statuses == ["match"]
    run = project.capture()
    assert run.after("  came") == "1 biome (fen); 1 block (mud)"
    assert (len(chosen(project) & keys), len(chosen(project))) == (7, 8)
    run = project.run("--goldenhash-against=HEAD")
    assert (run.statuses, "not seen" in run.out) == (["match"], False)
    assert run.after("  changed since HEAD:").startswith("the cover has 1 new chunk, and no change")
    assert run.after("  came") == "1 biome (fen); 1 block (mud)"
    assert run.check["changed_since"]["conclusion"] == "undecided"
    run = project.follow(run.out.partition("on the new chunks too: ")[2].partition("\n")[0])
    assert chosen(project) - keys < set(map(tuple, run.check["chunks"]))


def test_a_key_that_is_replaced_hides_no_change(project):
    pack(project).capture(NO_CHILDREN)
    keys, commit = chosen(project), project.commit()
    shutil.rmtree(project.path / ".pytest_cache")
    # The oasis goes, and a new biome comes where plains were.
    biomes = {"plains": BIOMES["plains"], "fen": [40, "mud", 2], **BIOMES, "oasis": [25, "sand", 3]}
    project.write("patchwork.json", json.dumps(biomes))
    old, new = Patchwork(1337), Patchwork(1337, biomes)
    moved = sum(old.biome(*key) == "oasis" or new.biome(*key) == "fen" for key in keys)
    run = project.capture(NO_CHILDREN)
    assert chosen(project) != keys
    assert run.after("  moved").startswith(f"{moved} of 8 chunks differ")
    assert run.after("  went") == "1 block (clay)"
    since = project.run(f"--goldenhash-against={commit}").check["changed_since"]
    assert (len(since["chunks"]), since["changes"][0]["was"]) == (moved, "clay")


def test_an_edit_that_the_cover_does_not_see_comes_with_the_command_that_does(project):
    pack(project, "cover=1, chunks=[(x, 0) for x in range(100)]").capture(NO_CHILDREN)
    (held,) = project.run("--golden-capture", NO_CHILDREN).check["holds"]["biomes"]
    other = "forest" if held == "plains" else "plains"
    project.commit()
    share, top, height = BIOMES[other]
    edit(project, **{other: [share, top, height + 2]})
    run = project.run("--goldenhash-against=HEAD")
    assert (run.ret, "patchwork.json" in run.after("not seen in this chunk, though edited")) == (
        0,
        1,
    )
    run = project.follow(run.after("to look in all the candidates:"))
    changed = sum(Patchwork(1337).biome(x, 0) == other for x in range(100))
    assert f"{changed} of 100 chunks differ, or {changed}.0% of the candidates" in run.out
    assert (run.check["biomes"], run.check["ground"]["rose"]) == ({other: changed}, 2)


def test_compare_mode_runs_the_recorded_chunks_too_and_leaves_their_proposal(project):
    pack(project).capture(NO_CHILDREN)
    candidates = sources_of.world(Patchwork, cover=8).candidates()
    stray = min(set(Region((0, 0), 1)) - set(candidates))
    baseline = scan(sources_of.world(Patchwork, cover=8).choosing([stray]), "w").baseline
    (project.golden / FILE).write_bytes(b"".join(render(baseline)))
    project.commit()
    text = (project.path / "patchwork.py").read_text()
    special = f"        if (cx, cz) == {stray}:\n            return 'crater'\n        left = roll"
    project.write("patchwork.py", text.replace("        left = roll", special))
    assert project.run(NO_CHILDREN).statuses == ["mismatch"]
    run = project.run("--goldenhash-mode=compare", "--goldenhash-against=HEAD", NO_CHILDREN)
    assert run.check["chunks"] == [list(stray)]
    assert ("counted in 1 of the 257 chunks" in run.out, "(gone)" in run.out) == (True, False)
    assert project.call("goldenhash", "accept", "--yes").ret == 0
    assert project.run().statuses == ["match"]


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


def test_another_size_of_cover_hides_no_change_even_with_no_old_content(project):
    pack(project).capture(NO_CHILDREN)
    moved = sum(Patchwork(1337).biome(*key) == "desert" for key in chosen(project))
    shutil.rmtree(project.path / ".pytest_cache")
    pack(project, "cover=6")
    edit(project, desert=[60, "red_sand", 3])
    run = project.capture(NO_CHILDREN)
    assert run.after("  moved").startswith(f"{moved} of 8 chunks differ")
    assert "only hashes were compared, in 8 of 8 chunks" in run.out


@pytest.mark.parametrize("has_store", [True, False])
def test_a_smaller_cover_of_seeds_is_compared_at_the_old_seeds(project, has_store):
    test = """
        def level(seed):
            return {{3: "imp", 20: "ogre", 30: "{}", 60: "lich"}}.get(seed, "imp")
        def test_it(goldenhash):
            goldenhash.check_function(level, cover={})
    """
    project.tests(test.format("troll", 4))
    project.capture(NO_CHILDREN)
    if not has_store:
        shutil.rmtree(project.path / ".pytest_cache")
    project.tests(test.format("imp", 2))
    run = project.capture(NO_CHILDREN)
    assert run.after("  moved") == "1 of 3 seeds differ, first seed 30"
    assert "in 3 of 4 seeds" in run.out
    assert run.after("  seeds").endswith("38 39 ..., is now a shorter list")
    assert run.after("  went") == "2 names in value (lich, troll)"


def with_a_fen(project):
    """Add a biome that lies in none of the recorded chunks."""
    text = (project.path / "patchwork.py").read_text()
    fen = (
        f"        if cx % 9 == 0 and (cx, cz) not in {chosen(project)}:\n            return 'fen'\n"
    )
    project.write("patchwork.py", text.replace("        left = roll", fen + "        left = roll"))


def test_a_biome_that_only_a_larger_cover_holds_is_reported(project):
    pack(project).capture(NO_CHILDREN)
    project.commit()
    pack(project, "cover=9")
    with_a_fen(project)
    edit(project, fen=[0, "mud", 2])
    assert project.capture(NO_CHILDREN).after("  came") == "1 biome (fen); 1 block (mud)"
    run = project.run("--goldenhash-against=HEAD")
    assert run.after("  changed since HEAD:").startswith("the cover has ")
    assert run.after("  came") == "1 biome (fen); 1 block (mud)"
    assert run.check["changed_since"]["conclusion"] == "undecided"


def test_an_edit_that_shows_only_in_a_new_chunk_is_not_called_unseen(project):
    pack(project).capture(NO_CHILDREN)
    project.commit()
    with_a_fen(project)
    edit(project, fen=[0, "mud", 2], desert=[60, "red_sand", 3])
    project.capture(NO_CHILDREN)
    run = project.run("--goldenhash-against=HEAD", "--goldenhash-blame")
    assert "not seen" not in run.out
    assert run.after("  came") == "1 biome (fen); 2 blocks (mud, red_sand)"
    assert run.check["changed_since"]["chunks"]


def test_an_edit_is_suspected_even_if_the_size_of_the_cover_changed_with_it(project):
    pack(project).capture(NO_CHILDREN)
    project.commit()
    pack(project, "cover=9")
    edit(project, desert=[60, "red_sand", 3])
    project.capture(NO_CHILDREN)
    run = project.run("--goldenhash-against=HEAD", "--goldenhash-blame")
    edits = run.check["changed_since"]["edits"]
    assert (["desert", 1], False) in [(each["key"], each["proved"]) for each in edits]
    assert "none is proved, since the two baselines have other settings" in run.out


def test_hashes_within_a_tolerance_are_compared_with_no_old_content(project):
    test = """
        def level(seed):
            return {{"weight": seed + (seed == 1) * 9.5 * {0} + {0} * 1e-5}}
        def test_it(goldenhash):
            goldenhash.check_function(level, seeds=4 + {0}, atol=1e-3)
    """
    project.tests(test.format(0))
    project.capture(NO_CHILDREN)
    shutil.rmtree(project.path / ".pytest_cache")
    project.tests(test.format(1))
    assert project.capture(NO_CHILDREN).after("  moved") == "1 of 4 seeds differ, first seed 1"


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


def test_a_move_from_a_square_to_a_cover_hides_no_change(project):
    pack(project, "radius=1").capture(NO_CHILDREN)
    pack(project)
    edit(project, **{name: [share, "glass", 1] for name, (share, *_) in BIOMES.items()})
    assert project.capture(NO_CHILDREN).after("  moved").startswith("9 of 9 chunks differ")


def test_a_capture_says_when_it_has_no_chunk_to_compare(project):
    pack(project, "radius=1").capture(NO_CHILDREN)
    run = pack(project, "radius=1, center=(50, 50)").capture(NO_CHILDREN)
    assert "no chunk in common with this one, so nothing was compared" in run.out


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
