"""What a change means, as the author and the reviewer read it."""

import json
import re

import pytest

from tests.project import NO_CHILDREN

GAME = """
class Unit:
    def __init__(self):
        self.{hp} = 90
        {extra}
class Game:
    def __init__(self, seed):
        self.t, self.units = 0, [Unit() for _ in range(3)]
    def step(self):
        self.t += 1
        self.units[self.t % 3].{hp} -= {damage}
def test_game(goldenhash):
    goldenhash.check_simulation(Game, ticks=40, state=lambda game: game)
"""


def game(project, hp="hp", extra="self.old = []", damage="1"):
    project.tests(GAME.format(hp=hp, extra=extra, damage=damage))


def test_a_refactoring_is_layout_for_the_author_the_capture_and_the_reviewer(project):
    game(project)
    project.capture()
    base = project.commit()
    game(project, "health", "self.old, self.seen = [], True")
    run = project.run("--goldenhash-report=r.html")
    assert (run.ret, run.check["conclusion"]) == (1, "layout")
    assert "<td>suspect</td><td><code>test_it.py:" in (project.path / "r.html").read_text()
    assert "Unit.hp renamed to health" in run.out
    review = f"--goldenhash-against={base}"
    for told in (run, project.capture(), run := project.run(review)):
        assert "no value moved in any tick" in told.out
    assert run.check["changed_since"]["conclusion"] == "layout"
    assert f"changed since {base[:7]}:" in run.out


def test_a_value_that_moved_behind_a_rename_and_a_removal_is_found_at_its_tick(project):
    game(project)
    project.capture()
    game(project, "health", "pass", "1 + (self.t == 31)")
    run = project.run()
    assert (run.check["conclusion"], run.check["tick"]) == ("changed", 31)
    assert [(c["was"], c["now"]) for c in run.check["changes"]] == [(79, 78)]
    assert "Unit.old removed" in run.after("layout  ")


def test_an_attribute_that_appears_in_mid_run_is_a_change(project):
    test = """
        class Game:
            def __init__(self, seed): self.t = 0
            def step(self):
                self.t += 1
                if self.t == {}: self.lost = True
        def test_game(goldenhash):
            goldenhash.check_simulation(Game, ticks=9, state=lambda game: game)
    """
    project.tests(test.format(99))
    project.capture()
    project.tests(test.format(5))
    run = project.run(NO_CHILDREN)
    assert run.check["conclusion"] != "layout"
    assert "lost: (absent) -> True" in run.out


@pytest.mark.slow
def test_a_removal_is_not_called_layout_until_git_gives_the_old_content(project):
    game(project)
    project.capture("-p", "no:cacheprovider")
    base = project.commit()
    game(project, extra="pass")
    assert project.run().check["conclusion"] != "layout"
    assert project.run(f"--goldenhash-against={base}").check["conclusion"] == "layout"


def test_the_census_and_the_ground_are_in_every_report(project):
    project.world('name="w", radius=1')
    project.capture()
    project.edit([3, -50, 3], [20, -63, 3])
    run = project.run("--goldenhash-report=r.md", "--goldenhash-report=r.html")
    dirt, *others = run.check["census"]
    assert dirt == {"layer": "blocks", "name": "minecraft:dirt", "was": 0, "now": 2}
    assert [each["now"] - each["was"] for each in others] == [-1, -1]
    assert sum(each["was"] for each in others) == 9 * 16**3
    assert run.check["ground"] == {"columns": 1, "rose": 9, "fell": 0}
    assert run.out.index("  ground ") < run.out.index("  chunks ") < run.out.index("  census ")
    for text in (run.out, *((project.path / name).read_text() for name in ("r.md", "r.html"))):
        assert "rose by up to 9 in 1 column, most at (3,-50,3)" in text
        assert re.search(r"dirt 0 -(>|&gt;) 2 \(new\)", text)


def test_a_capture_that_only_trees_spoil_prints_a_fold_that_works(project):
    test = """
        class Wooded(World):
            def generate(self, cx, cz):
                chunk = super().generate(cx, cz)
                chunk.blocks.ids[:, 14] = [[3 * (random.random() < 0.5)] for _ in range(16)]
                return Chunk(Keyed(chunk.blocks.ids, [*PALETTE, "mod:leaves"]))
        def test_world(goldenhash):
            goldenhash.check_world(Wooded, radius=1, {})
    """
    project.tests(test.format(""))
    fold = project.run("--golden-capture", "--goldenhash-budget=0").after("else, pass ")
    assert fold == "fold={'mod:leaves': 'minecraft:air'}"
    project.tests(test.format(fold))
    project.capture()
    assert project.run().statuses == ["match"]


