"""Pure functions that decide a check's outcome, such as match, mismatch or unstable."""

from collections import Counter
from collections.abc import Mapping, Sequence

from .._baseline.baseline import Baseline
from .._baseline.comparison import conflicts
from .._baseline.reading import Corrupt
from .._baseline.seeds import Seed
from .._remark import Remark, remark
from .._sources.aborting import Aborted, WrongWorld
from .verdict import Outcome, Stability


def decide(
    old: Baseline | None, new: Baseline, stability: Stability, *, capturing: bool
) -> Outcome:
    """Return a check's outcome, from the stored baseline `old` and today's hashes `new`.

    `stability` says whether repeated runs agreed. `capturing` is true if a baseline is to be
    written.
    """
    repeats = stability.repeats
    if old is not None and not capturing:
        if other := wrong_world(old, new.format, new.identity):
            return other
        if old.rows != new.rows:
            return Outcome("mismatch", remedy="accept")
    if stability.varies:
        moved = [remark("differs between runs", key=key) for key in stability.moved]
        reason = repeats.summary or next(iter(moved), remark("output varies"))
        return Outcome("unstable", remark("refused", why=reason) if capturing else reason)
    if stability.stressed and (why := stability.findings.failure):
        return Outcome("aborted", remark("not stressed"), (remark("child said", why=why),))
    if not capturing:
        if old is None:
            return Outcome("missing", remark("no baseline"), remedy="create")
        return Outcome("match")
    if old is not None and is_unchanged(old, new):
        return Outcome("match")
    if repeats.unproved:
        said = remark("child said", why=repeats.unproved)
        return Outcome("aborted", remark("unproved"), (said,), remedy="skip the proof")
    return Outcome("captured")


def wrong_world(
    old: Baseline, format: str, identity: Mapping[str, str], unknown: Sequence[str] = ()
) -> Outcome | None:
    """Return a failing outcome if baseline `old` has another format or other arguments, or None.

    `identity` has the check's arguments, such as its seed. Those named in `unknown` are not
    compared.
    """
    parts = conflicts(old, identity, unknown)
    if old.format != format:
        parts.append(("format", old.format, format))
    if not parts:
        return None
    evidence = tuple(
        remark("other identity", part=part, was=was, now=now) for part, was, now in parts
    )
    return Outcome("wrong-world", remark("other baseline"), evidence, remedy="accept")


def is_unchanged(old: Baseline, new: Baseline) -> bool:
    """Tell whether the stored baseline `old` already equals `new`, and so need not be rewritten."""
    same = (old.format, old.identity, old.rows) == (new.format, new.identity, new.rows)
    return same and old.version == new.version and old.proposal.unstable is None


def outcome_of(error: Corrupt | WrongWorld | Aborted) -> Outcome:
    if isinstance(error, Aborted):
        reason = remark("raised", why=error.message)
        return Outcome("aborted", reason, details=error.details, remedy="retry")
    if isinstance(error, WrongWorld):
        return Outcome("wrong-world", remark("source refuses", why=str(error)))
    if error.replaceable:
        return Outcome("corrupt", remark("damaged", why=str(error)), remedy="replace")
    return Outcome("corrupt", remark("unreadable", why=str(error)))


def decide_seeds(outputs: Mapping[Seed, str], unstable: Mapping[Seed, Remark]) -> Outcome:
    """Return the outcome of `check_seeds`: a failure if output varied, or most seeds share output.

    `outputs` has each seed's digest, and `unstable` a note for each seed whose two runs differed.
    The status is "unstable" for the first fault, "mismatch" for the second, and otherwise "match".
    """
    if unstable:
        evidence = list(unstable.values())
        if list(unstable) == [0]:
            evidence.append(remark("seed zero"))
        reason = remark("seeds vary", varying=len(unstable), total=len(outputs))
        return Outcome("unstable", reason, tuple(evidence[:5]))
    times = Counter(outputs.values())
    if 2 * sum(n for n in times.values() if n > 1) <= len(outputs):
        return Outcome("match")
    commonest = times.most_common(1)[0][0]
    alike = [repr(seed) for seed in outputs if outputs[seed] == commonest][:6]
    reason = remark("seed mostly ignored", total=len(outputs), outputs=len(times))
    return Outcome("mismatch", reason, (remark("seeds alike", seeds=alike),))


def disputed(reason: Remark, evidence: Sequence[Remark]) -> Outcome:
    """Return an "unstable" outcome, for output that differs by attempt, test or worker count."""
    return Outcome("unstable", reason, tuple(evidence))


def unfinished(reason: Remark) -> Outcome:
    """Return an "aborted" outcome, for a check that could not be confirmed, compared or written."""
    return Outcome("aborted", reason)
