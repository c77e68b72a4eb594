"""No plugin that retries tests can turn a check green."""

import pytest

RETRIERS = {
    "rerunfailures": ["-p", "pytest_rerunfailures", "--reruns=1"],
    "retry": ["-p", "pytest_retry.retry_plugin", "--retries=1"],
    "flaky": ["-p", "flaky.flaky_pytest_plugin", "--force-flaky"],
}
# Each test does something else in its first attempt, if FIRST is set.
TESTS = """
    tried = set()
    @pytest.fixture
    def first(request):
        fresh = request.node.name not in tried
        tried.add(request.node.name)
        return fresh and "FIRST" in os.environ

    def test_hash(goldenhash, first):
        goldenhash.check_value(first)
    def test_layers(goldenhash, first):
        goldenhash.check_world(lambda s: lambda x, z: {"b" if first else "a": x}, radius=0)
    def test_height(goldenhash, first):
        chunk = Chunk(np.full((1, 1 + first, 1), "a"))
        goldenhash.check_world(lambda s: lambda x, z: chunk, radius=0)
    def test_aborted(goldenhash, first):
        goldenhash.check_world(lambda s: lambda x, z: 1 / (1 - first), radius=0)
    def test_other_seed(goldenhash, first):
        goldenhash.check_world(World, seed=int(first), radius=0)
    def test_unchecked(goldenhash, first):
        if first or "FIRST" not in os.environ:
            goldenhash.check_value(first)
    def test_seeds(goldenhash, first):
        goldenhash.check_seeds(lambda s: lambda x, z: 0 if first else s, seeds=2, radius=0)
    def test_zz_unrelated(goldenhash, first):
        goldenhash.check_value(1)
        assert not first
"""


@pytest.mark.parametrize("retrier", RETRIERS)
def test_attempts_that_disagree_in_any_way_fail_the_run(project, retrier):
    project.plugins = ["pytest_goldenhash.plugin", "xdist"]  # The name that pytest-retry looks for.
    project.tests(TESTS)
    project.capture()
    for options in ([], ["-n", "1"]):
        run = project.run(*RETRIERS[retrier], *options, FIRST="1")
        worst = {c["nodeid"]: c["status"] for c in sorted(run.checks, key=lambda c: c["status"])}
        assert (run.ret, sorted(worst.values())) == (1, ["match"] + ["unstable"] * 7)
        assert not [name for name in project.files() if name.endswith(".new")]


@pytest.mark.parametrize("retrier", RETRIERS)
def test_a_retry_for_another_reason_stays_green_and_captures(project, retrier):
    project.tests(TESTS)
    run = project.run(*RETRIERS[retrier], "--golden-capture", "-k", "unrelated", FIRST="1")
    assert (run.ret, run.statuses, len(project.files())) == (0, ["captured"], 1)


@pytest.mark.slow
def test_attempts_that_disagree_fail_a_comparison_of_worker_counts(project):
    project.tests(TESTS)
    project.capture()
    run = project.run(*RETRIERS["flaky"], "--goldenhash-workers=0,1", FIRST="1")
    assert "6 failed, 2 passed" in run.out  # A missing baseline is no failure here.


def test_the_exit_code_holds_when_another_plugin_rewrites_our_report(project):
    project.tests(TESTS)
    project.capture()
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.hookimpl(tryfirst=True)
        def pytest_runtest_logreport(report):
            if report.failed:
                report.outcome = "passed"
        """,
    )
    assert project.run(*RETRIERS["rerunfailures"], "-k", "test_hash", FIRST="1").ret == 1
