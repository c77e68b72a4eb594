"""Episodes, functions, listed chunks and objects, through the fixture."""

import pytest

from tests.project import NO_CHILDREN

EPISODES = """
    END, HP = int(os.getenv("END", 7)), int(os.getenv("HP", 9))

    def episode(seed):
        state = {"tick": 0, "hp": 9}
        try:
            while state["tick"] < END:
                yield state
                state.update(tick=state["tick"] + 1, hp=HP if state["tick"] >= 5 else 9)
            yield state
        finally:
            print("closed")

    async def slow(seed):
        for state in episode(seed):
            yield state

    class Game:
        def __init__(self, seed):
            self.tick, self.hp = 0, 9
        def step(self):
            self.tick, self.hp = self.tick + 1, HP if self.tick >= 5 else 9

    @pytest.mark.parametrize("every", [1, 4])
    @pytest.mark.parametrize("make", [episode, slow, Game])
    def test_it(goldenhash, make, every):
        rest = {"state": vars, "until": lambda game: game.tick == END} if make is Game else {}
        goldenhash.check_simulation(make, name="e", ticks=10**6, every=every, **rest)
"""


@pytest.mark.slow
def test_a_run_may_end_early_and_must_end_at_the_same_tick(project):
    project.tests(EPISODES)
    assert "7 ticks" in project.capture().out
    assert project.run().statuses == ["match"] * 6
    for end, tick in (("6", 7), ("20", 8)):
        run = project.run(NO_CHILDREN, END=end)
        assert run.statuses == ["mismatch"] * 6
        assert [check["tick"] for check in run.checks] == [tick, 8] * 3
        assert f"the run ends at tick {end}, not at tick 7" in run.out
    assert {tuple(c["fields"]) for c in project.run(NO_CHILDREN, HP="8").checks} == {("hp",)}


def test_a_list_gives_each_tick_its_entry_and_a_returned_value_counts(project):
    project.tests("""
        def walk(seed):
            at = 0
            while at < 3:
                at += yield at
            return os.getenv("SCORE", "")
        def test_actions(goldenhash):
            goldenhash.check_simulation(walk, inputs=[1, 0, 2, 5])
        def test_events(goldenhash):
            goldenhash.check_simulation(
                lambda seed: [], step=list.extend, state=list, inputs=[["a"], [], ["b", "c"]]
            )
        def test_too_short(goldenhash):
            with pytest.raises(ValueError, match="2 entries, and ticks is 5"):
                goldenhash.check_simulation(walk, inputs=[1, 1], ticks=5)
    """)
    project.capture()
    assert [name[-9:] for name in project.files()] == ["t4.hashes", "t3.hashes"]
    assert project.run(NO_CHILDREN, SCORE="1").statuses == ["mismatch", "match"]


DUNGEON = """
    CACHE = {}

    class Room:
        def __init__(self, rng):
            self.size, self.doors, self.lock = rng.randrange(99), [], __import__("threading").Lock()

    def dungeon(seed):
        rng = random if os.getenv("FAULT") == "rng" else random.Random(seed)
        rooms = [Room(rng) for _ in range(5)]
        for room in rooms:
            room.doors.append(rng.choice(rooms))
        rooms[2].size += os.getenv("FAULT") == "edit" and seed in (3, "a b")
        return CACHE.setdefault(0, rooms) if os.getenv("FAULT") == "cache" else rooms

    def test_it(goldenhash):
        goldenhash.check_function(dungeon, name="d", seeds=["a b", *range(9)], exclude=["lock"])

    def test_seeds(goldenhash):
        goldenhash.check_seeds(dungeon, seeds=["a", "b", 1], exclude=["lock"])
"""


def test_a_function_has_a_row_for_each_seed(project):
    project.tests(DUNGEON)
    project.capture()
    assert project.run(PYTHONHASHSEED="5").statuses == ["match", "match"]
    run = project.run(NO_CHILDREN, FAULT="edit")
    assert "MISMATCH d: 2 of 10 seeds differ, first seed 3" in run.out
    assert (run.checks[0]["kind"], run.checks[0]["seeds"]) == ("function", [3, "a b"])
    assert run.checks[0]["changes"][0]["at"] == [2, "size"]
    assert project.call("goldenhash", "accept", "--yes").ret == 0
    assert project.run(NO_CHILDREN, FAULT="edit").statuses == ["match", "match"]
    assert project.run(NO_CHILDREN, FAULT="cache").statuses == ["mismatch", "mismatch"]


