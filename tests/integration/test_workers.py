import xml.etree.ElementTree as ET

import pytest

SHARED_RNG = """
    rng = random.Random(1)
    def test_first(goldenhash):
        goldenhash.check_value(rng.random(), name="first")
    def test_second(goldenhash):
        goldenhash.check_value(rng.random(), name="second")
    def test_not_golden():
        assert False
"""


def failures(path):
    cases = ET.parse(path).iter("testcase")
    return {c.get("name"): c.find("failure").text for c in cases if c.find("failure") is not None}


@pytest.mark.slow
def test_tests_that_share_a_generator_fail_with_no_baseline_and_the_earlier_one_is_named(project):
    project.tests(SHARED_RNG)
    run = project.run("--goldenhash-workers=0,2", "--junitxml=j.xml", "--goldenhash-budget=120")
    assert (run.ret, run.statuses, project.files()) == (1, ["missing", "unstable"], {})
    assert "same     first" in run.out
    assert "MOVED    second" in run.out
    failed = failures(project.path / "j.xml")
    assert list(failed) == ["test_second"]
    assert "test_it.py::test_first" in failed["test_second"]
    assert [cause["factor"] for cause in run.checks[1]["causes"]] == ["test-order"]
    project.run("--goldenhash-workers=0,2", "--golden-capture")
    assert list(project.files()) == ["first-value.hashes"]


@pytest.mark.slow
def test_a_sound_suite_passes_whatever_else_is_on_the_command_line(project):
    project.write("pytest.ini", "[pytest]\naddopts = -n 3 --maxprocesses=1 --dist=loadgroup\n")
    project.tests("""
        @pytest.mark.xdist_group("g")
        @pytest.mark.parametrize("n", ["a@b", "c"])
        def test_it(goldenhash, n):
            with open("counts.txt", "a") as file:
                print(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0), file=file)
            goldenhash.check_value([n, list({"only", "the", "count", "may", "vary"})])
        def test_skipped(goldenhash):
            pytest.skip("everywhere")
    """)
    run = project.run("--goldenhash-workers=0,2", "--basetemp=tmp", "--", "test_it.py")
    assert "2 passed, 1 skipped" in run.out
    assert (project.path / "counts.txt").read_text().split() == ["0", "0", "2", "2"]


def test_a_check_that_does_not_run_under_some_count_is_not_agreement(project):
    project.tests("""
        def test_skips(goldenhash):
            if "PYTEST_XDIST_WORKER" in os.environ:
                pytest.skip()
            goldenhash.check_value(1)
        def test_returns(goldenhash):
            if "PYTEST_XDIST_WORKER" not in os.environ:
                goldenhash.check_value(1)
    """)
    run = project.run("--goldenhash-workers=0,1")
    assert "2 failed" in run.out
    assert run.out.count("NOT RUN") == 2


@pytest.mark.slow
def test_counts_that_agree_with_each_other_must_still_match_the_baseline(project):
    project.world()
    project.capture("--goldenhash-workers=0,1")
    project.edit([5, -60, -3])
    run = project.run("--goldenhash-workers=0,1")
    assert (run.ret, run.statuses) == (1, ["mismatch"])
    assert "block (5,-60,-3)" in run.out


@pytest.mark.slow
def test_a_test_that_asks_for_the_fixture_as_it_runs_is_compared_too(project):
    project.tests("""
        @pytest.fixture
        def indirect(request):
            return request.getfixturevalue("goldenhash")
        def test_direct(request):
            request.getfixturevalue("goldenhash").check_value(os.environ.get("V", ""))
        def test_indirect(indirect):
            indirect.check_value(os.environ.get("V", ""))
        def test_could_have(request):
            assert False
        def test_cannot(tmp_path):
            open("ran", "w").close()
    """)
    project.capture("-k", "direct")
    run = project.run("--goldenhash-workers=0,1", V="new")
    assert "2 failed, 2 deselected" in run.out
    assert not (project.path / "ran").exists()
    assert run.after("if intended:") == "pytest --golden-capture test_it.py::test_direct"


@pytest.mark.slow
def test_what_stress_finds_fails_the_run_though_there_is_no_baseline(project):
    project.tests('def test_it(goldenhash): goldenhash.check_value(list(set("abcdefg")))')
    run = project.run("--goldenhash-workers=0,1", "--goldenhash-stress")
    assert (run.ret, run.statuses) == (1, ["unstable"])


@pytest.mark.slow
def test_retries_that_disagree_under_every_count_are_not_blamed_on_the_count(project):
    project.plugins.append("pytest_rerunfailures")
    project.tests("""
        tries = []
        def test_it(goldenhash):
            tries.append(1)
            goldenhash.check_value(len(tries))
            assert len(tries) > 1
    """)
    run = project.run("--goldenhash-workers=0,1", "--reruns=1")
    assert (run.ret, "attempts of one test disagree" in run.out) == (1, True)
    assert "moves with the number" not in run.out


@pytest.mark.slow
def test_the_command_for_after_the_fix_runs_the_earlier_test_too_and_unshuffled(project):
    project.write(
        "conftest.py",
        """
        def pytest_addoption(parser):  # As pytest-randomly has it.
            name = "--randomly-dont-reorganize"
            parser.addoption(name, action="store_false", dest="randomly_reorganize")
        """,
    )
    project.tests(SHARED_RNG.replace("assert False", "pass"))
    project.capture("-k", "second")
    command = project.run("--goldenhash-budget=120").after("after the fix:")
    assert command.endswith("reorganize test_it.py::test_first test_it.py::test_second")
    assert project.follow(command).statuses[1] != "match"
