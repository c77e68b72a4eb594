"""A generator, scanned over a square of chunks."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, ClassVar

from .._baseline.extent import Key, Region
from .._baseline.model import escape
from .._hashing.packing import try_pack
from . import parallel
from .awaiting import call
from .layers import layers_row, require_iris, split
from .source import Aborted, Output, Wanted, aborted, base_identity, build, never


@dataclass(frozen=True)
class World:
    kind: ClassVar[str] = "world"

    make: Callable[[int], Any]
    seed: int
    extent: Region
    threads: int = 1
    processes: int | None = None
    executor: Executor | None = None
    reset: Callable[[], object] | None = None
    format: str = "native"
    decimals: int | None = None
    warns: bool = False
    # The generator of the latest scan in this process, for asking it the same chunk again.
    used: list[Any] = field(default_factory=list, compare=False, repr=False)

    def identity(self) -> dict[str, str]:
        (x, z), radius = self.extent.center, self.extent.radius
        found = base_identity(
            "world", self.decimals, seed=self.seed, center=f"{x},{z}", radius=radius
        )
        return found | {key: escape(text) for key, text in (self.settings or {}).items()}

    @property
    def settings(self) -> Mapping[str, str] | None:
        """What a saved world ignores and folds; None for any other `make`."""
        settings = getattr(self.make, "goldenhash_identity", None)
        return settings if isinstance(settings, Mapping) else None

    def keys(self) -> Sequence[Key]:
        return self.extent.nearest_first()

    def produce(self, wanted: Wanted) -> Generator[Output, None, None]:
        if self.processes is not None or self.executor is not None:
            from .remote import scan_elsewhere

            yield from scan_elsewhere(self, wanted)
        else:
            self.used[:] = [self.build()]
            yield from self._on(self.used[0], self.keys(), wanted, self.threads)

    def outputs(self, keys: Sequence[Key], wanted: Wanted) -> list[Output]:
        return list(self._on(self.build(), keys, wanted, 1))

    def rows(self, keys: Sequence[Key], *, threads: int = 1) -> dict[Key, str]:
        return self.rows_on(self.build(), keys, threads)

    def rows_on(self, generator: Any, keys: Sequence[Key], threads: int = 1) -> dict[Key, str]:
        return {output.key: output.row for output in self._on(generator, keys, never, threads)}

    def row(self, generator: Any, key: Key) -> str:
        return self.output(generator, key, None).row

    def build(self, seed: int | None = None) -> Any:
        generator = build(self.make, self.seed if seed is None else seed, self.reset)
        if not callable(getattr(generator, "generate", generator)):
            raise Aborted(
                f"make returned a {type(generator).__name__}, "
                "which has no generate(cx, cz) and is not callable"
            )
        return generator

    def output(self, generator: Any, key: Key, unless: str | None) -> Output:
        """Generate and hash at once: the generator may reuse its buffers for the next chunk."""
        try:
            omitted: set[str] | None = set() if self.warns else None
            layout, layers = split(call(getattr(generator, "generate", generator), *key), omitted)
            if self.format == "iris":
                require_iris(layout)
            row = layers_row(layers, self.format, self.decimals, omitted)
            keep = unless is not None and unless != row
            content = try_pack(layers, self.decimals) if keep else None
            return Output(key, row, content, layout, omitted or ())
        except (Exception, SystemExit) as error:
            raise aborted(f"chunk ({key[0]},{key[1]})", error, key) from error

    def _on(
        self, generator: Any, keys: Iterable[Key], wanted: Wanted, threads: int
    ) -> Iterable[Output]:
        if threads == 1:
            return (self.output(generator, key, wanted(key)) for key in keys)
        jobs = ((generator, key, wanted(key)) for key in keys)
        return parallel.in_threads(self.output, jobs, threads)
