"""A value that the test has already computed."""

from collections.abc import Generator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from .._baseline.extent import Key
from .._baseline.ticks import OneValue
from .source import Instance, Output, Source, Wanted, aborted, never


@dataclass(frozen=True, kw_only=True)
class Value(Source):
    """There is nothing to build or close, so it is its own instance."""

    extent: OneValue = OneValue()  # noqa: RUF009 (it is frozen)
    subject: Any

    def open(self) -> nullcontext[Instance]:
        return nullcontext(self)

    def produce(
        self, keys: Sequence[Key] | None = None, wanted: Wanted = never
    ) -> Generator[Output, None, None]:
        try:
            output = self.state_output((0,), self.subject, wanted)
        except Exception as error:
            raise aborted("the value cannot be hashed", error) from error
        yield output
