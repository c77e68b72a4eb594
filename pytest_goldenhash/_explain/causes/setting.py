"""Makes the trials that release levers to one setting, at one time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._runtimes.experiment import Released
from ..._runtimes.lever import Lever, Variables
from ..._runtimes.pins.site import Site
from .round import Round
from .trials import Trial, When


@dataclass(frozen=True)
class Setting:
    round: Round
    number: int
    when: When  # Only a release in the test itself can do without a new process.

    def trial(
        self, levers: Sequence[Lever], sites: Sequence[Site] | None = None, **changes: Any
    ) -> Trial:
        """Release the levers. If that is at some `sites` only, the environment stays as it is."""
        variables: dict[str, str | None] = {}
        for lever in levers if sites is None and self.when != "test" else ():
            variables.update(lever.variables(self.number) if lever.variables else {})
        settings = tuple(sorted((lever.name, self.number) for lever in levers))
        return self.round.trial(
            released=Released(settings, None if sites is None else tuple(sorted(sites, key=repr))),
            when=self.when,
            env=self.environment(variables),
            fresh=self.when != "test",
            **changes,
        )

    def touched(self, lever: Lever) -> dict[Site, int]:
        control = self.round.control
        early = control.early.get(lever.name, {}) if self.when != "test" else {}
        late = control.touched.get(lever.name, {}) if self.when != "imports" else {}
        return {**early, **late}

    def environment(self, variables: Variables) -> tuple[tuple[str, str | None], ...]:
        return tuple({**dict(self.round.trial().env), **variables}.items())

    def suspects(self, levers: Sequence[Lever]) -> list[Lever]:
        """Return the first group to release. For imports it starts beside the control."""
        round, case = self.round, self.round.case
        if self.when == "imports":
            blamable = case.stress or round.pinning.last_resorts or not case.varied
            return [lever for lever in levers if blamable or not lever.ubiquitous]
        return self.could_matter(levers)

    def could_matter(self, levers: Sequence[Lever]) -> list[Lever]:
        """Return those that were reached, or that need not be, and are not yet a cause."""

        def acts_unseen(lever: Lever) -> bool:
            if self.when == "test":
                return lever.name in self.round.control.used
            return bool(lever.variables) or (lever.unhooked and lever.invents)

        others = (lever for lever in levers if lever.name not in self.round.found.causes)
        return [lever for lever in others if self.touched(lever) or acts_unseen(lever)]
