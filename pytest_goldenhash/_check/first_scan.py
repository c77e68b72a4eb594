"""Reads a check's baseline, runs the user's code once, and compares the hashes of its output."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from .._baseline.baseline import Baseline, escape
from .._baseline.comparison import CHOSEN, FROM_OUTPUT, conflicts
from .._baseline.reading import Corrupt, read
from .._baseline.store import Draft
from .._explain.original import Original
from .._remark import Remark, remark
from .._runtimes.footprint import Recorder, unrecorded
from .._sources import older_files
from .._sources.aborting import Aborted, WrongWorld
from .._sources.scanning import Scan, scan
from .._sources.source import Source
from .._system.fake_files import files_of_the_test, real_files
from .decide import decide, outcome_of, wrong_world
from .observation import Check, Context, Decision, Observation, Project
from .places import below
from .verdict import Stability, Subject, Verdict

if TYPE_CHECKING:
    from .cover.candidates import CoverSearch

_RECORDING = 0.3  # The seconds for which calls are recorded, which slows code severalfold.
_PLACING = ("seed", "center", "radius", "ticks", "variant")


class FirstScan(NamedTuple):
    """The result of a check's first run, when more work is needed before the check is decided."""

    observed: Observation
    recorder: Recorder  # It has recorded a capture's scan. Otherwise it is for the repeats.
    # If a capture has stricter rules than the old file, this is the output by that file's rules.
    as_before: Original | None


def first_scan(
    check: Check,
    source: Source,
    project: Project,
    context: Context,
    untimed: Callable[[], AbstractContextManager[object]],
) -> FirstScan | Decision:
    """Read the baseline, run the user's code once, and compare the hashes.

    Return a `Decision` if the check simply matches or cannot go on, and otherwise a `FirstScan`.
    `untimed()` pauses the test's time limit, while the chunks or seeds for `cover=` are chosen.
    """
    subject = _subject(check, source, project, context)
    try:
        found = None if subject.compared else _read_baseline(check, source, project, context)
        old = None if isinstance(found, Corrupt) else found
        capturing = check.mode == "capture" or (check.mode == "auto" and old is None)
        source = check.in_format(source, found)
        # Another world's baseline is refused before the scan, unless this run has captured it:
        # the controller then needs this check's hashes to see that the two are rivals.
        if old is not None and not capturing and old is not context.pending:
            identity = source.identity() | {"name": escape(check.name)}
            if outcome := wrong_world(old, source.format, identity, (*FROM_OUTPUT, CHOSEN)):
                return Decision(Verdict(subject, outcome))
        search = None
        if source.extent.cover:
            with untimed(), files_of_the_test():
                source, search = _with_keys(check, source, project, context, old, capturing)
            subject = subject._replace(extent=source.extent)
        recorder = Recorder(_RECORDING, files=old is not None and not capturing)
        is_recorded = (capturing or check.stress) and source.is_serial
        with recorder if is_recorded else nullcontext():
            original = _scan_to_fit(check, source, project, context, old, capturing)
    except (Corrupt, WrongWorld, Aborted) as error:
        return Decision(Verdict(subject, outcome_of(error)))
    new = original.rows
    if subject.compared:  # The output is its own baseline until the revision's code has run.
        original = replace(original, old=new)
    outcome = decide(original.old, new, Stability(), capturing=capturing)
    observed = Observation(
        check, context, subject, original, capturing, outcome.status, search=search
    )
    if outcome.status == "wrong-world":
        return Decision(Verdict(subject, outcome, new.combined), observed)
    as_before = _as_before(observed)
    remarks = tuple(_remarks(observed, found, as_before))
    stale = tuple(_signs_of_old_output(observed, project))
    observed = observed._replace(remarks=remarks, stale=stale)
    if not outcome.passed or capturing or check.stress or source.restorable or project.against:
        return FirstScan(observed, recorder, as_before)
    verdict = Verdict(subject, outcome, new.combined, new.extent.size(new.rows))
    return Decision(verdict._replace(remarks=(*stale, *remarks)), observed)


