"""What makes a run of many small checks quick must not change its results."""

from pytest_goldenhash._check.verdict import Family, Subject, Verdict
from pytest_goldenhash._report.allowance import PictureAllowance
from tests.project import NO_CHILDREN

SUITE = """
import pytest

@pytest.mark.parametrize("number", range(3))
def test_value(goldenhash, number):
    goldenhash.check_value([number, {edit}])
"""
COLLECTED = """
def pytest_collect_file(file_path):
    print("offered", file_path.name)
"""


def test_baselines_and_artifacts_are_not_collected_but_tests_beside_them_are(project):
    project.write("test_it.py", SUITE.format(edit=0))
    project.capture(NO_CHILDREN)
    project.write("test_it.py", SUITE.format(edit=1))
    assert project.run(NO_CHILDREN).statuses == ["mismatch"] * 3
    project.write("conftest.py", COLLECTED)
    project.write("golden/test_it/test_beside.py", "def test_beside(): pass")
    project.write("golden/test_it/test_all.hashes.txt", ">>> 1\n1")
    out = project.run("--collect-only", "-s").out
    offered = {line.split()[-1] for line in out.splitlines() if "offered" in line}
    assert {name for name in offered if ".hashes" in name} == {"test_all.hashes.txt"}
    assert "5 tests collected" in out


def test_a_check_in_a_fork_of_the_controller_is_reported(project):
    project.write("test_it.py", SUITE.format(edit=0))
    project.write(
        "conftest.py",
        """
        import marshal, os
        import pytest
        from _pytest.runner import runtestprotocol

        def pytest_runtest_protocol(item):
            if not hasattr(os, "fork"):
                return None
            hook, (reading, writing) = item.config.hook, os.pipe()
            if not (pid := os.fork()):
                reports = runtestprotocol(item, log=False)
                plain = hook.pytest_report_to_serializable
                sent = [plain(config=item.config, report=report) for report in reports]
                os.write(writing, marshal.dumps(sent))
                os._exit(0)
            os.close(writing)
            with open(reading, "rb") as pipe:
                for data in marshal.loads(pipe.read()):
                    report = hook.pytest_report_from_serializable(config=item.config, data=data)
                    hook.pytest_runtest_logreport(report=report)
            os.waitpid(pid, 0)
            return True
        """,
    )
    assert project.run(NO_CHILDREN).statuses == ["missing"] * 3


def test_a_test_that_kills_the_child_spoils_no_proof_that_was_queued_behind_it(project):
    project.tests(
        """
        @pytest.mark.parametrize("number", range(4))
        def test_value(goldenhash, number, request):
            if number == 2 and request.config.option.goldenhash_child:
                os._exit(3)
            goldenhash.check_value(number)
        """
    )
    run = project.run("--golden-capture")
    assert run.statuses == ["captured", "captured", "aborted", "captured"]
    assert "were not varied" not in run.out
    assert len(list(project.golden.rglob("*.hashes"))) == 3


def test_past_twenty_failures_only_the_first_of_a_family_has_pictures(project):
    suite = """
        @pytest.mark.parametrize("number", range(22))
        def test_grid(goldenhash, number):
            goldenhash.check_value(np.eye(8) * (number + {edit}))

        def test_other(goldenhash):
            goldenhash.check_value(np.eye(8) * {edit})
        """
    project.tests(suite.format(edit=1))
    project.capture(NO_CHILDREN)
    project.tests(suite.format(edit=2))
    project.run("--junitxml=junit.xml")
    diagnosed, drawn = (
        {path.name.partition("~")[0].partition("-")[0] for path in project.golden.rglob(pattern)}
        for pattern in ("*.txt", "*.png")
    )
    assert diagnosed - drawn == {"test_grid_20", "test_grid_21"}
    assert "-v draws them all" in (project.path / "junit.xml").read_text()


def test_a_check_that_is_reported_again_keeps_its_right_to_pictures():
    verdicts = [
        Verdict(Subject(None, "grid", None, str(number)), None, family=Family("one"))
        for number in range(30)
    ]
    assert all(map(PictureAllowance(is_limited=False).admits, verdicts))
    limited = PictureAllowance(is_limited=True)
    assert [sum(map(limited.admits, verdicts)) for _ in range(2)] == [20, 20]


def test_a_value_that_differs_leaves_no_audit_hook_to_slow_later_tests(project):
    project.tests("""
        def test_value(goldenhash, monkeypatch):
            import sys

            hooks = []
            monkeypatch.setattr(sys, "addaudithook", hooks.append)
            try:
                goldenhash.check_value(os.environ.get("SHIFT", "0"))
            finally:
                print(f"{len(hooks)} hooks were added")
    """)
    project.capture(NO_CHILDREN)
    out = project.run(NO_CHILDREN, SHIFT="1").out
    assert "MISMATCH" in out
    assert "0 hooks were added" in out
