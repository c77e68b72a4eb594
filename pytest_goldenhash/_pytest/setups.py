"""Knows whether anything that the user set up is live. No child may run a test while it is."""

import ast
import inspect
import linecache
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import takewhile
from traceback import walk_stack
from typing import Any

import pytest

from .._runtimes.pins.frames import installed_as, is_watched

HARNESS = ("_pytest", "xdist", "pytest_goldenhash")
_WRAPPING_THE_USERS = ("_xunit", "_unittest")  # pytest's fixtures for setup_method and the like.


def any_holds_something(fixtures: Iterable[pytest.FixtureDef[Any]]) -> bool:
    return any(map(_may_hold_something, fixtures))


def is_within_a_setup(item: pytest.Item, fixtures: Iterable[pytest.FixtureDef[Any]]) -> bool:
    """Tell whether the caller runs within a fixture's life, a `with`, or a `try`/`finally`."""
    arguments = getattr(getattr(item, "_fixtureinfo", None), "argnames", ())
    if any_holds_something(fixtures) or "request" in arguments:
        return True  # With `request`, the test can add finalizers of its own.
    stack = takewhile(
        lambda at: at[0].f_globals.get("__package__") != "pluggy", walk_stack(sys._getframe())
    )
    lines = ((frame.f_code.co_filename, line) for frame, line in stack)
    return any(line in part for file, line in lines if is_watched(file) for part in _guarded(file))


def _may_hold_something(fixture: pytest.FixtureDef[Any]) -> bool:
    function = inspect.unwrap(fixture.func)
    if getattr(function, "__module__", "").partition(".")[0] in HARNESS:
        return fixture.argname.startswith(_WRAPPING_THE_USERS)
    # Many plugins give every test a fixture that only returns a value.
    is_plugins = installed_as(getattr(getattr(function, "__code__", None), "co_filename", ""))
    yields = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    return yields or not (is_plugins and getattr(fixture, "_autouse", False))


@cache
def _guarded(file: str) -> list[range]:
    """Return the lines of each block whose end undoes something, as a fixture's teardown does."""
    blocks: list[ast.stmt] = []
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            if isinstance(node, ast.With | ast.AsyncWith):
                called = (ast.unparse(item.context_expr).partition("(")[0] for item in node.items)
                blocks += [node] * any(not name.endswith("raises") for name in called)
            elif isinstance(node, ast.Try | ast.TryStar) and node.finalbody:
                blocks.append(node)
    return [range(node.lineno, (node.end_lineno or 0) + 1) for node in blocks]
