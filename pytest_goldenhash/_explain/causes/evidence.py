"""What probes have shown. A probe yields pieces of evidence, and its caller adds them up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..._remark import Remark, remark
from ..._runtimes.experiment import Reading
from ..._runtimes.pins.site import Site
from ..findings import Cause
from .trials import Trial


@dataclass(frozen=True)
class Evidence:
    """Its sets and mappings hold the names of levers."""

    causes: Mapping[str, Cause] = field(default_factory=dict)
    tried: frozenset[str] = frozenset()
    untried: Mapping[str, Remark] = field(default_factory=dict)
    broken: frozenset[str] = frozenset()  # Their experiments failed.
    confounded: Mapping[str, str] = field(default_factory=dict)  # Another factor may explain them.
    bystanders: frozenset[str] = frozenset()  # They move the hash, but not to the baseline.
    remarks: tuple[Remark, ...] = ()
    leads: tuple[Site, ...] | None = None
    reproducible: bool = False  # Pinned runs gave what this process gave.
    unexplained: bool = False  # The hash moved, and no one factor could be held to it.
    varying: Trial | None = None  # This trial gives another output each time.
    needs_more_pins: bool = False  # A cause has no site, which wider pins might give.

    def __add__(self, later: "Evidence") -> "Evidence":
        """A later cause replaces an earlier one. The first reason for not trying a lever stands."""
        return Evidence(
            {**self.causes, **later.causes},
            self.tried | later.tried,
            {**later.untried, **self.untried},
            self.broken | later.broken,
            {**self.confounded, **later.confounded},
            self.bystanders | later.bystanders,
            (*self.remarks, *(new for new in later.remarks if new not in self.remarks)),
            self.leads if later.leads is None else later.leads,
            self.reproducible or later.reproducible,
            self.unexplained or later.unexplained,
            later.varying or self.varying,
            self.needs_more_pins or later.needs_more_pins,
        )

    def suspects(self, lever: str) -> bool:
        return lever in self.causes or lever in self.confounded


# Yielding each piece at once keeps it if time runs out in the next experiment.
Probing = Iterator[Evidence]


def proved(cause: Cause) -> Evidence:
    return Evidence(causes={cause.lever: cause})


def untried(lever: str, topic: str, **values: object) -> Evidence:
    return Evidence(untried={lever: remark(topic, **values)})


def failed(lever: str, reading: Reading) -> Evidence:
    why = reading.error.strip().partition("\n")[0]
    return untried(lever, "experiment failed", why=why) + Evidence(broken=frozenset([lever]))


def did_not_repeat(lever: str) -> Evidence:
    return untried(lever, "did not repeat") + Evidence(unexplained=True)


def set_aside(lever: str, other: str) -> Evidence:
    return untried(lever, "confounded", other=other) + Evidence(confounded={lever: other})
