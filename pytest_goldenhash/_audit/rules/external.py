"""Finds reads of clocks, the environment, files and the network during a simulation's step."""

import ast
from collections.abc import Iterator

from .. import api
from ..catalog import CLOCK, ENVIRONMENT, FILE_READ, NETWORK
from ..code import AuditedCode, Hit, critical_if
from ..syntax import argument, last_name, words

_PROFILING = api.plain(
    "timing timings profile profiler perf stats metrics fps took duration latency bench wall"
)
_SLEEPS = api.plain("time.sleep asyncio.sleep")
_RECEIVES = api.plain("recv recvfrom recv_into recvfrom_into recvmsg")


def check(code: AuditedCode) -> Iterator[Hit]:
    for node in code.expressions:
        if not isinstance(node, ast.Call | ast.Name | ast.Attribute):
            continue
        if not (step := code.step_of(node)):
            continue
        frame = getattr(code.index.frame(node).node, "name", step)
        inside = f"inside `{step}`" if frame == step else f"in `{frame}`, which `{step}` calls"
        if isinstance(node, ast.Call):
            if hit := _call(code, node, inside):
                yield hit
        elif code.name(node) in ("os.environ", "os.environb") and _is_read(code, node):
            yield Hit(ENVIRONMENT, "warning", node, f"`os.environ` is read {inside}")


def _is_read(code: AuditedCode, node: ast.expr) -> bool:
    contexts = (getattr(each, "ctx", None) for each in (node, code.parent[node]))
    return not any(isinstance(context, ast.Store | ast.Del) for context in contexts)


def _call(code: AuditedCode, call: ast.Call, inside: str) -> Hit | None:
    name, what = code.name(call.func), code.quote(call.func)
    if code.is_clock(call):
        return _clock(code, call, f"`{name}` is read {inside}")
    if name in api.ENVIRONMENT:
        return Hit(ENVIRONMENT, "warning", call, f"`{name}` is read {inside}")
    if _reads_file(code, call, name):
        return Hit(FILE_READ, "warning", call, f"{what} reads from outside the program {inside}")
    owner = code.value(call.func.value).name if isinstance(call.func, ast.Attribute) else ""
    method = last_name(call.func)
    is_receive = method in _RECEIVES and not code.callee(call.func)
    if (
        name in api.NETWORK
        or is_receive
        or (owner in api.CONNECTIONS and method in api.CONNECTION_READS)
    ):
        # A pipe has `recv` too, and an answer that is thrown away changes nothing.
        is_socket = not is_receive or owner in api.CONNECTIONS
        severity = critical_if(is_socket and not isinstance(code.parent[call], ast.Expr))
        message = f"{what} waits for an answer from outside {inside}"
        return Hit(NETWORK, severity, call, message, "events", "received outside, and recorded")
    return None


def _reads_file(code: AuditedCode, call: ast.Call, name: str) -> bool:
    method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
    is_path = bool(method) and code.value(getattr(call.func, "value", call)).name in api.PATHS
    if name in api.OPENERS or (is_path and method == "open"):
        mode = getattr(argument(call, 0 if is_path else 1, "mode"), "value", "r")
        return not isinstance(mode, str) or "r" in mode
    if is_path and method in ("exists", "is_file", "stat"):
        return True
    return name in api.FILE_READS or method in ("read_text", "read_bytes")


def _clock(code: AuditedCode, call: ast.Call, message: str) -> Hit | None:
    """Return a finding with `message` for a call that reads a clock, judged by where the time goes.

    It is critical if the time is stored, tested or passed on, and a warning if it is only a timing
    or a timestamp. None means that it is only logged or slept on, or is a seed (another rule's
    job).
    """
    if code.becomes_seed(call):
        return None
    formatted = code.method_called_on(call) or call
    if last_name(formatted.func) in ("strftime", "isoformat", "ctime"):
        is_shown = any(_is_only_shown(code, node) for node in code.flow(formatted))
        return None if is_shown else Hit(CLOCK, "warning", call, f"{message}, as a timestamp")
    flow = code.flow(call)
    is_stopwatch = any(_is_lap(code, node) for node in flow)
    is_timing = is_shown = False
    for node in flow:
        parent = code.parent[node]
        if _is_only_shown(code, node):
            is_shown = True
            continue
        is_stored = isinstance(getattr(node, "ctx", None), ast.Store) and (
            not isinstance(node, ast.Name)
            or node.id in code.index.frame(node).declared_outside
            or isinstance(parent, ast.AugAssign)
        )
        is_test = getattr(parent, "test", None) is node
        is_sent = isinstance(parent, ast.Expr) or (
            isinstance(parent, ast.Call | ast.keyword) and code.value(parent).kind == "instance"
        )
        is_result = isinstance(parent, ast.Return | ast.Lambda | ast.Yield)
        if is_test and isinstance(parent, ast.If) and _only_shows(code, parent):
            is_shown = True
            continue
        if is_stored or is_test or is_sent or is_result:
            named = node.func if isinstance(node, ast.Call) else node
            is_measured = is_stopwatch and not is_test
            if not is_measured and _PROFILING.isdisjoint(words(code.text(named))):
                return Hit(CLOCK, "critical", call, message, "(tick * TICK_SECONDS)")
            is_timing = True
    if is_timing:
        return Hit(CLOCK, "warning", call, f"{message}, and kept as a timing")
    return None if is_shown else Hit(CLOCK, "warning", call, message)


def _is_lap(code: AuditedCode, node: ast.expr) -> bool:
    """Tell whether a node is `... - started`, where its function set `started` from a clock."""
    match node:
        case ast.BinOp(op=ast.Sub(), right=ast.Name() as started):
            frame = code.index.frame(node)
            for binding in code.index.bindings(started):
                value = getattr(code.parent[binding], "value", None)
                if isinstance(value, ast.Call) and code.is_clock(value):
                    return binding in frame.bindings.get(started.id, ())
    return False


def _is_only_shown(code: AuditedCode, node: ast.AST) -> bool:
    return code.is_shown(node) or (isinstance(node, ast.Call) and code.name(node.func) in _SLEEPS)


def _only_shows(code: AuditedCode, branch: ast.If) -> bool:
    return all(
        isinstance(statement, ast.Expr) and _is_only_shown(code, statement.value)
        for statement in branch.body + branch.orelse
    )
