"""Stressing a module of the corpus, and marking what comes back.

Each module of `corpus/` holds faulty checks and innocent look-alikes. A faulty test's docstring
gives the factors ("Blames order, clock.") and any words of the evidence ("Says …."). The lines that
must be named, and no others, end in a comment that is the factor's name; they belong to the next
test that ends below them.
"""

import ast
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CORPUS = Path(__file__).parent / "corpus"
MODULE = "test_case.py"


@dataclass(frozen=True)
class Expected:
    sites: dict[str, set[str]]  # By factor; empty for an innocent check.
    phrases: list[str]


def expectations(source):
    lines, found, start = source.splitlines(), {}, 0
    for node in ast.parse(source).body:
        if not (isinstance(node, ast.FunctionDef) and node.name.startswith("test_")):
            continue
        text = ast.get_docstring(node) or ""
        blamed = re.match(r"Blames (.*?)\.", text)
        sites = {
            factor: {
                f"{MODULE}:{index + 1}"
                for index in range(start, node.end_lineno)
                if lines[index].endswith(f"# {factor}")
            }
            for factor in (blamed[1].split(", ") if blamed else ())
        }
        if any(argument.arg == "goldenhash" for argument in node.args.args):
            found[node.name] = Expected(sites, re.findall(r"Says (.*?)\.(?= Says|$)", text))
        start = node.end_lineno
    return found


def run_pytest(folder, *arguments):
    """Run pytest with this plugin only. Returns the process and its checks, by test name."""
    report = folder / "checks.json"
    report.unlink(missing_ok=True)
    (folder / "pytest.ini").write_text("[pytest]\n")
    plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_goldenhash.plugin"}
    # Without bytecode, compiling pytest and numpy takes longer than the experiments do.
    plugins["PYTHONDONTWRITEBYTECODE"] = ""
    process = subprocess.run(
        [sys.executable, "-m", "pytest", f"--goldenhash-json={report}", *arguments],
        cwd=folder,
        env=os.environ | plugins,
        capture_output=True,
        text=True,
    )
    assert report.exists(), process.stdout + process.stderr
    checks = json.loads(report.read_text(encoding="utf-8"))["checks"]
    return process, {check["nodeid"].partition("::")[2]: check for check in checks}


def grade(module, folder, tests=()):
    """For each check (or each of `tests`): whether it is faulty, and what is wrong, if anything."""
    source = (CORPUS / f"{module}.py").read_text(encoding="utf-8")
    (folder / MODULE).write_text(source, encoding="utf-8")
    selection = [f"{MODULE}::{test}" for test in tests]
    _, checks = run_pytest(folder, "--goldenhash-stress", "--golden-capture", *selection)
    return {
        name: (bool(expected.sites), complaint(expected, checks[name]))
        for name, expected in expectations(source).items()
        if name in tests or not tests
    }


def complaint(expected, check):
    status = "unstable" if expected.sites else "captured"
    sites = {cause["factor"]: set(cause["sites"]) for cause in check["causes"]}
    evidence = " ".join(cause["evidence"] for cause in check["causes"])
    if check["status"] != status or sites != expected.sites:
        return f"wanted {status} {expected.sites}, got {check['status']} {sites}: {evidence}"
    if missing := [phrase for phrase in expected.phrases if phrase not in evidence]:
        return f"{missing} not in: {evidence}"
    return ""
