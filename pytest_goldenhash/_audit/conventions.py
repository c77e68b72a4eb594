"""Merges the findings for a package that uses a process-wide random generator by design.

Such a package repeats its output if its user seeds that generator, so it gets one warning.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from . import api
from .code import AuditedCode, Hit
from .syntax import Def, words

_MANY = 6  # Draws. Fewer, in a package that has no way to seed them, are more likely slips.


def generator_of(name: str) -> str:
    """Return the global generator behind a function: "numpy.random" for "scipy.stats.norm.rvs"."""
    library = name.partition(".")[0]
    return "numpy.random" if library in ("numpy", "scipy") else library


def seedings(code: AuditedCode) -> list[ast.Call]:
    calls = (call for name in ("seed", "manual_seed") for call in code.index.calls.get(name, ()))
    return [c for c in calls if (c.args or c.keywords) and code.name(c.func) in api.GLOBAL_SEEDS]


def by_convention(code: AuditedCode, hits: Sequence[Hit]) -> list[Hit]:
    """Return the findings `hits`, with a package's deliberate global random draws as one warning.

    They count as deliberate if the package seeds that generator from a variable, or if it has many
    such draws and fewer from generators of its own. Other draws stay, and may gain a reason why.
    """
    kept, draws = [], defaultdict(list)
    for hit in hits:
        if hit.severity != "critical" or not hit.generator:
            kept.append(hit)
        else:
            draws[_package(code, hit.node)].append(hit)
    own = Counter(
        _package(code, call)
        for call in code.calls
        if draws and code.is_draw(call) and code.name(call.func) not in api.GLOBAL_DRAWS
    )
    offered = defaultdict(set)  # The generators that a package seeds with a seed it is given.
    for call in seedings(code):
        if any(isinstance(n, ast.Name) for n in ast.walk((call.args or call.keywords)[0])):
            offered[_package(code, call)].add(generator_of(code.name(call.func)))
    for package, found in draws.items():
        late = [hit for hit in found if not _is_at_import(code, hit.node)]
        if offered[package]:
            sound = [hit for hit in late if hit.generator in offered[package]]
        elif len(late) >= _MANY and len(late) > own[package]:
            sound = [hit for hit in late if not _ignores_a_seed(code, hit.node)]
        else:
            sound = []
        wrong = [_explained(code, hit, offered[package]) for hit in found if hit not in sound]
        kept += wrong
        if sound:
            kept.append(_summary(code, package, sound))
    return kept


def _summary(code: AuditedCode, package: str, sound: Sequence[Hit]) -> Hit:
    first = min(sound, key=lambda hit: (code.index.scope[hit.node].source.path, hit.node.lineno))
    files = len({code.index.scope[hit.node].source.path for hit in sound})
    generators = " and ".join(f"`{name}`" for name in sorted({hit.generator for hit in sound}))
    place = "places" if len(sound) > 1 else "place"
    file = "files" if files > 1 else "file"
    message = (
        f"{Path(package).name or 'This code'} draws from the process-wide {generators} in "
        f"{len(sound)} {place} in {files} {file}, first here. "
        "That repeats if it is seeded before each run, and one run goes at a time"
    )
    return Hit(first.rule, "warning", first.node, message)


def _explained(code: AuditedCode, hit: Hit, offered: set[str]) -> Hit:
    if offered and hit.generator in offered:
        why = " as its module is imported, before a run can seed it"
    elif offered:
        why = f", but this package seeds only {' and '.join(f'`{g}`' for g in sorted(offered))}"
    elif _ignores_a_seed(code, hit.node):
        why = ", though its function is given a seed or a generator"
    else:
        why = ""
    return replace(hit, message=hit.message + why)


def _package(code: AuditedCode, node: ast.AST) -> str:
    """Return the outermost package folder that holds a node's file, or else the file's folder."""
    folder = Path(code.index.scope[node].source.path).parent
    packages = [above for above in (folder, *folder.parents) if (above / "__init__.py").is_file()]
    return str(packages[-1] if packages else folder)


def _is_at_import(code: AuditedCode, node: ast.AST) -> bool:
    """Tell whether a node is a call outside any function and any `if __name__ == "__main__"`."""
    if not isinstance(node, ast.Call) or isinstance(code.index.frame(node).node, Def | ast.Lambda):
        return False
    tests = (above.test for above in code.index.ancestors(node) if isinstance(above, ast.If))
    return not any("__main__" in code.text(test) for test in tests)


def _ignores_a_seed(code: AuditedCode, node: ast.AST) -> bool:
    function = code.index.frame(node).node
    if not isinstance(function, Def):
        return False
    names = (each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg))
    return any(words(name)[-1:] in (["seed"], ["rng"]) or name == "random_state" for name in names)
