"""Finds process-wide and unseeded random generators, and seeds that are taken from a clock."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from .. import api
from ..catalog import GLOBAL_RNG, TIME_SEED, UNSEEDED_RNG
from ..code import AuditedCode, Hit, critical_if
from ..conventions import generator_of, seedings
from ..syntax import argument, dotted, executed, is_none, last_name, start, words

_SEED_WORDS = api.plain("seed rng prng random rand rnd generator state")
_MODULES = ("random", "numpy.random")


def check(code: AuditedCode) -> Iterator[Hit]:
    for node in code.expressions:
        if isinstance(node, ast.Call):
            hit = _call(code, node)
        else:
            hit = _reference(code, node) if isinstance(node, ast.Name | ast.Attribute) else None
        if hit:
            yield _as_fallback(code, hit)


def _call(code: AuditedCode, call: ast.Call) -> Hit | None:
    name = code.name(call.func)
    seed = argument(call, 0, "seed", "x", "a", "entropy", "key", "bit_generator")
    is_unseeded = is_none(seed) or not (call.args or call.keywords)
    is_reseed = name in api.GLOBAL_SEEDS or (
        isinstance(call.func, ast.Attribute)
        and call.func.attr == "seed"
        and code.value(call.func.value).name in api.GENERATORS
    )
    if (name in api.GENERATORS or is_reseed) and is_unseeded:
        if _is_seeded_afterwards(code, call):
            return None
        message = f"{code.quote(call)} has no seed"
        if _is_replaced_on_seeding(code, call):
            return Hit(UNSEEDED_RNG, "warning", call, f"{message} until the package is seeded")
        return Hit(UNSEEDED_RNG, "critical", call, message, f"{code.text(call.func)}(seed)")
    if name in api.GLOBAL_SEEDS:
        return Hit(GLOBAL_RNG, "warning", call, f"`{name}` reseeds the process-wide generator")
    if name in api.GLOBAL_DRAWS:
        return _global_draw(code, call, name)
    if hit := _library_draw(code, call, name):
        return hit
    if name in api.ENTROPY:
        is_output = name.endswith("SystemRandom") or code.step_of(call) or code.becomes_seed(call)
        is_output = is_output or name in ("secrets.choice", "secrets.randbelow")
        message = f"`{name}` takes entropy from the operating system"
        return Hit(
            UNSEEDED_RNG, critical_if(is_output), call, message, _from_seed(code, call, name)
        )
    if (code.is_clock(call) or name in api.PROCESS_IDS) and code.becomes_seed(call):
        message = f"`{name}` becomes a seed"
        return Hit(TIME_SEED, "critical", call, message, "given_seed", "an argument of the run")
    return None


def _library_draw(code: AuditedCode, call: ast.Call, name: str) -> Hit | None:
    """Return a finding if `call`, of `name`, is a torch or scipy draw that gets no generator."""
    given = (k for k in call.keywords if k.arg is None or k.arg in api.GIVES_GENERATOR)
    if any(not is_none(keyword.value) for keyword in given):
        return None
    # A frozen distribution, as in `norm(0, 1).rvs()`, may have been given its own.
    is_scipy = name in api.SCIPY_DRAWS or (
        name.startswith("scipy.stats.") and name.endswith(".rvs")
    )
    if not (is_scipy or name in api.TORCH_DRAWS or name in api.SCIPY_SAMPLERS):
        return None
    if name in api.TORCH_DRAWS:
        keyword = "generator"
    elif ".rvs" in name:
        keyword = "random_state"
    else:
        keyword = "rng"
    kept = [*map(code.text, call.args), *(code.text(k) for k in call.keywords if k.arg != keyword)]
    rewrite = f"{code.text(call.func)}({', '.join([*kept, f'{keyword}=rng'])})"
    if name in api.SCIPY_SAMPLERS:
        return Hit(UNSEEDED_RNG, "critical", call, f"`{name}` has no seed", rewrite)
    hit = _global_draw(code, call, name)
    return replace(hit, rewrite=rewrite, note="a seeded generator") if hit.rewrite else hit


def _from_seed(code: AuditedCode, call: ast.Call, name: str) -> str:
    if name.endswith("SystemRandom"):
        return "random.Random(seed)"
    if name.startswith("uuid."):
        return "uuid.UUID(int=rng.getrandbits(128))"
    methods = {"choice": "choice", "randbelow": "randrange", "randbits": "getrandbits"}
    method = methods.get(name.rpartition(".")[2], "randbytes")
    return f"rng.{method}({', '.join(map(code.text, call.args))})"


def _global_draw(code: AuditedCode, call: ast.Call, name: str) -> Hit:
    module, _, method = name.rpartition(".")
    is_seeded = any(
        generator_of(code.name(other.func)) == generator_of(name)
        for other in seedings(code)
        if code.index.frame(other) is code.index.frame(call) and start(other) < start(call)
    )
    message = f"`{name}` draws from the process-wide generator"
    if is_seeded:
        return Hit(GLOBAL_RNG, "warning", call, f"{message}, seeded just above")
    # RandomState, unlike default_rng, has every one of numpy.random's functions as a method.
    maker = "random.Random" if module == "random" else "numpy.random.RandomState"
    rewrite = f"rng.{method}{code.text(call).removeprefix(code.text(call.func))}"
    return Hit(
        GLOBAL_RNG,
        "critical",
        call,
        message,
        rewrite,
        f"rng = {maker}(seed), made once",
        generator_of(name),
    )


def _reference(code: AuditedCode, node: ast.Name | ast.Attribute) -> Hit | None:
    """Return a finding if `node` hands on a source of unseeded randomness, without calling it.

    Examples are `key=random.random` and `default_factory=uuid.uuid4`.
    """
    parent, call = code.parent[node], code.call_taking(node)
    if not (call or isinstance(parent, ast.arguments | ast.BoolOp | ast.IfExp)):
        return None
    if call and (
        code.name(call.func).startswith("builtins.is") or last_name(call.func) == "object"
    ):
        return None
    name = code.name(node)
    if name in api.GLOBAL_DRAWS or name in _MODULES:
        message = f"`{name}` stands for the process-wide generator"
        rewrite = "rng" if name in _MODULES else f"rng.{name.rpartition('.')[2]}"
        is_used = call and name not in _MODULES
        return Hit(
            GLOBAL_RNG,
            critical_if(is_used),
            node,
            message,
            rewrite,
            "a seeded generator",
            generator_of(name),
        )
    if isinstance(parent, ast.keyword) and parent.arg in ("default_factory", "factory"):
        if name in api.GENERATORS:
            message, rewrite = f"`{name}` is built with no seed", f"lambda: {code.text(node)}(seed)"
            return Hit(UNSEEDED_RNG, "critical", node, message, rewrite)
        if name in api.ENTROPY:
            message = f"`{name}` takes entropy from the operating system"
            return Hit(UNSEEDED_RNG, "warning", node, message)
    return None


def _is_seeded_afterwards(code: AuditedCode, call: ast.Call) -> bool:
    """Tell whether the generator that `call` creates is later given a seed or a state.

    That is done by `rng.seed(n)`, `rng.setstate(s)` or `rng.state = s`.
    """
    for read in (read for target in code.targets(call) for read in code.index.readers(target)):
        method = code.method_called_on(read)
        if method and last_name(method.func) in ("seed", "setstate", "set_state", "__setstate__"):
            if method.args or method.keywords:
                return True
        elif any(
            last_name(target) == "state" and dotted(target).startswith(f"{dotted(read)}.")
            for target in getattr(code.index.statement(read), "targets", ())
        ):
            return True
    return False


def _is_replaced_on_seeding(code: AuditedCode, call: ast.Call) -> bool:
    """Tell whether `call` makes a module's generator that other code replaces with a seeded one."""
    if not isinstance(code.index.frame(call).node, ast.Module):
        return False
    names = set(map(last_name, code.targets(call)))
    return any(
        last_name(target) in names
        and (isinstance(target, ast.Attribute) or _is_declared_global(code, target))
        and not dotted(target).startswith("self.")
        for other in code.calls
        if (other.args or other.keywords) and code.name(other.func) in api.GENERATORS
        for target in code.targets(other)
    )


