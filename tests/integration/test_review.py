"""What the reviewer of a change gets to see."""

import json
import re
import shutil

import pytest

from tests.integration.test_old_side import CHANGE, committed
from tests.project import NO_CHILDREN, Project
from tests.test_docs import ROOT, blocks


@pytest.mark.slow
def test_the_recipe_passes_on_a_branch_that_raises_the_sea_and_shows_what_it_did(project, tmp_path):
    others = shutil.ignore_patterns("*arena*", "hills*", "duel*")
    shutil.copytree(ROOT / "tests/examples", project.path / "tests/examples", ignore=others)
    shutil.copytree(ROOT / "golden", project.golden, ignore=others)
    project.write("pytest.ini", "[pytest]\npythonpath = .\ngoldenhash_budget = 0\n")
    project.write("tests/__init__.py", "")
    (project.path / ".pytest_cache").mkdir()
    committed(project)
    base = project.git("rev-parse", "HEAD").strip()
    pack = project.path / "tests/examples/pack.json"
    pack.write_text(json.dumps(json.loads(pack.read_text()) | {"sea_level": 68}))
    project.capture("-k", "overworld")
    project.git("commit", "-qam", "Raise the sea")
    project.git("clone", "-q", ".", str(tmp_path / "clone"))

    clone = Project(tmp_path / "clone")
    clone.git("checkout", "pytest.ini")
    step = re.search(r">-\n((?:\s+(?:pytest|--).*\n)+)", blocks("docs/how-to/ci.md", "yaml")[0])[1]
    run = clone.follow(step.replace("$BASE", base).replace("-n auto", "-n 2"))
    assert (run.ret, run.statuses) == (0, ["match"] * 2)
    dunes, overworld = (check["changed_since"] for check in run.checks)
    assert (dunes, overworld["revision"]) == (None, base)
    assert overworld["chunks"]
    assert overworld["changes"]
    page = (clone.path / "out/report.html").read_text("utf-8")
    assert 'alt="The terrain from above"' in page
    assert all(
        "air -> water" in text
        for text in (run.out, (clone.path / "out/summary.md").read_text("utf-8"))
    )


@pytest.mark.slow
def test_new_deleted_and_changed_baselines_are_told_apart(project):
    source = """
        def test_it(goldenhash):
            goldenhash.check_value(1, name="{}")
            goldenhash.check_value(1, name="same")
            run = lambda seed: ([min(t, {})] for t in range(9))
            goldenhash.check_simulation(run, name="s", ticks=8)
    """
    project.tests(source.format("old", 9))
    project.capture()
    committed(project)
    project.tests(source.format("new", 4))
    assert "first differs at tick 5" in project.capture("--goldenhash-prune").after("  moved ")
    (project.golden / "old-value.hashes").unlink(missing_ok=True)
    run = project.run("--goldenhash-against=HEAD")
    *unchanged, since = (check["changed_since"] for check in run.checks)
    assert (run.ret, unchanged, since["tick"]) == (0, [None, None], 5)
    assert [(change["was"], change["now"]) for change in since["changes"]] == [(5, 4)]
    assert since.keys() >= {"system", "fields"}
    assert run.after("new since HEAD:") == "golden/new-value.hashes"
    assert run.after("deleted since HEAD:") == "golden/old-value.hashes"
    run = project.run("--goldenhash-against=" + "0" * 40)
    assert (run.ret, "no such revision" in run.after("nothing was compared")) == (0, True)


def test_a_capture_says_what_moved(project):
    project.world()
    project.capture()
    project.edit([5, -60, -3])
    run = project.capture()
    assert run.after("  moved ").startswith("1 of 25 chunks differ")
    assert "block (5,-60,-3)" in run.after("  first ")


@pytest.mark.slow
def test_the_hint_names_the_commit_of_the_baseline_and_setup_builds_what_git_lacks(project):
    project.write("built.py", "")
    project.tests("""
        import built
        def test_it(goldenhash):
            goldenhash.check_world(World, radius=1)
    """)
    project.edit()
    project.capture()
    (project.path / "built.py").unlink()
    committed(project)
    project.edit([5, -60, -3])
    project.git("commit", "-qam", "change")
    project.write("built.py", "")
    commit = project.git("rev-parse", "--short", "HEAD~").strip()
    hint = f"pytest --goldenhash-against={commit} test_it.py::test_it"
    assert hint in project.run().out
    run = project.follow(hint)
    assert (run.check["changes"], "untracked files" in run.out) == ([], True)
    setup = "goldenhash_setup=python -c \"open('built.py', 'w')\""
    assert project.run(f"--goldenhash-against={commit}", "-o", setup).check["changes"] == [CHANGE]


def test_a_long_run_gets_old_values_near_a_late_difference(project):
    project.write(
        "conftest.py", "from pytest_goldenhash._baseline import store\nstore.MAX_BASELINE = 9000"
    )
    project.tests("""
        def test_it(goldenhash):
            run = lambda seed: ({"hp": t + (t >= int(os.environ["AT"]))} for t in range(2001))
            goldenhash.check_simulation(run, ticks=2000)
    """)
    project.run("--golden-capture", AT="9999")
    check = project.run(NO_CHILDREN, AT="1701").check
    (change,) = check["changes"]
    assert (check["tick"], change["now"] - change["was"]) == (1701, 1)
    assert 1701 <= change["was"] < 1760


