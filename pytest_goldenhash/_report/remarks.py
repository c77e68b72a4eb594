"""Turns a remark, which is a topic with values, into a sentence for the user.

Users' text is only ever a value, never part of a template. The files in wording/ hold a template
for each topic, in a table that is named after the line's label. Those with no label are headlines,
proofs or parts of another line. A template may name the remark's values, `baseline`, `unit` and, if
the value `lever` names a source of nondeterminism, the `action` that varied it. A value named
`part` replaces the label. `_Speaker` has the format specifications that a field may have.
"""

import shlex
import sys
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any

from .._baseline.extent import count, point
from .._check.verdict import Subject
from .._remark import Remark
from .._runtimes.lever import factor_of
from .._system.fake_files import real_files
from .._system.secrets import Public, masked
from .commands import compare_command, pytest_command
from .lines import TextLine

_MOST_LISTED = 4
# The values that are test ids, paths or revisions, and so are never masked.
_NAMES = (
    "baseline",
    "line",
    "lines",
    "option",
    "options",
    "path",
    "revision",
    "test",
    "tests",
    "name",
    "target",
)
_OTHER_PYTHON = "3.11" if sys.version_info >= (3, 12) else "3.12"


@cache
def _catalogue(pattern: str) -> list[dict[str, dict[str, str]]]:
    """Return the parsed TOML files of this package that match the glob pattern."""
    with real_files():
        return [
            tomllib.loads(file.read_text("utf-8")) for file in Path(__file__).parent.glob(pattern)
        ]


@cache
def templates() -> dict[str, tuple[str, str]]:
    """Map each message topic in wording/*.toml to its label in a report and its text template."""
    tables = (table for file in _catalogue("wording/*.toml") for table in file.items())
    return {topic: (label, text) for label, table in tables for topic, text in table.items()}


def wording(lever: str, aspect: str = "") -> dict[str, str]:
    """Return the texts `summary`, `fix` and `action` that describe a source of nondeterminism.

    `lever` is the source's name, such as "clock", and `action` says how an experiment varied it.
    `aspect` selects more specific texts, if there are any.
    """
    names, (found,) = (factor_of(lever), lever, f"{lever}: {aspect}"), _catalogue("factors.toml")
    return {"action": "releasing it"} | {
        k: v for name in names for k, v in found.get(name, {}).items()
    }


def say(remark: Remark, subject: Subject) -> str:
    """Return the sentence for a message about the check `subject`, with secrets masked.

    The remark's topic selects a template, which is filled in with the remark's values.
    """
    values = {"unit": subject.extent.unit, **remark.values}
    if subject.baseline is not None:
        values["baseline"] = subject.places.shown(subject.baseline)
    if "lever" in values:
        subjects, action = (
            listed(values.get("subjects") or ["it"]),
            wording(values["lever"])["action"],
        )
        values["action"] = action.format(subjects=subjects, python=_OTHER_PYTHON)
    speaker, parts = _Speaker(subject), []
    for words, name, specification, conversion in speaker.parse(templates()[remark.topic][1]):
        parts.append(words)
        if name is not None:
            value = speaker.convert_field(speaker.get_field(name, (), values)[0], conversion)
            said = speaker.format_field(value, specification or "")
            parts.append(said if name in _NAMES else masked(said))
    return Public("".join(parts))


def remark_lines(remarks: Iterable[Remark], subject: Subject) -> Iterator[TextLine]:
    for remark in remarks:
        yield remark.values.get("part") or templates()[remark.topic][0], say(remark, subject)


def listed(items: Sequence[str]) -> str:
    """Join the items as "a, b and c". A long list ends in "and N more"."""
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


class _Speaker(Formatter):
    """A formatter that adds the templates' own format specifications, such as `{keys:points}`."""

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
            case ["compare"]:
                return compare_command(subject.places, value, subject.nodeid)
            case ["remark"]:  # JSON has made a list of one that came from another process.
                return say(Remark(*value), subject)
        return format(value, format_spec)
