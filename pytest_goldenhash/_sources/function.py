"""Produces and hashes the output of a function of a seed, or a value that the test computed."""

from dataclasses import dataclass, replace
from typing import Self

from .._baseline.baseline import Baseline
from .._baseline.extent import Key
from .._baseline.seeds import Seed, Seeds
from .._baseline.ticks import OneValue
from .._hashing.rules import Seen
from .._remark import Remark, remark
from .aborting import Aborted
from .managed import Managed, closed
from .source import Output, Source, Wanted, shifted


@dataclass(frozen=True, kw_only=True)
class Function(Source):
    """Calls the user's function `make` once for each seed, and hashes each result."""

    has_instance = False

    extent: Seeds

    def seeded(self, seed: Seed) -> Self:
        return replace(self, extent=Seeds((seed,)))

    def reseeded(self, shift: int) -> Self:
        return replace(self, extent=Seeds(tuple(shifted(s, shift) for s in self.extent.seeds)))

    def warnings(self, baseline: Baseline) -> list[Remark]:
        if len(baseline) > 1 and len(set(baseline.values())) == 1:
            return [remark("seed ignored"), *super().warnings(baseline)]
        return super().warnings(baseline)

    def generate(self, subject: None, key: Key, wanted: Wanted) -> Output:
        assert self.make is not None
        self.call_reset()
        if (value := self.call_for(key, self.make, self.extent.seeds[key[0]])) is None:
            raise Aborted("the function returned None; is a `return` missing?")
        with closed(value, self.close):
            return self.output(key, value.value() if isinstance(value, Managed) else value, wanted)

    def output(self, key: Key, value: object, wanted: Wanted) -> Output:
        layers = {self.root: (value, self.hashing)}
        if self.probe is not None:
            return Output(key, "", holding=self.probe.holding(layers, Seen()))
        return super().output(key, value, wanted)._replace(holding=self.names_in(layers))


@dataclass(frozen=True, kw_only=True)
class Value(Source):
    """Hashes one value that the test has already computed, with nothing to build or close."""

    extent: OneValue = OneValue()  # noqa: RUF009 (it is frozen)

    def require_proof(self, baseline: Baseline) -> None:
        if self.subject is None:
            raise Aborted("the value is None; is a `return` missing?")
