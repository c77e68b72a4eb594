"""The list of factors, and what each of them defines. It loads nothing that a pin must precede."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from .._baseline.extent import Key
from .pins.pin import Pin

# In the order in which they are tried: the cheap and the likely first.
FactorName = Literal[
    "restore",
    "global-rng",
    "entropy",
    "clock",
    "hash-seed",
    "address",
    "listing-order",
    "uninitialized",
    "environment",
    "cpu-math",
    "shared-state",
    "order",
    "threads",
    "test-order",
]
FACTORS: tuple[FactorName, ...] = get_args(FactorName)
Variables = Mapping[str, str | None]


@dataclass(frozen=True)
class Cause:
    """A factor that an experiment showed to move the hash."""

    factor: FactorName
    summary: str
    evidence: str
    sites: tuple[str, ...] = ()
    where: str = ""  # The sites in words, as in "made at a.py:3, iterated at b.py:9".
    fix: str = ""
    command: str = ""
    key: Key | None = None  # The first chunk or tick that the factor was seen to change.


@dataclass(frozen=True)
class Factor:
    """Something besides the seed that output may depend on, and the levers that move it.

    A factor is released in numbered variants. Variant 0 is the pinned state, and every variant
    repeats exactly, so that a finding can be confirmed.
    """

    name: FactorName
    summary: str
    fix: str
    install: Callable[[Pin], None] | None = None  # In a child: hook the functions that bring it in.
    variables: Callable[[int], Variables] | None = None  # A variant's environment. None unsets.
    gaps: Callable[[], Sequence[str]] = tuple  # The parts that this platform cannot try, and why.
    lever: str = "releasing it"  # What a release does, for the proof.
    summaries: Mapping[str, str] | None = None  # A sharper summary, by what happens at the site.
    # The pin makes values up, so two runs that ask for them in another order may differ by that.
    invents: bool = False
    may_miss: bool = False  # A variant may give the pinned output by luck, so more are tried.
    repeats: bool = True  # False if a variant's output may differ from run to run.
    # True if nearly every program has it, so that it is blamed for a mismatch only when some
    # variant brings the baseline back.
    ubiquitous: bool = False

    def cause(self, key: Key | None, evidence: str) -> Cause:
        return Cause(self.name, self.summary, evidence, fix=self.fix, key=key)


def pinned_variables(factors: Sequence[Factor]) -> tuple[tuple[str, str | None], ...]:
    return tuple(item for f in factors if f.variables for item in f.variables(0).items())
