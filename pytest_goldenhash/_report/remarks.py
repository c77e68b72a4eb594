"""Puts a remark into words. Users' text is only ever a value, never part of a template.

A template may name the remark's values, and also `baseline`, `unit` and, for a lever, `action`.
A value named `part` is the line's label. `_Speaker` has the specifications of a field.
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from string import Formatter
from typing import Any

from .._baseline.extent import count, point
from .._check.verdict import Subject
from .._remark import Remark
from .commands import pytest_command
from .factors import wording
from .lines import TextLine
from .sentences import SENTENCES

_MOST_LISTED = 4


def say(remark: Remark, subject: Subject) -> str:
    values = {"unit": subject.extent.unit, **remark.values}
    if subject.baseline is not None:
        values["baseline"] = subject.places.shown(subject.baseline)
    if "lever" in values:
        action = wording(values["lever"]).action
        values["action"] = action.format(listed(values.get("subjects") or ["it"]))
    return _Speaker(subject).vformat(SENTENCES[remark.topic][1], (), values)


def remark_lines(remarks: Iterable[Remark], subject: Subject) -> Iterator[TextLine]:
    for remark in remarks:
        yield remark.values.get("part") or SENTENCES[remark.topic][0], say(remark, subject)


def listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


class _Speaker(Formatter):
    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    def format_field(self, value: Any, format_spec: str) -> str:
        subject = self._subject
        match format_spec.split(" ", 1):
            case ["place"]:
                return subject.extent.describe(tuple(value))
            case ["points"]:
                return listed(list(map(point, value)))
            case ["and"]:
                return listed(value)
            case ["commas"]:
                return ", ".join(value)
            case ["count", noun]:
                return count(value, noun)
            case ["settings"]:
                return listed(
                    [f"{n}={shlex.quote(v)}" if v else f"unsetting {n}" for n, v in value]
                )
            case ["against"]:
                option = f"--goldenhash-against={value}"
                return pytest_command(subject.places, [option], subject.nodeid)
            case ["remark"]:  # JSON has made a dict of one that came from another process.
                return say(value if isinstance(value, Remark) else Remark(**value), subject)
        return format(value, format_spec)
