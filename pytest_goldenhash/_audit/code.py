"""The audited source files as one program, with the queries on it that several rules share."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from . import api
from .discovery import SourceFile
from .index import Index
from .infer import Inference
from .results import Rule, Severity
from .syntax import Def, Function, Located, body, end, last_name, start, words

_STEP_NAMES = api.plain("update advance simulate generate onupdate fixedupdate generatechunk")
_NOT_STEP_VERBS = api.plain("test get is check detect build create make load init setup add")
_LOG_METHODS = api.plain("debug info warn warning error exception critical")
_GENERATOR_WORDS = api.plain("rng prng random rand rnd")
_MAX_FLOW = 500


@dataclass(frozen=True)
class Hit:
    """One place in the audited source where a rule found a hazard.

    `rewrite` is suggested source to replace `node`, and `note` is a comment to show beside it.
    """

    rule: Rule
    severity: Severity
    node: Located
    message: str
    rewrite: str = ""
    note: str = ""
    generator: str = ""  # The process-wide random generator that the node draws from, if any.


def critical_if(condition: object) -> Severity:
    return "critical" if condition else "warning"


class AuditedCode(Inference):
    """Answers questions about the syntax nodes of all the audited files."""

    def __init__(self, sources: Sequence[SourceFile]) -> None:
        super().__init__(Index(sources))
        self.parent = self.index.parent
        self.expressions = [node for node in self.parent if isinstance(node, ast.expr)]
        self.calls = [node for node in self.expressions if isinstance(node, ast.Call)]

    def around(self, node: ast.AST) -> tuple[str, str, str]:
        """Return a node's source lines in three pieces: before the node, the node, and after it."""
        (first, left), (last, right) = start(node), end(node)
        # Columns count UTF-8 bytes.
        lines = [line.encode() for line in self.index.scope[node].source.lines[first - 1 : last]]
        head, tail = lines[0][:left], lines[-1][right:]
        whole = b"\n".join(lines)
        return head.decode(), whole[left : len(whole) - len(tail)].decode(), tail.decode()

    def text(self, node: ast.AST) -> str:
        return self.around(node)[1]

    def quote(self, node: ast.AST) -> str:
        """Return a node's source in backticks, on one line and shortened, for use in a message."""
        text = " ".join(self.text(node).split()).replace("`", "'")
        return f"`{text if len(text) <= 60 else text[:57] + '...'}`"

    def call_taking(self, node: ast.AST) -> ast.Call | None:
        """Return the call that has `node` as an argument, or None."""
        parent = self.parent[node]
        call = self.parent[parent] if isinstance(parent, ast.keyword) else parent
        return call if isinstance(call, ast.Call) and call.func is not node else None

    def method_called_on(self, node: ast.AST) -> ast.Call | None:
        parent = self.parent[node]
        call = self.parent.get(parent)
        is_method = isinstance(parent, ast.Attribute) and isinstance(call, ast.Call)
        return call if isinstance(call, ast.Call) and is_method and call.func is parent else None

    def is_draw(self, node: ast.AST) -> bool:
        """Tell whether a node is a call that takes numbers from an existing random generator."""
        if not isinstance(node, ast.Call):
            return False
        if self.name(node.func) in api.GLOBAL_DRAWS:
            return True
        if not isinstance(node.func, ast.Attribute) or node.func.attr not in api.DRAW_METHODS:
            return False
        owner = node.func.value
        if isinstance(owner, ast.Call):
            # A generator made on the spot has no earlier draws to depend on.
            return False
        is_named_so = not _GENERATOR_WORDS.isdisjoint(words(last_name(owner)))
        return is_named_so or self.value(owner).name in api.GENERATORS

    def is_logging(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return False
        is_method = isinstance(node.func, ast.Attribute) and node.func.attr in _LOG_METHODS
        return is_method or self.name(node.func).startswith(("logging.", "warnings."))

    def is_shown(self, node: ast.AST) -> bool:
        """Tell whether a node is a call of `print`, a logger or `warnings`."""
        is_print = isinstance(node, ast.Call) and self.name(node.func) == "builtins.print"
        return is_print or self.is_logging(node)

    def owns_generator(self, draw: ast.AST, function: Function) -> bool:
        """Tell whether the call `draw` uses a random generator that `function` itself creates."""
        owner = getattr(getattr(draw, "func", None), "value", None)
        made = self.index.bindings(owner) if isinstance(owner, ast.Name) else []
        return any(
            self.index.frame(each).node is function
            and isinstance(getattr(self.parent[each], "value", None), ast.Call)
            for each in made
        )

    def is_clock(self, call: ast.Call) -> bool:
        name = self.name(call.func)
        return name in api.CLOCKS or len(call.args) <= api.CLOCKS_BY_DEFAULT.get(name, -1)

    def targets(self, value: ast.AST) -> list[ast.expr]:
        """Return the targets to which an expression is assigned, or an empty list."""
        match parent := self.parent[value]:
            case ast.Assign() if parent.value is value:
                return parent.targets
            case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if parent.value is value:
                return [parent.target]
        return []

    def parameter(self, given: ast.AST) -> ast.arg | None:
        """Return the parameter of an audited function that the argument `given` fills, or None."""
        call = self.call_taking(given)
        function = self.callee(call.func) if call else None
        if not call or not function:
            return None
        positional = self.positional(function)
        if isinstance(keyword := self.parent[given], ast.keyword):
            named = positional + function.args.kwonlyargs
            return next((each for each in named if each.arg == keyword.arg), None)
        return next((p for a, p in zip(call.args, positional, strict=False) if a is given), None)

    def flow(self, origin: ast.expr) -> list[ast.expr]:
        """Return up to 500 nodes that the value of `origin` reaches, starting with `origin` itself.

        They are the expressions computed from it, the variables that hold those, and their reads.
        """
        found, seen = [origin], {origin}
        for node in found:
            parent = self.call_taking(node) or self.parent[node]
            following = list(self.targets(node))
            if isinstance(getattr(node, "ctx", None), ast.Store):
                following = self.index.readers(node)
            elif isinstance(parent, ast.Call) and self.value(parent).kind == "instance":
                # An object that was handed a time is not itself a time.
                pass
            elif isinstance(parent, ast.expr) and not self.is_logging(node):
                following.append(parent)
            fresh = [each for each in following if each not in seen][: _MAX_FLOW - len(found)]
            found += fresh
            seen.update(fresh)
        return found

    def is_seed(self, node: ast.expr) -> bool:
        """Tell whether an expression is used as a random seed.

        It is if it goes to a random generator's constructor, or to a function, parameter or
        variable whose name ends in "seed", or if such a function returns it.
        """
        parent, call = self.parent[node], self.call_taking(node)
        if call and self.name(call.func) in api.GENERATORS:
            return True
        names = [last_name(call.func) if call else "", getattr(parent, "arg", None) or ""]
        if call and (parameter := self.parameter(node)):
            names.append(parameter.arg)
        if isinstance(parent, ast.arguments):
            defaults = zip(parent.args[::-1], parent.defaults[::-1], strict=False)
            pairs = [*defaults, *zip(parent.kwonlyargs, parent.kw_defaults, strict=True)]
            names += [each.arg for each, default in pairs if default is node]
        if isinstance(parent, ast.Return):
            names.append(getattr(self.index.frame(node).node, "name", ""))
        names += map(last_name, self.targets(node))
        return any(words(name)[-1:] in (["seed"], ["reseed"]) for name in names)

    def becomes_seed(self, origin: ast.expr) -> bool:
        return any(map(self.is_seed, self.flow(origin)))

    def reachable(self, function: Function, depth: int) -> list[Function]:
        """Return `function`, and the audited functions that it reaches within `depth` calls."""
        found = level = [function]
        for _ in range(depth):
            called = (callee for each in level for callee in self._called_by(each))
            level = [callee for callee in dict.fromkeys(called) if callee not in found]
            found = found + level
        return found

    def _called_by(self, function: Function) -> Iterator[Function]:
        for node in body(function):
            if isinstance(node, ast.Call) and (callee := self.callee(node.func)):
                yield callee

    def step_of(self, node: ast.AST) -> str | None:
        """Return the name of a step function during which a node runs, or None.

        A step function advances a simulation or generates output, as `update` or `tick` does.
        """
        frame = self.index.frame(node)
        while isinstance(frame.node, ast.Lambda) and frame.node not in self.steps:
            frame = self.index.frame(frame.node)
        return self.steps.get(frame.node)

    @cached_property
    def steps(self) -> dict[ast.AST, str]:
        """Maps each step function, and each function that one calls, to that step function's name.

        A step function is named like `update`, `tick` or `generate`, or is passed as a `step=`
        argument.
        """
        pending: list[Function] = [
            node for node in self.index.inner if isinstance(node, Def) and _is_step(node.name)
        ]
        for call in self.calls:
            for keyword in call.keywords:
                if keyword.arg == "step" and (function := self.callee(keyword.value)):
                    pending.append(function)
        steps: dict[ast.AST, str] = {each: getattr(each, "name", "step") for each in pending}
        for function in pending:
            for callee in self._called_by(function):
                if callee not in steps:
                    steps[callee] = steps[function]
                    pending.append(callee)
        return steps

    def is_local(self, name: ast.expr, region: ast.AST) -> bool:
        """Tell whether `name` is a variable assigned only in `region`, a loop or function."""
        found = self.index.bindings(name) if isinstance(name, ast.Name) else []
        return bool(found) and all(region in self.index.ancestors(each) for each in found)


def _is_step(name: str) -> bool:
    parts = words(name)
    if not parts or parts[0] in _NOT_STEP_VERBS:
        return False
    return (
        "".join(parts) in _STEP_NAMES
        or not {"step", "tick"}.isdisjoint((parts[0], parts[-1]))
        or (len(parts) > 1 and parts[-1] == "system")
    )
