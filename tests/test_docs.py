"""The manual is run, not just read."""

import inspect
import json
import re
import shutil
from pathlib import Path

import pytest

import pytest_goldenhash
from pytest_goldenhash import GoldenHash
from tests.integration.test_old_side import committed

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


@pytest.fixture
def clone(project):
    shutil.copytree(ROOT / "tests" / "examples", project.path / "tests" / "examples")
    shutil.copytree(ROOT / "golden", project.golden)
    project.write("pytest.ini", "[pytest]\npythonpath = .\n")
    project.write("tests/__init__.py", "")
    return project


@pytest.mark.slow
def test_the_readmes_code_captures_and_verifies_on_a_cluster_too(project):
    project.write("test_readme.py", blocks("README.md")[0])
    project.capture()
    assert list(project.files()) == ["hills-s1337-c0x0-r8.hashes"]
    project.write("test_readme.py", blocks("README.md")[0] + blocks("docs/worlds.md")[0])
    assert project.run().statuses == ["match", "match"]


def test_the_readmes_edits_are_listed_and_then_proved_as_it_shows(project):
    code, diff = blocks("README.md")[0], blocks("README.md", "diff")[0].splitlines()
    project.write("test_hills.py", code)
    project.capture()
    committed(project)
    for old, new in zip(diff[::2], diff[1::2], strict=True):
        code = code.replace(old[1:], new[1:])
    project.write("test_hills.py", code)
    run = project.run()
    assert len(run.check["edits"]) == 3
    run = project.follow(run.after("to prove"))
    assert [
        line for line in blocks("README.md", "text")[0].splitlines() if line not in run.out
    ] == []


@pytest.mark.slow
def test_the_examples_of_other_peoples_code_match_and_then_fail_with_the_right_path(project):
    pages = ("docs/simulations.md", "docs/objects.md", "docs/functions.md")
    examples = [block for page in pages for block in blocks(page)]
    for number, block in enumerate(examples):
        project.write(f"test_page_{number}.py", block)
    project.capture()
    assert f"{len(examples)} passed" in project.run(PYTHONHASHSEED="7").out
    edits = {
        "Health(9)": ("Health(9 - (n == 2))", "hp: 9 -> 8"),
        '"reward": reward': ('"reward": reward / 2', "reward: 1.0 -> 0.5"),
        "rng.randint(3, 9)": ("rng.randint(3, 9) + 1", "rooms[0].width: "),
    }
    for number, block in enumerate(examples):
        for old, (new, _) in edits.items():
            block = block.replace(old, new)
        project.write(f"test_page_{number}.py", block)
    run = project.run()
    assert run.statuses.count("mismatch") == len(edits)
    assert all(path in run.out for _, path in edits.values())


def test_ci_runs_the_readmes_test_command():
    assert f"({blocks('README.md', 'sh')[1].strip()})" in text(".ci/run")


def test_the_example_fails_when_its_pack_changes_as_the_manual_says(clone):
    old, new = re.search(r"change `(.+)` to `(.+)`", text("docs/worlds.md")).groups()
    pack, test = clone.path / "tests/examples/pack.json", "tests/examples/test_overworld.py"
    before, original = clone.files(), pack.read_text()
    assert clone.run(test).statuses == ["match"]
    pack.write_text(original.replace(old, new))
    run = clone.run(test, "--goldenhash-report=report.html")
    assert "pack     changed since the capture" in run.out
    assert "air -> water" in run.out
    assert "overworld-s1337-c0x0-r8.hashes.map.png" in clone.files()
    (documented,) = json.loads(blocks("docs/ci.md", "json")[0])["checks"]
    assert list(run.check) == list(documented)
    pack.write_text(original)
    assert clone.run(test).statuses == ["match"]
    assert clone.files() == before


@pytest.mark.slow
def test_the_examples_give_their_baselines_under_every_worker_count(clone):
    run = clone.run("--goldenhash-workers=0,1,2,4")
    assert (run.ret, run.statuses) == (0, ["match"] * 3)


def test_the_manual_has_every_option_and_no_other(project):
    pattern = r"--golden(?:hash)?-[a-z]+|goldenhash_[a-z]+(?=[` ])"
    real = set(re.findall(pattern, project.call("pytest", "--help").out))
    assert set(re.findall(pattern, text("docs/ci.md"))) == real
    assert {name for page in PAGES for name in re.findall(pattern, text(page))} == real


@pytest.mark.parametrize("name", [name for name in vars(GoldenHash) if name.startswith("check_")])
def test_the_manual_has_each_signature(name):
    manual = " ".join("".join(map(text, PAGES)).split())
    first, *rest = list(inspect.signature(getattr(GoldenHash, name)).parameters.values())[1:]
    listed = re.search(rf"goldenhash\.{name}\({first.name}, \*, (.*?)\) ->", manual)[1]
    assert set(re.split(r", (?=\w+=)", listed)) == {f"{p.name}={p.default}" for p in rest}


def test_every_public_name_loads():
    assert all(callable(getattr(pytest_goldenhash, name)) for name in pytest_goldenhash.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.+)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
