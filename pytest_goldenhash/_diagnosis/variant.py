"""The trials that release factors in one variant, at one time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .factor import Factor, Variables
from .pins.site import Site
from .search_state import Search
from .trials import Trial, When


@dataclass(frozen=True)
class Variant:
    """Only a release in the test itself can do without a new process."""

    search: Search
    variant: int
    when: When

    def trial(
        self, factors: Sequence[Factor], sites: Sequence[Site] | None = None, **changes: Any
    ) -> Trial:
        """If it is at some `sites` only, the environment stays as it is."""
        variables: dict[str, str | None] = {}
        for factor in factors if sites is None and self.when != "test" else ():
            variables.update(factor.variables(self.variant) if factor.variables else {})
        return self.search.trial(
            release=tuple(sorted((factor.key, self.variant) for factor in factors)),
            when=self.when,
            sites=None if sites is None else tuple(sorted(sites, key=Site.dumps)),
            env=self.environment(variables),
            fresh=self.when != "test",
            **changes,
        )

    def touched(self, factor: Factor) -> dict[Site, int]:
        control = self.search.control
        early = control.early.get(factor.key, {}) if self.when != "test" else {}
        late = control.touched.get(factor.key, {}) if self.when != "imports" else {}
        return {**early, **late}

    def environment(self, variables: Variables) -> tuple[tuple[str, str | None], ...]:
        return tuple({**dict(self.search.trial().env), **variables}.items())