def _with_keys(
    check: Check,
    source: Source,
    project: Project,
    context: Context,
    old: Baseline | None,
    capturing: bool,
) -> "tuple[Source, CoverSearch | None]":
    """Return `source` limited to a sample of its chunks or seeds, and the search for it, or None.

    This is for a check with `cover=`. Verifying uses the sample in baseline `old`, and the mode
    `compare` runs the file's sample and every candidate. If a file may be written, a search picks
    the candidates with the most varied output. Otherwise the first few are taken.
    """
    earlier = [old]
    if check.mode == "compare":
        with real_files(), suppress(Corrupt):
            earlier = [read(project.places.golden / check.relative)]
    elif old is None and capturing and not context.ignores_file:
        with real_files():
            from .merges import merged_sides

            earlier = [side for _, side in merged_sides(project.places.golden / check.relative)]
    alike = (each for each in earlier if each and each.extent.choosing(()) == source.extent)
    recorded = list(next(alike, ()))
    if check.mode == "compare":
        return source.choosing(source.candidates(recorded)), None
    if recorded and not capturing:
        return source.choosing(recorded), None
    if not (capturing or source.variant or context.ignores_file):  # No file will be written.
        return source.with_any_keys(), None
    with real_files():
        from .cover.candidates import search

    # Checks that share a baseline must share its keys, though they may run other lines.
    if (baseline := project.places.key(check.relative)) not in project.searches:
        with project.display.meter(check.name, "candidate") as meter:
            project.searches[baseline] = search(source, recorded, meter.scanning)
    found = project.searches[baseline]
    return source.choosing(found.keys), found


def _subject(check: Check, source: Source, project: Project, context: Context) -> Subject:
    identity = source.identity()
    place = ", ".join(f"{key} {identity[key]}" for key in _PLACING if key in identity)
    subject = Subject(source.extent, check.name, project.places, context.nodeid, check.relative)
    compared = project.against if check.mode == "compare" else ""
    lines = source.program is None
    subject = subject._replace(forced=check.forced, is_capture=check.mode == "capture")
    return subject._replace(place=place, has_lines=lines, compared=compared)


def _read_baseline(
    check: Check, source: Source, project: Project, context: Context
) -> Baseline | Corrupt | None:
    """Return the check's baseline, or None if there is none.

    In the mode "verify", one captured earlier in this run takes the place of the file. For a
    damaged file Corrupt is raised, or is returned if this check is to replace the file.
    """
    if context.ignores_file or (check.mode == "verify" and context.pending is not None):
        return context.pending
    try:
        found = read(below(project.places.golden, check.relative))
    except Corrupt as error:
        if check.mode != "capture" or not error.replaceable:
            raise
        return error
    if found is not None and found.headerless and check.mode != "capture":
        raise Corrupt(_how_to_add_a_header(check, source, found), replaceable=False)
    return found


def _how_to_add_a_header(check: Check, source: Source, found: Baseline) -> str:
    lines = ["#iris-goldenhash v1", f"#dim={escape(check.name)}", f"#seed={source.seed}"]
    lines += ["#minY=-64 maxY=320", *(f"#{k}={v}" for k, v in found.extent.header().items())]
    return (
        "it has no header, so a world at another height would pass; put these lines at its top, "
        f"with the seed and the heights that Iris had: {', '.join(map(repr, lines))}"
    )


def _comparable(other: Baseline | None, source: Source) -> Baseline | None:
    """Return the baseline `other` if it has the same seed, size etc. as `source`, or else None."""
    is_alike = other and not conflicts(other, source.identity(), (*FROM_OUTPUT, "name"))
    return other if is_alike else None