def test_the_failure_holds_both_sides(project):
    project.tests("""
        from pytest_goldenhash import GoldenHashFailure
        class Unit:
            def __init__(self, seed): self.hp, self.me = int(os.getenv("V", 1)), [self]
        @pytest.mark.parametrize("kind", ["world", "function"])
        def test_it(goldenhash, kind):
            try:
                if kind == "world":
                    goldenhash.check_world(World, radius=0)
                else:
                    goldenhash.check_function(Unit)
            except GoldenHashFailure as failure:
                sides = failure.was, failure.now
                if kind == "world":
                    seen = [s.blocks.palette[s.blocks.ids[1, 0, 2]] for s in sides]
                    seen.append(sides[0].min_y)
                else:
                    seen = [s.hp for s in sides] + [sides[0].me[0] is sides[0]]
                pathlib.Path(kind).write_text(json.dumps(seen))
    """)
    project.capture()
    project.edit([1, -64, 2])
    project.run(NO_CHILDREN, V="2")
    assert [json.loads((project.path / kind).read_text()) for kind in ("world", "function")] == [
        ["minecraft:stone", "minecraft:dirt", -64],
        [1, 2, True],
    ]


def test_an_unchanged_attribute_is_in_no_report_nor_is_a_secret_that_changed(project):
    project.tests("""
        class Client:
            def __init__(self, seed):
                self.login, self.pin = "swordfish", 8675309
                self.hp, self.key = int(os.getenv("V", 1)), os.getenv("MY_TOKEN", "yesterday" * 9)
        def test_it(goldenhash):
            goldenhash.check_function(Client)
    """)
    project.capture()
    run = project.run(
        NO_CHILDREN, "--goldenhash-report=golden/r.html", V="2", MY_TOKEN="todaytoday" * 9
    )
    files = project.files()
    reports = [data for name, data in files.items() if not name.endswith((".hashes", ".new"))]
    written = run.out.partition("MISMATCH")[2].encode() + b"".join(reports)
    assert b"hp 1 -> 2" in written
    assert b"8675309" not in written  # Only the baseline keeps numbers that did not change.
    assert not re.search(b"swordfish|yesterday|todaytoday", written + b"".join(files.values()))


def test_a_secret_that_names_a_biome_is_masked_in_the_json(project):
    project.tests("""
        from pytest_goldenhash import Chunk
        def world(seed):
            blocks = [[[os.getenv("TOP", "grass")] * 16]] * 16
            return lambda cx, cz: Chunk(blocks, [[os.environ["MY_TOKEN"]] * 16] * 16)
        def test_it(goldenhash):
            goldenhash.check_world(world, radius=1)
    """)
    project.run("--golden-capture", MY_TOKEN="swordfish")
    project.run(NO_CHILDREN, "--goldenhash-json=golden/r.json", TOP="moss", MY_TOKEN="swordfish")
    assert json.loads(project.files()["r.json"])["checks"][0]["biomes"] == {"***": 9}


def test_scattered_chunks_are_all_drawn(project):
    project.write(
        "conftest.py",
        """
        from pytest_goldenhash._report import pictures
        draw = pictures.terrain_sheet
        pictures.terrain_sheet = lambda scene: print(draw(scene).notes) or draw(scene)
    """,
    )
    project.world("chunks=[(x * 64, z * 64) for x in range(-2, 3) for z in range(-2, 3)]")
    project.capture()
    project.edit([0, -50, 0], [2048, -50, -2048])
    assert "The hash differs in 2 of 25 chunks, which lie apart" in project.run().out


def test_a_secret_is_masked_in_bytes_in_a_number_and_in_meta(project):
    project.tests("""
        def test_it(goldenhash):
            token, pin = os.environ["GIVEN"].split()
            value = {"header": b"Authorization: " + token.encode(), "pin": int(pin)}
            goldenhash.check_function(lambda seed: value, meta={"login": token})
    """)
    project.run("--golden-capture", GIVEN="none 1")
    secrets = {"A_TOKEN": "madeupZq81xKv93LmPw7", "A_PASS": "48151623"}
    run = project.run("--goldenhash-budget=0", GIVEN=" ".join(secrets.values()), **secrets)
    texts = [run.out, str(run.check), *map(bytes.decode, project.files().values())]
    assert run.statuses == ["mismatch"]
    assert not [text for text in texts if "Zq81x" in text or "48151623" in text]
