"""Follows a collection whose order is arbitrary, and reports the places where that matters."""

import ast
from collections.abc import Iterator

from . import api
from .catalog import FLOAT_ACCUMULATION
from .code import AuditedCode, Hit, critical_if
from .loops import APPENDS, DRAWS, NUMBERS, LoopBody, Use
from .results import Rule
from .syntax import Comprehension, Loop, argument, dotted, end, executed, last_name, start

_PICKS = api.plain("choice choices sample shuffle permutation")
_CONVERSIONS = api.plain("copy encode lower upper strip tolist tobytes astype")
_MAX_HOPS = 12


class OrderTracer:
    """Follows one collection through the source, and finds the places where its order matters.

    With `dicts_count`, merely filling a dict in that order counts as a possible use.
    """

    def __init__(self, code: AuditedCode, *, dicts_count: bool = False) -> None:
        self._dicts_count = dicts_count
        self.code = code
        self._seen: set[ast.AST] = set()

    def of_set(self, node: ast.expr) -> list[Use]:
        """Return the places where the order of the set `node` matters, if it is iterated there.

        Storing a set or passing it on is harmless, so such uses are not followed.
        """
        return list(self._read_out(node, 0) or ())

    def of_sequence(self, node: ast.expr, hops: int = 0) -> list[Use]:
        if node in self._seen or hops > _MAX_HOPS:
            return []
        self._seen.add(node)
        uses = self._read_out(node, hops)
        return list(self._passed_on(node, hops + 1) if uses is None else uses)

    def _read_out(self, node: ast.expr, hops: int) -> list[Use] | None:
        code = self.code
        match parent := code.parent[node]:
            case ast.For() | ast.AsyncFor():
                return self.of_loop(parent, hops)
            case ast.comprehension() if parent.iter is node:
                whole = code.parent[parent]
                assert isinstance(whole, Comprehension)
                return self._of_comprehension(whole, hops)
            case ast.Starred():
                outer = code.parent[parent]
                if isinstance(outer, ast.Call) and last_name(outer.func) == "union":
                    return []
                if isinstance(outer, ast.Call) and code.name(outer.func) in api.IGNORE_ORDER:
                    return []
                if isinstance(outer, ast.Call):
                    how = f"carries over to the arguments of {code.quote(outer.func)}"
                    return [Use(False, outer, how)]
                if isinstance(outer, ast.List | ast.Tuple):
                    return self.of_sequence(outer, hops + 1)
                return []
            case ast.YieldFrom():
                return [Use(True, node, "is yielded")]
            case ast.Assign(targets=[ast.Tuple(elts=[_, _, *_]) | ast.List(elts=[_, _, *_])]):
                return [Use(True, node, "is unpacked")]
            case ast.AugAssign(op=ast.Add()):
                return self.of_container(parent.target, parent, hops)
        call = code.call_taking(node)
        return self._of_argument(node, call, hops) if call else None

    def _of_argument(self, node: ast.expr, call: ast.Call, hops: int) -> list[Use] | None:
        code = self.code
        name = code.name(call.func)
        method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        if name in ("builtins.min", "builtins.max") and argument(call, None, "key"):
            return [Use(False, call, "breaks ties")]
        if name in api.IGNORE_ORDER or code.is_logging(call):
            return []
        if name in api.SUMS:
            return [Use(False, call, "is accumulated", code.value(node).member)]
        if name == "functools.reduce":
            return [Use(False, call, "is reduced")]
        if name in api.KEEP_ORDER or (method == "join" and len(call.args) == 1):
            return self.of_sequence(call, hops + 1)
        if name == "builtins.next":
            return [Use(True, call, "picks a member")]
        if name in api.USE_ORDER:
            # `sorted(zip(...))` is how lists that were filled side by side are put in order.
            taker = code.call_taking(call)
            return [Use(not taker or code.name(taker.func) != "builtins.sorted", call, NUMBERS)]
        if method in _PICKS or name in api.GLOBAL_DRAWS:
            return [Use(True, call, "feeds a random pick")]
        if method in ("extend", "extendleft") and isinstance(call.func, ast.Attribute):
            return self.of_container(call.func.value, call, hops)
        return None

    def _of_comprehension(self, node: Comprehension, hops: int) -> list[Use]:
        draw = next(filter(self.code.is_draw, executed([node])), None)
        if isinstance(draw, ast.Call):
            return [Use(True, draw, DRAWS)]
        if isinstance(self.code.parent[node], ast.Expr):
            return [Use(bool(self.code.step_of(node)), node, "carries over to the calls")]
        if isinstance(node, ast.DictComp):
            return self._of_dict(node, hops)
        return [] if isinstance(node, ast.SetComp) else self.of_sequence(node, hops + 1)

    def _of_dict(self, node: ast.expr, hops: int) -> list[Use]:
        """Return the places where it matters that the dict `node` was filled in an arbitrary order.

        Looking up a key is harmless, but iterating is not. `hops` counts the steps followed so far.
        """
        code = self.code
        uses = []
        if self._dicts_count:
            uses.append(Use(False, node, "becomes the order of a dict"))
        is_variable = bool(dotted(node))
        holders = [node] if is_variable else code.targets(node)
        for read in (read for holder in holders for read in self._later_reads(holder, node)):
            view = code.method_called_on(read)
            is_view = view and last_name(view.func) in ("items", "keys", "values")
            if read not in self._seen and hops < _MAX_HOPS:
                self._seen.add(read)
                uses += self._read_out(view if view and is_view else read, hops + 1) or ()
        return uses

    def _passed_on(self, node: ast.expr, hops: int) -> list[Use]:
        code = self.code
        parent = code.parent[node]
        if isinstance(code.index.statement(node), ast.Raise | ast.Assert):
            return []
        if targets := code.targets(node):
            return [use for target in targets for use in self.of_container(target, node, hops)]
        if call := code.method_called_on(node):
            if last_name(call.func) in ("pop", "popleft", "index"):
                return [Use(True, call, "picks a member")]
            return self.of_sequence(call, hops) if last_name(call.func) in _CONVERSIONS else []
        if parameter := code.parameter(node):
            return self.of_reads(code.index.readers(parameter), hops)
        if call := code.call_taking(node):
            owner = call.func.value if isinstance(call.func, ast.Attribute) else call
            if code.value(owner).kind == "set":
                return []
            is_kept = last_name(call.func) in APPENDS
            return [Use(is_kept, call, f"is passed to {code.quote(call.func)}")]
        match parent:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) if parent.value is node:
                return []
            case ast.Subscript() if parent.value is node:
                return [Use(True, parent, "picks a member")]
            case ast.Subscript():
                return [Use(False, parent, "carries over to an index")]
            case ast.IfExp() if parent.test is node:
                return []
            case ast.Compare() | ast.UnaryOp():
                return []
            case ast.withitem(optional_vars=ast.Name() as name):
                return self.of_reads(code.index.readers(name), hops)
            case ast.Return():
                return self._returned(parent, hops)
            case ast.Yield() | ast.Lambda():
                return [Use(True, node, "is returned")]
            case ast.expr():
                return self.of_sequence(parent, hops)
        return []

    def _returned(self, statement: ast.Return, hops: int) -> list[Use]:
        """Return the `return` statement as a `Use` if its value's arbitrary order may matter.

        The list is empty if audited callers take the result, and all ignore its order. `hops`
        counts the steps followed so far.
        """
        code = self.code
        function = code.index.frame(statement).node
        calls = code.index.calls.get(getattr(function, "name", "?"), [])
        callers = [call for call in calls[:20] if code.callee(call.func) is function]
        callers = [call for call in callers if not isinstance(code.parent[call], ast.Expr)]
        uses = [use for call in callers for use in self.of_sequence(call, hops)]
        is_certain = not callers or any(use.is_certain for use in uses)
        return [Use(is_certain, statement, "is returned")] if uses or not callers else []

    def of_reads(self, reads: list[ast.expr], hops: int = 0) -> list[Use]:
        uses = []
        for read in reads:
            call = self.code.method_called_on(read)
            if call and last_name(call.func) == "sort":
                break
            uses += self.of_sequence(read, hops + 1)
        return uses

    def _later_reads(self, variable: ast.expr, after: ast.AST) -> list[ast.expr]:
        index = self.code.index
        if not isinstance(variable, ast.Name):
            reads = index.frame(variable).loads.get(dotted(variable), [])
        elif isinstance(variable.ctx, ast.Load) or isinstance(
            index.parent[variable], ast.AugAssign
        ):
            frame = index.frame(variable)
            mine = (read for each in index.bindings(variable) for read in index.readers(each))
            reads = sorted(
                {read for read in mine if frame in index.scope[read].outwards()}, key=start
            )
        else:
            return index.readers(variable)
        return [read for read in reads if start(read) >= end(after)]

    def of_container(
        self, holder: ast.expr, filled: ast.expr | ast.stmt, hops: int = 0
    ) -> list[Use]:
        """Return the places where the order of the list `holder` matters after the node `filled`.

        That node is where the list gets items in an arbitrary order. The search ends where the list
        is sorted, or when `hops`, the number of steps followed so far, passes a limit. For a list
        that is never sorted, and is not a local variable that is read later, `filled` is itself the
        place.
        """
        code = self.code
        reads = self._later_reads(holder, filled)
        for read in reads:
            call = code.method_called_on(read)
            resorted = code.call_taking(read)
            if (call and last_name(call.func) == "sort") or (
                resorted
                and code.name(resorted.func) == "builtins.sorted"
                and dotted(holder) in map(dotted, code.targets(resorted))
            ):
                return self.of_reads(reads[: reads.index(read)], hops)
        frame = code.index.frame(holder)
        bindings = frame.bindings.get(dotted(holder), []) if isinstance(holder, ast.Name) else []
        is_private = bindings and not isinstance(bindings[-1], ast.arg)
        if is_private and reads:
            return self.of_reads(reads, hops)
        return [Use(True, filled, f"is kept in {code.quote(holder)}")]

    def of_loop(self, loop: Loop, hops: int = 0) -> list[Use]:
        uses = []
        for effect in LoopBody(self.code, loop).effects():
            if isinstance(effect, Use):
                uses.append(effect)
            elif effect.is_keyed:
                uses += self._of_dict(effect.holder, hops)
            else:
                uses += self.of_container(effect.holder, loop, hops)
        return uses