def _scan_to_fit(
    check: Check,
    source: Source,
    project: Project,
    context: Context,
    old: Baseline | None,
    capturing: bool,
) -> Original:
    """Run the user's code, and return its output hashed so as to be comparable with baseline `old`.

    Unless `capturing` a new baseline, the hashing rules of `old`'s format version are used. A
    tolerance rounds floats into buckets, and the recorded edges of those are reused.
    """
    start, fitted = time.monotonic(), source
    expected, earlier = _comparable(old, source), _comparable(context.earlier_rows, source)
    if not capturing and expected is not None and expected is not context.pending:
        fitted = source.with_known(older_files.edition_of(expected))
    # A capture must agree with an earlier one of this run, and a verify with its baseline.
    by_priority = (earlier, expected) if capturing else (expected, earlier)
    for known in filter(None, by_priority):
        fitted = fitted.knowing(known)
    scanned = _scan(check, fitted, project, expected, capturing)
    seconds, new = time.monotonic() - start, scanned.baseline
    if capturing or (old is None and source.variant):
        source.require_proof(new)
    repeats_earlier = context.earlier_rows is not None and context.earlier_rows.rows == new.rows
    if capturing and old is not None and keeps_some_edges(new, old) and not repeats_earlier:
        scanned = _scan(check, with_clear_edges(fitted), project, expected, capturing)
        fitted = source
    fitted = fitted.knowing(scanned.baseline)
    return Original(fitted, scanned, old, project.store, seconds, check.tolerate)


def _as_before(observed: Observation) -> Original | None:
    """Rerun the code and return its output hashed by the old baseline's rules, or return None.

    This is done only when the baseline is being replaced by one with stricter hashing rules.
    """
    original = observed.original
    old = _comparable(original.old, original.source)
    if observed.capturing and old and older_files.tightens(old, original.rows):
        with suppress(Aborted):
            source = original.source.held_to(old)
            scanned = scan_again(source, observed.check.name, old)
            return replace(original, source=source, scanned=scanned)
    return None


def _remarks(
    observed: Observation, found: Baseline | Corrupt | None, as_before: Original | None
) -> Iterator[Remark]:
    """Yield notes if the baseline is damaged, has older hashing rules or another Minecraft version.

    `found` is what reading the file gave. `as_before` is today's output hashed by the file's older
    rules, or None. If it matches the file, a note says that only the rules changed, not the output.
    """
    if isinstance(found, Corrupt):
        yield remark("replaces damage", why=str(found))
    if (old := observed.original.old) is None:
        return
    is_match, rows_as_before = observed.status == "match", as_before.rows if as_before else None
    seen = observed.original.scanned.seen
    yield from older_files.remarks(old, seen, is_match=is_match, as_before=rows_as_before)
    was = old.provenance.get("mc" if old.format == "iris" else "meta.mc")
    now = observed.check.meta.get("mc")
    if is_match and not observed.capturing and now is not None and was not in (None, escape(now)):
        yield remark("other minecraft", was=was, now=now)


def _signs_of_old_output(observed: Observation, project: Project) -> list[Remark]:
    """Return a warning if the check's program or saved world predates an edit to its sources."""
    source, old, pack = observed.original.source, observed.original.old, observed.check.pack
    if source.program:  # The imports are late, since few checks need them.
        from .stale_program import stale_program

        return stale_program(source, project.places.root)
    if source.reads_files and pack and old and not observed.subject.compared:
        from .stale_world import stale_world

        return stale_world(source.make, pack, old)
    return []


def scan_again(
    source: Source, name: str, expected: Baseline | None = None, *, sampling: bool = False
) -> Scan:
    with files_of_the_test():
        return scan(source, name, expected=expected, ask_again=False, sampling=sampling)


def keeps_some_edges(new: Baseline, old: Baseline) -> bool:
    """Tell whether `new` may have reused some of `old`'s edges for rounding floats into buckets.

    That is so if both have the same float tolerance, seed, size etc., but their digests differ.
    """
    return bool(new.tolerance) and new.identity == old.identity and new.rows != old.rows


def with_clear_edges(source: Source) -> Source:
    """Return a copy of `source` that reuses recorded float buckets only if no value nears an edge.

    A tolerance rounds floats into buckets. With a value near an edge, noise would fail a later run.
    """
    return replace(source, known=source.known._replace(clear=True))


def _scan(
    check: Check, source: Source, project: Project, expected: Baseline | None, capturing: bool
) -> Scan:
    """Run the user's code with a progress meter, and return the hashes of its output.

    `expected` is the baseline to compare with, if any. The output is also saved in the local cache,
    if `capturing` a new baseline or if the cache lacks the output of `expected`.
    """
    store, extent = project.store, source.extent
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
            sampling=capturing or (expected is None and check.mode != "compare"),
        )
    if store and draft:
        with unrecorded():
            store.put(scanned.baseline.combined, draft.contents)
    return scanned
