"""No baseline is lost, and none is written that should not be."""

import pytest

RIVALS = """
    def test_one(goldenhash):
        goldenhash.check_value(os.environ.get("ONE", "old"), name="shared")
    def test_two(goldenhash):
        goldenhash.check_value(os.environ.get("TWO", "old"), name="shared")
"""


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.slow)])
def test_only_a_test_that_passes_to_its_end_is_captured(project, workers):
    project.tests("""
        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError
        def test_passes(goldenhash):
            goldenhash.check_value(1, name="good")
        def test_fails(goldenhash):
            goldenhash.check_value(1)
            assert False
        def test_skips(goldenhash):
            goldenhash.check_value(1)
            pytest.skip()
        @pytest.mark.xfail
        def test_xfails(goldenhash):
            goldenhash.check_value(1)
            assert False
        def test_teardown(goldenhash, bad_teardown):
            goldenhash.check_value(1)
    """)
    run = project.run("--golden-capture", "-n", workers)
    assert list(project.files()) == ["good-value.hashes"]
    assert sorted(run.statuses) == ["aborted"] * 4 + ["captured"]
    assert run.out.count("CAPTURED") == 1


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="subtests came with pytest 9")
def test_a_failed_subtest_blocks_the_capture_of_its_test(project):
    project.tests("""
        @pytest.mark.parametrize("bad", [1, 9])
        def test_sub(goldenhash, subtests, bad):
            for n in range(3):
                with subtests.test(n=n):
                    goldenhash.check_value(n, name=f"bad{bad}-{n}")
                    assert n != bad
    """)
    project.run("--golden-capture")
    assert list(project.files()) == [f"bad9-{n}-value.hashes" for n in range(3)]


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.slow)])
def test_two_tests_that_capture_one_name_differently_fail_and_the_old_file_stays(project, workers):
    project.tests(RIVALS)
    project.capture("-n", workers)
    before = project.files()
    for values in ({"ONE": "a", "TWO": "b"}, {"TWO": "b"}):
        run = project.run("--golden-capture", "-n", workers, "--junitxml=j.xml", **values)
        assert (run.ret, run.statuses, project.files()) == (1, ["unstable"] * 2, before)
        assert (project.path / "j.xml").read_text().count("<failure") == 2


def test_a_passing_test_does_not_clear_what_a_failing_one_left_for_the_same_name(project):
    project.tests(RIVALS)
    project.capture()
    assert project.run(ONE="changed").statuses == ["mismatch", "match"]
    assert "shared-value.hashes.new" in project.files()


def test_a_check_that_verifies_sees_what_the_run_has_captured(project):
    project.tests("""
        def test_it(goldenhash):
            assert goldenhash.check_value(1, name="v", mode="capture").status == "captured"
            assert goldenhash.check_value(1, name="v").status == "match"
    """)
    assert project.run().ret == 0
    assert list(project.files()) == ["v-value.hashes"]


@pytest.mark.parametrize("workers", ["0", pytest.param("2", marks=pytest.mark.slow)])
def test_a_rerun_cannot_turn_a_check_green(project, workers):
    project.plugins.append("pytest_rerunfailures")
    project.tests("""
        tries = iter(os.environ.get("TRIES", "a"))
        def test_flaky(goldenhash):
            goldenhash.check_value(next(tries))
    """)
    assert project.run("--reruns=1", TRIES="aa").ret == 1
    assert project.files() == {}
    project.capture()
    before = project.files()
    run = project.run("--reruns=1", "-n", workers, TRIES="ba")
    assert (run.ret, run.statuses) == (1, ["unstable"])
    assert "attempts of one test disagree" in run.out
    assert {
        n: d for n, d in project.files().items() if ".diag" not in n and "git" not in n
    } == before


@pytest.mark.parametrize(
    ("ending", "options"), [("raise KeyboardInterrupt", []), ("os._exit(1)", ["-n", "1"])]
)
def test_ctrl_c_or_a_killed_worker_leaves_the_baseline_whole(project, ending, options):
    project.tests(f"""
        class Dying(World):
            def generate(self, cx, cz):
                if self.edits and (cx, cz) == (2, 2):
                    {ending}
                return super().generate(cx, cz)
        def test_world(goldenhash):
            goldenhash.check_world(Dying, name="w", radius=2)
    """)
    project.capture()
    before = project.files()
    project.edit([0, -60, 0])
    assert project.run("--golden-capture", *options).ret != 0
    assert project.files() == before


@pytest.mark.parametrize("workers", ["0", pytest.param("1", marks=pytest.mark.slow)])
def test_stopping_at_the_first_failure_keeps_the_captures_before_it(project, workers):
    project.tests("""
        def test_a(goldenhash): goldenhash.check_value(1, name="a")
        def test_b(): assert False
    """)
    project.run("--golden-capture", "-x", "-n", workers)
    assert list(project.files()) == ["a-value.hashes"]


