"""Indexes the scopes of the audited files, to find which assignments a use of a name can see."""

from __future__ import annotations

import ast
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .discovery import SourceFile
from .syntax import Comprehension, Def, Function, contains, dotted, end, last_name, start

# Looking further back makes a long generated script quadratic, and tells nothing more.
_MAX_BINDINGS = 32


@dataclass(eq=False)
class Namespace:
    """The names that one module, class, function or comprehension assigns and reads.

    `bindings` and `loads` are keyed by a name, or by a chain of attributes such as `self.agents`.
    """

    node: ast.AST
    parent: Namespace | None
    source: SourceFile
    bindings: dict[str, list[ast.AST]] = field(default_factory=dict)
    loads: dict[str, list[ast.expr]] = field(default_factory=dict)
    declared_outside: set[str] = field(default_factory=set)
    stars: list[ast.ImportFrom] = field(default_factory=list)

    def outwards(self) -> Iterator[Namespace]:
        scope: Namespace | None = self
        while scope:
            yield scope
            scope = scope.parent


class Index:
    def __init__(self, sources: Sequence[SourceFile]) -> None:
        self.parent: dict[ast.AST, ast.AST] = {}
        self.scope: dict[ast.AST, Namespace] = {}
        self.inner: dict[ast.AST, Namespace] = {}
        self.calls: dict[str, list[ast.Call]] = defaultdict(list)
        self._modules: dict[str, list[tuple[tuple[str, ...], SourceFile]]] = defaultdict(list)
        self._bindings: dict[ast.expr, list[ast.AST]] = {}
        self._readers: dict[tuple[Namespace, str], dict[ast.AST, list[ast.expr]]] = {}
        for source in sources:
            parts = source.location.with_suffix("").parts
            parts = parts[:-1] if parts[-1] == "__init__" else parts
            self._modules[parts[-1]].append((parts, source))
            self._add(source)
        for scope in self.inner.values():
            for found in scope.bindings.values():
                found.sort(key=start)

    def _add(self, source: SourceFile) -> None:
        self.scope[source.tree] = self.inner[source.tree] = Namespace(source.tree, None, source)
        pending: list[ast.AST] = [source.tree]
        while pending:
            node = pending.pop()
            scope = self.scope[node]
            self._record(node, scope)
            if isinstance(node, Function | ast.ClassDef | Comprehension):
                self.inner[node] = Namespace(node, scope, source)
            for child in reversed(list(ast.iter_child_nodes(node))):
                if not isinstance(child, ast.expr_context):
                    self.parent[child] = node
                    self.scope[child] = self._scope_of(child, node, scope)
                    pending.append(child)

    def _scope_of(self, child: ast.AST, node: ast.AST, scope: Namespace) -> Namespace:
        # Decorators, defaults, annotations and a comprehension's first iterable run outside.
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return self.inner[node] if isinstance(child, ast.stmt) else scope
            case ast.Lambda() if child is node.body:
                return self.inner[node]
            case ast.arguments() if isinstance(child, ast.arg):
                return self.inner[self.parent[node]]
            case ast.arg():
                return scope.parent or scope
            case ast.comprehension() if child is node.iter:
                assert isinstance(scope.node, Comprehension)
                return (scope.parent or scope) if scope.node.generators[0] is node else scope
        return self.inner[node] if isinstance(node, Comprehension) else scope

    def _record(self, node: ast.AST, scope: Namespace) -> None:
        match node:
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()) if key := dotted(node):
                for outer in scope.outwards():
                    outer.loads.setdefault(key, []).append(node)
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) if key := dotted(node):
                # `x += y` leaves x the kind of thing that it was.
                if not isinstance(self.parent[node], ast.AugAssign):
                    if key in scope.declared_outside:
                        scope = self._owner(key, scope) or self.inner[scope.source.tree]
                    scope.bindings.setdefault(key, []).append(node)
            case ast.alias(name="*"):
                statement = self.parent[node]
                assert isinstance(statement, ast.ImportFrom)
                scope.stars.append(statement)
            case ast.alias():
                key = node.asname or node.name.partition(".")[0]
                scope.bindings.setdefault(key, []).append(node)
            case (
                ast.arg(arg=name)
                | ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
            ):
                scope.bindings.setdefault(name, []).append(node)
            case ast.Global() | ast.Nonlocal():
                scope.declared_outside.update(node.names)
            case ast.Call():
                self.calls[last_name(node.func)].append(node)

    @staticmethod
    def _owner(key: str, scope: Namespace) -> Namespace | None:
        for outer in scope.outwards():
            if key in outer.bindings and (
                outer is scope or not isinstance(outer.node, ast.ClassDef)
            ):
                return outer
        return None

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            node = self.parent[node]
            yield node

    def statement(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, ast.stmt) and node in self.parent:
            node = self.parent[node]
        return node

    def frame(self, node: ast.AST) -> Namespace:
        """Return the scope of the function, class or module (not comprehension) around a node."""
        return next(s for s in self.scope[node].outwards() if not isinstance(s.node, Comprehension))

    def enclosing_class(self, node: ast.AST) -> Namespace | None:
        scopes = self.scope[node].outwards()
        return next((scope for scope in scopes if isinstance(scope.node, ast.ClassDef)), None)

    def bindings(self, use: ast.expr) -> list[ast.AST]:
        """Return up to 32 nodes that may have given the name `use` its value, latest first."""
        if use not in self._bindings:
            self._bindings[use] = self._reaching(use)
        return self._bindings[use]

    def _reaching(self, use: ast.expr) -> list[ast.AST]:
        key = dotted(use)
        owner = self._owner(key, self.scope[use])
        if owner is None:
            return []
        found = owner.bindings[key]
        if owner is not self.frame(use):
            return found[: -_MAX_BINDINGS - 1 : -1]
        reaching = []
        for position in reversed(range(bisect_right(found, start(use), key=start))):
            binding = found[position]
            if self._bound_at(binding) <= start(use):
                reaching.append(binding)
                if self.always_precedes(binding, use) or len(reaching) == _MAX_BINDINGS:
                    break
        if reaching or not isinstance(owner.node, ast.ClassDef):
            return reaching or (found[:1] if isinstance(owner.node, Function) else [])
        # In a class body, `time: float = time.time()` reads the module's name.
        return self.inner[owner.source.tree].bindings.get(key, [])[::-1]

    def _bound_at(self, binding: ast.AST) -> tuple[int, int]:
        if isinstance(self.parent[binding], ast.NamedExpr):
            return end(self.parent[binding])
        match statement := self.statement(binding):
            case ast.Assign() | ast.AnnAssign():
                return end(statement)
            case ast.For() | ast.AsyncFor():
                return end(statement.iter)
        return start(binding)

    def always_precedes(self, first: ast.AST, later: ast.AST) -> bool:
        """Tell whether the node `first` is sure to have run by the time that the node `later` runs.

        It is if `first` is a parameter, or its statement holds `later` or is above it in a block.
        """
        statement = self.statement(first)
        if isinstance(first, ast.arg) or contains(statement, later):
            return True
        holder = self.parent[statement]
        if isinstance(holder, ast.With) and not contains(holder, later):
            statement, holder = holder, self.parent[holder]
        for name in ("body", "orelse", "finalbody"):
            block = getattr(holder, name, None)
            if block and start(block[0]) <= start(statement) <= end(block[-1]):
                return end(statement) <= start(later) <= end(block[-1])
        return False

    def readers(self, binding: ast.AST) -> list[ast.expr]:
        """Return the expressions that may read the name or attribute that `binding` assigns."""
        key = binding.arg if isinstance(binding, ast.arg) else dotted(binding)
        if key.startswith("self.") and (owner := self.enclosing_class(binding)):
            return owner.loads.get(key, [])
        owner = self._owner(key, self.scope[binding]) or self.scope[binding]
        if isinstance(owner.node, ast.ClassDef):
            return owner.loads.get(f"self.{key}", [])
        if (owner, key) not in self._readers:
            readers = self._readers[owner, key] = {}
            for use in owner.loads.get(key, ()):
                for each in self.bindings(use):
                    readers.setdefault(each, []).append(use)
        return self._readers[owner, key].get(binding, [])

    def members(self, cls: ast.ClassDef, name: str) -> list[ast.AST]:
        """Return up to 32 nodes that assign the attribute `name`, in the class or on `self`."""
        scope = self.inner[cls]
        found = list(scope.bindings.get(name, ()))
        for method in cls.body:
            if isinstance(method, Def) and method.args.args:
                key = f"{method.args.args[0].arg}.{name}"
                found += self.inner[method].bindings.get(key, ())
        return found[:_MAX_BINDINGS]

    def module(self, name: str, importer: SourceFile, level: int = 0) -> SourceFile | None:
        """Return the audited file that importing `name` in the file `importer` loads, or None.

        `level` counts the dots of a relative import. Of several files that fit, the nearest is
        chosen.
        """
        wanted = tuple(name.split(".")) if name else ()
        if level:
            wanted = importer.location.parts[:-level] + wanted
        elif wanted[0] in sys.stdlib_module_names or wanted[0] == "numpy":
            return None
        if not wanted:
            return None
        found = [
            source
            for parts, source in self._modules.get(wanted[-1], ())
            if parts[-len(wanted) :] == wanted and (level or source is not importer)
        ]

        def nearness(source: SourceFile) -> int:
            return len(set(source.location.parents).intersection(importer.location.parents))

        return max(found, key=nearness, default=None)
