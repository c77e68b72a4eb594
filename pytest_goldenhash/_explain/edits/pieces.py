"""Cuts a file's text into the pieces that a diff compares: lines, or the values of a data file."""

import ast
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from .keys import PARSERS

COMPILED = {".c", ".cc", ".cpp", ".cs", ".go", ".h", ".hpp", ".java", ".kt", ".rs", ".scala", ".ts"}
_COMMENTS = {
    **dict.fromkeys([".py", ".toml", ".yaml", ".yml"], r"(?<!\S)#"),
    **dict.fromkeys([*COMPILED, ".js", ".cjs", ".mjs"], "//"),
    ".lua": "--",
}
_STRING = r"""(?s:"{3}.*?"{3}|'{3}.*?'{3}|`.*?`)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
# One value of a data file with its key and the comma before it, or a bracket.
_VALUE = re.compile(r',?\s*(?:[\]}]|(?:"(?:\\.|[^"\\\n])*"|[^,\[\]{}\n])*[\[{]?)')
_BLOCKS = ast.stmt | ast.excepthandler | ast.match_case


class Piece(NamedTuple):
    text: str
    code: str  # What is left of it without comments.
    owner: str = ""  # In Python: its function, with "()", or else the name that it binds.
    begins: bool = True  # A hunk may be cut before it.


def pieces_of(text: str, suffix: str) -> list[Piece]:
    if suffix in PARSERS:
        return [
            Piece(value, _code(value, suffix).rstrip()) for value in _VALUE.findall(text) if value
        ]
    lines, codes = (io.StringIO(t, newline="").readlines() for t in (text, _code(text, suffix)))
    codes = [code.rstrip() for code in [*codes, ""]] if suffix in _COMMENTS else codes
    pieces = [
        Piece(line, code, "", suffix != ".py") for line, code in zip(lines, codes, strict=False)
    ]
    if suffix == ".py":
        with suppress(SyntaxError, ValueError, RecursionError):
            _outline(ast.parse(text.removeprefix("\ufeff")).body, pieces, "", "")
    return pieces


def _code(text: str, suffix: str) -> str:
    comment = _COMMENTS.get(suffix)
    return re.sub(f"({_STRING})|{comment}[^\r\n]*", r"\1", text) if comment else text


def _outline(body: Iterable[ast.AST], lines: list[Piece], prefix: str, function: str) -> None:
    """Give each line its owner, mark where statements begin, and take docstrings for comments."""
    for node in (node for node in body if isinstance(node, _BLOCKS)):
        inner, owner, decorators = prefix, function, getattr(node, "decorator_list", ())
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            # These may run unseen, or only once, so it counts that they are named.
            is_hidden = re.search("jit|cache|vectorize", "".join(map(ast.unparse, decorators)))
            inner = f"{prefix}{node.name}.<locals>."
            owner = prefix + node.name + ("" if is_hidden else "()")
        elif isinstance(node, ast.ClassDef):
            inner = f"{prefix}{node.name}."
        if isinstance(node, ast.stmt):
            names = (getattr(n, a, "") for n in ast.walk(node) for a in ("id", "asname", "name"))
            label = owner or prefix + next(filter(None, names), "<module>")
            first = min(each.lineno for each in (node, *decorators)) - 1
            is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            is_prose = is_text and not lines[first].text[: node.col_offset].strip()
            for index in range(first, node.end_lineno or 0):
                text, code, *_ = lines[index]
                lines[index] = Piece(text, "" if is_prose else code, label, index == first)
        _outline(ast.iter_child_nodes(node), lines, inner, owner)
