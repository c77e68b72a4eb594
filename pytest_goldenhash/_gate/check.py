"""Decide the outcome of a check. Nothing here writes a baseline: the record only carries it."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._baseline import reading
from .._baseline.comparison import FROM_OUTPUT, compare, conflicts, drift
from .._baseline.model import Baseline, Proposal, escape
from .._baseline.provenance import provenance
from .._baseline.store import Draft
from .._report.changes import diff_rows
from .._result import Record, Verdict
from .._sources.scan import Scan, scan
from .._sources.source import Aborted, WrongWorld
from .._sources.world import World
from .._system.fake_files import files_of_the_test
from . import record
from .investigation import Investigation
from .model import Check, Context
from .old_side import OldSide, old_side


def run_check(check: Check, context: Context) -> tuple[Record, Baseline | None]:
    """The record, and the baseline that it would capture."""
    return _Run(check, context).decide()


class _Run:
    def __init__(self, check: Check, context: Context) -> None:
        self.check, self.context = check, context
        self.fingerprint: str | None = None
        self.path = context.places.golden / check.relative
        self.verdict = Verdict(
            "match",
            check.source.kind,
            check.name,
            context.places.shown(self.path),
            extent=record.extent_words(check.source),
            tolerate=check.tolerate,
        )

    def decide(self) -> tuple[Record, Baseline | None]:
        try:
            return self._decide()
        except reading.Corrupt as error:
            step = self._capture_step("to replace it") if error.replaceable else None
            problem = f"{self.verdict.path} cannot be trusted: {error}"
            verdict = replace(self.verdict, status="corrupt", problem=problem, next_step=step)
        except WrongWorld as error:
            verdict = replace(self.verdict, status="wrong-world", problem=str(error))
        except _OtherBaseline as error:
            verdict = replace(
                self.verdict,
                status="wrong-world",
                problem=f"{self.verdict.path} is not this check's baseline; nothing was compared",
                notes=[(k, f"{was} in the baseline, {now} here") for k, was, now in error.parts],
                next_step=self._capture_step("if intended"),
            )
        except Aborted as error:
            verdict = replace(
                self.verdict, status="aborted", problem=error.message, details=error.details
            )
            verdict = replace(verdict, next_step=("to retry", self.context.command([], [])))
        made = record.make(verdict, self.check, self.context)
        return replace(made, fingerprint=self.fingerprint), None

    def _decide(self) -> tuple[Record, Baseline | None]:
        old, format = self._read()
        capturing = self.check.mode == "capture" or (self.check.mode == "auto" and old is None)
        source = self.check.source
        if isinstance(source, World):
            self.check = replace(self.check, source=replace(source, format=format))
        if capturing:
            self.check = replace(self.check, source=replace(self.check.source, warns=True))  # type: ignore[type-var]
        # What this run has captured may yet be disputed, which takes this check's own hashes.
        if old is not None and not capturing and old is not self.context.pending:
            _require_same(
                old, format, source.identity() | {"name": escape(self.check.name)}, FROM_OUTPUT
            )
        start = time.monotonic()
        scanned = self._scan(format, None if capturing else old, capturing)
        new = scanned.baseline
        self.fingerprint = record.fingerprint(new)
        self.verdict = replace(self.verdict, combined=new.combined)
        study = Investigation(self.check, self.context, scanned, old, time.monotonic() - start)
        if capturing:
            return self._capture(scanned, old, study)
        if old is None:
            verdict = study.otherwise_passing(self._missing(), capturing=False, restore=False)
            return record.make(verdict, self.check, self.context, scanned), None
        _require_same(old, format, new.identity, unknown=())
        if old.rows != new.rows:
            return self._mismatch(scanned, old, study), None
        verdict = study.otherwise_passing(self._warned(old), capturing=False)
        return record.make(verdict, self.check, self.context, scanned), None

    def _read(self) -> tuple[Baseline | None, str]:
        """The baseline, and the format to hash in: an existing file keeps its own."""
        known = None
        try:
            verifying = self.check.mode == "verify" and self.context.pending is not None
            old = self.context.pending if verifying else reading.read(self.path)
            known = None if old is None else old.format
        except reading.Corrupt as error:
            if self.check.mode != "capture" or not error.replaceable:
                raise
            old, known = None, error.format
            note = ("note", f"it replaces a damaged file: {error}")
            self.verdict = replace(self.verdict, notes=[note])
        if self.check.source.kind != "world":
            return old, "native"
        return old, self.check.format or known or "native"

    def _scan(self, format: str, expected: Baseline | None, capturing: bool) -> Scan:
        source, store = self.check.source, self.context.store
        if expected is not None and conflicts(expected, source.identity(), (*FROM_OUTPUT, "name")):
            expected = None
        draft, combined = None, None
        if store and (capturing or (expected is not None and not store.has(expected.combined))):
            draft = Draft(store, chunks=source.kind == "world")
        try:
            unit = "chunk" if source.kind == "world" else "tick"
            with self.context.progress(self.check.name, unit) as progress, files_of_the_test():
                scanned = scan(
                    source,
                    escape(self.check.name),
                    format,
                    expected=expected,
                    draft=draft,
                    keep_all=self.check.deep,
                    progress=progress,
                )
            combined = scanned.baseline.combined
        finally:
            if draft is not None:
                draft.close(combined)
        return scanned

    def _capture(
        self, scanned: Scan, old: Baseline | None, study: Investigation
    ) -> tuple[Record, Baseline | None]:
        new = self._stamped(scanned.baseline)
        unchanged = (
            old is not None
            and (old.format, old.identity, old.rows) == (new.format, new.identity, new.rows)
            and old.proposal.unstable is None
        )
        notes = [*self.verdict.notes, *self._elsewhere(), *_capture_warnings(scanned)]
        if unchanged:
            notes.append(("note", "no hash changed, so the file is untouched"))
        else:
            try:
                reading.require_readable(new)
            except reading.Corrupt as error:
                why = f"nothing is captured, since the file could not be read back: {error}"
                raise Aborted(why) from None
        verdict = replace(self.verdict, status="match" if unchanged else "captured", notes=notes)
        verdict = study.otherwise_passing(verdict, capturing=True)
        captured = new if verdict.status == "captured" else None
        return record.make(verdict, self.check, self.context, scanned, capture=captured), captured

    def _missing(self) -> Verdict:
        others = self.context.namesakes(self.path)
        return replace(
            self.verdict,
            status="missing",
            problem=f"there is no baseline {self.verdict.path}",
            notes=[*(("similar", name) for name in others[:5]), *self._elsewhere()],
            next_step=self._capture_step("to capture it"),
        )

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

    def _mismatch(self, scanned: Scan, old: Baseline, study: Investigation) -> Record:
        new = self._stamped(scanned.baseline)
        comparison = compare(old, new)
        differing = drift(old, new)
        recorded = {*old.provenance} - {key for key, _, _ in differing}
        verdict = replace(
            self.verdict,
            status="mismatch",
            comparison=comparison,
            drift=differing,
            same=[key for key in ("pack", "inputs") if key in recorded],
        )
        verdict = study.mismatch(verdict)
        try:
            side = old_side(self.check, self.context, old, scanned, comparison)
            changes = [text for _, text in diff_rows(side.diff, new.kind)] if side.diff else []
        except Exception as error:  # The verdict stands, whatever becomes of its illustration.
            side = OldSide(notes=[("old side", f"failed: {type(error).__name__}: {error}")])
            changes = []
        new = replace(new, proposal=Proposal(old.combined, tuple(c[:400] for c in changes[:12])))
        verdict = replace(verdict, diff=side.diff, notes=[*verdict.notes, *side.notes])
        if not verdict.varies:
            accept = ["goldenhash", "accept", record.shown(self.check, self.context, ".new")]
            places = self.context.places
            if places.golden != places.root / "golden":
                accept.append(f"--dir={places.shown(places.golden)}")
            forced = ("if intended", self.context.quote(accept))
            step = forced if self.check.forced else self._capture_step("if intended")
            verdict = replace(verdict, next_step=step)
        return record.make(verdict, self.check, self.context, scanned, new=new, scene=side.scene)

    def _stamped(self, baseline: Baseline) -> Baseline:
        check = self.check
        with files_of_the_test():
            lines = provenance(
                baseline.format,
                test=self.context.nodeid[:4000],
                pack=check.pack,
                inputs=check.inputs,
                meta=check.meta,
            )
        return replace(baseline, provenance=lines, recorded=baseline.combined)

    def _capture_step(self, label: str) -> tuple[str, str]:
        if self.check.forced:
            label += ", drop mode= from the check and run"
        return label, self.context.command(["--golden-capture"], [])


def _capture_warnings(scanned: Scan) -> list[tuple[str, str]]:
    warnings, baseline = sorted(scanned.omitted)[:10], scanned.baseline
    if baseline.kind == "simulation" and len(baseline) > 1:
        first = baseline[0,][:64]
        if all(row.startswith(first) for row in baseline.values()):
            warnings.append(
                "the state is the same at every hashed tick, so this proves nothing of the step; "
                "does state return what the step changes?"
            )
    return [("warning", text) for text in warnings]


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
