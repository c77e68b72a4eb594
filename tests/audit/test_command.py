"""`goldenhash audit` as a user meets it: paths, formats, comments and exit codes."""

import io
import json
import os
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_goldenhash import _cli
from pytest_goldenhash._audit import discovery
from pytest_goldenhash._audit.auditor import audit
from pytest_goldenhash._audit.catalog import HAZARDS, PARSE_ERROR, UNREADABLE
from pytest_goldenhash._report.audit_report import as_json, as_markdown

CRITICAL = "import random\nx = random.random()\n"
WARNING = "import math\nx = math.sin(1)\n"
DOCS = Path(__file__).parents[2] / "docs/reference/audit.md"


def main(*argv):
    return _cli.main(["audit", *argv])


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def findings(capsys):
    def run(*paths):
        status = main("--format=json", *paths or ["."])
        found = json.loads(capsys.readouterr().out)["findings"]
        return status, [(each["path"], each["line"], each["rule"]) for each in found]

    return run


@pytest.mark.parametrize(("source", "status"), [("", 0), (WARNING, 0), (CRITICAL, 1)])
def test_only_a_critical_finding_fails(source, status):
    write("sim.py", source)
    assert main("sim.py") == status


def test_json_has_exactly_the_documented_keys(capsys):
    write("pack/sim.py", CRITICAL)
    main("pack", "--format=json")
    finding = {
        "rule": "global-rng",
        "category": "random",
        "severity": "critical",
        "path": "pack/sim.py",
        "line": 2,
        "message": "`random.random` draws from the process-wide generator.",
    }
    assert json.loads(capsys.readouterr().out) == {"findings": [finding]}


def test_markdown_ranks_critical_rules_first_and_calls_only_the_others_clean(capsys):
    write("a.py", WARNING + "y = math.cos(1)\n")
    write("b.py", CRITICAL + "def step(): ...\n")
    main(".")
    _, *parts = re.split(r"^## (.*)\n", capsys.readouterr().out, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert "Files analysed: 2\n- Issues found: 3 (1 critical, 2 warnings)" in sections["Summary"]
    for expected in "`b.py:2`", "**Risk:**", "**Fix:**", "x = random.random()", "x = rng.random()":
        assert expected in sections["Critical issues"]
    for expected in "`a.py:2`", "`a.py:3`", "**Risk:**", "**Fix:**":
        assert expected in sections["Warnings"]
    clean = set(re.findall(r"\(`([a-z-]+)`\)", sections["Patterns verified clean"]))
    assert {rule.name for rule in HAZARDS} - clean == {"global-rng", "platform-math"}
    assert re.search(r"1\. `global-rng`.*\n2\. `platform-math`", sections["Recommendations"])


def test_external_state_is_not_called_clean_when_no_step_was_recognised(capsys):
    write("sim.py", "import time\ndef turn(world):\n    world.now = time.time()\n")
    main(".")
    report = capsys.readouterr().out
    assert "External state was not checked" in report
    assert "No clock" not in report


def test_source_stays_text_in_the_report():
    source = 'import random\nx = random.choice("""\n```\n<b>\x1b""")\ny = list({"`<i>", "b"})\n'
    report = as_markdown(audit([discovery.parse(Path("a`<u>\n# b.py"), source.encode())]))
    assert '````python\nx = random.choice("""\n```\n<b>\\x1b""")\n````' in report
    assert "`` a`<u>\\n# b.py:2 ``" in report
    assert """set `{"'<i>", "b"}` is""" in report


def test_a_console_that_lacks_a_character_still_gets_the_report(monkeypatch):
    write("sim.py", "import random\n雪 = random.random()\n")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert _cli.main(["audit", "sim.py"]) == 1
    assert rb"\u96ea = rng.random()" in sys.stdout.buffer.getvalue()


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("random.random()  # goldenhash: ignore[global-rng]\nrandom.random()", [3]),
        ("random.random()  # noqa  #GoldenHash:ignore[clock, Global-RNG] cosmetic", []),
        ("x = f(\n    random.random(),\n)  # goldenhash: ignore[global-rng]", []),
        ("random.random()  # goldenhash: ignore[set-order]", [2]),
        ("random.random()  # goldenhash: ignore", [2]),
        ("random.random(), '# goldenhash: ignore[global-rng]'", [2]),
        ("if random.random():\n    pass  # goldenhash: ignore[global-rng]", [2]),
        ("match random.random():\n  case 1:\n    pass  # goldenhash: ignore[global-rng]", [2]),
        ("if random.random():  # goldenhash: ignore[global-rng]\n    random.random()", [3]),
    ],
)
def test_a_comment_silences_its_rule_in_its_statement(findings, source, lines):
    write("sim.py", f"import random\n{source}\n")
    assert findings() == (bool(lines), [("sim.py", line, "global-rng") for line in lines])


def test_a_silenced_rule_is_counted_and_not_called_clean(capsys):
    write("sim.py", CRITICAL.rstrip() + "  # goldenhash: ignore[global-rng]")
    assert main(".") == 0
    report = capsys.readouterr().out
    assert "Silenced by comments: 1" in report
    assert "global-rng" not in report


