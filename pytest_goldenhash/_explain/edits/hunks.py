"""Cuts a changed file into the smallest parts that can be undone one by one."""

import ast
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from ..._rerun.changed import ChangedFile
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
_LARGEST = 1 << 20  # Bytes. A larger file is undone as a whole.


@dataclass(frozen=True, eq=False)
class Hunk:
    """A stretch of text, the `name` of a file that was renamed, or a `whole` file."""

    file: ChangedFile
    kind: Literal["text", "name", "whole"]
    start: int = 0  # Where it lies in today's text.
    old_start: int = 0
    was: str = ""
    now: str = ""
    owners: tuple[str, ...] = ()  # In Python: what it is part of. A function's name ends in "()".
    is_inert: bool = False  # It changes only comments, docstrings or spacing.

    @property
    def id(self) -> str:
        return f"{self.file.name}:{self.kind}:{self.start}"


class _Piece(NamedTuple):
    text: str
    code: str  # What is left of it without comments.
    owner: str = ""
    begins: bool = True  # A hunk may be cut before it.


def text_of(path: Path | None) -> str | None:
    if path is None or path.is_symlink() or path.stat().st_size > _LARGEST:
        return None
    return None if b"\0" in (data := path.read_bytes()) else data.decode(errors="surrogateescape")


def hunks_of(file: ChangedFile) -> list[Hunk]:
    was, now = text_of(file.old), text_of(file.today)
    renamed = [Hunk(file, "name")] * (file.name != file.old_name)
    if was is None or now is None:
        return renamed + [Hunk(file, "whole")] * file.differs
    found = list(text_hunks(file, was, now))
    return renamed + (found or [Hunk(file, "whole", is_inert=True)] * (was != now))


def undone(text: str, hunks: Collection[Hunk]) -> str:
    """Return today's text with these hunks as they were."""
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.old_start), reverse=True):
        text = text[: hunk.start] + hunk.was + text[hunk.start + len(hunk.now) :]
    return text


def text_hunks(file: ChangedFile, was: str, now: str) -> Iterator[Hunk]:
    suffix = file.new.suffix.lower()
    old, new = _pieces(was, suffix), _pieces(now, suffix)
    # A line matches only within its own function, so that code which moved makes simple hunks.
    shared = {piece.owner for piece in old} & {piece.owner for piece in new}
    spacing = r"^\ufeff|(?<![^,])\s+|\s+$" if suffix in (".json", ".toml") else r"^\ufeff|\r"
    keys = [
        [(p.owner in shared and p.owner, re.sub(spacing, "", p.text)) for p in side]
        for side in (old, new)
    ]
    old_at, new_at = ([*accumulate((len(p.text) for p in side), initial=0)] for side in (old, new))
    matcher = SequenceMatcher(lambda key: not key[1].strip(), keys[0], keys[1], len(new) > 3000)
    for tag, i, i_end, j, j_end in matcher.get_opcodes():
        paired = range(1, i_end - i) if i_end - i == j_end - j else ()
        cuts = [(i + n, j + n) for n in paired if old[i + n].begins and new[j + n].begins]
        for (a, b), (a_end, b_end) in pairwise([(i, j), *cuts, (i_end, j_end)] * (tag != "equal")):
            if keys[0][a:a_end] == keys[1][b:b_end]:
                continue
            before, after = (
                [piece for piece in part if piece.code] for part in (old[a:a_end], new[b:b_end])
            )
            owners = [piece.owner for piece in after if piece.owner]
            # What is gone cannot have run, but it may still be named.
            owners += (
                p.owner if p.owner in shared else p.owner.removesuffix("()")
                for p in before
                if p.owner
            )
            texts = was[old_at[a] : old_at[a_end]], now[new_at[b] : new_at[b_end]]
            is_inert = [piece.code for piece in before] == [piece.code for piece in after]
            yield Hunk(
                file, "text", new_at[b], old_at[a], *texts, (*dict.fromkeys(owners),), is_inert
            )


def _pieces(text: str, suffix: str) -> list[_Piece]:
    def without_comments(text: str) -> str:
        return (
            re.sub(f"({_STRING})|{_COMMENTS[suffix]}[^\r\n]*", r"\1", text)
            if suffix in _COMMENTS
            else text
        )

    if suffix in PARSERS:
        return [
            _Piece(value, without_comments(value).rstrip())
            for value in _VALUE.findall(text)
            if value
        ]
    lines, codes = (
        io.StringIO(each, newline="").readlines() for each in (text, without_comments(text))
    )
    pieces = [
        _Piece(line, code.rstrip() if suffix in _COMMENTS else code, "", suffix != ".py")
        for line, code in zip(lines, [*codes, ""], strict=False)
    ]
    with suppress(SyntaxError, ValueError, RecursionError):
        if suffix == ".py":
            _outline(ast.parse(text.removeprefix("\ufeff")).body, pieces, "", "")
    return pieces


def _outline(body: Sequence[ast.AST], lines: list[_Piece], prefix: str, function: str) -> None:
    """Give each line of Python the function that it lies in, or else the name that it binds."""
    for node in body:
        inner, owner = prefix, function
        if isinstance(node, ast.stmt):
            decorators = getattr(node, "decorator_list", ())
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                # These may run unseen, or only once, so it counts that they are named.
                is_hidden = re.search("jit|cache|vectorize", "".join(map(ast.unparse, decorators)))
                inner, owner = (
                    f"{prefix}{node.name}.<locals>.",
                    prefix + node.name + "()" * (not is_hidden),
                )
            elif isinstance(node, ast.ClassDef):
                inner = f"{prefix}{node.name}."
            bound = (
                getattr(n, part, "") for n in ast.walk(node) for part in ("id", "asname", "name")
            )
            label = owner or prefix + next(filter(None, bound), "<module>")
            is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            first = min(each.lineno for each in (node, *decorators)) - 1
            for index in range(first, node.end_lineno or 0):
                text, code, *_ = lines[index]
                is_dropped = is_prose and not text[: node.col_offset * (index == first)].strip()
                lines[index] = _Piece(text, "" if is_dropped else code, label, index == first)
        blocks = ast.stmt | ast.excepthandler | ast.match_case
        _outline(
            [n for n in ast.iter_child_nodes(node) if isinstance(n, blocks)], lines, inner, owner
        )
