"""Finds out in the test's own process whether the output repeats, and what has changed."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from traceback import walk_stack

from .._baseline.baseline import Baseline, Holds, escape
from .._baseline.provenance import provenance
from .._baseline.reading import Corrupt, require_readable
from .._explain.change import Change, with_layout
from .._explain.findings import PACKAGE, Explanation, Findings, Repeatability
from .._explain.kept_numbers import numbers_to_keep
from .._explain.original import MOST_SUSPECTS, Original
from .._explain.repeats.here import repeat_here
from .._explain.tolerance_advice import Floats, floats_of, tolerance_warnings
from .._remark import Remark, remark
from .._runtimes.footprint import Footprint, Recorder
from .._runtimes.node_modules import NPM, node_packages
from .._runtimes.packages import packages_of
from .._runtimes.pins.frames import is_own
from .._sources import older_files
from .._sources.aborting import Aborted
from .._sources.edges import KnownRows
from .._sources.scanning import Scan
from .._sources.source import Source
from .._system.best_effort import best_effort
from .._system.fake_files import files_of_the_test
from . import neighbours
from .conclusion import explain, verdict_in_test
from .earlier import against_merged_sides, since_earlier
from .families import maker_of
from .first_scan import FirstScan, keeps_some_edges, scan_again, with_clear_edges
from .observation import Decision, Observation, Project
from .places import relative
from .verdict import Stability

# If output takes one of two forms at random, one repeat misses that half the time, and ten
# repeats miss it once in a thousand.
CAPTURE_REPEATS = 10


def investigate(scanned: FirstScan, project: Project) -> Decision:
    """Rerun the user's code in this process, explain any change, and return the test's decision.

    Raises Corrupt, WrongWorld or Aborted.
    """
    observed, recorder = scanned.observed, scanned.recorder
    original, status = observed.original, observed.status
    holds, of_names = _what_it_holds(observed)
    found, turnover, new_keys = since_earlier(scanned, project, holds or {})
    remarks = (*of_names, *turnover, *observed.remarks, *_remarks(observed, project))
    if status == "mismatch" and isinstance(found, Change):
        original = replace(original, mismatched=found.comparison.keys[:MOST_SUSPECTS])
    # Recording leaves an audit hook that slows the whole process, and a value has no code to rerun.
    is_recorded = status != "match" and not recorder.has_run and original.source.can_rebuild
    with recorder if is_recorded else nullcontext():
        stability = _repeat(observed, original, project)
    has_footprint = status != "match" and not original.source.reads_files
    footprint = _footprint(recorder, original.source) if has_footprint else Footprint()
    if type(found) is Change and not (stability.varies or stability.findings.remarks):
        found = with_layout(found)
    is_proposed = status == "mismatch" and not stability.varies
    proposed = _proposal(observed) if is_proposed else original.scanned
    file = None if status == "match" else _file(observed, proposed, footprint)
    if status == "mismatch" and (refusal := _why_no_baseline(original)):
        file, remarks = None, (*remarks, refusal)
    lighter = original.scanned._replace(samples={}, inventory=None)
    original = replace(original, scanned=lighter)
    observed = observed._replace(
        original=original,
        remarks=remarks,
        stability=stability,
        file=file,
        holds=holds,
        change=found if isinstance(found, Change) else None,
        explanation=None if isinstance(found, Change) else found,
        new_keys=new_keys,
        merged=tuple(against_merged_sides(observed, project, holds or {})),
        floats=_floats(original, found) if status == "mismatch" else None,
        footprint=footprint,
        ran=recorder.ran,
        imported=list(sys.modules)[observed.context.modules_at_setup or len(sys.modules) :],
        maker=maker_of(observed.check, original.source, observed.context.nodeid),
    )
    return verdict_in_test(*explain(observed, project, None), project)


def _what_it_holds(observed: Observation) -> tuple[Holds | None, list[Remark]]:
    """Return the names (blocks, biomes...) that occur in the output, and notes on them.

    Return `(None, [])` unless a baseline is being captured for a world, or for a sample of chunks
    or seeds that `cover=` picked.
    """
    original, search = observed.original, observed.search
    if not observed.capturing or original.scanned.inventory is None:
        return None, []
    from .cover.account import account, holds_of

    holds = holds_of(original.scanned, search, original.old)
    return holds, list(account(original.rows, holds, search))


def _remarks(observed: Observation, project: Project) -> Iterator[Remark]:
    if observed.status == "missing":
        yield from neighbours.when_missing(observed, project)
    if (observed.status == "missing" or observed.capturing) and project.golden_above:
        yield remark("golden above", path=relative(project.golden_above, project.places.cwd))
    if observed.capturing:
        yield from observed.original.source.warnings(observed.original.rows)
        yield from tolerance_warnings(observed.original)
        if observed.status == "match":
            yield remark("untouched")
        elif observed.original.old is not None:
            yield from neighbours.when_replaced(observed, project)


def _repeat(observed: Observation, original: Original, project: Project) -> Stability:
    """Run the user's code again in this process, and return whether its output repeats.

    Output for a new baseline is repeated up to `CAPTURE_REPEATS` times.
    """
    check, repeats, findings = observed.check, Repeatability(), None
    if original.mismatched:
        try:
            repeats = repeat_here(original)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # It is a time limit, or pytest.skip() in the user's code.
            why = remark("cut short", kind=type(error).__name__, why=str(error))
            findings = Findings(remarks=(why,))
    elif observed.writes:
        repeats = repeat_here(original, CAPTURE_REPEATS if project.budget.seconds else 1)
    elif observed.status == "match" or check.stress:
        repeats = repeat_here(original, int(observed.capturing))
    return Stability(repeats, findings or Findings(repeats.causes), check.tolerate, check.stress)


def _floats(original: Original, change: Change | Explanation | None) -> Floats | None:
    if isinstance(change, Change):
        with best_effort():
            return floats_of(original, change.comparison)
    return None


def _proposal(observed: Observation) -> Scan:
    """Return the hashes to propose as the new baseline, in a `.new` file, after a mismatch.

    The user's code is run again if the first run was hashed less strictly than a new baseline is.
    It is also run again for `cover=`, whose baseline also lists the names (of blocks, say) in the
    output.
    """
    original, name = observed.original, observed.check.name
    with suppress(Aborted):
        if not older_files.is_current(original.rows):
            return scan_again(replace(original.source, known=KnownRows()), name, sampling=True)
        if original.old is not None and keeps_some_edges(original.rows, original.old):
            return scan_again(with_clear_edges(original.source), name, sampling=True)
        if original.source.extent.cover:  # Its file lists the names, which a verify does not read.
            again = scan_again(original.source, name, sampling=True)
            return again if again.baseline.rows == original.rows.rows else original.scanned
    return original.scanned


def _why_no_baseline(original: Original) -> Remark | None:
    """Return a note on why a capture would refuse this output, or None if it would accept it."""
    try:
        original.source.require_proof(original.rows)
    except Aborted as error:
        return remark("proves nothing", why=error.message)
    return None


def _footprint(recorder: Recorder, source: Source) -> Footprint:
    """Return the functions, files and packages that the check was seen to use.

    The packages that the test's code names are added. For `check_value` these are all that is
    known, since the value was made before the check.
    """
    stack = [frame.f_code for frame, _ in walk_stack(None) if is_own(frame.f_code.co_filename)]
    named = packages_of(stack, follow=not source.can_rebuild)
    if (program := source.program) and program.runtime == "node":
        imported = node_packages(program.argv, program.cwd)
        named |= {NPM + name: package.version for name, package in imported.items()}
    return recorder.footprint() | Footprint(packages=named)


def _file(observed: Observation, scanned: Scan, footprint: Footprint) -> Baseline:
    """Return the baseline to write: the hashes in `scanned`, with header lines such as versions.

    Raises Aborted if a newly captured baseline could not be read back.
    """
    check, original, rows = observed.check, observed.original, scanned.baseline
    with files_of_the_test():
        test = observed.subject.places.owner(observed.context.nodeid)[:4000] or None
        lines = provenance(rows.format, test, check.pack, check.inputs, check.meta)
    if rows.format == "native":
        for name, version in sorted(footprint.packages.items()):
            if name != "numpy":
                lines[PACKAGE + escape(name)] = escape(version)
    file = replace(rows, provenance=lines, recorded=rows.combined)
    if rows.format == "native" and older_files.is_current(rows):
        with best_effort():
            file = replace(
                file, numbers=numbers_to_keep(scanned, original.source.root, original.old)
            )
    if rows.extent.cover and scanned.inventory is not None:
        from .cover.account import holds_of

        file = replace(file, holds=holds_of(scanned, observed.search, original.old))
    if observed.status == "captured":
        try:
            require_readable(file)
        except Corrupt as error:
            why = f"nothing is captured, since the file could not be read back: {error}"
            raise Aborted(why) from None
    return file
