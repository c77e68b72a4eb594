"""Files before `goldenhash v4` verify by their own rules, until a capture tightens them."""

import json

import pytest

# The release that wrote it took a closure for its name, and let floats move by 1,024 times atol.
OLDER = """\
#goldenhash v2
#kind=function
#name=game
#seeds=1337
#atol=0.001
#test=test_it.py::test_it
#python=3.11.7
#numpy=2.4.6
#platform=linux-x86_64
1337 bf3ff271d1ace19a1f81e382eaa0d5e1e71cdf410bb6c94df184d04c0530c260 rate=d7f78d29 sword=5efc0365
#combined=22b8185c07856b1f75dbc1c49eae45d31050968d421bd6eda74321a1ea7b8b1d
"""
TEST = """
    def test_it(goldenhash):
        amount, rate = json.loads(pathlib.Path("settings.json").read_text())
        game = lambda seed: {"sword": [lambda hp: hp - amount], "rate": rate}
        goldenhash.check_function(game, name="game", atol=1e-3)
"""


@pytest.fixture
def path(project):
    project.tests(TEST)
    settle(project, 10, 0.45)
    return project.write("golden/game-s1337-function.hashes", OLDER)


def settle(project, *settings):
    project.write("settings.json", json.dumps(settings))


def test_a_capture_tightens_an_older_file(project, path):
    run = project.run()
    assert run.statuses == ["match"]
    assert "checks less of floats and function; a capture would tighten it" in run.out
    assert path.read_text() == OLDER

    run = project.run("--golden-capture")
    assert run.statuses == ["captured"]
    assert "by its older rules, no hash changed" in run.out
    assert path.read_text().startswith("#goldenhash v4\n")
    assert "would tighten" not in project.run().out
    for settings in ((100, 0.45), (10, 0.452)):
        settle(project, *settings)
        assert project.run("--goldenhash-budget=0").statuses == ["mismatch"]


def test_a_mismatch_of_an_older_file_repeats_and_proposes_a_tight_one(project, path):
    project.run()  # This stores the old content.
    settle(project, 10, 9.5)
    run = project.run()
    assert (run.check["status"], run.check["conclusion"]) in [
        ("mismatch", "changed"),
        ("mismatch", "machine"),  # Where Python or numpy is not that of the capture.
    ]
    assert path.with_suffix(".hashes.new").read_text().startswith("#goldenhash v4\n")
    assert "0.45 -> 9.5" in project.capture().out


def test_output_that_proves_nothing_is_not_captured(project):
    project.tests("""
        class Idle:
            def __init__(self, seed): self.x = 0
            def step(self): self.x += 1
            def state(self): return {"size": 9}

        def test_idle(goldenhash): goldenhash.check_simulation(Idle, ticks=5)
        def test_over(goldenhash): goldenhash.check_simulation(Idle, until=lambda sim: True)
        def test_none(goldenhash): goldenhash.check_value(None)
        def test_state_that_changes_within_a_tick(goldenhash):
            systems = lambda sim: {"up": lambda: sim.append(1), "down": sim.clear}
            goldenhash.check_simulation(lambda seed: [], systems=systems, state=list, ticks=5)
    """)
    run = project.run("--golden-capture", "--goldenhash-budget=0")
    assert run.statuses == ["aborted", "aborted", "aborted", "captured"]
    for why in ("the same at every hashed tick", "ends at tick 0", "the value is None"):
        assert why in run.out
    assert len(list(project.golden.rglob("*.hashes"))) == 1


def test_a_new_file_counts_content_that_its_capture_did_not_have(project):
    project.tests("""
        MOVES = {"flee": lambda hp: -1, "fight": lambda hp: +1}
        def test_it(goldenhash):
            goldenhash.check_function(lambda seed: {"move": MOVES[os.environ["MOVE"]]})
    """)
    project.run("--golden-capture", "--goldenhash-budget=0", MOVE="flee")
    assert project.run("--goldenhash-budget=0", MOVE="fight").statuses == ["mismatch"]


def test_a_capture_upgrades_a_file_whose_hashes_stay_and_compare_spans_versions(project):
    project.tests("def test_it(goldenhash): goldenhash.check_value(int(os.getenv('N', 1)))")
    project.capture()
    (path,) = project.golden.rglob("*.hashes")
    newest = path.read_text()
    path.write_text(newest.replace(" v4", " v1").replace("#number=value = 1\n", ""))
    run = project.run()
    assert (run.statuses, "older format" in run.out) == (["match"], False)
    assert project.run("--goldenhash-budget=0", N="2").statuses == ["mismatch"]
    proposed = path.with_suffix(".hashes.new")
    assert proposed.read_text().startswith("#goldenhash v4\n")
    assert "#number=value = 2\n" in proposed.read_text()
    assert project.call("goldenhash", "compare", str(path), str(proposed)).ret == 1
    assert (project.capture().statuses, path.read_text()) == (["captured"], newest)


def test_compare_cannot_tell_for_content_that_the_older_file_leaves_out(project, path):
    older = project.write("older.hashes", OLDER)
    project.capture()
    assert "#since=v3\n" in path.read_text()
    assert "UNDECIDED" in project.call("goldenhash", "compare", str(older), str(path)).out
    path.write_text(path.read_text().replace("#since=v3", "#since=v9"))
    assert project.run().statuses == ["corrupt"]


def test_old_code_and_accept_show_only_what_changed_since_an_older_file(project, path):
    project.commit()
    settle(project, 10, 9.5)
    run = project.run("--goldenhash-against=HEAD")
    assert ("could not regenerate" in run.out, len(run.check["changes"])) == (False, 1)
    said = project.call("goldenhash", "accept", "--yes").out
    assert ("rate" in said, "sword" in said) == (True, False)
