"""One round of experiments under one pinning: prove the control, then release and reorder."""

from collections.abc import Sequence
from contextlib import suppress

from .control import prove_control, survey
from .factor import Factor
from .factors import ProbedFactor, every_factor, impure_call, native_threads
from .locate import locate
from .pins.pinning import Pinning
from .release import Release
from .search_state import STRESS, ControlVaries, Search
from .trials import OutOfTime, Trial


class Experiments(Search):
    def run(self, *, surveying: bool, varied: Trial | None = None) -> None:
        """`varied` is the control of a search with fewer pins, if that did not repeat."""
        try:
            self.surveyed = surveying and survey(self)
            if self.surveyed:
                self.tried.update(factor.key for factor in self.levers)
                self.reproducible = True
                self._probe(released=True)
            elif prove_control(self, doubted=varied is not None) and not self._blame_pools(varied):
                self._experiment()
        except ControlVaries:
            self.causes.clear()
            self.confounded.clear()
            self.unavailable = {factor.name: "the control varies" for factor in every_factor()}
            self.unexplained, self.varying = True, self.trial()

    def follow_values(self) -> None:
        """Where no pin reaches."""
        if self.unexplained and not self.causes:
            self.varying = self.varying or self.trial()
        if self.varying is None or self.case.source.is_program:
            return
        if found := locate(self, self.varying, self.varying):
            assert found.key is not None
            self.accuse(impure_call.FACTOR, found.key, "runs differ whatever is pinned")
            self.add_sites(impure_call.FACTOR, found.sites, found.proof)
            self.unexplained = False

    def _blame_pools(self, varied: Trial | None) -> bool:
        """If holding native libraries to one thread is all that made the control repeat."""
        if varied is None or varied.pinning != self.pinning._replace(last_resorts=False):
            return False
        outcomes = self.runner.run(*(self.again(varied) for _ in range(4)))
        runs = [outcome.runs[0] for outcome in outcomes if not outcome.error]
        if varied == self.trial() or len({tuple(run.rows.values()) for run in runs}) < 3:
            return False  # It varies too seldom for that to be sure.
        self.prove_fresh_control()
        key = next(filter(None, (run.first_difference(runs[0].rows) for run in runs)))
        proof = f"with one thread in each pool, {self.agreeing} runs agree"
        self.accuse(native_threads.FACTOR, key, f"{proof}; otherwise {self.name(key)} varies")
        self.unavailable = {f.name: "the search ended at its first cause" for f in every_factor()}
        # The place to limit a library's threads is where it is called.
        if not self.case.source.is_program and (found := locate(self, varied, varied, deep=False)):
            self.add_sites(native_threads.FACTOR, found.sites, found.proof)
        return True

    def _release(self, factors: Sequence[Factor], variants: Sequence[int], *, early: bool) -> None:
        in_test = [Release(self, variant, "test") for variant in variants]
        for index, release in enumerate(in_test):
            if index or variants[0] > 1:  # The first variant has run beside the control.
                ahead = in_test[index : index + 2]
                self.runner.run(*(r.trial(found) for r in ahead if (found := r.suspects(factors))))
            release.run(factors)
        # Each of these starts a process. Once a cause is known, one must do.
        for number, variant in enumerate(variants if early else ()):
            if self.stress or not (number and self.causes):
                Release(self, variant, "imports").run(factors)

    def _experiment(self) -> None:
        """Probes are called even when time has run out, since some need no child to answer."""
        may_miss = [factor for factor in self.pinned if factor.may_miss]
        released = False
        with suppress(OutOfTime):
            self._release(self.pinned, (1, 2), early=True)
            self.tried.update(f.key for f in self.pinned if not isinstance(f, ProbedFactor))
            if self.stress or not self.causes:
                self._release(may_miss, (3, 4), early=False)
            released = True
            self.reproducible = self.matches_this_process() or None
        self._probe(released=released)
        # Something differed, and nothing so far says why.
        if not (self.causes or self.case.known or (self.reproducible and not self.case.varied)):
            self._release(may_miss, (3, 4, 5, 6, 7, 8), early=True)
            if not self.causes:
                self._judge_without_pins()

    def _probe(self, *, released: bool) -> None:
        for factor in every_factor():
            if isinstance(factor, ProbedFactor):
                with suppress(OutOfTime):
                    factor.probe(self, factor)
                    if released or factor.install is None:
                        self.tried.add(factor.name)

    def _judge_without_pins(self) -> None:
        bare = self.trial(pinning=Pinning(on=False), env=(), fresh=True)
        first, second = self.runner.run(self.again(bare), self.again(bare))
        if first.error or second.error:
            return
        if first.rows != second.rows:
            self.unexplained, self.varying = True, bare
            self.notes.append("pinned runs agree and others do not, but no release showed why")
        elif first.runs[0].first_difference(self.case.seen) is None:
            self.reproducible = True
        elif self.keys == tuple(self.case.source.extent.in_order())[: len(self.keys)]:
            self.unexplained = True
            self.notes.append(
                "fresh processes agree with each other but not with this one; look for something "
                "that was imported or set here before the check"
            )
        else:
            self.unexplained = True
            self.notes.append(
                "a part of the world gives other hashes than the whole scan did; "
                f"{STRESS} searches all of it"
            )
