"""Which checks a report gives in full."""

from collections.abc import Iterable

from .._record import CheckRecord


def by_family(records: Iterable[CheckRecord]) -> list[list[CheckRecord]]:
    """In the order of their first. Within a family, one that was diagnosed itself leads."""
    families: dict[object, list[CheckRecord]] = {}
    for record in records:
        verdict = record.verdict
        has_one = verdict.family and (verdict.since or not verdict.passed)
        families.setdefault(verdict.family if has_one else id(record), []).append(record)
    return [sorted(family, key=lambda r: r.verdict.follows) for family in families.values()]
