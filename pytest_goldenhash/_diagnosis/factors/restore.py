"""State that `save` and `load` lose. The check itself pauses the run, so this only reports."""

from typing import TYPE_CHECKING

from ..factor import Factor

if TYPE_CHECKING:
    from ..lab import Lab


def _probe(lab: "Lab", factor: Factor) -> None:
    if getattr(lab.case.source, "save", None) is None:
        lab.cannot_try(factor, "needs a simulation with save and load")
    elif lab.case.suspects:
        lab.cannot_try(factor, "is tried once the unbroken run is right")


FACTOR = Factor(
    "restore",
    summary="a run that is saved and loaded differs from one that never paused",
    fix="save everything that later ticks read, including the random generator's state",
    rank=0,
    probe=_probe,
)
