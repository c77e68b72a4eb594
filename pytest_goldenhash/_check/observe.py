"""Reads a check's baseline, and scans its output once."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from .._baseline.comparison import FROM_OUTPUT, conflicts
from .._baseline.extent import Key
from .._baseline.model import Baseline, escape
from .._baseline.reading import Corrupt, read
from .._baseline.store import Draft
from .._explain.repeats.model import Original
from .._remark import Remark, remark
from .._result import Status
from .._sources.edges import KnownRows
from .._sources.scan import Scan, scan
from .._sources.source import Aborted, Source
from .._system.fake_files import files_of_the_test
from .model import Check
from .project import Context, Project


@dataclass(frozen=True)
class Observation:
    check: Check  # Its source knows the rows that it gave.
    old: Baseline | None
    scanned: Scan
    seconds: float
    capturing: bool
    # Where a capture tightens an older file: the same output, hashed by that file's rules.
    as_before: "Observation | None" = None

    def remarks(self, status: Status) -> list[Remark]:
        """Return what there is to say of the rules of an older file."""
        what = ["floats" if name == "atol" else name for name in sorted(self.scanned.tightened)]
        if self.old is None or not what:
            return []
        if self.as_before is not None:
            same = self.as_before.scanned.baseline.rows == self.old.rows
            return [remark("tightened", what=what)] * same
        return [remark("older file", what=what)] * (status == "match" and not self.old.is_tight)

    def proposal(self) -> Baseline:
        """Return the rows for a `.new` file, which must be as strict as those of a capture."""
        source, new = self.check.source, self.scanned.baseline
        with suppress(Aborted):
            if self.scanned.tightened and not new.is_tight:
                return scan_again(replace(source, known=KnownRows()), self.check.name).baseline
            if self.old is not None and keeps_some_edges(new, self.old):
                return scan_again(with_clear_edges(source), self.check.name).baseline
        return new

    def writes(self, status: Status) -> bool:
        """Tell whether output that no baseline contradicts is to go into a file.

        Often only CI has the machine of a variant, so a missing one leaves a file to accept.
        """
        return status == "captured" or (status == "missing" and bool(self.check.source.variant))

    def original(self, project: Project, expected: Sequence[Key] = ()) -> Original:
        rows = {key: self.old[key] for key in expected} if self.old is not None else {}
        return Original(self.check.source, self.scanned, project.store, rows, self.check.tolerate)


def read_baseline(check: Check, project: Project, context: Context) -> Baseline | Corrupt | None:
    """Return the baseline. A damaged one is raised, unless this check is to replace it."""
    if context.ignores_file or (check.mode == "verify" and context.pending is not None):
        return context.pending
    try:
        found = read(project.places.golden / check.relative)
    except Corrupt as error:
        if check.mode != "capture" or not error.replaceable:
            raise
        return error
    if found is not None and found.headerless and check.mode != "capture":
        raise Corrupt(_how_to_add_a_header(check, found), replaceable=False)
    return found


def _how_to_add_a_header(check: Check, found: Baseline) -> str:
    lines = ["#iris-goldenhash v1", f"#dim={escape(check.name)}", f"#seed={check.source.seed}"]
    lines += ["#minY=-64 maxY=320", *(f"#{k}={v}" for k, v in found.extent.header().items())]
    return (
        "it has no header, so a world at another height would pass; put these lines at its top, "
        f"with the seed and the heights that Iris had: {', '.join(map(repr, lines))}"
    )


def observe(
    check: Check, project: Project, context: Context, old: Baseline | None, *, capturing: bool
) -> Observation:
    def comparable(other: Baseline | None) -> Baseline | None:
        unknown = (*FROM_OUTPUT, "name")
        return other if other and not conflicts(other, check.source.identity(), unknown) else None

    start, source = time.monotonic(), check.source
    expected, earlier = comparable(old), context.earlier_rows
    if not capturing and expected is not None and expected is not context.pending:
        source = replace(source, known=KnownRows(older=not expected.is_tight))
    for known in (comparable(earlier), expected)[:: 1 if capturing else -1]:
        source = source.knowing(known) if known else source
    scanned = _scan(replace(check, source=source), project, expected, capturing)
    seconds, new = time.monotonic() - start, scanned.baseline
    if capturing or (old is None and source.variant):
        source.require_proof(new)
    repeats_earlier = earlier is not None and earlier.rows == new.rows
    if capturing and old is not None and keeps_some_edges(new, old) and not repeats_earlier:
        cleared = replace(check, source=with_clear_edges(source))
        scanned, source = _scan(cleared, project, expected, capturing), check.source
    check = replace(check, source=source.knowing(scanned.baseline))
    observed = Observation(check, old, scanned, seconds, capturing)
    if capturing and expected is not None and new.is_tight and not expected.is_tight:
        before = replace(check, source=source.held_to(expected))
        with suppress(Aborted):
            scanned = scan_again(before.source, check.name, expected)
            return replace(observed, as_before=replace(observed, check=before, scanned=scanned))
    return observed


def scan_again(source: Source, name: str, expected: Baseline | None = None) -> Scan:
    with files_of_the_test():
        return scan(source, name, expected=expected, ask_again=False)


def keeps_some_edges(new: Baseline, old: Baseline) -> bool:
    """Tell whether a file would be replaced by one with edges that were chosen for other values."""
    alike = (new.identity, new.is_tight) == (old.identity, old.is_tight)
    return "atol" in new.identity and alike and new.rows != old.rows


def with_clear_edges(source: Source) -> Source:
    """Reuse old edges only if they are clear of every new value, or noise would fail later."""
    return replace(source, known=replace(source.known, clear=True))


def _scan(check: Check, project: Project, expected: Baseline | None, capturing: bool) -> Scan:
    source, store, extent = check.source, project.store, check.source.extent
    is_wanted = store and (capturing or (expected is not None and not store.has(expected.combined)))
    draft = Draft(extent) if is_wanted else None
    with project.display.meter(check.name, extent.unit) as meter, files_of_the_test():
        scanned = scan(
            source,
            check.name,
            expected=expected,
            draft=draft,
            keep_all=check.deep,
            progress=meter.scanning,
            stored=lambda: store.keys(expected.combined) if store and expected else (),
            ask_again=not capturing,
        )
    if store and draft:
        store.put(scanned.baseline.combined, draft.contents)
    return scanned
