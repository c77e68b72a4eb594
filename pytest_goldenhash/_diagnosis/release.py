"""Releasing pinned factors: many at once, and then one. sites.py goes on from there."""

from collections.abc import Sequence
from dataclasses import replace
from shlex import quote

from .._baseline.extent import Key
from .factor import Factor, Variables
from .locate import add_line
from .pins.site import Site
from .shrink import culprits, smallest
from .site_names import listed, name_sites, one_for_each_line
from .sites import MOST_SITES, find_sites, mends
from .trials import Trial
from .variant import Variant


class Release(Variant):
    def run(self, factors: Sequence[Factor]) -> None:
        """Try those of the factors that could matter and are not yet a cause."""
        search, suspects = self.search, self.suspects(factors)
        if not (suspects and self._differ([suspects])[0]):
            return
        suspects = [f for f in suspects if f.key not in search.causes and self._could_matter(f)]
        if not (suspects and self._differ([suspects])[0]):
            return
        if self.when != "test":
            search.prove_fresh_control()
        with search.up_to(self._last_needed_key(suspects)):
            for group in culprits(suspects, self._differ, self._likelihood):
                self._examine(group)

    def _last_needed_key(self, suspects: list[Factor]) -> Key:
        """Runs can end at the first difference. The next variant runs in full again."""
        search = self.search
        first = search.moves(search.runner.one(self.trial(suspects)))
        if first is None or search.stress:
            return search.keys[-1]
        mismatched = () if search.case.varied else search.case.suspects[:1]
        return max({first, *mismatched} & {*search.keys}, key=search.keys.index)

    def suspects(self, factors: Sequence[Factor]) -> list[Factor]:
        """The first group. That for imports starts beside the control, so it is all of them."""
        search = self.search
        if self.when == "imports":
            blamable = search.stress or search.pinning.last_resorts or not search.case.varied
            return [f for f in factors if blamable or not f.ubiquitous]
        return [f for f in factors if f.key not in search.causes and self._could_matter(f)]

    def _could_matter(self, factor: Factor) -> bool:
        if self.when == "test":
            return bool(self.touched(factor)) or factor.key in self.search.control.used
        return bool(
            self.touched(factor) or factor.variables or (factor.unhooked and factor.invents)
        )

    def _likelihood(self, factor: Factor) -> int:
        if self.search.case.only_elsewhere and factor.name == "hash-seed":
            return 9  # Nothing else stays the same within a process and not between two.
        if factor.invents and factor.key in self.search.control.used:
            return 3
        if factor.last_resort and self.search.pinning.last_resorts:
            return 3
        return max(self.touched(factor).values(), default=-1)

    def _differ(self, groups: list[list[Factor]]) -> list[bool]:
        """A failure counts too: one failing factor may hide another's effect."""
        outcomes = self.search.runner.run(*map(self.trial, groups))
        return [outcome.rows != self.search.control.rows for outcome in outcomes]

    def _is_half_released(self, factor: Factor) -> bool:
        sides = (replace(self, when=when).touched(factor) for when in ("imports", "test"))
        both = all(any(site.verb in factor.compared for site in sites) for sites in sides)
        return both and self.when != "always"

    def _examine(self, group: list[Factor]) -> None:
        search, trial, factor = self.search, self.trial(group), group[0]
        needs_whole = len(group) == 1 and self._is_half_released(factor)
        if needs_whole and not replace(self, when="always")._differ([group])[0]:
            return
        outcome = search.runner.one(trial)
        key = search.moves(outcome)
        if len(group) == 1 and factor.often_meant:
            self._examine_setting(factor)
        elif outcome.error:
            for factor in group:
                search.failed(factor, outcome)
        elif key and len(group) == 1 and self._is_bystander(factor, trial):
            search.bystanders.add(factor.key)
        elif key is None or not self._is_confirmed(trial, all(f.repeats for f in group)):
            for factor in group:
                search.did_not_repeat(factor)
        elif len(group) > 1:
            search.unexplained = True
            for factor in group:
                search.cannot_try(factor, "it changes the output only together with other factors")
        else:
            search.accuse(factor, key, search.proof(factor.lever, key))
            if search.stress or factor.name not in search.case.tolerate:
                self._narrow(factor)

    def _is_bystander(self, factor: Factor, trial: Trial) -> bool:
        """It moves the hash, but explains neither the mismatch nor why runs differ."""
        search = self.search
        if search.stress or not factor.ubiquitous or mends(search, trial):
            return False
        if factor.repeats:
            return True
        repeats = search.runner.run(trial, search.again(trial), search.again(trial))
        return all(outcome.rows == repeats[0].rows for outcome in repeats)

    def _is_confirmed(self, trial: Trial, exactly: bool) -> bool:
        """Repeat a finding; more often if only two outputs were seen, as chance could fake it."""
        search = self.search
        seen = {key: search.case.seen.get(key) for key in search.control.rows}
        both = search.control.rows, search.runner.one(trial).rows
        two_sided = None in seen.values() or seen in both
        return search.confirms(trial, search.trial(), times=3 if two_sided else 1, exactly=exactly)

    def _examine_setting(self, factor: Factor) -> None:
        """A factor that is often meant is a cause only where releasing it restores the baseline."""
        search = self.search
        subjects: dict[str, list[Site]] = {}
        for site in self.touched(factor):
            subjects.setdefault(site.subject, []).append(site)
        groups = [*subjects.values(), *([list(self.touched(factor))] * (len(subjects) > 1))]
        trials = [self.trial([factor], sites) for sites in groups]
        outcomes = search.runner.run(*trials)
        for sites, trial, outcome in zip(groups, trials, outcomes, strict=True):
            if (key := search.moves(outcome)) is None:
                continue
            lever = factor.lever.format(listed(sorted({site.subject for site in sites})))
            if mends(search, trial) and self._is_confirmed(trial, True):
                search.accuse(factor, key, search.proof(lever, key))
                find_sites(self, factor, sites, lever)
                cause = search.causes[factor.key]
                evidence = f"{cause.evidence}, back to the baseline's"
                search.causes[factor.key] = replace(cause, evidence=evidence)
                return
            if search.stress and len({site.subject for site in sites}) == 1:
                where = name_sites([Site(s.verb, s.lines[:1]) for s in sites[:1]], search.case.root)
                warning = f"{lever} changes {search.name(key)} ({where[1]})"
                search.warnings += [warning] if warning not in search.warnings else []

    def _narrow(self, factor: Factor) -> None:
        search, trial = self.search, self.trial([factor])
        sites = find_sites(self, factor, list(self.touched(factor)), factor.lever)
        if factor.watch is not None and (sites or factor.unhooked):
            watching = replace(self.trial([factor], sites or None), watch=factor.key)
            if seen := one_for_each_line(search.runner.one(watching).watched):
                # Beside a site that has its callers, they would only be repeated.
                shown = [site._replace(lines=site.lines[:1]) for site in seen] if sites else seen
                search.add_sites(factor, shown[:MOST_SITES])
                return
        if sites:
            return
        if factor.variables and self.when != "test":
            self._find_variables(factor, factor.variables(self.variant))
        if search.case.source.is_program:
            return
        if factor.install and factor.variables and search.pinning.reach == "no further":
            search.needs_more_pins = True
        elif factor.install or not factor.repeats:  # Of the rest, the variable says enough.
            add_line(search, factor, trial)

    def _find_variables(self, factor: Factor, variables: Variables) -> None:
        search, trial = self.search, self.trial([factor])

        def setting(names: list[str]) -> Key | None:
            few = replace(
                trial, env=self.environment({name: variables[name] for name in sorted(names)})
            )
            return search.moves(search.runner.one(trial if len(names) == len(variables) else few))

        names = smallest(list(variables), lambda names: setting(names) is not None)
        if (key := setting(names)) is not None:
            words = [f"{n}={quote(v)}" if (v := variables[n]) else f"unsetting {n}" for n in names]
            search.accuse(factor, key, search.proof(listed(words), key))
