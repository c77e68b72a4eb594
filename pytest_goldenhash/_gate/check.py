"""Decide the outcome of a check. Nothing here writes a file."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from .._baseline import naming, reading
from .._baseline.comparison import FROM_OUTPUT, compare, conflicts, drift
from .._baseline.model import Baseline, Proposal, escape
from .._baseline.provenance import provenance
from .._changes.scene import Scene
from .._report.changes import diff_rows
from .._result import Status, Verdict
from .._sources.edges import KnownRows
from .._sources.scan import Scan
from .._sources.source import Aborted, Source, WrongWorld
from .._system.fake_files import files_of_the_test
from . import proof, variants
from .families import family_of, place_of
from .floats import float_advice
from .history import changed_since, what_moved
from .investigation import Investigation
from .model import Check, Context
from .old_side import OldSide, old_side, two_runs
from .scanning import first_scan, keeps_some_edges, scan_again, with_clear_edges


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    scanned: Scan | None = None  # None if the output was not produced to its end.
    capture: Baseline | None = None  # To be written if the test passes.
    proposal: Baseline | None = None  # After a mismatch: the `.new` file.
    scene: Scene | None = None
    content: bytes | None = None  # Packed, of the key that the reruns looked at.


def decide(check: Check, context: Context) -> Decision:
    return _Pipeline(check, context).decide()


def in_format(check: Check, found: Baseline | reading.Corrupt | None) -> Source:
    """The source, set to the format that the test names, or else that of the file it `found`."""
    format = check.format or (found.format if found is not None else None)
    return replace(check.source, format=format) if format in check.source.formats else check.source


class _Pipeline:
    def __init__(self, check: Check, context: Context) -> None:
        self.check, self.context = check, context
        self.scanned: Scan | None = None
        self.path = context.places.golden / check.relative
        path = context.places.shown(self.path)
        self.verdict = Verdict(
            "match",
            check.source.extent,
            check.name,
            path,
            place=place_of(check.source),
            tolerate=check.tolerate,
        )

    def decide(self) -> Decision:
        try:
            return self._decide()
        except reading.Corrupt as error:
            step = self._capture_step("to replace it") if error.replaceable else None
            problem = f"{self.verdict.path} cannot be trusted: {error}"
            verdict = self._failed("corrupt", problem, step)
        except WrongWorld as error:
            verdict = self._failed("wrong-world", str(error), None)
        except _OtherBaseline as error:
            problem = f"{self.verdict.path} is not this check's baseline; nothing was compared"
            verdict = self._failed("wrong-world", problem, self._capture_step("if intended"))
            rows = [(key, f"{was} in the baseline, {now} here") for key, was, now in error.parts]
            verdict = replace(verdict, notes=rows)
        except Aborted as error:
            step = "to retry", self.context.command([], [])
            verdict = replace(self._failed("aborted", error.message, step), details=error.details)
        return Decision(verdict, self.scanned and replace(self.scanned, contents={}))

    def _failed(self, status: Status, problem: str, step: tuple[str, str] | None) -> Verdict:
        return replace(self.verdict, status=status, problem=problem, next_step=step)

    def _decide(self) -> Decision:
        found = self._read()
        old = None if isinstance(found, reading.Corrupt) else found
        capturing = self.check.mode == "capture" or (self.check.mode == "auto" and old is None)
        source = replace(in_format(self.check, found), warns=capturing)
        self.check = replace(self.check, source=source)
        # Refuse another world's baseline before the scan. One that this run has captured is the
        # exception: the controller needs this check's hashes to judge which of the two is right.
        if old is not None and not capturing and old is not self.context.pending:
            identity = source.identity() | {"name": escape(self.check.name)}
            _require_same(old, source.format, identity, FROM_OUTPUT)
        if capturing and old is None and not self.check.stress:
            proof.begin_early(self.context.second_process, source)
        scanned, seconds, source = first_scan(self.check, self.context, old, capturing=capturing)
        self.check = replace(self.check, source=source)
        new, self.scanned = scanned.baseline, scanned
        self.verdict = replace(self.verdict, combined=new.combined, size=new.extent.size(new.rows))
        study = Investigation(self.check, self.context, scanned, old, seconds)
        if capturing:
            decision = self._capture(scanned, old, study)
        elif old is None:
            decision = self._missing(new, study)
        else:
            _require_same(old, source.format, new.identity, unknown=())
            if old.rows != new.rows:
                decision = self._mismatch(scanned, old, study)
            else:
                decision = Decision(study.otherwise_passing(self._warned(old), capturing=False))
        if decision.verdict.status == "match":
            since, scene = changed_since(self.check, self.context, new)
            family = family_of(self.check, self.context.nodeid, "since") if since else ""
            decision = Decision(replace(decision.verdict, since=since, family=family), scene=scene)
        if decision.verdict.status == "unstable":
            advice = float_advice(decision.verdict, None, source.rules)
            decision = replace(decision, verdict=replace(decision.verdict, notes=list(advice)))
            decision = replace(decision, scene=two_runs(source, study.reruns))
        return replace(decision, scanned=scanned, content=study.reruns.content)

    def _read(self) -> Baseline | reading.Corrupt | None:
        """A damaged file is returned, not raised, if this check is to replace it."""
        if self.check.mode == "verify" and self.context.pending is not None:
            return self.context.pending
        try:
            return self.context.read(self.path)
        except reading.Corrupt as error:
            if self.check.mode != "capture" or not error.replaceable:
                raise
            note = ("note", f"it replaces a damaged file: {error}")
            self.verdict = replace(self.verdict, notes=[note])
            return error

    def _gives(self, other: Baseline) -> bool:
        assert self.scanned is not None
        if self.check.source.rules.atol is None:
            return other.rows == self.scanned.baseline.rows
        source = replace(self.check.source, known=KnownRows((other,)))
        return other.rows == scan_again(source, self.check.name).rows

    def _capture(self, scanned: Scan, old: Baseline | None, study: Investigation) -> Decision:
        new = self._stamped(scanned.baseline)
        unchanged = (
            old is not None
            and (old.format, old.identity, old.rows) == (new.format, new.identity, new.rows)
            and old.proposal.unstable is None
        )
        warnings = [*sorted(scanned.omitted)[:10], *self.check.source.warnings(new)]
        notes = [*self.verdict.notes, *self._elsewhere(), *(("warning", w) for w in warnings)]
        if unchanged:
            notes.append(("note", "no hash changed, so the file is untouched"))
        else:
            if old is not None:
                notes[:0] = what_moved(self.check, self.context, old, scanned)
                notes += variants.when_replaced(self.path, self.context, new, self._gives)
            try:
                reading.require_readable(new)
            except reading.Corrupt as error:
                why = f"nothing is captured, since the file could not be read back: {error}"
                raise Aborted(why) from None
        verdict = replace(self.verdict, status="match" if unchanged else "captured", notes=notes)
        verdict = study.otherwise_passing(verdict, capturing=True)
        return Decision(verdict, capture=new if verdict.status == "captured" else None)

    def _missing(self, new: Baseline, study: Investigation) -> Decision:
        family = naming.without_variant(self.path.name)
        others = [
            n for n in self.context.namesakes(self.path) if naming.without_variant(n) != family
        ]
        notes = [*variants.when_missing(self.path, self.context, new, self._gives)]
        notes += [*(("similar", name) for name in others[:5]), *self._elsewhere()]
        problem = f"there is no baseline {self.verdict.path}"
        verdict = self._failed("missing", problem, self._capture_step("to capture it"))
        # Often only CI has the machine of a variant, so that leaves a file to accept.
        proposing = self.check.source.variant is not None
        verdict = study.otherwise_passing(replace(verdict, notes=notes), capturing=proposing)
        proposal = replace(self._stamped(new), proposal=Proposal(replaces="none"))
        return Decision(verdict, proposal=proposal if proposing and not verdict.varies else None)

    def _elsewhere(self) -> list[tuple[str, str]]:
        if (above := self.context.golden_above) is None:
            return []
        shown = os.path.relpath(above, self.context.places.cwd)
        advice = "run pytest from its parent folder, or put an empty pytest.ini there"
        return [("warning", f"there is another golden folder, {shown}; to use it, {advice}")]

    def _warned(self, old: Baseline) -> Verdict:
        notes = []
        if old.headerless:
            notes.append(
                ("warning", "the file has no header, so its seed and height are unchecked")
            )
        key = "mc" if old.format == "iris" else "meta.mc"
        was, now = old.provenance.get(key), self.check.meta.get("mc")
        if was is not None and now is not None and was != escape(now):
            notes.append(("warning", f"#mc was {was} at the capture, and is {now} now"))
        return replace(self.verdict, notes=notes)

    def _mismatch(self, scanned: Scan, old: Baseline, study: Investigation) -> Decision:
        new = self._stamped(scanned.baseline)
        comparison = compare(old, new)
        differing = drift(old, new)
        recorded = {*old.provenance} - {key for key, _, _ in differing}
        same = [key for key in ("pack", "inputs") if key in recorded]
        verdict = replace(self.verdict, status="mismatch", comparison=comparison)
        verdict = replace(verdict, drift=differing, same=same)
        verdict = study.mismatch(verdict)
        try:
            side = old_side(self.check, self.context, old, scanned, comparison)
            changes = [text for _, text in diff_rows(side.diff)] if side.diff else []
        except Exception as error:  # The verdict stands, whatever becomes of its illustration.
            side = OldSide(notes=[("old side", f"failed: {type(error).__name__}: {error}")])
            changes = []
        factors = ", ".join(cause.factor for cause in verdict.findings.causes) or "cause unknown"
        lines = tuple(line[:400] for line in changes[:12])
        if keeps_some_edges(new, old) and not verdict.varies:
            with suppress(Aborted):
                new = self._stamped(
                    scan_again(with_clear_edges(self.check.source), self.check.name)
                )
        new = replace(
            new, proposal=Proposal(old.combined, lines, factors if verdict.varies else None)
        )
        advice = float_advice(verdict, side.noise, self.check.source.rules)
        verdict = replace(verdict, diff=side.diff, notes=[*verdict.notes, *advice, *side.notes])
        verdict = replace(verdict, is_noise=bool(side.noise and side.noise.starts_small))
        if not verdict.varies:
            accept = ["goldenhash", "accept", self.context.leftover(self.check, ".new")]
            places = self.context.places
            if places.golden != places.root / "golden":
                accept.append(f"--dir={places.shown(places.golden)}")
            forced = ("if intended", self.context.quote(accept))
            step = forced if self.check.forced else self._capture_step("if intended")
            verdict = replace(verdict, next_step=step)
        return Decision(verdict, proposal=new, scene=side.scene)

    def _stamped(self, baseline: Baseline) -> Baseline:
        check = self.check
        with files_of_the_test():
            test = self.context.nodeid[:4000] or None
            lines = provenance(baseline.format, test, check.pack, check.inputs, check.meta)
        return replace(baseline, provenance=lines, recorded=baseline.combined)

    def _capture_step(self, label: str) -> tuple[str, str]:
        if self.check.forced:
            label += ", drop mode= from the check and run"
        return label, self.context.command(["--golden-capture"], [])


class _OtherBaseline(Exception):
    def __init__(self, parts: list[tuple[str, str, str]]) -> None:
        self.parts = parts


def _require_same(
    old: Baseline, format: str, identity: Mapping[str, str], unknown: Sequence[str]
) -> None:
    parts = conflicts(old, identity, unknown)
    if old.format != format:
        parts.append(("format", old.format, format))
    if parts:
        raise _OtherBaseline(parts)
