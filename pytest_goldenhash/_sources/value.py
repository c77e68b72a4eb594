"""A value that the test has already computed."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from .._baseline.extent import Key, Ticks
from .._baseline.states import hash_state, state_row
from .._hashing.packing import try_pack
from .source import Output, Wanted, aborted, base_identity, never


@dataclass(frozen=True)
class Value:
    kind: ClassVar[str] = "value"
    extent: ClassVar[Ticks] = Ticks()

    value: object
    decimals: int | None = None
    warns: bool = False

    def identity(self) -> dict[str, str]:
        return base_identity("value", self.decimals)

    def keys(self) -> Sequence[Key]:
        return [(0,)]

    def produce(self, wanted: Wanted) -> Generator[Output, None, None]:
        yield from self.outputs(self.keys(), wanted)

    def outputs(self, keys: Sequence[Key], wanted: Wanted) -> list[Output]:
        try:
            omitted: set[str] = set()
            row = state_row(
                hash_state(self.value, self.decimals, "value", omitted if self.warns else None)
            )
            keep = wanted((0,)) not in (None, row)
            content = try_pack(self.value, self.decimals) if keep else None
            return [Output((0,), row, content, omitted=omitted)]
        except Exception as error:
            raise aborted("the value cannot be hashed", error) from error

    def rows(self, keys: Sequence[Key]) -> dict[Key, str]:
        return {output.key: output.row for output in self.outputs(keys, never)}
