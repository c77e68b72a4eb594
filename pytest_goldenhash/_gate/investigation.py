"""Which experiments a check calls for, and what they do to its verdict."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._diagnosis.in_process import rerun_here
from .._diagnosis.model import Case, Findings
from .._diagnosis.repeatability import Reruns
from .._result import Verdict
from .._sources.scan import Scan
from .._system.fake_files import files_of_the_test
from .model import Check, Context

_SUSPECTS = 16


class Investigation:
    def __init__(
        self, check: Check, context: Context, scanned: Scan, old: Baseline | None, seconds: float
    ) -> None:
        self.check, self.context, self.old, self.seconds = check, context, old, seconds
        self.reruns = Reruns(check.source, scanned, {})

    def otherwise_passing(self, verdict: Verdict, *, capturing: bool) -> Verdict:
        """For output that no baseline contradicts. What is found here makes it `unstable`."""
        if verdict.passed or capturing or self.check.stress:
            with files_of_the_test():
                rerun_here(self.reruns, repeat=capturing)
        found = self.reruns.found
        verdict = replace(verdict, reruns=found, findings=Findings(found.causes))
        if not (verdict.varies or self.check.stress):
            return verdict
        # Whether a factor is tolerated decides the outcome, so the budget must not decide it.
        deciding = bool(self.check.tolerate) and not found.causes
        findings = self._search(found.suspects, deciding=deciding)
        verdict = replace(verdict, findings=findings, stressed=self.check.stress)
        if not verdict.varies:
            return verdict
        moved = next((c.key for c in findings.causes if c.key is not None), None)
        place = "the output" if moved is None else verdict.extent.describe(moved)
        problem = found.summary or f"{place} differs between runs"
        problem += "; nothing is captured" if capturing else ""
        step = self._next_step(findings)
        return replace(verdict, status="unstable", problem=problem, notes=(), next_step=step)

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
        keys = verdict.comparison.keys[:_SUSPECTS]
        self.reruns.expected = {key: self.old[key] for key in keys}
        with files_of_the_test():
            rerun_here(self.reruns)
        found = self.reruns.found
        if self.check.source.reads_files and not found.varied:
            # Another process would read the same files, and prove nothing of what wrote them.
            note = "the saved files differ; whether the server repeats itself was not tested"
            findings = Findings(notes=(note,))
        else:
            findings = self._search(list(dict.fromkeys([*found.suspects, *keys])))
        verdict = replace(verdict, reruns=found, findings=findings, stressed=self.check.stress)
        return replace(verdict, next_step=self._next_step(findings))

    def _next_step(self, findings: Findings) -> tuple[str, str]:
        found = findings.causes or self.check.stress
        label = "after the fix" if found else "to search with no time limit"
        return label, self.context.command(["--goldenhash-stress"], [])

    def _search(self, suspects: Sequence[Key], deciding: bool = False) -> Findings:
        context, budget, seen = self.context, self.context.budget, self.reruns.scanned.baseline
        unlimited = self.check.stress or deciding
        rerun = context.command(["--goldenhash-stress"], [])
        known = tuple(replace(cause, command=rerun) for cause in self.reruns.found.causes)
        if context.run_child is None or (not unlimited and budget.spent >= budget.seconds):
            note = "no other process was tried: --goldenhash-budget is used up"
            return Findings(known, notes=(note,) if budget.seconds else ())
        try:
            from .._diagnosis.search import find_causes  # A passing run does not load it.

            endless = nullcontext(None if self.check.stress else math.inf)
            with endless if unlimited else budget.spend() as deadline:
                comparable = self.old and self.old.identity.items() <= seen.identity.items()
                case = Case(
                    source=self.check.source,
                    run_child=context.run_child,
                    seen=seen,
                    expected=self.old if self.old and comparable else {},
                    suspects=suspects,
                    known=known,
                    tolerate=self.check.tolerate,
                    deadline=deadline,
                    seconds=self.seconds,
                    nodeid=context.nodeid,
                    earlier=context.earlier,
                    root=context.places.root,
                    command=context.command,
                    varied=self.reruns.found.varied,
                )
                return find_causes(case)
        except Exception as error:  # A diagnosis that fails must not hide the verdict.
            note = f"the search for a cause failed: {type(error).__name__}: {error}"
            return Findings(known, notes=(note,))
