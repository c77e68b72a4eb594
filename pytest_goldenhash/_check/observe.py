"""Reads a check's baseline and scans its output once. A check that simply matches ends here."""

import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._baseline.comparison import FROM_OUTPUT, conflicts
from .._baseline.model import Baseline, escape
from .._baseline.reading import Corrupt, read
from .._baseline.store import Draft
from .._changes.scene import Scene
from .._remark import Remark, remark
from .._result import Status
from .._runtimes.footprint import Recorder
from .._sources.edges import KnownRows
from .._sources.scan import Scan, scan
from .._sources.source import Aborted, Source, WrongWorld
from .._system.fake_files import files_of_the_test
from .judge import judge, outcome_of, wrong_world
from .model import Check, Context, Project
from .verdict import Stability, Subject, Verdict

_RECORDING = 0.3  # Seconds. Seeing each call makes code several times slower.
_PLACING = ("seed", "center", "radius", "ticks", "variant")


@dataclass(frozen=True)
class Observation:
    check: Check  # Its source knows the rows that it gave.
    context: Context
    subject: Subject
    old: Baseline | None
    scanned: Scan
    seconds: float
    capturing: bool
    status: Status  # What the rows alone say.
    recorder: Recorder  # It has recorded a capture's scan. Otherwise it is for the repeats.
    remarks: tuple[Remark, ...] = ()
    # Where a capture tightens an older file: the same output, hashed by that file's rules.
    as_before: tuple[Source, Scan] | None = None

    @property
    def writes(self) -> bool:
        """Tell whether output that no baseline contradicts is to go into a file.

        Often only CI has the machine of a variant, so a missing one leaves a file to accept.
        """
        is_variant = bool(self.check.source.variant)
        return self.status == "captured" or (self.status == "missing" and is_variant)


class Decision(NamedTuple):
    verdict: Verdict
    observed: Observation | None = None  # It is None unless the scan got to its end.
    file: Baseline | None = None  # It is the capture for a pass, and else the `.new` file.
    scene: Scene | None = None


def observe(check: Check, project: Project, context: Context) -> Observation | Decision:
    """Return the decision if the check gets no further, or if there is no more to ask."""
    subject = _subject(check, project, context)
    try:
        found = None if subject.compared else _read_baseline(check, project, context)
        old = None if isinstance(found, Corrupt) else found
        capturing = check.mode == "capture" or (check.mode == "auto" and old is None)
        check = check._replace(source=(source := check.source_for(found)))
        # Another world's baseline is refused before the scan, unless this run has captured it:
        # the controller then needs this check's hashes to see that the two are rivals.
        if old is not None and not capturing and old is not context.pending:
            identity = source.identity() | {"name": escape(check.name)}
            if outcome := wrong_world(old, source.format, identity, FROM_OUTPUT):
                return Decision(Verdict(subject, outcome))
        recorder = Recorder(_RECORDING, files=old is not None and not capturing)
        is_recorded = (capturing or check.stress) and source.serial() == source
        with recorder if is_recorded else nullcontext():
            check, scanned, seconds = _scan_to_fit(check, project, context, old, capturing)
    except (Corrupt, WrongWorld, Aborted) as error:
        return Decision(Verdict(subject, outcome_of(error)))
    new = scanned.baseline
    old = new if subject.compared else old  # It matches itself, until the revision's code has run.
    outcome = judge(old, new, Stability(), capturing=capturing)
    observed = Observation(
        check, context, subject, old, scanned, seconds, capturing, outcome.status, recorder
    )
    if outcome.status == "wrong-world":
        return Decision(Verdict(subject, outcome, new.combined), observed)
    observed = replace(observed, as_before=_as_before(observed))
    observed = replace(observed, remarks=tuple(_remarks(observed, found)))
    if not outcome.passed or capturing or check.stress or source.restorable or project.against:
        return observed
    verdict = Verdict(subject, outcome, new.combined, new.extent.size(new.rows))
    return Decision(verdict._replace(remarks=observed.remarks), observed)


