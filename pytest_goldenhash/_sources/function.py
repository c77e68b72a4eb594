"""Output with no instance: a function of a seed, or a value that the test has computed."""

from collections.abc import Generator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._baseline.seeds import Seed, Seeds
from .._baseline.ticks import OneValue
from .._remark import Remark, remark
from .parallel import call
from .source import (
    Aborted,
    Instance,
    Managed,
    Output,
    Source,
    Wanted,
    aborted,
    closed,
    never,
    shifted,
)


@dataclass(frozen=True, kw_only=True)
class Function(Source):
    """`make` is the function. Nothing outlives a call, so the source is its own instance."""

    has_instance = False
    subject = None

    extent: Seeds

    def open(self) -> nullcontext[Instance]:
        return nullcontext(self)

    def seeded(self, seed: Seed) -> Self:
        return replace(self, extent=Seeds((seed,)))

    def reseeded(self, shift: int) -> Self:
        return replace(self, extent=Seeds(tuple(shifted(s, shift) for s in self.extent.seeds)))

    def warnings(self, baseline: Baseline) -> list[Remark]:
        ignored = len(baseline) > 1 and len(set(baseline.values())) == 1
        return [remark("seed ignored")] * ignored + super().warnings(baseline)

    def produce(
        self, keys: Sequence[Key] | None = None, wanted: Wanted = never
    ) -> Generator[Output, None, None]:
        assert self.make is not None
        for key in self.extent if keys is None else keys:
            self.call_reset()
            try:
                value = call(self.make, self.extent.seeds[key[0]])
                if value is None:
                    raise Aborted("the function returned None; is a `return` missing?")
                with closed(value, self.close):
                    content = value.value() if isinstance(value, Managed) else value
                    output = self.output(key, content, wanted)
            except (Exception, SystemExit) as error:
                raise aborted(self.extent.describe(key), error, key) from error
            yield output


@dataclass(frozen=True, kw_only=True)
class Value(Source):
    """There is nothing to build or close, so it is its own instance."""

    extent: OneValue = OneValue()  # noqa: RUF009 (it is frozen)
    subject: Any

    def require_proof(self, baseline: Baseline) -> None:
        if self.subject is None:
            raise Aborted("the value is None; is a `return` missing?")

    def open(self) -> nullcontext[Instance]:
        return nullcontext(self)

    def produce(
        self, keys: Sequence[Key] | None = None, wanted: Wanted = never
    ) -> Generator[Output, None, None]:
        try:
            output = self.output((0,), self.subject, wanted)
        except Exception as error:
            raise aborted("the value cannot be hashed", error) from error
        yield output
