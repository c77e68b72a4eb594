"""Words the note on edited input files that changed no hash: what was checked, and what to try."""

from collections.abc import Sequence

from .._baseline.extent import count
from .._check.verdict import Verdict
from .commands import compare_command


def where_checks_looked(verdicts: Sequence[Verdict], revision: str) -> tuple[str, str]:
    """Return two phrases for the note on input files that were edited but changed no hash.

    The first says what the checks that could show those edits generated, such as "these 64 chunks".
    The second says how to check more, or is "". The edits were made since the git `revision`.
    """
    subjects = [verdict.subject for verdict in verdicts if verdict.reach.in_pack]
    units = {subject.extent.unit for subject in subjects}
    total = sum(len(subject.extent) for subject in subjects)
    size = count(total, units.pop()) if len(units) == 1 else count(len(subjects), "check")
    place = f"this {size.partition(' ')[2]}" if size.startswith("1 ") else f"these {size}"
    covers = [subject for subject in subjects if subject.extent.cover and not subject.compared]
    if covers:
        tests = dict.fromkeys(subject.nodeid for subject in covers)
        command = compare_command(covers[0].places, revision, *tests)
        return place, f"to look in all the candidates: {command}"
    if any(subject.extent.is_spatial and not subject.extent.cover for subject in subjects):
        return place, "to look in more of the world, give check_world cover=64"
    return place, ""