def _subject(check: Check, project: Project, context: Context) -> Subject:
    source, identity = check.source, check.source.identity()
    place = ", ".join(f"{key} {identity[key]}" for key in _PLACING if key in identity)
    subject = Subject(source.extent, check.name, project.places, context.nodeid, check.relative)
    compared = project.against if check.mode == "compare" else ""
    lines = source.runtime == "python"
    return subject._replace(place=place, forced=check.forced, has_lines=lines, compared=compared)


def _read_baseline(check: Check, project: Project, context: Context) -> Baseline | Corrupt | None:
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


def _comparable(other: Baseline | None, source: Source) -> Baseline | None:
    is_alike = other and not conflicts(other, source.identity(), (*FROM_OUTPUT, "name"))
    return other if is_alike else None


def _scan_to_fit(
    check: Check, project: Project, context: Context, old: Baseline | None, capturing: bool
) -> tuple[Check, Scan, float]:
    """Scan by the rules and edges of the known rows. Also returns the seconds that a scan takes."""
    start, source = time.monotonic(), check.source
    expected, earlier = _comparable(old, source), context.earlier_rows
    if not capturing and expected is not None and expected is not context.pending:
        source = replace(source, known=KnownRows(older=not expected.is_tight))
    for known in (_comparable(earlier, source), expected)[:: 1 if capturing else -1]:
        source = source.knowing(known) if known else source
    scanned = _scan(check._replace(source=source), project, expected, capturing)
    seconds, new = time.monotonic() - start, scanned.baseline
    if capturing or (old is None and source.variant):
        source.require_proof(new)
    repeats_earlier = earlier is not None and earlier.rows == new.rows
    if capturing and old is not None and keeps_some_edges(new, old) and not repeats_earlier:
        cleared = check._replace(source=with_clear_edges(source))
        scanned, source = _scan(cleared, project, expected, capturing), check.source
    return check._replace(source=source.knowing(scanned.baseline)), scanned, seconds


def _as_before(observed: Observation) -> tuple[Source, Scan] | None:
    check, old = observed.check, _comparable(observed.old, observed.check.source)
    if observed.capturing and old and observed.scanned.baseline.is_tight and not old.is_tight:
        with suppress(Aborted):
            return (source := check.source.held_to(old)), scan_again(source, check.name, old)
    return None


def _remarks(observed: Observation, found: Baseline | Corrupt | None) -> Iterator[Remark]:
    """Yield what there is to say of the file that was found."""
    what = ["floats" if name == "atol" else name for name in sorted(observed.scanned.tightened)]
    if isinstance(found, Corrupt):
        yield remark("replaces damage", why=str(found))
    if (old := observed.old) is None:
        return
    if what and observed.as_before and observed.as_before[1].baseline.rows == old.rows:
        yield remark("tightened", what=what)
    if what and observed.status == "match" and not old.is_tight:
        yield remark("older file", what=what)
    was = old.provenance.get("mc" if old.format == "iris" else "meta.mc")
    now, verifies = observed.check.meta.get("mc"), not observed.capturing
    if (
        verifies
        and observed.status == "match"
        and now is not None
        and was not in (None, escape(now))
    ):
        yield remark("other minecraft", was=was, now=now)


def scan_again(source: Source, name: str, expected: Baseline | None = None) -> Scan:
    with files_of_the_test():
        return scan(source, name, expected=expected, ask_again=False)


def keeps_some_edges(new: Baseline, old: Baseline) -> bool:
    """Tell whether a file would be replaced by one with edges that were chosen for other values."""
    alike = (new.identity, new.is_tight) == (old.identity, old.is_tight)
    return "atol" in new.identity and alike and new.rows != old.rows


def with_clear_edges(source: Source) -> Source:
    """Reuse old edges only if they are clear of every new value, or noise would fail later."""
    return replace(source, known=source.known._replace(clear=True))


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
