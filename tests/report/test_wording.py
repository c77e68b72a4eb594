"""Every remark that the source can make has a sentence, and every sentence is used."""

import ast
import tomllib
from pathlib import Path

import pytest_goldenhash
from pytest_goldenhash._report.remarks import templates

PACKAGE = Path(pytest_goldenhash.__file__).parent
NODES = [n for file in PACKAGE.rglob("*.py") for n in ast.walk(ast.parse(file.read_bytes()))]
TOPIC_IS_ARGUMENT = {"remark": 0, "untried": 1}


def choices(node):
    if isinstance(node, ast.IfExp):
        return choices(node.body) + choices(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) else []


def test_every_topic_has_a_sentence():
    calls = [
        n for n in NODES if isinstance(n, ast.Call) and ast.unparse(n.func) in TOPIC_IS_ARGUMENT
    ]
    topics = {t for call in calls for t in choices(call.args[TOPIC_IS_ARGUMENT[call.func.id]])}
    assert len(topics) > 50
    assert topics - templates().keys() == set()


def test_every_sentence_is_used_and_stands_once():
    assert templates().keys() - {n.value for n in NODES if isinstance(n, ast.Constant)} == set()
    files = [tomllib.loads(file.read_text("utf-8")) for file in PACKAGE.glob("_report/wording/*")]
    assert sum(len(table) for file in files for table in file.values()) == len(templates())