def test_output_that_depends_on_order_is_refused_unless_that_is_tolerated(project):
    project.tests("""
        class Carrying:
            def __init__(self, seed):
                self.rng = random.Random(seed)
            def generate(self, cx, cz):
                return {"height": np.array([[self.rng.random()]])}
        def test_order(goldenhash):
            goldenhash.check_world(Carrying, name="order", radius=2)
        def test_tolerated(goldenhash):
            goldenhash.check_world(Carrying, name="fine", radius=2, tolerate=["order"])
        def test_unseeded(goldenhash):
            goldenhash.check_world(lambda seed: Carrying(None), name="noise", radius=2)
    """)
    run = project.run("--golden-capture")
    assert run.statuses == ["unstable", "captured", "unstable"]
    assert [[c["factor"] for c in check["causes"]] for check in run.checks] == [
        ["order"],
        ["order"],
        ["entropy", "order"],
    ]
    assert [name for name in project.files() if name.endswith(("hashes", "new"))] == [
        "fine-s1337-c0x0-r2.hashes"
    ]
    assert project.run("-k", "tolerated").statuses == ["match"]


def test_tolerating_order_does_not_excuse_randomness(project):
    project.tests("""
        def test_it(goldenhash):
            make = lambda seed: lambda cx, cz: os.urandom(8)
            goldenhash.check_world(make, radius=1, tolerate=["order"])
    """)
    assert project.run("--golden-capture").statuses == ["unstable"]


@pytest.mark.slow
def test_tolerating_order_does_not_excuse_a_difference_that_has_no_known_cause(project):
    project.tests("""
        import sys
        def carrying(seed):
            rng = random.Random(seed)
            return lambda cx, cz: [rng.random(), "child_main" in str(sys.orig_argv)]
        def test_it(goldenhash):
            goldenhash.check_world(carrying, radius=1, tolerate=["order"])
    """)
    run = project.run("--golden-capture")
    assert (run.statuses, run.checks[0]["causes"]) == (["unstable"], [])


@pytest.mark.parametrize("port", ["[0, 1]", "{'other': 1}"])
def test_a_capture_that_a_verifying_test_disputes_is_not_written(project, port):
    project.tests(f"""
        def test_a(goldenhash):
            goldenhash.check_world(lambda s: lambda x, z: eval(os.environ["A"]), name="s", radius=0)
        def test_port(goldenhash):
            goldenhash.check_world(lambda s: lambda x, z: {port}, name="s", radius=0, mode="verify")
    """)
    project.run("--golden-capture", A=port)
    (before,) = project.files().items()
    run = project.run("--golden-capture", A="2")
    assert (run.ret, run.statuses) == (1, ["unstable"] * 2)
    assert [item for item in project.files().items() if item[0].endswith(("hashes", "new"))] == [
        before
    ]


@pytest.mark.slow
def test_a_fake_file_system_serves_the_generator_and_hides_no_baseline(project):
    project.plugins.append("pyfakefs.pytest_plugin")
    file = project.tests("""
        @pytest.mark.parametrize("n", range(2))
        def test_it(fs, goldenhash, n):
            fs.create_file("/sea.txt", contents="62")
            make = lambda seed: lambda x, z: np.full((4, 4), int(open("/sea.txt").read()))
            goldenhash.check_world(make, radius=1, pack="/sea.txt")
            assert os.path.exists("/sea.txt")

        def test_inputs(fs, goldenhash):
            fs.create_file("/inputs.txt", contents="1|jump")
            steps = {"ticks": 1, "step": list.extend, "state": list}
            goldenhash.check_simulation(lambda seed: [], inputs="/inputs.txt", **steps)
    """)
    assert project.run("-k", "inputs").statuses == ["missing"]
    project.capture()
    before = project.files()
    assert project.run().statuses == ["match"] * 3
    file.write_text(file.read_text().replace('"62"', '"68"'))
    run = project.run("--goldenhash-mode=auto", "--goldenhash-budget=200", "-k", "0")
    assert run.statuses == ["mismatch"]
    assert before.items() <= project.files().items()
    assert "left out" not in run.out
    assert all(
        text in run.out for text in ("62 -> 68", "a real change", ".png", "pack     changed")
    )


def test_a_file_that_could_not_be_read_back_is_not_written(project):
    project.tests("""
        def test_it(goldenhash):
            systems = lambda sim: [("s" * 200, lambda: sim.append(0))] * 6000
            goldenhash.check_simulation(lambda seed: [0], ticks=1, state=len, systems=systems)
    """)
    run = project.run("--golden-capture")
    assert (run.statuses, project.files()) == (["aborted"], {})
    assert "longer than the limit of 1 MiB" in run.out
