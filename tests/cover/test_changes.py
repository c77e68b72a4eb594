"""What is reported when a cover, or the pack under it, differs from an earlier one."""

import json
import shutil

import pytest

from pytest_goldenhash._baseline.chunks import Region
from pytest_goldenhash._baseline.writing import render
from pytest_goldenhash._sources.scanning import scan
from tests import sources_of
from tests.cover.packs import FILE, chosen, edit, pack
from tests.cover.patchwork import BIOMES, Patchwork
from tests.project import NO_CHILDREN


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


def test_a_move_from_a_square_to_a_cover_hides_no_change(project):
    pack(project, "radius=1").capture(NO_CHILDREN)
    pack(project)
    edit(project, **{name: [share, "glass", 1] for name, (share, *_) in BIOMES.items()})
    assert project.capture(NO_CHILDREN).after("  moved").startswith("9 of 9 chunks differ")


def test_a_capture_says_when_it_has_no_chunk_to_compare(project):
    pack(project, "radius=1").capture(NO_CHILDREN)
    run = pack(project, "radius=1, center=(50, 50)").capture(NO_CHILDREN)
    assert "no chunk in common with this one, so nothing was compared" in run.out
