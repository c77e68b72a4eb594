"""A fact for the user, as data. `_report/remarks.py` has the sentence for each topic."""

from typing import Any, NamedTuple


class Remark(NamedTuple):
    topic: str
    values: dict[str, Any]  # Text, numbers, and lists of them.


def remark(topic: str, **values: object) -> Remark:
    return Remark(topic, values)
