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
    "gc",
    "environment",
    "cpu-math",
    "shared-state",
    "order",
    "threads",
    "test-order",
    "impure-call",
]
FACTORS: tuple[FactorName, ...] = get_args(FactorName)
IN_A_PROGRAM = "inside the program, where no line can be named"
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
    repeats exactly, so that a finding can be confirmed. Where one name covers levers that work in
    different ways, each is a `part`.
    """

    name: FactorName
    summary: str
    fix: str
    part: str = ""
    install: Callable[[Pin], None] | None = None  # In a child: hook the functions that bring it in.
    variables: Callable[[int], Variables] | None = None  # A variant's environment. None unsets.
    # In a child: start to look for lines that the pin cannot see, and add them to `watch.sites`.
    watch: Callable[[], None] | None = None
    gaps: Callable[[], Sequence[str]] = tuple  # What this platform cannot try, and why.
    lever: str = "releasing it"  # What a release does, for the proof. `{}` is the site's subject.
    summaries: Mapping[str, str] | None = None  # A sharper summary, by what happens at the site.
    # The pin makes values up, so two runs that ask for them in another order may differ by that.
    invents: bool = False
    # What happens at sites whose values are compared with each other, as two clock readings are.
    # Releasing them during imports alone, or after imports alone, proves nothing.
    compared: tuple[str, ...] = ()
    unhooked: bool = False  # The pin sees no calls, so it is tried whether or not it was reached.
    may_miss: bool = False  # A variant may give the pinned output by luck, so more are tried.
    repeats: bool = True  # False if a variant's output may differ from run to run.
    # True if nearly every program has it, so that it is blamed for a mismatch only when some
    # variant brings the baseline back.
    ubiquitous: bool = False
    often_meant: bool = False  # It is ubiquitous, and under stress only a warning.
    for_programs: bool = False  # It acts on the processes that a child starts.
    last_resort: bool = False  # Its variables are pinned only if the control varies without.

    @property
    def key(self) -> str:
        return f"{self.name} ({self.part})" if self.part else self.name

    def cause(self, key: Key | None, evidence: str) -> Cause:
        return Cause(self.name, self.summary, evidence, fix=self.fix, key=key)


def pinned_variables(factors: Sequence[Factor]) -> tuple[tuple[str, str | None], ...]:
    return tuple(item for f in factors if f.variables for item in f.variables(0).items())