FAMILY = """
    @pytest.mark.parametrize("center", [(0, 0), (1, 0)])
    @pytest.mark.parametrize("seed", range(10))
    def test_it(goldenhash, seed, center, request):
        if request.config.option.goldenhash_child:
            open(f"child-{seed}-{center[0]}", "w").close()
        goldenhash.check_world(World, name="`w`|<b>", seed=seed, center=center, radius=1)
"""


@pytest.mark.slow
def test_values_of_one_test_that_vary_for_different_reasons_each_get_their_own(project):
    project.tests("""
        import time
        @pytest.mark.parametrize("source", ["time", "random"])
        def test_it(goldenhash, source):
            goldenhash.check_value(time.time() if source == "time" else random.random())
    """)
    run = project.run("--golden-capture")
    factors = {check["name"]: [c["factor"] for c in check["causes"]] for check in run.checks}
    assert factors == {"test_it[time]": ["clock"], "test_it[random]": ["global-rng"]}
    assert "fails in the same way" not in run.out


def test_a_family_is_given_in_full_and_diagnosed_once(project):
    project.tests(FAMILY)
    project.capture(NO_CHILDREN)  # So that the only children are those of the diagnosis.
    project.edit([5, -60, -3])
    reports = "--junitxml=junit.xml", "--goldenhash-report=r.md"
    run = project.run("--goldenhash-budget=120", *reports, GITHUB_ACTIONS="true")
    assert [check["changes"] for check in run.checks] == [[CHANGE]] * 20
    assert len(list(project.path.glob("child-*"))) == 1
    lines = run.out.splitlines()
    summary = [line for line in lines if line.startswith("MISMATCH") and "[seed" in line]
    assert (len(set(summary)), len(lines) < 150) == (20, True)
    assert summary[-1].endswith("[seed 9, center 1,0, radius 1]")
    assert sum(line.startswith("::error") for line in lines) == 1
    assert (project.path / "junit.xml").read_text("utf-8").count("if intended") >= 20
    markdown = (project.path / "r.md").read_text("utf-8")
    outside_code = re.sub(r"(?s)(`+).*?(?<!`)\1(?!`)", "", markdown)
    assert (markdown.count("if intended"), "<b>" in outside_code) == (1, False)


@pytest.mark.slow
def test_annotations_and_markdown_stay_within_githubs_limits(project):
    tests = (
        f"def test_{n}(goldenhash):\n"
        "    goldenhash.check_value({c * 300: os.getenv('D') for c in 'é%abcdefg'})\n"
        for n in range(30)
    )
    project.tests("".join(tests))
    project.capture()
    run = project.run(NO_CHILDREN, "--goldenhash-report=r.md", D="x", GITHUB_ACTIONS="true")
    messages = [line.split("::", 2)[2] for line in run.out.splitlines() if line[:7] == "::error"]
    assert (len(messages), max(map(len, messages)) <= 4096) == (10, True)
    assert "And 20 more" in messages[-1]
    assert (project.path / "r.md").stat().st_size < 65_536


@pytest.mark.parametrize("gitlab", [True, False])
@pytest.mark.slow
def test_attachment_paths_suit_the_ci(project, gitlab):
    project.world()
    project.capture()
    project.edit([5, -60, -3])
    env = {"GITLAB_CI": "true", "CI_PROJECT_DIR": str(project.path)} if gitlab else {}
    project.run("--junitxml=junit.xml", "-o", "junit_logging=system-out", **env)
    start = "golden" if gitlab else project.golden
    assert f"[[ATTACHMENT|{start}" in (project.path / "junit.xml").read_text("utf-8")


def test_the_reports_of_a_run_that_failed_before_a_check_do_not_say_only_that_all_passed(project):
    project.tests("""
        def test_a(goldenhash): goldenhash.check_value(1)
        def test_b(goldenhash): goldenhash.check_value(1 / 0)
    """)
    reports = [project.path / name for name in ("r.md", "r.html")]
    project.run("--golden-capture", *(f"--goldenhash-report={r}" for r in reports))
    for report in reports:
        assert "goldenhash: pytest failed outside the checks" in report.read_text("utf-8")


def test_a_stale_baseline_fails_the_run_if_asked(project):
    project.world('name="w", radius=1')
    project.capture()
    assert project.run("--goldenhash-stale=fail").ret == 0
    project.world('name="w", radius=0')
    assert project.capture().ret == 0
    reports = [project.path / name for name in ("r.md", "r.html")]
    run = project.run("--goldenhash-stale=fail", *(f"--goldenhash-report={r}" for r in reports))
    assert (run.ret, "1 failed, 1 passed" in run.out, len(project.files())) == (1, True, 2)
    for report in reports:
        assert "failed for 1 stale baseline; 1 check passed" in report.read_text("utf-8")
        assert "no test uses it: golden/w-" in report.read_text("utf-8")
    run = project.run("--goldenhash-stale=fail", "-k", "world")
    assert (run.ret, "were not looked for" in run.out) == (0, True)
    assert project.run("--goldenhash-stale=fail", "--goldenhash-prune").ret == 0
