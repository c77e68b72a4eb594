"""Turn the uses of an unordered value into findings, for the rules that find such values."""

import ast
from collections.abc import Iterator

from ..catalog import FLOAT_ACCUMULATION
from ..code import Code, Hit, critical_if
from ..loops import Use
from ..model import Rule


def report(
    code: Code,
    rule: Rule,
    node: ast.expr,
    uses: list[Use],
    *,
    subject: str,
    rewrite: str,
    note: str = "",
    varies: bool = True,
) -> Iterator[Hit]:
    """`varies` is false for an order that is arbitrary but repeats from run to run."""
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


def _exact(code: Code, node: ast.expr | ast.stmt) -> tuple[str, str]:
    if isinstance(node, ast.Call):
        terms = code.text(node).removeprefix(code.text(node.func))
        is_sum = code.name(node.func).endswith(".sum")
        return (f"math.fsum{terms}" if is_sum else f"{code.text(node.func)}(sorted{terms})"), ""
    assert isinstance(node, ast.Assign | ast.AugAssign)
    term = node.value
    if isinstance(node, ast.Assign) and isinstance(term, ast.BinOp):
        term = term.right
    return f"terms.append({code.text(term)})", "after the loop, accumulate sorted(terms)"


def where(code: Code, other: ast.AST, node: ast.AST) -> str:
    """Where `other` is, as said in a message about `node`."""
    source, line = code.index.scope[other].source, getattr(other, "lineno", 0)
    if source is not code.index.scope[node].source:
        return f" at {source.location.name}:{line}"
    return "" if line == getattr(node, "lineno", 0) else f" at line {line}"
