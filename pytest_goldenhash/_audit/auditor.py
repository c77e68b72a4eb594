"""Runs every rule of the static audit on files and folders, and collects the findings."""

import os
import textwrap
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from . import discovery
from .code import AuditedCode, Hit
from .conventions import by_convention
from .discovery import SourceFile
from .results import Audit, Finding
from .rules import completion, external, float_math, iteration, randomness, thread_state

_RULES = (randomness, iteration, float_math, external, completion, thread_state)
_MAX_EXCERPT = 600


def audit_paths(paths: Iterable[Path], ignored: Collection[str] = ()) -> Audit:
    read: dict[str, SourceFile | Finding] = {}

    def on_error(error: OSError) -> None:
        read[error.filename] = discovery.unreadable(Path(error.filename), error.strerror)

    for root in paths:
        for path in discovery.python_files(root, on_error):
            if (key := os.path.realpath(path)) not in read:
                read[key] = discovery.read(path)
    return audit(list(read.values()), ignored)


def audit(read: Sequence[SourceFile | Finding], ignored: Collection[str] = ()) -> Audit:
    """Apply every rule but the `ignored` ones to the parsed files, and return all the findings.

    `read` has each parsed file, or the finding that says why it could not be read. The files are
    analysed together, so that a value can be followed from one to another.
    """
    sources = [each for each in read if isinstance(each, SourceFile)]
    code = AuditedCode(sources)
    hits = [hit for module in _RULES for hit in module.check(code) if hit.rule.name not in ignored]
    # One finding for each rule and line: the most severe.
    chosen: dict[tuple[str, int, str], Hit] = {}
    for hit in sorted(hits, key=lambda hit: hit.severity != "critical"):
        chosen.setdefault((_source(code, hit).path, hit.node.lineno, hit.rule.name), hit)
    findings = [each for each in read if isinstance(each, Finding)]
    quiet = [hit for hit in chosen.values() if _is_silenced(code, hit)]
    silenced = [_finding(code, hit) for hit in quiet]
    skipped = set(quiet)
    loud = by_convention(code, [hit for hit in chosen.values() if hit not in skipped])
    findings += [_finding(code, hit) for hit in loud]
    findings.sort(key=lambda finding: (finding.path, finding.line, finding.rule.name))
    paths = tuple(sorted(source.path for source in sources))
    return Audit(
        paths, tuple(findings), tuple(silenced), bool(code.steps), tuple(sorted({*ignored}))
    )


def _source(code: AuditedCode, hit: Hit) -> SourceFile:
    return code.index.scope[hit.node].source


def _is_silenced(code: AuditedCode, hit: Hit) -> bool:
    """Tell whether a `# goldenhash: ignore[rule]` comment turns this finding off.

    The comment may be on any line of the statement, or of a block's header, as formatters move it.
    """
    statement = code.index.statement(hit.node)
    first = min(getattr(statement, "lineno", hit.node.lineno), hit.node.lineno)
    cases = [case.pattern for case in getattr(statement, "cases", ())]
    block = getattr(statement, "body", cases)
    last = block[0].lineno - 1 if block else getattr(statement, "end_lineno", first)
    ignores = _source(code, hit).ignores
    lines = range(first, max(last, hit.node.lineno) + 1)
    return any(hit.rule.name in ignores.get(line, ()) for line in lines)


def _finding(code: AuditedCode, hit: Hit) -> Finding:
    head, text, tail = code.around(hit.node)
    after = head + hit.rewrite + tail + (f"  # {hit.note}" if hit.note else "")
    path, message = _source(code, hit).path, hit.message.rstrip(",") + "."
    before, after = _excerpt(head + text + tail), _excerpt(after) if hit.rewrite else ""
    return Finding(hit.rule, hit.severity, path, hit.node.lineno, message, before, after)


def _excerpt(text: str) -> str:
    text = textwrap.dedent(text).rstrip()
    return text if len(text) <= _MAX_EXCERPT else text[:_MAX_EXCERPT] + " ..."
