"""Reads a test's source, to tell whether it could ever use a baseline that it left unused."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeGuard

from .._baseline.baseline import escape
from .._check import sources
from .._check.options import Options

_FIXTURE = "goldenhash"
_UNKNOWN = object()  # It stands for an argument that is not written out in the test.
# These arguments decide the baseline's file name.
_PLACING = {"seed", "seeds", "center", "radius", "chunks", "cover", "ticks", "every"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FUNCTIONS = (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While, *_FUNCTIONS, *_COMPREHENSIONS)
Function = ast.FunctionDef | ast.AsyncFunctionDef


def could_use(
    module: bytes, test: list[str], identity: Mapping[str, str], others: Iterable[bytes]
) -> bool:
    """Tell from a test's source whether it might use the baseline that `identity` describes.

    The answer is True when in doubt. `identity` has that baseline's name, kind, seed etc. `module`
    is the source of the test's file, `test` names its classes and its function, and `others` holds
    the source of files that may define fixtures.
    """
    try:
        node: Any = ast.parse(module)
        constants = _constants(node)
        for name in test:
            node = next(each for each in node.body[::-1] if getattr(each, "name", None) == name)
        if _has_other_ways(node, (module, *others)):
            return True
    except (SyntaxError, ValueError, StopIteration):  # It may be inherited or generated.
        return True
    inside = [part for statement in node.body for part in ast.walk(statement)]
    calls = list(filter(_is_check, inside))
    if sum(isinstance(part, ast.Name) and part.id == _FIXTURE for part in inside) != len(calls):
        return True  # It hands the fixture to other code.
    own_name, _, ending = identity["name"].partition(escape(".".join(test)))
    fitting = [call for call in calls if _fits(call, constants, identity, is_unnamed=not own_name)]
    looped = {each for part in inside if isinstance(part, _LOOPS) for each in ast.walk(part)}
    # A test's second check of one kind and size ends in "#2".
    needed = int(nth[1]) if (nth := re.search(r"#(\d+)$", ending)) else 1
    return len(fitting) >= needed or not looped.isdisjoint(fitting)


def _is_check(node: ast.AST) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and ast.unparse(node.func).startswith(f"{_FIXTURE}.check_")


def _has_other_ways(test: Function, files: Iterable[bytes]) -> bool:
    """Tell whether the test could make checks that its own body does not show.

    That is so if it has no `goldenhash` parameter, or if a fixture in the source `files` has one.
    """
    takes = {argument.arg for argument in test.args.args}
    functions = (n for file in files for n in ast.walk(ast.parse(file)) if isinstance(n, Function))
    return _FIXTURE not in takes or any(
        _FIXTURE in (argument.arg for argument in function.args.args)
        and "fixture" in "".join(map(ast.unparse, function.decorator_list))
        for function in functions
    )


def _constants(module: ast.Module) -> dict[str, ast.expr]:
    """Map each name that the module binds only once, at top level, to its expression."""
    bound = Counter(
        node.arg if isinstance(node, ast.arg) else node.id
        for node in ast.walk(module)
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and type(node.ctx) is ast.Store)
    )
    found = {ast.unparse(n.targets[0]): n.value for n in module.body if isinstance(n, ast.Assign)}
    return {name: value for name, value in found.items() if bound[name] == 1}


def _fits(
    call: ast.Call,
    constants: Mapping[str, ast.expr],
    identity: Mapping[str, str],
    *,
    is_unnamed: bool,
) -> bool:
    """Tell whether a `check_` call's literal arguments could lead to a given baseline.

    `identity` is that baseline's header, and `is_unnamed` means that it is named after its test.
    `constants` resolves arguments that are module-level names. The answer is True when in doubt.
    """
    kind = identity.get("kind", "world")
    if not ast.unparse(call.func).endswith(kind):
        return False
    given: Any = {keyword.arg: _literal(keyword.value, constants) for keyword in call.keywords}
    if None in given:  # With **, any argument may be given.
        return True
    name = given.get("name")
    if (name is None and not is_unnamed) or (
        type(name) is str and escape(name) != identity["name"]
    ):
        return False
    if kind == "value" or _UNKNOWN in (given.get("chunks"), given.get("cover")):
        return True
    free = {key for key in given if given[key] is _UNKNOWN}
    if "inputs" in given and "ticks" not in given:  # A list of inputs sets the length.
        free.add("ticks")
    known = {key: given[key] for key in given.keys() & _PLACING - free}
    with suppress(TypeError, ValueError):
        made = getattr(sources, kind)(print, Options(**known)).identity()
        return all(made.get(key) == identity.get(key) for key in _PLACING - free)
    return True


def _literal(node: ast.expr, constants: Mapping[str, ast.expr]) -> object:
    """Return the value of a literal, a `range` or a module's constant, or else `_UNKNOWN`."""
    node = constants.get(ast.unparse(node), node)
    with suppress(ValueError, TypeError):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "range":
            return range(*map(ast.literal_eval, node.args))
        return ast.literal_eval(node)
    return _UNKNOWN
