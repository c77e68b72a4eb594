"""The manual is followed, and its tables are compared with the code.

`follow` goes through the fenced blocks of a page, from the top, in an empty project:

- A block whose opening line has a file's name after its language is saved as that file.
- In a `diff` block, each `-` line's text is replaced by the next line's, wherever it was saved.
- In a `console` block, each `$` line is run, and its output must hold the lines below it, in
  that order. `...` stands for any text.
"""

import inspect
import json
import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

import pytest

import pytest_goldenhash
from pytest_goldenhash import GoldenHash
from pytest_goldenhash._cli import main
from pytest_goldenhash._result import Status
from tests.needs import need
from tests.project import NO_CHILDREN

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")),
]
FOLLOWED = [
    "README.md",
    "docs/tutorial/first-baseline.md",
    "docs/how-to/pack.md",
    "docs/how-to/simulation.md",
    "docs/how-to/numbers-and-files.md",
    "docs/how-to/refactoring.md",
    "docs/how-to/migrate.md",
    "docs/how-to/ship.md",
]
# These need more than their page gives. The first is in tests/sources/saved/test_workflow.py.
TESTED_APART = [
    "docs/how-to/minecraft.md",
    "docs/how-to/optional.md",
    "docs/how-to/other-languages.md",
]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def fences(page):
    """Return the language, the file name (or "") and the body of each fenced block."""
    return re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [body for its_language, _, body in fences(page) if its_language == language]


def saved_as(page, name):
    return next(body for _, its_name, body in fences(page) if its_name == name)


def section(page, title):
    """Return the text below a heading, up to the next heading."""
    return re.split(r"\n#+ ", re.split(rf"(?m)^#+ {title}\n", text(page))[1])[0]


def first_column(table):
    """Return the code spans in the first cell of each row."""
    cells = re.findall(r"^\|(.*?)\|", table, re.MULTILINE)
    return {span for cell in cells for span in re.findall(r"`(.+?)`", cell)}


def follow(page, project):
    saved = []
    for language, name, body in fences(page):
        if name:
            saved.append(project.write(name, body))
        elif language == "diff":
            apply_diff(body, saved)
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", body, re.MULTILINE):
                type_command(project, command, shown)


def apply_diff(diff, paths):
    lines = [line[1:] for line in diff.splitlines()]
    for old, new in zip(lines[::2], lines[1::2], strict=True):
        (path,) = [path for path in paths if old in path.read_text("utf-8")]
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def type_command(project, command, shown):
    program, *args = shlex.split(command)
    if program == "git":
        project.git(*args)
        return
    command, _, output = command.partition(" > ")
    run = project.follow(command)
    if output:
        project.write(output, run.out)
    lines = [re.escape(line).replace(re.escape("..."), ".*") for line in shown.splitlines()]
    assert re.search("(?s:.*?)".join(f"{line}$" for line in lines), run.out, re.MULTILINE), shown
    assert run.ret == int(shown.startswith(("MISMATCH", "UNSTABLE")))


def test_the_readme_can_be_followed(project):
    follow("README.md", project)


@pytest.mark.slow
@pytest.mark.parametrize("page", FOLLOWED[1:])
def test_the_page_can_be_followed(project, page):
    follow(page, project)


@pytest.mark.slow
def test_the_guide_to_other_languages_can_be_followed(project):
    need(shutil.which("node"), "node")
    follow("docs/how-to/other-languages.md", project)


def test_following_fails_on_output_that_is_not_printed(project):
    with pytest.raises(AssertionError, match="goldenhash 99"):
        type_command(project, "goldenhash --version", "goldenhash 99\n")


@pytest.mark.parametrize("page", PAGES)
def test_no_example_is_left_untested(page):
    for language, name, _ in fences(page):
        if language not in ("", "text", "sh", "yaml"):
            assert page in FOLLOWED + TESTED_APART
            assert name or language in ("diff", "console")
        if name:  # A reader does not see a block's opening line.
            assert f"{Path(name).name}`" in text(page)


def test_the_optional_fixture_skips_only_without_the_plugin(project):
    project.write("conftest.py", saved_as("docs/how-to/optional.md", "conftest.py"))
    project.write("test_it.py", "def test_it(goldenhash):\n    goldenhash.check_value(1)")
    assert project.run(NO_CHILDREN).statuses == ["missing"]
    project.plugins.clear()
    assert "1 skipped" in project.call("pytest").out
    assert project.call("pytest", "--goldenhash-stale=fail").ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.slow
