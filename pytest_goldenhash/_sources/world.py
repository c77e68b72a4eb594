"""Defines `World`, which calls a terrain generator for each chunk, and hashes the result."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

from .._baseline.baseline import FORMATS, Baseline, escape
from .._baseline.chosen import shuffled
from .._baseline.chunks import Chunks, Region
from .._baseline.extent import Key, point
from .._changes.diff import Diff
from .._changes.dump import dump_cells, dump_value
from .._changes.grids import lowest_y
from .._hashing.packing import attempt, pack_layers
from .._hashing.rules import EXACT, Seen
from .._remark import Remark, remark
from .aborting import Aborted
from .layers import Layers, folded, layers_row, require_iris, split, tolerant_row
from .source import Instance, Layout, Output, Source, Wanted

_SAVED_PER_KEY = 256  # Candidates. Reading a chunk is far quicker than generating one.


@dataclass(frozen=True, kw_only=True)
class World(Source):
    has_layers = True

    extent: Chunks
    processes: int | None = None
    executor: Executor | None = None
    saved_settings: Mapping[str, str] | None = None  # What a saved world ignores and folds.

    @contextmanager
    def open(self) -> Iterator[Instance]:
        opening = super().open()
        if self.processes is not None or self.executor is not None:
            from .remote import open_elsewhere

            opening = open_elsewhere(self.serial(), self.processes, self.executor)
        with opening as instance:
            yield instance

    def generate(self, subject: Any, key: Key, wanted: Wanted) -> Output:
        if not callable(generate := getattr(subject, "generate", subject)):
            raise Aborted(
                f"make returned a {type(subject).__name__}, "
                "which has no generate(cx, cz) and is not callable"
            )
        return self.output(key, self.call_for(key, generate, *key), wanted)

    def identity(self) -> dict[str, str]:
        settings = dict(self.saved_settings or {})
        if self.fold:  # It applies after that of a saved world.
            settings["fold"] = ";;".join(filter(None, [settings.get("fold"), str(self.fold)]))
        return super().identity() | {key: escape(text) for key, text in settings.items()}

    @property
    def is_serial(self) -> bool:
        return super().is_serial and self.processes is None and self.executor is None

    def serial(self) -> Self:
        return replace(self, threads=1, processes=None, executor=None)

    @property
    def formats(self) -> tuple[str, ...]:
        """Return the baseline formats that can record this check: "native", and perhaps "iris".

        Iris needs a square of chunks, an integer seed, and no exclusions, tolerance or variant.
        """
        square = isinstance(self.extent, Region)
        newer = self.rules.exclude or self.rules.tolerance or self.variant
        fits = square and isinstance(self.seed, int) and not newer
        return FORMATS if fits else super().formats

    @property
    def reads_files(self) -> bool:
        return self.saved_settings is not None

    def candidates(self, recorded: Sequence[Key] = ()) -> list[Key]:
        """Return the chunks from which the option `cover=` chooses its varied sample.

        `recorded`, a baseline's earlier sample, is included. Unless the test lists the candidates,
        a saved world offers a limited number of its finished chunks, or raises Aborted if it has
        none.
        """
        pool = getattr(self.extent, "pool", None)
        if not (self.reads_files and isinstance(pool, Region)):
            return super().candidates(recorded)
        with self.serial().open() as instance:
            saved = [key for key in instance.subject.saved_chunks() if key in pool]
            in_turn = dict.fromkeys([*recorded, *shuffled(saved, repr(self.seed))])
            finished = (key for key in in_turn if instance.subject.is_finished(*key))
            found = list(islice(finished, _SAVED_PER_KEY * self.extent.cover))
        if not found:
            within = f"within {pool.radius:,} chunks of {point(pool.center)}"
            raise Aborted(f"the saved world has no finished chunk {within} that can be read")
        return shuffled(found, repr(self.seed))

    def warnings(self, baseline: Baseline) -> list[Remark]:
        found = super().warnings(baseline)
        if isinstance(getattr(self.extent, "pool", None), Region):
            alike = max(Counter(baseline.values()).values())
            if alike > max(1, len(baseline) / 2):
                found.append(remark("chunks alike", alike=alike, total=len(baseline)))
        return found

    def row(self, key: Key, layers: Layers, seen: Seen) -> str:
        if self.rules.tolerance is None:
            return layers_row(layers, self.format, seen)
        return tolerant_row(layers, self.known.at(key), seen, clear=self.known.clear)

    def output(self, key: Key, value: object, wanted: Wanted) -> Output:
        seen = Seen()
        layout, layers = split(value, self.hashing, seen, stacked=len(key) == 3)
        layers = folded(layers, self.fold) if self.fold else layers
        if self.probe is not None:
            return Output(key, "", holding=self.probe.holding(layers, seen))
        if self.format == "iris":
            require_iris(layout)
        row = self.row(key, layers, seen)
        content = None if wanted(key) in (None, row) else attempt(pack_layers, layers)
        return Output(key, row, content, layout, seen, self.names_in(layers))

    def gives_row(self, content: Any, baseline: Baseline, key: Key) -> bool:
        bare = self._bare(baseline)
        layers = {name: (content[name], bare.hashing) for name in baseline.rows.layers}
        return len(layers) == len(content) and bare.row(key, layers, Seen()) == baseline[key]

    def repacked(self, content: Any) -> bytes:
        return pack_layers({name: (content[name], EXACT) for name in content})

    def add_changes(
        self, diff: Diff, key: Key, sides: Sequence[Any], layout: Layout, lead: Sequence[str]
    ) -> None:
        min_y = lowest_y(key, sides[1], layout)
        diff.add_chunk(key, sides[0], sides[1], min_y, self.axes, self.rules.tolerance)

    def dumps(self, key: Key, content: Any, layout: Layout) -> Iterator[tuple[str, Iterator[str]]]:
        rest = dict(content)
        if (min_y := lowest_y(key, content, layout)) is not None:
            yield ", blocks (x y z name, without air)", dump_cells(rest.pop("blocks"), min_y)
            yield ", biomes (x y z name)", dump_cells(rest.pop("biomes"), min_y, 4)
        yield from (("", dump_value(name, layer)) for name, layer in rest.items())
