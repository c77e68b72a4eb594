"""Describes what the audit infers of a value (set, float...), and what operations on it give."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from . import api
from .syntax import last_name

Kind = Literal[
    "unknown",
    "int",
    "number",  # an int or a float
    "float",
    "str",
    "set",
    "list",
    "tuple",
    "dict",
    "import",  # something from outside the audited files, by its full `name`
    "result",  # what calling an "import" returned
    "module",
    "class",
    "function",
    "instance",
]


@dataclass(frozen=True)
class Inferred:
    """What the audit knows of a value without running the code: its kind, and its items' kinds.

    `parts` describes the member of a set or list, the key and value of a dict, or a tuple's fields.
    `name` is the full name of an imported thing. `node` is the definition of a function, class or
    module, or the place where a set was made.
    """

    kind: Kind
    parts: tuple[Inferred, ...] = ()
    name: str = ""
    node: ast.AST | None = None

    @property
    def member(self) -> Inferred:
        """What is known of the items that a `for` loop over this value gives."""
        if self.kind == "tuple":
            return join(self.parts)
        if self.parts:
            return self.parts[0]
        return STR if self.kind == "str" else UNKNOWN

    @property
    def entry(self) -> Inferred:
        """What is known of `value[key]`."""
        return self.parts[1] if self.kind == "dict" else self.member

    @property
    def is_numeric(self) -> bool:
        """Whether the value is a number or a tuple of numbers, so hashes alike in every process."""
        if self.kind == "tuple":
            return all(part.is_numeric for part in self.parts)
        return self.kind in ("int", "number", "float")

    @property
    def is_salted(self) -> bool:
        """Whether the value's `hash()` is likely to differ between processes, like a string's."""
        if self.kind in ("tuple", "list"):
            return any(part.is_salted for part in self.parts)
        return self.kind in ("str", "instance", "class", "function")


UNKNOWN, INT, NUMBER = Inferred("unknown"), Inferred("int"), Inferred("number")
FLOAT, STR = Inferred("float"), Inferred("str")
_MAX_FIELDS = 8
_MAX_SIZE = 32


def list_of(member: Inferred) -> Inferred:
    return Inferred("list", (member,))


def set_of(member: Inferred, made: ast.AST) -> Inferred:
    return Inferred("set", (member,), node=made)


def tuple_of(fields: Iterable[Inferred]) -> Inferred:
    parts = tuple(fields)
    return Inferred("tuple", parts) if len(parts) <= _MAX_FIELDS else list_of(join(parts))


def bounded(value: Inferred) -> Inferred:
    """Return the inferred type `value`, with its item types made unknown if it is too large.

    Without a limit, repeating `t = (t, t)` would double the description each time.
    """
    if _size(value) <= _MAX_SIZE:
        return value
    return replace(value, parts=(UNKNOWN,) * len(value.parts))


def _size(value: Inferred) -> int:
    return 1 + sum(map(_size, value.parts))


def join(values: Iterable[Inferred]) -> Inferred:
    """Merge what is inferred of several possible values of one expression into one description.

    The kind is a set if any is a set, else a float if any is a float, else the first known kind.
    """
    known = [value for value in values if value.kind != "unknown"]
    if not known:
        return UNKNOWN
    first = next((v for kind in ("set", "float") for v in known if v.kind == kind), known[0])
    alike = [v.parts for v in known if v.kind == first.kind and len(v.parts) == len(first.parts)]
    return replace(first, parts=tuple(map(join, zip(*alike, strict=True))))


def of_operator(operator: ast.operator, left: Inferred, right: Inferred, node: ast.AST) -> Inferred:
    kinds = {left.kind, right.kind}
    if isinstance(operator, ast.BitOr | ast.BitAnd | ast.BitXor | ast.Sub) and (
        "set" in kinds or "keys" in (left.name, right.name)
    ):
        return set_of(join([left.member, right.member]), node)
    if left.kind == "result" and left.name in api.PATHS:
        return left
    if isinstance(operator, ast.Div):
        return FLOAT if left.is_numeric or right.is_numeric else UNKNOWN
    for value in (left, right):
        if value.kind in ("str", "list", "dict"):
            return value
    if "tuple" in kinds:
        return list_of(join([left.member, right.member]))
    if "float" in kinds:
        return FLOAT
    if kinds == {"int"}:
        return INT
    arithmetic = isinstance(operator, ast.FloorDiv | ast.Pow | ast.LShift | ast.RShift)
    return NUMBER if arithmetic or kinds & {"int", "number"} else UNKNOWN


def of_call(name: str, call: ast.Call, value: Callable[[ast.expr], Inferred]) -> Inferred:
    """Infer the result of `call`, a call of the library function whose full name is `name`.

    `value` infers the value of an argument.
    """
    first = value(call.args[0]) if call.args else UNKNOWN
    if name in api.SETS:
        return set_of(first.member, call)
    if name in api.SEQUENCES or name == "tqdm.tqdm":
        return list_of(first.member)
    for results, result in (api.INT_RESULTS, INT), (api.FLOAT_RESULTS, FLOAT):
        if name in results:
            return result
    if name in api.STR_RESULTS:
        return STR
    match name.removeprefix("builtins."):
        case "sorted":
            return Inferred("list", (first.member,), name="sorted")
        case "range":
            return list_of(INT)
        case "os.listdir" | "glob.glob":
            return list_of(STR)
        case "enumerate":
            return list_of(tuple_of([INT, first.member]))
        case "zip" | "itertools.product":
            return list_of(tuple_of(value(arg).member for arg in call.args))
        case "filter" if len(call.args) == 2:
            return list_of(value(call.args[1]).member)
        case "sum":
            return first.member
        case "abs" | "copy.copy" | "copy.deepcopy":
            return first
        case "dict":
            return first if first.kind == "dict" else Inferred("dict", (UNKNOWN, UNKNOWN))
        case "collections.defaultdict":
            return Inferred(
                "dict", (UNKNOWN, _made_by(call.args[0], value) if call.args else UNKNOWN)
            )
        case "dataclasses.field" | "attrs.field" | "pydantic.Field":
            factories = (k.value for k in call.keywords if k.arg in ("default_factory", "factory"))
            return join(_made_by(factory, value) for factory in factories)
        case "set.union" | "set.intersection":
            return set_of(UNKNOWN, call)
        case "concurrent.futures.wait" | "asyncio.wait":
            return tuple_of([Inferred("set", (UNKNOWN,), name="futures", node=call)] * 2)
    return Inferred("result", name=name)


def _made_by(factory: ast.expr, value: Callable[[ast.expr], Inferred]) -> Inferred:
    if isinstance(factory, ast.Lambda):
        return value(factory.body)
    name = value(factory).name
    if name in api.SETS:
        return set_of(UNKNOWN, factory)
    return {"builtins.int": INT, "builtins.float": FLOAT}.get(name, UNKNOWN)


_SET_METHODS = api.plain("union intersection difference symmetric_difference")
_STR_METHODS = api.plain("lower upper strip format join replace encode decode")


def of_method(owner: Inferred, method: str, call: ast.Call, default: Inferred) -> Inferred:
    """Infer the result of `call`, which calls the built-in type's method `method` on `owner`.

    `default` describes the call's second argument, as in `dict.get`.
    """
    if method == "copy" or (owner.kind == "set" and method in _SET_METHODS):
        return owner
    if method in ("get", "setdefault", "pop"):
        return join([owner.entry, default])
    if owner.kind == "dict":
        if method == "keys":
            return Inferred("list", (owner.member,), name="keys")
        if method in ("values", "items"):
            return list_of(owner.entry if method == "values" else tuple_of(owner.parts))
    if method == "keys" and not call.args:
        return Inferred("list", (UNKNOWN,), name="keys")
    if method in ("split", "splitlines") and owner.kind in ("str", "unknown"):
        return list_of(STR)
    if method in _STR_METHODS and owner.kind == "str":
        return STR
    if method in ("resolve", "absolute", "joinpath", "expanduser") and owner.name in api.PATHS:
        return owner
    if method == "tolist":
        return list_of(NUMBER)
    return INT if method in ("randint", "randrange") else UNKNOWN


_SET_TYPES = api.plain("set frozenset Set FrozenSet AbstractSet MutableSet WeakSet")
_LIST_TYPES = api.plain("list List Sequence MutableSequence deque Iterable Iterator Collection")
_DICT_TYPES = api.plain("dict Dict defaultdict DefaultDict Mapping MutableMapping OrderedDict")


def of_annotation(node: ast.expr, value: Callable[[ast.expr], Inferred], site: ast.AST) -> Inferred:
    """Infer the value that the type annotation `node` describes.

    `value` infers what a name in the annotation refers to. A set is taken to be made at `site`.
    """

    def read(node: ast.expr, depth: int) -> Inferred:
        arguments: list[Inferred] = []
        match node:
            case _ if depth > 6:
                return UNKNOWN
            case ast.Constant(value=str(text)):
                try:
                    return read(ast.parse(text[:200], mode="eval").body, depth + 1)
                except (SyntaxError, ValueError):
                    return UNKNOWN
            case ast.BinOp(op=ast.BitOr()):
                return join([read(node.left, depth + 1), read(node.right, depth + 1)])
            case ast.Subscript(slice=inside):
                elements = inside.elts if isinstance(inside, ast.Tuple) else [inside]
                arguments = [read(element, depth + 1) for element in elements]
                if isinstance(elements[-1] if elements else None, ast.Constant) and arguments:
                    arguments[-1] = join([arguments[-1], arguments[0]])
                node = node.value
        named = value(node)
        if named.kind == "class":
            return Inferred("instance", node=named.node)
        name = named.name.rpartition(".")[2] or last_name(node)
        first, second, *_ = *arguments, UNKNOWN, UNKNOWN
        if name in _SET_TYPES:
            return set_of(first, site)
        if name in _LIST_TYPES:
            return list_of(first)
        if name in _DICT_TYPES:
            return Inferred("dict", (first, second))
        if name in ("tuple", "Tuple") and arguments:
            return tuple_of(arguments)
        if name in ("Optional", "Union", "Final", "ClassVar", "Annotated"):
            return join(arguments)
        other = Inferred("result", name=named.name) if named.kind == "import" else UNKNOWN
        if named.name.startswith("typing."):
            other = UNKNOWN
        return {"int": INT, "bool": INT, "float": FLOAT, "str": STR, "bytes": STR}.get(name, other)

    return read(node, 0)