@pytest.mark.parametrize(
    ("fault", "factor"),
    [("rng", "global-rng"), pytest.param("cache", "shared-state", marks=pytest.mark.slow)],
)
def test_a_function_is_diagnosed(project, fault, factor):
    project.tests(DUNGEON)
    run = project.run(
        "--golden-capture", "--goldenhash-stress", "-k", "test_it and not seeds", FAULT=fault
    )
    assert [cause["factor"] for cause in run.check["causes"]] == [factor]


@pytest.mark.slow
def test_listed_chunks_in_three_dimensions_with_a_text_seed(project):
    project.tests("""
        KEYS = [(x, y, z) for x in (0, 1, 10**6) for y in (-1, 0, 2) for z in (-1, 0)]
        def voxels(seed):
            assert seed == "Glacier"
            def generate(*key):
                cells = np.zeros((4, 8, 4), int)
                cells[1, 2, 3] = key == (1, 2, -1) and "EDIT" in os.environ
                return cells
            return generate
        def blocks(seed):
            return lambda *key: Chunk(Keyed(voxels(seed)(*key), {0: "air", 1: "ore"}))
        @pytest.mark.parametrize("make", [voxels, blocks])
        def test_it(goldenhash, make):
            goldenhash.check_world(make, seed="Glacier", chunks=set(KEYS), processes=1)
    """)
    project.capture()
    assert all(data.startswith(b"#goldenhash v4\n") for data in project.files().values())
    run = project.run(NO_CHILDREN, f"--goldenhash-report={project.path / 'r.html'}", EDIT="1")
    assert [check["chunks"] for check in run.checks] == [[[1, 2, -1]]] * 2
    assert "1 cell at (5,18,-1)" in run.out
    assert "assumed [x, y, z]" in run.out
    assert "block (5,18,-1)  air -> ore" in run.out
    assert any(name.endswith(".section.png") for name in run.checks[0]["artifacts"])


def test_axes_move_coordinates_and_no_hash(project):
    project.tests("""
        def make(seed):
            def generate(cx, cz):
                z, x = np.mgrid[cz * 8 : cz * 8 + 8, cx * 8 : cx * 8 + 8]
                return x + 1.0 * ((x == 9) & (z == 3) & ("EDIT" in os.environ))
            return generate
        def test_it(goldenhash):
            goldenhash.check_world(make, radius=1, axes=os.getenv("AXES"))
    """)
    project.capture()
    told, untold = project.run(NO_CHILDREN, EDIT="1", AXES="zx"), project.run(NO_CHILDREN, EDIT="1")
    assert told.check["combined"] == untold.check["combined"]
    assert ("at (9,3)" in told.out, "assumed" in told.out) == (True, False)
    assert "assumed [x, z]" in untold.out


def test_exclude_is_part_of_the_identity_and_must_match_somewhere(project):
    project.tests("""
        from pytest_goldenhash import register
        class Far:
            pass
        register(Far, lambda far: 1)
        def make(seed):
            return lambda x, z: {"h": Far(), "t": random.random(), "m": {"rare": 1} if x else {}}
        def test_it(goldenhash):
            exclude = os.getenv("EXCLUDE", "t m.rare").split()
            processes = int(os.getenv("N", 0)) or None
            goldenhash.check_world(make, radius=1, exclude=exclude, processes=processes)
    """)
    assert 'matches nothing with "typo"' in project.run("--golden-capture", EXCLUDE="t typo").out
    assert project.files() == {}
    project.capture()
    assert project.run(N="1").statuses == ["match"]
    assert project.run(EXCLUDE="t").statuses == ["wrong-world"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chunks": [(0, 0), (1, 2, 3)]}, r"\(1, 2, 3\)"),
        ({"chunks": [(0,)]}, r"\(0,\)"),
        ({"chunks": [(0, 1), [0, 1]]}, r"\(0, 1\) more than once"),
        ({"chunks": []}, "chunks must have"),
        ({"chunks": [(0, 0)], "radius": 1}, "not both"),
        ({"chunks": [(0, 0)], "format": "iris"}, "iris"),
        ({"seed": "a", "format": "iris"}, "iris"),
        ({"axes": "xw"}, "unknown axis 'w'"),
        ({"axes": "xx"}, "different axes"),
        ({"exclude": [3]}, "exclude takes"),
    ],
)
def test_a_wrong_argument_is_named(goldenhash, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        goldenhash.check_world(dict, **options)