def report(
    code: AuditedCode,
    rule: Rule,
    node: ast.expr,
    uses: list[Use],
    *,
    subject: str,
    rewrite: str,
    note: str = "",
    varies: bool = True,
) -> Iterator[Hit]:
    """Yield findings for `uses`, the places where the order of the collection `node` matters.

    There is one under `rule`, and one for each sum that may be of floats. `subject` names the
    collection in messages, and `rewrite` and `note` suggest a fix. `varies` is false if the order
    is the same in every run, which makes the findings warnings.
    """
    ordered = [use for use in uses if use.term is None]
    if ordered:
        use = max(ordered, key=lambda use: use.is_certain)
        message = f"The order of {subject} {use.how}{where(code, use.node, node)}"
        yield Hit(rule, critical_if(use.is_certain and varies), node, message, rewrite, note)
    for use in uses:
        if use.term and use.term.kind in ("float", "number", "unknown", "result"):
            is_float = use.term.kind == "float"
            what = "Floats are" if is_float else "Values that may be floats are"
            message = f"{what} accumulated in the order of {subject}"
            severity = critical_if(is_float and varies)
            yield Hit(FLOAT_ACCUMULATION, severity, use.node, message, *_exact(code, use.node))


def _exact(code: AuditedCode, node: ast.expr | ast.stmt) -> tuple[str, str]:
    if isinstance(node, ast.Call):
        terms = code.text(node).removeprefix(code.text(node.func))
        is_sum = code.name(node.func).endswith(".sum")
        return (f"math.fsum{terms}" if is_sum else f"{code.text(node.func)}(sorted{terms})"), ""
    assert isinstance(node, ast.Assign | ast.AugAssign)
    term = node.value
    if isinstance(node, ast.Assign) and isinstance(term, ast.BinOp):
        term = term.right
    return f"terms.append({code.text(term)})", "after the loop, accumulate sorted(terms)"


def where(code: AuditedCode, other: ast.AST, node: ast.AST) -> str:
    """Return the position of `other` for a message about `node`, such as " at line 12".

    It names the file if that differs, and is empty if both are on one line.
    """
    source, line = code.index.scope[other].source, getattr(other, "lineno", 0)
    if source is not code.index.scope[node].source:
        return f" at {source.location.name}:{line}"
    return "" if line == getattr(node, "lineno", 0) else f" at line {line}"
