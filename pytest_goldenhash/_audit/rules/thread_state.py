"""Finds state that several threads change, so that the result depends on their timing."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from .. import api, syntax
from ..arbitrary_order import OrderTracer, where
from ..catalog import THREAD_STATE
from ..code import AuditedCode, Hit, critical_if
from ..loops import APPENDS
from ..syntax import Def, Function, argument, body, dotted, executed, last_name, root, words

_POOL_METHODS = api.plain("submit map imap imap_unordered starmap map_async apply_async")
_LOCK_WORDS = api.plain("lock mutex condition cond")


def check(code: AuditedCode) -> Iterator[Hit]:
    for task in _tasks(code):
        for function in code.reachable(task.function, 2):
            for node in body(function):
                change = _change(code, node)
                if change and _is_shared(code, change, function, task):
                    yield _hit(code, change, function, task)


@dataclass(frozen=True)
class _StateChange:
    node: ast.expr | ast.stmt
    state: ast.expr
    how: str
    is_certain: bool


@dataclass(frozen=True)
class _Task:
    """A function that is run in threads, which the node `start` starts.

    `shared` maps each parameter that gets the same object in every thread to its argument.
    `is_many` tells whether several threads run the function.
    """

    function: Function
    start: ast.AST
    shared: dict[ast.AST, ast.expr]
    is_many: bool


def loop_around(code: AuditedCode, node: ast.AST) -> ast.AST | None:
    for parent in code.index.ancestors(node):
        if isinstance(parent, Function):
            break
        if isinstance(parent, syntax.Loop | syntax.Comprehension):
            return parent
    return None


def _tasks(code: AuditedCode) -> Iterator[_Task]:
    for call in code.calls:
        name, method = code.name(call.func), last_name(call.func)
        is_map, given = False, call.args[1:]
        if name in api.THREADS:
            target = argument(call, 1, "target", "function")
            given = getattr(argument(call, None, "args"), "elts", [])
        elif name == "asyncio.to_thread":
            target = argument(call, 0)
        elif method == "run_in_executor" and call.args and _is_threaded(code, call.args[0]):
            target, given = argument(call, 1), call.args[2:]
        elif method in _POOL_METHODS and _is_threaded(code, getattr(call.func, "value", call)):
            target, is_map = argument(call, 0, "fn", "func"), "map" in method
            given = given if method == "submit" else []
        else:
            continue
        if isinstance(target, ast.Call) and code.name(target.func) == "functools.partial":
            given = target.args[1:] + given
            target = argument(target, 0)
        if target and (function := code.callee(target)):
            yield _task(code, call, target, function, given, is_map)
    for cls in code.index.inner:
        if isinstance(cls, ast.ClassDef) and api.THREADS.intersection(map(code.name, cls.bases)):
            for run in cls.body:
                if isinstance(run, Def) and run.name == "run":
                    built = code.index.calls.get(cls.name, [])
                    is_many = len(built) > 1 or any(loop_around(code, each) for each in built)
                    yield _Task(run, cls, {}, is_many)


def _is_threaded(code: AuditedCode, pool: ast.expr) -> bool:
    is_default = isinstance(pool, ast.Constant) and pool.value is None
    return is_default or code.value(pool).name in api.THREAD_POOLS


def _task(
    code: AuditedCode,
    call: ast.Call,
    target: ast.expr,
    function: Function,
    given: list[ast.expr],
    is_map: bool,
) -> _Task:
    loop = loop_around(code, call)
    pairs = list(zip(code.positional(function), given, strict=False))
    if (receiver := code.receiver(function)) and isinstance(target, ast.Attribute):
        pairs.append((receiver, target.value))
    shared: dict[ast.AST, ast.expr] = {
        parameter: value
        for parameter, value in pairs
        if dotted(value) and not (loop and code.is_local(root(value), loop))
    }
    siblings = code.index.calls[last_name(call.func)]
    is_twice = sum(code.index.frame(each) is code.index.frame(call) for each in siblings) > 1
    return _Task(function, call, shared, is_map or is_twice or loop is not None)


def _change(code: AuditedCode, node: ast.AST) -> _StateChange | None:
    """Describe the random draw, append or assignment at `node`, if thread order can affect it.

    Otherwise return None. Whether the threads share the changed object is not checked here.
    """
    match node:
        case ast.Call(func=ast.Attribute(value=state)) if code.is_draw(node):
            return _StateChange(node, state, "draw from", True)
        case ast.Call(func=ast.Attribute(value=state, attr=method)) if method in APPENDS:
            return _StateChange(node, state, "add to", not method.startswith(("put", "write")))
        case ast.AugAssign(target=state):
            # A lock is enough for whole numbers, which add up alike in any order.
            kinds = {code.expression(state).kind, code.value(node.value).kind}
            if not _is_locked(code, node) or kinds & {"float", "list", "str"}:
                return _StateChange(node, state, "update", True)
        case ast.Assign(targets=[state], value=value) if not isinstance(value, ast.Constant):
            is_update = any(
                type(part) is type(state) and code.text(part) == code.text(state)
                for part in executed([value])
            )
            if not _is_locked(code, node) and (is_update or dotted(state)):
                return _StateChange(node, state, "update" if is_update else "overwrite", is_update)
    return None


def _is_shared(code: AuditedCode, change: _StateChange, function: Function, task: _Task) -> bool:
    state, name = change.state, root(change.state)
    if not isinstance(name, ast.Name) or _is_thread_local(code, state):
        return False
    if change.how == "add to" and code.name(state):
        # `numpy.append` and `sys.stdout.write` change nothing of the program's.
        return False
    if state is name and isinstance(change.node, ast.stmt):
        return name.id in code.index.frame(name).declared_outside
    bindings = code.index.bindings(name)
    passed = next((task.shared[each] for each in bindings if each in task.shared), None)
    is_self = code.receiver(function) in bindings and _shares_self(code, function, task)
    if code.is_local(name, function) and not passed and not is_self:
        return False
    keys = [each.slice for each in executed([state]) if isinstance(each, ast.Subscript)]
    if any(code.is_local(part, function) for part in executed(keys) if isinstance(part, ast.Name)):
        # Each task may well have a slot of its own.
        return False
    outside = passed if passed and state is name else state
    return change.how != "add to" or not is_sorted_later(code, outside, task.start)


def _shares_self(code: AuditedCode, method: Function, task: _Task) -> bool:
    """Tell whether `method`, which the task calls, gets the same `self` in all the threads."""
    cls = code.index.enclosing_class(task.function)
    receiver = code.receiver(task.function)
    is_same_object = receiver is None or receiver in task.shared
    return cls is not None and cls.node is code.parent[method] and is_same_object


def _hit(code: AuditedCode, change: _StateChange, function: Function, task: _Task) -> Hit:
    node, state = change.node, change.state
    started = where(code, task.start, node) or " here"
    message = f"Threads started{started} {change.how} the shared {code.quote(state)}"
    severity = critical_if(change.is_certain and task.is_many)
    if change.how == "draw from":
        rewrite = code.text(node).replace(code.text(state), "task_rng", 1)
        return Hit(THREAD_STATE, severity, node, message, rewrite, "seeded for this task alone")
    result = (getattr(node, "args", None) or [getattr(node, "value", node)])[-1]
    rewrite = ("" if isinstance(function, ast.Lambda) else "return ") + code.text(result)
    return Hit(THREAD_STATE, severity, node, message, rewrite, "the caller combines these in order")


def _is_thread_local(code: AuditedCode, state: ast.expr) -> bool:
    owners = (each for each in executed([state]) if isinstance(each, ast.Name | ast.Attribute))
    return any(code.expression(owner).name == "threading.local" for owner in owners)


def _is_locked(code: AuditedCode, node: ast.AST) -> bool:
    return any(
        _LOCK_WORDS.intersection(words(last_name(item.context_expr)))
        or code.value(item.context_expr).name.startswith("threading.")
        for parent in code.index.ancestors(node)
        if isinstance(parent, ast.With)
        for item in parent.items
    )


def is_sorted_later(code: AuditedCode, state: ast.expr, start: ast.AST) -> bool:
    """Tell whether the list `state` is read after the node `start`, but no read needs its order.

    `start` is where the threads that fill the list are started. Only that function's reads count.
    """
    frame, started = code.index.frame(start), getattr(start, "end_lineno", 0)
    loads = frame.loads.get(dotted(state), ())
    reads = [read for read in loads if code.index.frame(read) is frame and read.lineno > started]
    if any(last_name(code.parent[read]) in ("get", "get_nowait") for read in reads):
        return False
    return bool(reads) and not OrderTracer(code).of_reads(reads)
