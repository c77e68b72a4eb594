"""Factors, and the levers that move them. This loads nothing that a pin must precede."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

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
LEAP = 401 * 86400 + 7 * 3600 + 13 * 60 + 17.123  # Seconds. It changes every field of a date.
RECENT = 3600  # Seconds. An older file was not written by this run of pytest.
AHEAD = -1  # A setting of the clock, in which it runs as usual but a leap ahead.
Variables = Mapping[str, str | None]  # Changes to the environment. None unsets a variable.


@dataclass(frozen=True)
class Lever:
    """One way to hold a factor still, and to vary it on purpose.

    It has numbered settings. Setting 0 is pinned, and the others are released. A factor's first
    lever has its name, and each further one adds a `part`.
    """

    factor: FactorName
    part: str = ""
    install: Callable[[Pin], None] | None = None  # Hooks the functions that let the factor in.
    variables: Callable[[int], Variables] | None = None  # Gives a setting's environment.
    watch: Callable[[], None] | None = None  # Adds lines that no hook sees to `watch.sites`.
    # Tests of the platform, each with the topic of the remark that says what is lost if it fails.
    needs: tuple[tuple[str, Callable[[], object]], ...] = ()
    # The pin makes values up, so two runs that ask for them in another order may differ by that.
    invents: bool = False
    # The verbs of sites whose values are compared with each other, as two clock readings are.
    # Releasing them during imports alone, or after imports alone, proves nothing.
    compared: tuple[str, ...] = ()
    unhooked: bool = False  # The pin sees no calls, so it is tried whether or not it was reached.
    may_miss: bool = False  # A setting may give the pinned output by luck, so more are tried.
    repeats: bool = True  # It is False if a setting's output may differ from run to run.
    # Nearly all code has it, so it is blamed for a mismatch only if it brings the baseline back.
    ubiquitous: bool = False
    often_meant: bool = False  # It is ubiquitous, and under stress only a warning.
    fragile: bool = False  # Output that depends on it can be moved by any other lever too.
    on_demand: bool = False  # Only a probe releases it.
    last_resort: bool = False  # Its variables are pinned only if the control varies without.

    @property
    def name(self) -> str:
        return f"{self.factor} ({self.part})" if self.part else self.factor


def factor_of(lever: str) -> str:
    return lever.partition(" (")[0]


def variables_of(levers: Sequence[Lever], setting: int = 0) -> tuple[tuple[str, str | None], ...]:
    return tuple(item for v in levers if v.variables for item in v.variables(setting).items())
