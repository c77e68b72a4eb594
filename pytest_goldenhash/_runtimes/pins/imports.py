"""An import hook, which rewrites modules so that their sets iterate in a controlled order.

The name `set` keeps its meaning, so isinstance, annotations and dispatch tables see the real class.
Only the expressions that make a set change: they go through `sets.py`, which is found among the
built-in names.

The hook also runs the actions that wait for a module to be imported.
"""

import ast
import bisect
import dis
import hashlib
import marshal
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from types import CodeType, ModuleType

from .pin import SETS, InChild

_waiting: defaultdict[str, list[Callable[[], object]]] = defaultdict(list)
_getpid, _stat = os.getpid, os.stat  # Taken before the pins.
HOOK = "__goldenhash_sets__"

_NAMES = ("set", "frozenset")
_OPERATIONS = ("union", "intersection", "difference", "symmetric_difference", "copy")
_OPERATORS = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.Sub)
_VIEW_ARITHMETIC = re.compile(rb"\.(?:keys|items)\(\)\s*[-&|^]|[-&|^]\s*[\w.]+\.(?:keys|items)\(\)")
_CANDIDATE = re.compile(rb"set\b|\{|\.keys\(|\.items\(|\btype\(")


def on_import(name: str, action: Callable[[], object]) -> None:
    """Call `action` once the module `name` has been imported, or at once if it already is.

    Importing it here would be simpler, but a conftest may set numpy's variables before numpy loads.
    """
    if name in sys.modules:
        action()
    else:
        _waiting[name].append(action)


def install(cache: str) -> None:
    """Hook Python's imports, to rewrite later modules so that their sets have a controlled order.

    The hook also runs the actions given to `on_import`. Compiled code is kept in `cache`, a private
    folder that is deleted when the parent process ends.
    """
    real_get_code = SourceFileLoader.get_code
    real_exec_module = SourceFileLoader.exec_module

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        path = loader.path
        rewritten = InChild.pinning.has(SETS) and InChild.reaches(path)
        # Where Python keeps no bytecode, every child would compile pytest and numpy again.
        if not rewritten and os.access(cache_from_source(path), os.F_OK):
            return real_get_code(loader, fullname)
        status = _stat(path)
        identity = ascii((path, status.st_mtime_ns, status.st_size, rewritten))
        entry = os.path.join(cache, hashlib.sha256(identity.encode()).hexdigest())
        if os.access(entry, os.F_OK):
            with open(entry, "rb") as file:
                cached: CodeType = marshal.loads(file.read())
                return cached
        code = real_get_code(loader, fullname)
        if rewritten and code is not None:
            code = _with_pinned_sets(code, loader.get_data(path), path)
        partial = f"{entry}.{_getpid()}"
        with open(partial, "wb") as file:
            file.write(marshal.dumps(code))
        try:
            os.replace(partial, entry)
        except PermissionError:  # Windows, while another child reads the same entry.
            os.remove(partial)
        return code

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        real_exec_module(loader, module)
        for action in _waiting.pop(loader.name, ()):
            action()

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]


def _with_pinned_sets(code: CodeType, source: bytes, path: str) -> CodeType:
    if not (_makes_sets(code) or _VIEW_ARITHMETIC.search(source)):
        return code
    lines = [n for n, line in enumerate(source.splitlines(), 1) if _CANDIDATE.search(line)]
    tree = ast.parse(source, path)
    _Rewriter(lines).visit(tree)
    return compile(tree, path, "exec", dont_inherit=True)


def _makes_sets(code: CodeType) -> bool:
    if any(name in code.co_names for name in _NAMES) or dis.opmap["BUILD_SET"] in code.co_code[::2]:
        return True
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset in map(type, code.co_consts) or any(map(_makes_sets, inner))


def _through(helper: str, node: ast.expr, place: ast.expr | None = None) -> ast.expr:
    hook = ast.Name(HOOK, ast.Load())
    function = ast.Attribute(hook, helper, ast.Load())
    call = ast.Call(function, [node], [])
    for new in (hook, function, call):
        ast.copy_location(new, place or node)
        # Python reports a method call at the line where the attribute ends.
        new.end_lineno, new.end_col_offset = new.lineno, new.col_offset
    return call


def _names_set(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in _NAMES


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Call):
        return _last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _is_view(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and _last_name(node) in ("keys", "items")


class _Rewriter(ast.NodeTransformer):
    def __init__(self, lines: list[int]) -> None:
        self.lines = lines

    def visit(self, node: ast.AST) -> ast.AST:
        # Walking every node of a large library costs more than parsing and compiling it.
        if isinstance(node, ast.stmt | ast.expr) and node.end_lineno is not None:
            following = bisect.bisect_left(self.lines, node.lineno)
            if following == len(self.lines) or self.lines[following] > node.end_lineno:
                return node
        visited: ast.AST = super().visit(node)
        return visited

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        # A just-in-time compiler reads the bytecode, and would not know the hook.
        compiled = any("jit" in _last_name(decorator) for decorator in node.decorator_list)
        return node if compiled else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        node.bases = [_through("base", base) if _names_set(base) else base for base in node.bases]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        only_tested = isinstance(node.ops[0], ast.In | ast.NotIn) and len(node.ops) == 1
        if only_tested and isinstance(node.comparators[0], ast.Set):
            return node
        return self.generic_visit(node)

    def visit_Set(self, node: ast.Set) -> ast.AST:
        self.generic_visit(node)
        if all(isinstance(member, ast.Constant) for member in node.elts):
            # The compiler folds these, which gives numbers another order than adding each would.
            return _through("adopt", node)
        return _through("display", ast.copy_location(ast.List(node.elts, ast.Load()), node))

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        self.generic_visit(node)
        return _through("display", ast.copy_location(ast.ListComp(node.elt, node.generators), node))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, _OPERATORS) and (_is_view(node.left) or _is_view(node.right)):
            node.left, node.right = _through("operand", node.left), _through("operand", node.right)
            return _through("adopt", node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        function, name = node.func, _last_name(node)
        if _names_set(function):
            node.func = _through("maker", function)
        elif name in ("defaultdict", "map", "Factory") and node.args and _names_set(node.args[0]):
            node.args[0] = _through("maker", node.args[0])
        elif isinstance(function, ast.Name) and name == "type":
            return _through("disguise", node)
        elif isinstance(function, ast.Attribute) and _names_set(function.value):
            return _through("adopt", node) if name in _OPERATIONS else node
        for keyword in node.keywords:
            if keyword.arg in ("default_factory", "factory") and _names_set(keyword.value):
                keyword.value = _through("maker", keyword.value)
        return node
