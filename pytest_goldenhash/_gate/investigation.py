"""Which experiments a check calls for, and what they do to its verdict."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._diagnosis.in_process import rerun_here
from .._diagnosis.model import Case, ChildError, Findings
from .._diagnosis.repeatability import Repeatability, Reruns
from .._result import Verdict
from .._sources.scan import Scan
from .._system.fake_files import files_of_the_test
from . import proof
from .families import family_of, inherited
from .model import Check, Context
from .old_side import stored_content

# Where a tie falls either way, one more run agrees half the time, and ten once in a thousand.
_THOROUGH = 10


class Investigation:
    def __init__(
        self, check: Check, context: Context, scanned: Scan, old: Baseline | None, seconds: float
    ) -> None:
        self.check, self.context, self.old, self.seconds = check, context, old, seconds
        stored = partial(stored_content, check.source, context.store, scanned.baseline)
        self.reruns = Reruns(check.source, scanned, {}, stored)
        self.only_elsewhere = False  # Runs in this process agree, and a second process differs.

    def otherwise_passing(self, verdict: Verdict, *, capturing: bool) -> Verdict:
        """For output that no baseline contradicts. What is found here makes it `unstable`."""
        writes = capturing and verdict.status != "match"
        thorough = writes and self.context.second_process is not None
        if verdict.passed or capturing or self.check.stress:
            with files_of_the_test():
                rerun_here(self.reruns, times=_THOROUGH if thorough else int(capturing))
        verdict = replace(
            verdict, reruns=self.reruns.found, findings=Findings(self.reruns.found.causes)
        )
        if writes and not (verdict.varies or self.check.stress):
            verdict = self._proved(verdict)
        if not (verdict.varies or self.check.stress or self.only_elsewhere):
            return verdict
        found = self.reruns.found
        # Whether a factor is tolerated decides the outcome, so the budget must not decide it.
        deciding = bool(self.check.tolerate) and (self.only_elsewhere or not found.causes)
        verdict = replace(verdict, reruns=found, stressed=self.check.stress)
        verdict = self._diagnosed(verdict, found.suspects, deciding=deciding)
        findings = verdict.findings
        if not verdict.varies:
            return verdict
        moved = next((c.key for c in findings.causes if c.key is not None), None)
        verdict = replace(verdict, reruns=self._illustrated(moved))
        place = "the output" if moved is None else verdict.extent.describe(moved)
        problem = found.summary or f"{place} differs between runs"
        problem += "; nothing is captured" if capturing else ""
        step = self._next_step(findings)
        return replace(verdict, status="unstable", problem=problem, notes=(), next_step=step)

    def _proved(self, verdict: Verdict) -> Verdict:
        second = self.context.second_process
        if second is None or self.check.source.reads_files:
            return verdict
        try:
            self.only_elsewhere = not proof.prove(second, self.reruns, self.seconds)
        except ChildError as error:
            warning = f"it was not repeated in a second process: {error}"
            return replace(verdict, notes=[*verdict.notes, ("warning", warning)])
        return verdict

    def _illustrated(self, moved: Key | None) -> Repeatability:
        """If only the search saw the output vary, get two outputs that show how."""
        reruns, second = self.reruns, self.context.second_process
        if reruns.sides is None and second is not None and not reruns.found.causes:
            key = reruns.found.key or moved or self.check.source.extent.in_order()[0]
            proof.show_difference(second, reruns, key, self.seconds)
        return reruns.found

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
        keys = verdict.comparison.keys[: proof.MOST_SUSPECTS]
        self.reruns.expected = {key: self.old[key] for key in keys}
        with files_of_the_test():
            rerun_here(self.reruns)
        found = self.reruns.found
        verdict = replace(verdict, reruns=found, stressed=self.check.stress)
        if self.check.source.reads_files and not found.varied:
            # Another process would read the same files, and prove nothing of what wrote them.
            note = "the saved files differ; whether the server repeats itself was not tested"
            verdict = replace(verdict, findings=Findings(notes=(note,)))
        else:
            verdict = self._diagnosed(verdict, list(dict.fromkeys([*found.suspects, *keys])))
        return replace(verdict, next_step=self._next_step(verdict.findings))

    def _diagnosed(
        self, verdict: Verdict, suspects: Sequence[Key], deciding: bool = False
    ) -> Verdict:
        found, families = self.reruns.found, self.context.families
        factors = [cause.factor for cause in found.causes]
        symptoms = verdict.status == "mismatch", found.varied, self.only_elsewhere, factors
        family = family_of(self.check, self.context.nodeid, *symptoms)
        first = families.get(family)
        is_retry = first is not None and first.path == verdict.path
        if first is None or is_retry or deciding or self.check.stress:
            verdict = replace(verdict, findings=self._search(suspects, deciding=deciding))
            families.setdefault(family, verdict)
        else:
            verdict = replace(
                verdict, findings=inherited(first, Findings(found.causes)), follows=True
            )
        if self.check.stress or deciding:  # Each was searched, and may have its own cause.
            family += repr([(cause.factor, cause.sites) for cause in verdict.findings.causes])
        return replace(verdict, family=family)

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
        if context.second_process is not None:
            context.second_process.stop()
        try:
            from .._diagnosis.search import find_causes  # A passing run does not load it.

            endless = nullcontext(None if self.check.stress else math.inf)
            meter = context.progress(self.check.name, "experiment")
            with endless if unlimited else budget.spend() as deadline, meter as progress:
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
                    only_elsewhere=self.only_elsewhere,
                    imported=context.imported(),
                    progress=progress.searching,
                )
                return find_causes(case)
        except Exception as error:  # A diagnosis that fails must not hide the verdict.
            note = f"the search for a cause failed: {type(error).__name__}: {error}"
            return Findings(known, notes=(note,))