@pytest.mark.parametrize(
    "data",
    [
        ("# é\n" + CRITICAL).encode("utf-8-sig"),
        ("# é\n" + CRITICAL).replace("\n", "\r\n").encode(),
        ("# é\n" + CRITICAL).replace("\n", "\r").encode(),
        ("# coding: latin-1\n" + CRITICAL.replace("x", "é")).encode("latin-1"),
        ("'\\d\u2028' \f\n" + CRITICAL).encode(),
    ],
)
@pytest.mark.filterwarnings("error")
def test_source_is_decoded_as_python_decodes_it(data):
    [finding] = audit([discovery.parse(Path("sim.py"), data)]).findings
    assert (finding.line, finding.before[1:]) == (3, " = random.random()")


@pytest.mark.parametrize(
    "content",
    [
        "def broken(:\n",
        b"x = '\xff'\n",
        b"x\0\n",
        "x = 1".encode("utf-16"),
        "# coding: nonesuch\n",
        "# coding: hex\n",
        "x = " + "1+" * discovery.MAX_DEPTH + "1",
        "x = " + "-" * 50_000 + "1",
        "#" * (discovery.MAX_BYTES + 1),
    ],
    ids=lambda content: ascii(content[:12]),
)
def test_a_file_that_does_not_parse_fails_the_audit_and_the_rest_go_on(findings, content):
    write("a.py", content)
    write("b.py", WARNING)
    assert findings() == (1, [("a.py", 1, "parse-error"), ("b.py", 2, "platform-math")])


def test_nothing_is_called_clean_when_nothing_parsed(capsys):
    write("a.py", "x = 1\ndef broken(:\n")
    main(".")
    report = capsys.readouterr().out
    assert "This audit is incomplete" in report
    assert "`a.py:2`" in report
    assert "## Patterns verified clean\n\nNone." in report


@pytest.mark.parametrize(
    "source",
    [
        "x = " + "1+" * (discovery.MAX_DEPTH - 10) + "1",
        "x = list(a" + ".b()" * (discovery.MAX_DEPTH // 2 - 10) + ")",
        "x = " + "list(" * 150 + "a" + ")" * 150,
        "".join(f"def f{n}(a): return f{n + 1}(a)\n" for n in range(500)),
        "t = 1\n" + "t = (t, t)\n" * 200 + "s = {t}",
        "t = 1\n" + "t = {t: t}\n" * 200 + "s = t or t",
    ],
    ids=["sum", "methods", "calls", "functions", "tuples", "dicts"],
)
def test_deep_source_within_the_limit_is_analysed(findings, source):
    write("sim.py", f"{CRITICAL}{source}\n")
    assert findings() == (1, [("sim.py", 2, "global-rng")])


def test_source_is_never_run():
    write("sim.py", "open('ran', 'w')")
    assert main(".") == 0
    assert os.listdir() == ["sim.py"]


def test_a_walk_skips_environments_and_hidden_folders_unless_they_are_named(findings):
    for folder in "env/lib", ".tox", "lib/site-packages", "src/env":
        write(f"{folder}/sim.py", CRITICAL)
    write("env/pyvenv.cfg", "")
    write("notes.txt", CRITICAL)
    assert findings(".", "src") == (1, [("src/env/sim.py", 2, "global-rng")])
    assert [path for path, *_ in findings(".tox", "notes.txt")[1]] == [".tox/sim.py", "notes.txt"]


@pytest.mark.parametrize(
    ("path", "reason"), [("gone", "no such"), ("", "no such"), (".", "no Python files")]
)
def test_a_path_with_nothing_to_audit_is_misuse(capsys, path, reason):
    assert main(path) == 2
    out, err = capsys.readouterr()
    assert (out, reason in err) == ("", True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and named pipes")
def test_an_unreadable_file_is_reported_with_the_rest(findings):
    os.symlink("gone.py", "a.py")
    os.mkfifo("b.py")
    write("c.py", WARNING)
    unread = [("a.py", 1, "unreadable"), ("b.py", 1, "unreadable")]
    assert findings() == (2, [*unread, ("c.py", 2, "platform-math")])


@settings(max_examples=100, deadline=None)
@given(st.binary(max_size=30) | st.text("xs={}()[],:.* \n#'", max_size=20).map(str.encode))
def test_any_bytes_are_either_analysed_or_reported(data):
    result = audit([discovery.parse(Path("sim.py"), data)])
    rules = [finding["rule"] for finding in json.loads(as_json(result))["findings"]]
    assert bool(result.files) != (rules == ["parse-error"])


def test_the_manual_lists_every_rule_with_its_category():
    rows = re.findall(r"^\| `([a-z-]+)` \| `([a-z-]+)` \|", DOCS.read_text("utf-8"), re.MULTILINE)
    assert rows == [(rule.name, rule.category) for rule in (*HAZARDS, PARSE_ERROR, UNREADABLE)]
