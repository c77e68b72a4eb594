"""Reads a test's source, to tell whether it could ever use a baseline that it left unused."""

import ast
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from .._baseline.model import escape
from .._baseline.seeds import sorted_seeds, spell_seed

_FIXTURE = "goldenhash"
_UNKNOWN = object()  # It stands for an argument that is not written out in the test.
_DEFAULTS = {"seed": 1337, "seeds": [1337], "center": (0, 0), "radius": 8, "every": 1}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.Lambda, ast.FunctionDef, *_COMPREHENSIONS)
Function = ast.FunctionDef | ast.AsyncFunctionDef


def could_use(
    module: bytes, test: list[str], identity: Mapping[str, str], others: Iterable[bytes]
) -> bool:
    """Tell whether any run of the test might use the baseline. In doubt, it might.

    `test` names its classes and its function. `others` holds the files that may define fixtures.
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
    stored = {
        part.id
        for part in inside
        if isinstance(getattr(part, "ctx", None), ast.Store) and isinstance(part, ast.Name)
    }
    hidden = stored | {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
    constants = {name: value for name, value in constants.items() if name not in hidden}
    calls = [
        p
        for p in inside
        if isinstance(p, ast.Call) and ast.unparse(p.func).startswith(f"{_FIXTURE}.check_")
    ]
    if sum(isinstance(part, ast.Name) and part.id == _FIXTURE for part in inside) != len(calls):
        return True  # It hands the fixture to other code.
    own_name, _, number = identity["name"].partition(escape(".".join(test)))
    fitting = [call for call in calls if _fits(call, constants, identity, is_unnamed=not own_name)]
    # A test's second check of one kind and size ends in "#2".
    nth = number.rpartition("#")[2] if "#" in number else "1"
    repeats = any(
        isinstance(part, _LOOPS) and fitting[0] in ast.walk(part) for part in inside if fitting
    )
    return bool(fitting) and (repeats or not nth.isdecimal() or len(fitting) >= int(nth))


def _has_other_ways(test: Function, files: Iterable[bytes]) -> bool:
    """Tell whether a fixture could make checks for the test."""
    takes = {argument.arg for argument in test.args.args}
    functions = (n for file in files for n in ast.walk(ast.parse(file)) if isinstance(n, Function))
    return _FIXTURE not in takes or any(
        _FIXTURE in (argument.arg for argument in function.args.args)
        and "fixture" in "".join(map(ast.unparse, function.decorator_list))
        for function in functions
    )


def _constants(module: ast.Module) -> dict[str, ast.expr]:
    """Return the expressions of the module's names that are bound once."""
    bound = [
        n.id for n in ast.walk(module) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    ]
    found = {ast.unparse(n.targets[0]): n.value for n in module.body if isinstance(n, ast.Assign)}
    return {name: value for name, value in found.items() if bound.count(name) == 1}


def _fits(
    call: ast.Call,
    constants: Mapping[str, ast.expr],
    identity: Mapping[str, str],
    *,
    is_unnamed: bool,
) -> bool:
    """Tell whether nothing that is written out in the call rules the baseline out."""
    if not ast.unparse(call.func).endswith(identity.get("kind", "world")):
        return False
    given = {keyword.arg: _literal(keyword.value, constants) for keyword in call.keywords}
    if None not in given:  # Otherwise ** may give any argument.
        given = _DEFAULTS | {"ticks": _UNKNOWN if "inputs" in given else 1000} | given
        is_named, is_listed = (given.get(key) is not None for key in ("name", "chunks"))
        if not (is_named or is_unnamed) or ("chunks" in identity and not is_listed):
            return False
    known = ((key, value) for key, value in given.items() if key in identity)
    return all(_spelled(str(key), value) in (None, identity[str(key)]) for key, value in known)


def _literal(node: ast.expr, constants: Mapping[str, ast.expr]) -> object:
    node = constants.get(ast.unparse(node), node)
    with suppress(ValueError, TypeError):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "range":
            return range(*map(ast.literal_eval, node.args))
        return ast.literal_eval(node)
    return _UNKNOWN


def _spelled(key: str, value: Any) -> str | None:
    """Return the argument as a header has it. None if it is unknown, or names no file."""
    with suppress(TypeError):
        match key:
            case "name" if isinstance(value, str):
                return escape(value)
            case "seed" | "radius" | "ticks" | "every":
                return spell_seed(value)
            case "center":
                return ",".join(map(str, value))
            case "seeds":
                return " ".join(map(spell_seed, sorted_seeds(value)))
    return None