def _is_declared_global(code: AuditedCode, name: ast.expr) -> bool:
    statements = ast.walk(code.index.frame(name).node)
    return any(isinstance(s, ast.Global) and last_name(name) in s.names for s in statements)


def _as_fallback(code: AuditedCode, hit: Hit) -> Hit:
    """Return the finding `hit`, adjusted if its code runs only when the caller gives no seed.

    After a test such as `seed is None` it becomes a warning. After `seed or ...` or `if not seed`
    it keeps its severity, and adds that a seed of 0 is lost. Any other finding is unchanged.
    """
    child: ast.AST = hit.node
    for parent in code.index.ancestors(hit.node):
        tests: list[ast.expr] = []
        if isinstance(parent, ast.If | ast.IfExp) and child is not parent.test:
            tests = [parent.test]
        elif isinstance(parent, ast.BoolOp) and isinstance(parent.op, ast.Or):
            tests = [value for value in parent.values if start(value) < start(child)]
        for test in tests:
            tested = test.operand if isinstance(test, ast.UnaryOp) else test
            if words(last_name(tested))[-1:] == ["seed"]:
                return _losing_zero(code, hit, tested, parent)
            if _asks_for_seed(tested):
                return Hit(hit.rule, "warning", hit.node, f"{hit.message} when none is passed in")
        child = parent
    return hit


def _losing_zero(code: AuditedCode, hit: Hit, seed: ast.expr, choice: ast.AST) -> Hit:
    """Return `hit`, reworded to say that a seed of 0 is treated as a missing one.

    `choice` is the node that tests the truth of the expression `seed`, such as `seed or ...`.
    """
    message = f"{hit.message} when {code.quote(seed)} is missing, and also when it is 0"
    name = code.text(seed)
    if isinstance(choice, ast.expr):
        fallback = choice.values[-1] if isinstance(choice, ast.BoolOp) else hit.node
        rewrite = f"{name} if {name} is not None else {code.text(fallback)}"
        return replace(hit, node=choice, message=message, rewrite=rewrite, note="")
    return replace(hit, message=message, note=f"or test `{name} is None`")


def _asks_for_seed(test: ast.expr) -> bool:
    """Tell whether a condition checks that a seed or a generator was given.

    `rng`, `seed is None` and `isinstance(rng, Random)` do, but `rng.random() < 0.5` does not.
    """
    for node in executed([test]):
        subject = None
        if isinstance(node, ast.Compare) and is_none(node.comparators[0]):
            subject = node.left
        elif isinstance(node, ast.Call) and last_name(node.func) == "isinstance" and node.args:
            subject = node.args[0]
        elif node is test:
            subject = test
        if _SEED_WORDS.intersection(words(last_name(subject))[-1:]):
            return True
    return False
