"""A fact for the user, as data. `_report/remarks.py` has the sentence for each topic."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Remark:
    topic: str
    values: dict[str, Any] = field(default_factory=dict)  # Text, numbers, and lists of them.


def remark(topic: str, **values: object) -> Remark:
    return Remark(topic, values)