def test_the_recipe_for_two_state_logs_finds_the_first_tick_and_fields(project):
    project.write("test_logs.py", saved_as("docs/how-to/other-languages.md", "test_logs.py"))
    states = [{"hp": 9, "units": [{"x": tick / 2}]} for tick in range(40)]
    lines = list(map(json.dumps, states))
    project.write("host.jsonl", "\n".join(lines))
    guest = "\ufeff" + "\r\n\r\n".join(lines).replace(".0}", "}")
    (project.path / "guest.jsonl").write_bytes(guest.encode())
    assert project.run().ret == 0
    project.write("guest.jsonl", "\n".join(lines).replace("8.5", "8.25"))
    assert project.run("--goldenhash-dir=empty").statuses == ["aborted", "mismatch"]
    run = project.run()
    assert (run.ret, run.checks[-1]["tick"], run.checks[-1]["fields"]) == (1, 17, ["units"])
    assert "units[0].x: 8.5 -> 8.25" in run.out
    project.write("guest.jsonl", "\n".join([*lines, lines[0]]))
    assert "the run ends at tick 40, not at tick 39" in project.run().out


def test_ci_runs_the_readmes_test_command():
    assert f"({blocks('README.md', 'sh')[-1].strip()})" in text(".ci/run")


@pytest.fixture
def clone(project):
    shutil.copytree(ROOT / "tests" / "examples", project.path / "tests" / "examples")
    shutil.copytree(ROOT / "golden", project.golden)
    project.write("pytest.ini", "[pytest]\npythonpath = .\n")
    project.write("tests/__init__.py", "")
    return project


def test_the_example_fails_when_its_sea_rises_and_its_json_has_the_documented_keys(clone):
    pack, test = clone.path / "tests/examples/pack.json", "tests/examples/test_overworld.py"
    before, original = clone.files(), pack.read_text()
    assert clone.run(test).statuses == ["match"]
    pack.write_text(original.replace('"sea_level": 62', '"sea_level": 68'))
    run = clone.run(test)
    assert "pack     changed since the capture" in run.out
    assert "air -> water" in run.out
    assert any(name.endswith(".hashes.map.png") for name in clone.files())
    keys = section("docs/reference/reports.md", "JSON").partition("| Conclusion |")[0]
    assert first_column(keys) == {*run.check, "seeds"}
    pack.write_text(original)
    assert clone.run(test).statuses == ["match"]
    assert clone.files() == before


@pytest.mark.slow
def test_the_examples_give_their_baselines_under_every_worker_count(clone):
    run = clone.run("--goldenhash-workers=0,1,2,4")
    assert (run.ret, set(run.statuses)) == (0, {"match"})


def test_the_manual_has_every_option_and_no_other(project):
    pattern = r"--golden(?:hash)?-[a-z]+|goldenhash_[a-z]+(?=[` ])"
    real = set(re.findall(pattern, project.call("pytest", "--help").out))
    assert set(re.findall(pattern, text("docs/reference/options.md"))) == real
    assert {name for page in PAGES for name in re.findall(pattern, text(page))} == real


def test_the_manual_has_every_command_with_its_options(capsys):
    def help_of(*words):
        with pytest.raises(SystemExit):
            main([*words, "--help"])
        return capsys.readouterr().out

    def options(words):
        return set(re.findall(r"(?<![\w-])--[a-z]+", words)) - {"--help"}

    paragraphs = section("docs/reference/options.md", "Commands").split("**`goldenhash ")[1:]
    documented = {paragraph.split()[0]: options(paragraph) for paragraph in paragraphs}
    commands = re.search(r"\{(.+?)\}", help_of())[1].split(",")
    assert documented == {command: options(help_of(command)) for command in commands}


def arguments(function):
    """Return the parameters as the manual's tables spell them."""
    parameters = inspect.signature(function).parameters.values()
    return {p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in parameters}


@pytest.mark.parametrize(
    ("method", "titles"),
    [
        ("check_world", ["Shared arguments", "Worlds"]),
        ("check_simulation", ["Shared arguments", "Simulations"]),
        ("check_function", ["Shared arguments", "Functions and values"]),
        ("check_value", ["Shared arguments"]),
        ("check_seeds", ["Seeds"]),
    ],
)
def test_the_tables_have_each_argument_of_a_check_with_its_default(method, titles):
    tables = "".join(section("docs/reference/checks.md", title) for title in titles)
    if method == "check_value":
        tables = tables.partition("All but `check_value`")[0]
    real = {each for each in arguments(getattr(GoldenHash, method)) if "=" in each}
    assert first_column(tables) == real


@pytest.mark.parametrize(
    ("name", "page", "title"),
    [
        ("program", "docs/reference/programs.md", "Programs"),
        ("saved_world", "docs/reference/saved-worlds.md", "Saved Minecraft worlds"),
    ],
)
def test_the_tables_have_each_argument_of_a_make(name, page, title):
    assert first_column(section(page, title)) == arguments(getattr(pytest_goldenhash, name))


def test_the_manual_has_every_outcome():
    assert first_column(section("docs/reference/baselines.md", "Outcomes")) == {*get_args(Status)}


def test_every_public_name_loads():
    assert all(callable(getattr(pytest_goldenhash, name)) for name in pytest_goldenhash.__all__)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.+)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text("README.md")] == []


def test_the_modules_that_the_page_for_developers_names_exist():
    paths = re.findall(r"`(_\w+/[\w/.]+)`", text("docs/development.md"))
    assert paths
    assert [path for path in paths if not (ROOT / "pytest_goldenhash" / path).exists()] == []
