"""Names the causes of nondeterminism (*factors*), and defines a way to control one (a *lever*).

This module must not import anything that has to be loaded after the hooks are installed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, get_args

from .pins.pin import Pin
from .pins.setting import Setting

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
RECENT = 3600  # Seconds. An older file was not written by this run of pytest.
Variables = Mapping[str, str | None]  # Changes to the environment. None unsets a variable.


class Blamed(Enum):
    """Says when to blame a source of nondeterminism, given that varying it changes the output.

    It is blamed either always, or only if varying it "mends" the test by giving the expected
    output.
    """

    ALWAYS = auto()
    # Nearly all code has the factor. So it must bring the baseline back, except under stress.
    IF_IT_MENDS = auto()
    # Likewise, but the factor is often meant, so that stress only warns of it.
    ONLY_IF_IT_MENDS = auto()


class Stage(Enum):
    """Says when the search for a failure's cause varies a source of nondeterminism.

    That is in the usual experiments, only in one designed for it (a *probe*), or as a last resort.
    """

    USUAL = auto()
    PROBE = auto()  # Only a probe releases it.
    LAST_RESORT = auto()  # Its variables are pinned only if the control varies without that.


class Reaction(Enum):
    """Says whether two runs give equal output if both vary a source of nondeterminism alike."""

    REPEATS = auto()
    VARIES = auto()
    FRAGILE = auto()  # It varies, and any other lever can move it too.


@dataclass(frozen=True)
class Lever:
    """One way to hold fixed, or to vary, a cause of nondeterminism such as the clock.

    `factor` names the cause. If a cause has several levers, `part` tells them apart, as in the name
    "threads (native pools)".
    """

    factor: FactorName
    part: str = ""
    install: Callable[[Pin], None] | None = None  # Hooks the functions that let the factor in.
    variables: Callable[[Setting], Variables] | None = None  # Gives a setting's environment.
    watch: Callable[[], None] | None = None  # Adds lines that no hook sees to `watch.sites`.
    # Tests of the platform, each with the topic of the remark that says what is lost if it fails.
    needs: tuple[tuple[str, Callable[[], object]], ...] = ()
    # The verbs of sites whose values are compared with each other, as two clock readings are.
    # Releasing them during imports alone, or after imports alone, proves nothing.
    compared: tuple[str, ...] = ()
    blamed: Blamed = Blamed.ALWAYS
    stage: Stage = Stage.USUAL
    reaction: Reaction = Reaction.REPEATS
    # The pin makes values up, so two runs that ask for them in another order may differ by that.
    invents: bool = False
    unhooked: bool = False  # The pin sees no calls, so it is tried whether or not it was reached.
    may_miss: bool = False  # A setting may give the pinned output by luck, so more are tried.
    # Released, it may lead the code to other files than usual, so a plain child keeps it pinned.
    needs_barrier: bool = False

    @property
    def name(self) -> str:
        return f"{self.factor} ({self.part})" if self.part else self.factor


def factor_of(lever: str) -> str:
    return lever.partition(" (")[0]


def variables_of(
    levers: Sequence[Lever], setting: Setting = Setting.PINNED
) -> tuple[tuple[str, str | None], ...]:
    return tuple(item for v in levers if v.variables for item in v.variables(setting).items())
