"""A generator, scanned over a set of chunks."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from .._baseline.chunks import Chunks
from .._baseline.extent import Key
from .._baseline.model import FORMATS, Baseline, escape
from .._changes.diff import Diff
from .._changes.dump import dump_cells, dump_value
from .._changes.scene import OF_CHUNKS, Scene
from .._hashing.fold import Fold
from .._hashing.packing import attempt, pack_layers
from .._hashing.rules import Seen
from .layers import Layers, folded, layers_row, require_iris, split, tolerant_row
from .parallel import call, in_threads
from .source import Aborted, Instance, Layout, Output, Source, Wanted, aborted, never


@dataclass(frozen=True, kw_only=True)
class World(Source):
    captions = OF_CHUNKS

    extent: Chunks
    axes: str | None = None
    processes: int | None = None
    executor: Executor | None = None
    fold: Fold = Fold()  # noqa: RUF009 (it is frozen)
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
        settings = dict(self.saved_settings or {})
        if self.fold:  # It applies after that of a saved world.
            settings["fold"] = ";;".join(filter(None, [settings.get("fold"), str(self.fold)]))
        return super().identity() | {key: escape(text) for key, text in settings.items()}

    def serial(self) -> Self:
        return replace(self, threads=1, processes=None, executor=None)

    @property
    def formats(self) -> tuple[str, ...]:
        """Iris's header has room for nothing else than a square around a seed that is a number."""
        square = "radius" in self.extent.header()
        newer = self.rules.exclude or self.rules.atol or self.variant
        fits = square and isinstance(self.seed, int) and not newer
        return FORMATS if fits else super().formats

    @property
    def reads_files(self) -> bool:
        return self.saved_settings is not None

    def row(self, key: Key, layers: Layers, seen: Seen) -> str:
        if self.rules.atol is None:
            return layers_row(layers, self.format, seen)
        return tolerant_row(layers, self.known.at(key), seen, clear=self.known.clear)

    def output(self, key: Key, value: object, wanted: Wanted) -> Output:
        seen = Seen()
        layout, layers = split(value, self.hashing, seen, stacked=len(key) == 3)
        layers = folded(layers, self.fold) if self.fold else layers
        if self.format == "iris":
            require_iris(layout)
        row = self.row(key, layers, seen)
        content = None if wanted(key) in (None, row) else attempt(pack_layers, layers)
        return Output(key, row, content, layout, seen)

    def gives_row(self, content: Any, baseline: Baseline, key: Key) -> bool:
        bare = self._bare(baseline)
        layers = {name: (content[name], bare.hashing) for name in baseline.rows.layers}
        return len(layers) == len(content) and bare.row(key, layers, Seen()) == baseline[key]

    def add_changes(
        self, diff: Diff, key: Key, sides: Sequence[Any], layout: Layout, lead: Sequence[str]
    ) -> None:
        diff.add_chunk(
            key, sides[0], sides[1], _min_y(key, sides[1], layout), self.axes, self.rules.atol
        )

    def dumps(self, key: Key, content: Any, layout: Layout) -> Iterator[tuple[str, Iterator[str]]]:
        rest = dict(content)
        if (min_y := _min_y(key, content, layout)) is not None:
            yield ", blocks (x y z name, without air)", dump_cells(rest.pop("blocks"), min_y)
            yield ", biomes (x y z name)", dump_cells(rest.pop("biomes"), min_y, 4)
        yield from (("", dump_value(name, layer)) for name, layer in rest.items())

    def window(self, first: Key) -> dict[Key, Key]:
        return {key: (key[0], key[-1]) for key in self.extent.around(first)}

    def scene(self, scene: Scene, first: Key, layout: Layout) -> Scene:
        min_y = _min_y(first, scene.new[first[0], first[-1]], layout)
        return replace(scene, min_y=min_y, axes=self.axes, floor=first[1] * (len(first) == 3))

    def layers(self, content: Any) -> Mapping[str, Any]:
        return dict(content)


def _min_y(key: Key, content: Mapping[str, Any], layout: Layout) -> int | None:
    """Of a `Chunk`. One with three coordinates that gives no height lies where they put it."""
    if len(key) == 2 or layout.size is None:
        return layout.min_y
    return int(content["min_y"] or key[1] * layout.size[1])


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
        return in_threads(self._output, jobs, self.world.threads)

    def _output(self, key: Key, unless: str | None) -> Output:
        """Generate and hash at once: the generator may reuse its buffers for the next chunk."""
        world, generator = self.world, self.subject
        try:
            made = call(getattr(generator, "generate", generator), *key)
            return world.output(key, made, lambda key: unless)
        except (Exception, SystemExit) as error:
            raise aborted(world.extent.describe(key), error, key) from error
