"""Which experiments a check calls for, and what they do to its verdict."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from .._baseline.extent import Key, describe
from .._baseline.model import Baseline
from .._diagnosis import basics_simulation, basics_world
from .._diagnosis.basics import Basics
from .._diagnosis.model import Case, Findings
from .._result import Verdict
from .._sources.scan import Scan
from .._sources.simulation import Simulation
from .._sources.world import World
from .._system.fake_files import files_of_the_test
from .model import Check, Context

_SUSPECTS = 16


@dataclass(frozen=True)
class Investigation:
    check: Check
    context: Context
    scanned: Scan
    old: Baseline | None
    seconds: float

    def otherwise_passing(
        self, verdict: Verdict, *, capturing: bool, restore: bool = True
    ) -> Verdict:
        """For output that no baseline contradicts. What is found here makes it `unstable`."""
        source, new = self.check.source, self.scanned.baseline
        basics = Basics()
        with files_of_the_test():
            if capturing and isinstance(source, World):
                basics = basics_world.before_capture(source, self.scanned)
            elif capturing and isinstance(source, Simulation):
                basics = basics_simulation.repeats(source, new)
            pauses = isinstance(source, Simulation) and source.save is not None
            if pauses and (restore or self.check.stress) and not basics.varied:
                assert isinstance(source, Simulation)
                basics = basics_simulation.restores(source, new)
        verdict = replace(verdict, basics=basics, findings=Findings(basics.causes))
        if not (verdict.varies or self.check.stress):
            return verdict
        # Whether a factor is tolerated decides the outcome, so the budget must not decide it.
        deciding = bool(self.check.tolerate) and not basics.causes
        findings = self._search(basics, basics.suspects, deciding=deciding)
        verdict = replace(verdict, findings=findings, stressed=self.check.stress)
        if not verdict.varies:
            return verdict
        moved = next((c.key for c in findings.causes if c.key is not None), None)
        place = "the output" if moved is None else describe(source.kind, moved)
        problem = basics.summary or f"{place} differs between runs"
        return replace(
            verdict,
            status="unstable",
            problem=problem + ("; nothing is captured" if capturing else ""),
            notes=(),
            next_step=self._next_step(findings),
        )

    def mismatch(self, verdict: Verdict) -> Verdict:
        try:
            return self._mismatch(verdict)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # The test's time limit, or pytest.skip() in its code.
            note = f"the diagnosis was cut short: {type(error).__name__}: {error}"
            return replace(verdict, findings=Findings(notes=(note,)))

    def _mismatch(self, verdict: Verdict) -> Verdict:
        assert verdict.comparison is not None
        assert self.old is not None
        source, keys = self.check.source, verdict.comparison.keys[:_SUSPECTS]
        basics = Basics()
        try:
            with files_of_the_test():
                if isinstance(source, World):
                    rows = [self.old[key] for key in keys]
                    basics = basics_world.after_mismatch(source, self.scanned, keys, rows)
                elif isinstance(source, Simulation):
                    basics = basics_simulation.repeats(source, self.scanned.baseline, first=keys[0])
        except Exception as error:  # A diagnosis that fails must not hide the verdict.
            basics = Basics(notes=(f"generating it again failed: {error}",))
        suspects = list(dict.fromkeys([*basics.suspects, *keys]))
        saved = isinstance(source, World) and source.settings is not None
        if saved and not basics.varied:
            # Another process would read the same files, and prove nothing of what wrote them.
            note = "the saved files differ; whether the server repeats itself was not tested"
            findings = Findings(notes=(note,))
        else:
            findings = self._search(basics, suspects)
        verdict = replace(verdict, basics=basics, findings=findings, stressed=self.check.stress)
        return replace(verdict, next_step=self._next_step(findings))

    def _next_step(self, findings: Findings) -> tuple[str, str]:
        if findings.causes or self.check.stress:
            return "after the fix", self.context.command(["--goldenhash-stress"], [])
        return "to search with no time limit", self.context.command(["--goldenhash-stress"], [])

    def _search(self, basics: Basics, suspects: Sequence[Key], deciding: bool = False) -> Findings:
        context, budget = self.context, self.context.budget
        unlimited = self.check.stress or deciding
        rerun = context.command(["--goldenhash-stress"], [])
        known = tuple(replace(cause, command=cause.command or rerun) for cause in basics.causes)
        if not unlimited and budget.spent >= budget.seconds:
            note = "no other process was tried: --goldenhash-budget is used up"
            return Findings(known, notes=(note,) if budget.seconds else ())
        try:
            from .._diagnosis.search import search  # A passing run never pays for this import.

            endless = nullcontext(None if self.check.stress else math.inf)
            with endless if unlimited else budget.spend() as deadline:
                comparable = self.old is not None and self.old.identity.items() <= (
                    self.scanned.baseline.identity.items()
                )
                case = Case(
                    source=self.check.source,
                    fresh=context.fresh,
                    seen=self.scanned.baseline,
                    expected=self.old if self.old is not None and comparable else {},
                    suspects=suspects,
                    known=known,
                    tolerate=self.check.tolerate,
                    deadline=deadline,
                    seconds=self.seconds,
                    nodeid=context.nodeid,
                    earlier=context.earlier,
                    root=context.places.root,
                    command=context.command,
                    varied=basics.varied,
                )
                return search(case)
        except Exception as error:  # A diagnosis that fails must not hide the verdict.
            note = f"the search for a cause failed: {type(error).__name__}: {error}"
            return Findings(known, notes=(note,))
