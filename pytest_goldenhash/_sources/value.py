"""A value that the test has already computed."""

from collections.abc import Generator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from .._baseline.extent import Key
from .._baseline.states import hash_state, state_row
from .._baseline.ticks import OneValue
from .._hashing.packing import try_pack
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
            omitted: set[str] | None = set() if self.warns else None
            row = state_row(hash_state(self.subject, self.decimals, self.root, omitted))
        except Exception as error:
            raise aborted("the value cannot be hashed", error) from error
        content = None if wanted((0,)) in (None, row) else try_pack(self.subject, self.decimals)
        yield Output((0,), row, content, omitted=omitted or ())
