"""Finds results that depend on a set's order, on `id()` or `hash()`, or on a folder's listing."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from .. import api
from ..arbitrary_order import OrderTracer, report, where
from ..catalog import HASH_KEY, LISTING_ORDER, SET_ORDER
from ..code import AuditedCode, Hit, critical_if
from ..loops import Use
from ..syntax import body, dotted, last_name

_SORTS = api.plain("sorted sort min max nsmallest nlargest merge SortedList SortedSet")
_HEAPS = api.plain("heappush heappushpop heapreplace insort insort_left insort_right")
_STABLE_KEY = "any key that is the same in every run"


def check(code: AuditedCode) -> Iterator[Hit]:
    for node in code.expressions:
        if not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            value = code.value(node)
            if value.kind == "set" and value.name != "futures":
                yield from _set(code, node)
    for call in code.calls:
        if _is_listing(code, call):
            yield from _listing(code, call)
        if hit := _sort_key(code, call) or _hash(code, call):
            yield hit


def set_uses(code: AuditedCode, node: ast.expr) -> list[Use]:
    uses = OrderTracer(code).of_set(node)
    call = code.method_called_on(node)
    if call and last_name(call.func) == "pop" and not call.args:
        # `while pending: pending.pop()` is a loop over the set.
        loop = next((a for a in code.index.ancestors(call) if isinstance(a, ast.While)), None)
        if loop and dotted(node) and dotted(node) in map(dotted, ast.walk(loop.test)):
            return OrderTracer(code).of_loop(loop)
        uses = [Use(True, call, "picks a member")]
    return [] if uses and _has_one_member(code, node) else uses


def _set(code: AuditedCode, node: ast.expr) -> Iterator[Hit]:
    if not (uses := set_uses(code, node)):
        return
    value = code.value(node)
    member = value.member
    made = where(code, value.node, node) if value.node else ""
    subject = f"the set {code.quote(node)}" + (f", made{made}," if made else "")
    is_sortable = member.kind in ("str", "tuple")
    key, note = ("", "") if is_sortable else (", key=stable_key", _STABLE_KEY)
    # A tuple of unknown items is most often a position, and numbers hash alike in every run.
    varies = member.is_salted if member.kind in ("tuple", "list") else not member.is_numeric
    # Likewise for whatever is gathered from a computed number of collections that are not in sight.
    gathered = isinstance(node, ast.Call) and any(isinstance(a, ast.Starred) for a in node.args)
    varies = varies and not (gathered and member.kind == "unknown")
    for hit in report(
        code,
        SET_ORDER,
        node,
        uses,
        subject=subject,
        rewrite=f"sorted({code.text(node)}{key})",
        note="and remove it from the set" if code.method_called_on(node) else note,
        varies=varies,
    ):
        if hit.rule is SET_ORDER and member.is_numeric:
            reason = "; for numbers it repeats, but can change with the order of insertion"
            yield Hit(hit.rule, hit.severity, node, hit.message + reason)
        else:
            yield hit


def _has_one_member(code: AuditedCode, node: ast.expr) -> bool:
    """Tell whether the set `node` is known to have at most one member, so its order cannot matter.

    It is known for a literal of one item, and where a test or an assertion on `len()` guards it.
    """
    if isinstance(node, ast.Set):
        return len(node.elts) == 1 and not isinstance(node.elts[0], ast.Starred)
    for read in code.index.frame(node).loads.get("len", ()):
        length = code.parent[read]
        if not dotted(node) or list(map(dotted, getattr(length, "args", ()))) != [dotted(node)]:
            continue
        test = code.parent[length]
        if not isinstance(test, ast.Compare) or getattr(test.comparators[0], "value", 0) != 1:
            continue
        if not isinstance(test.ops[0], ast.Eq | ast.LtE | ast.NotEq | ast.Gt):
            continue
        guard, is_one = code.parent[test], isinstance(test.ops[0], ast.Eq | ast.LtE)
        if isinstance(guard, ast.BoolOp) and isinstance(guard.op, ast.And if is_one else ast.Or):
            guard = code.parent[guard]
        if isinstance(guard, ast.If | ast.IfExp):
            branch = guard.body if is_one else guard.orelse
            inside = {node, *code.index.ancestors(node)}
            if inside.intersection(branch if isinstance(branch, list) else [branch]):
                return True
        leaves = isinstance(guard, ast.If) and isinstance(guard.body[-1], ast.Raise | ast.Return)
        holds = isinstance(guard, ast.Assert) if is_one else leaves
        if holds and guard not in code.index.ancestors(node):
            return code.index.always_precedes(guard, node)
    return False


def _is_listing(code: AuditedCode, call: ast.Call) -> bool:
    if code.name(call.func) in api.LISTINGS:
        return True
    if not isinstance(call.func, ast.Attribute) or code.callee(call.func):
        return False
    is_path = code.value(call.func.value).name in api.PATHS
    return call.func.attr in ("iterdir", "glob", "rglob") or (is_path and call.func.attr == "walk")


def _listing(code: AuditedCode, call: ast.Call) -> Iterator[Hit]:
    note = ""
    uses = OrderTracer(code, dicts_count=True).of_sequence(call)
    if (code.name(call.func) or last_name(call.func)).endswith("walk"):
        note = "and sort each folder's names"
        uses = _walk_uses(code, call, uses)
    elif (code.name(call.func) or last_name(call.func)).endswith("glob"):
        # Taking the first match is how the one file that fits a pattern is usually found.
        uses = [replace(use, is_certain=False) if _takes_first(use) else use for use in uses]
    key = ", key=lambda entry: entry.name" if code.name(call.func) == "os.scandir" else ""
    rewrite = f"sorted({code.text(call)}{key})"
    subject = f"the listing {code.quote(call)}"
    yield from report(code, LISTING_ORDER, call, uses, subject=subject, rewrite=rewrite, note=note)


def _takes_first(use: Use) -> bool:
    match use.node:
        case ast.Subscript(slice=ast.Constant(value=0)) | ast.Call(func=ast.Name(id="next")):
            return True
    return False


def _walk_uses(code: AuditedCode, call: ast.Call, uses: list[Use]) -> list[Use]:
    """Return the places where the order of an `os.walk` call's folders, or of their files, matters.

    `uses` are those of the order of folders. They are dropped if the loop sorts the subfolders.
    """
    is_sorted = last_name(getattr(code.parent[call], "func", None)) == "sorted"
    match code.parent[code.parent[call] if is_sorted else call]:
        case ast.For(target=ast.Tuple(elts=[_, folders, files, *_])):
            sorts = (
                code.method_called_on(r) or code.call_taking(r) for r in code.index.readers(folders)
            )
            if any(each and last_name(each.func) in ("sort", "sorted") for each in sorts):
                uses = []
            return uses + OrderTracer(code).of_reads(code.index.readers(files))
    return uses


def _sort_key(code: AuditedCode, call: ast.Call) -> Hit | None:
    key = next((keyword.value for keyword in call.keywords if keyword.arg == "key"), None)
    if not key or last_name(call.func) not in _SORTS:
        return None
    name = code.name(key).removeprefix("builtins.")
    members = call.args[0] if call.args else getattr(call.func, "value", call)
    if name == "id" or (name == "hash" and not code.value(members).member.is_numeric):
        message = f"`{name}` is the key of a sort"
        return Hit(HASH_KEY, "critical", key, message, "stable_key", _STABLE_KEY)
    if not (function := code.callee(key)):
        return None
    for node in body(function):
        if isinstance(node, ast.Call) and _varies(code, node) and _is_returned(code, node):
            return _unstable(code, node, "is the key of a sort", is_critical=True)
    return None


def _varies(code: AuditedCode, call: ast.Call) -> bool:
    name = code.name(call.func)
    if name not in ("builtins.id", "builtins.hash") or len(call.args) != 1:
        return False
    return name == "builtins.id" or not code.value(call.args[0]).is_numeric


def _is_returned(code: AuditedCode, call: ast.Call) -> bool:
    return any(isinstance(code.parent[n], ast.Return | ast.Lambda) for n in code.flow(call))


def _hash(code: AuditedCode, call: ast.Call) -> Hit | None:
    frame = code.index.frame(call).node
    if not _varies(code, call) or getattr(frame, "name", "") == "__hash__":
        return None
    is_salted = code.name(call.func) == "builtins.id" or code.value(call.args[0]).is_salted
    if code.becomes_seed(call):
        return _unstable(code, call, "becomes a seed", is_critical=is_salted)
    match code.parent[call]:
        case ast.BinOp(left=left, op=ast.Mod() | ast.BitAnd()) if left is call:
            return _unstable(code, call, "picks a bucket", is_critical=is_salted)
    for node in code.flow(call):
        if node is not call and not dotted(node) and not isinstance(node, ast.Tuple):
            continue
        taker = code.call_taking(node)
        match code.parent[node]:
            case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()]):
                return _unstable(code, call, "decides an order", is_critical=is_salted)
            case _ if taker and last_name(taker.func) in _HEAPS:
                return _unstable(code, call, "decides an order", is_critical=is_salted)
            case ast.Subscript(ctx=ast.Store(), slice=key) | ast.DictComp(key=key) if key is node:
                return _unstable(code, call, "is a dict's key", is_critical=False)
            case ast.Dict(keys=keys) if node in keys:
                return _unstable(code, call, "is a dict's key", is_critical=False)
    return None


def _unstable(code: AuditedCode, call: ast.Call, how: str, *, is_critical: bool) -> Hit:
    subject = code.text(call.args[0])
    is_text = code.value(call.args[0]).kind == "str"
    rewrite = f"zlib.crc32({subject}.encode())" if is_text else f"stable_key({subject})"
    message = f"{code.quote(call)} {how}"
    note = "" if is_text else _STABLE_KEY
    return Hit(HASH_KEY, critical_if(is_critical), call, message, rewrite, note)
