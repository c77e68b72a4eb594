"""A generator, scanned over a square of chunks."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from .._baseline.extent import Key
from .._baseline.model import FORMATS, Baseline, escape, layer_names
from .._baseline.region import Region
from .._changes.diff import Diff
from .._changes.dump import dump_cells, dump_value
from .._changes.scene import OF_CHUNKS
from .._hashing.packing import try_pack
from . import parallel
from .awaiting import call
from .layers import layers_row, require_iris, split
from .source import Aborted, Instance, Layout, Output, Source, Wanted, aborted, never

_WINDOW = 8  # The radius of the pictures, in chunks.


@dataclass(frozen=True, kw_only=True)
class World(Source):
    captions = OF_CHUNKS
    formats = FORMATS

    extent: Region
    processes: int | None = None
    executor: Executor | None = None
    saved_settings: Mapping[str, str] | None = None  # What a saved world ignores and folds.

    def open(self) -> AbstractContextManager[Instance]:
        if self.processes is None and self.executor is None:
            return self._open_here()
        from .remote import open_elsewhere

        return open_elsewhere(self.serial(), self.processes, self.executor)

    @contextmanager
    def _open_here(self) -> Iterator[Instance]:
        with self._built() as generator:
            if not callable(getattr(generator, "generate", generator)):
                raise Aborted(
                    f"make returned a {type(generator).__name__}, "
                    "which has no generate(cx, cz) and is not callable"
                )
            yield _Generator(self, generator)

    def identity(self) -> dict[str, str]:
        settings = self.saved_settings or {}
        return super().identity() | {key: escape(text) for key, text in settings.items()}

    def serial(self) -> Self:
        return replace(self, threads=1, processes=None, executor=None)

    @property
    def reads_files(self) -> bool:
        return self.saved_settings is not None

    def gives_row(self, content: Any, baseline: Baseline, key: Key) -> bool:
        layers = {name: content[name] for name in layer_names(baseline.identity)}
        row = layers_row(layers, baseline.format, None)
        return len(layers) == len(content) and row == baseline[key]

    def add_changes(
        self, diff: Diff, key: Key, sides: Sequence[Any], layout: Layout, lead: Sequence[str]
    ) -> None:
        diff.add_chunk(key, sides[0], sides[1], layout.min_y)

    def dumps(self, content: Any, layout: Layout) -> Iterator[tuple[str, Iterator[str]]]:
        rest = dict(content)
        if (min_y := layout.min_y) is not None:
            yield ", blocks (x y z name, without air)", dump_cells(rest.pop("blocks"), min_y)
            yield ", biomes (x y z name)", dump_cells(rest.pop("biomes"), min_y, 4)
        yield from (("", dump_value(name, layer)) for name, layer in rest.items())

    def window(self, first: Key) -> dict[Key, Key]:
        radius = min(self.extent.radius, _WINDOW)
        slack = self.extent.radius - radius
        pairs = zip(self.extent.center, first, strict=True)
        x, z = (max(middle - slack, min(middle + slack, at)) for middle, at in pairs)
        return {key: key for key in sorted(Region((x, z), radius))}

    def layers(self, content: Any) -> Mapping[str, Any]:
        return dict(content)


@dataclass
class _Generator:
    world: World
    subject: Any

    def produce(
        self, keys: Sequence[Key] | None = None, wanted: Wanted = never
    ) -> Generator[Output, None, None]:
        keys = self.world.extent.in_order() if keys is None else keys
        if self.world.threads == 1:
            return (self._output(key, wanted(key)) for key in keys)
        jobs = ((key, wanted(key)) for key in keys)
        return parallel.in_threads(self._output, jobs, self.world.threads)

    def _output(self, key: Key, unless: str | None) -> Output:
        """Generate and hash at once: the generator may reuse its buffers for the next chunk."""
        world, generator = self.world, self.subject
        try:
            omitted: set[str] | None = set() if world.warns else None
            layout, layers = split(call(getattr(generator, "generate", generator), *key), omitted)
            if world.format == "iris":
                require_iris(layout)
            row = layers_row(layers, world.format, world.decimals, omitted)
            content = None if unless in (None, row) else try_pack(layers, world.decimals)
            return Output(key, row, content, layout, omitted or ())
        except (Exception, SystemExit) as error:
            raise aborted(world.extent.describe(key), error, key) from error
