"""What an audit returns."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["critical", "warning"]


@dataclass(frozen=True)
class Rule:
    """One kind of hazard. `clean` is what may be said of code in which it was not found."""

    name: str
    category: str
    risk: str
    fix: str
    clean: str


@dataclass(frozen=True)
class Finding:
    """A hazard at a site. `before` is the source there, and `after` a sketch of it fixed."""

    rule: Rule
    severity: Severity
    path: str
    line: int
    message: str
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Audit:
    """`files` are those analysed; each of the others has a finding that says why it was not."""

    files: tuple[str, ...]
    findings: tuple[Finding, ...]
    silenced: tuple[Finding, ...]
    has_steps: bool
    ignored: tuple[str, ...] = ()  # Rules that were left out.
