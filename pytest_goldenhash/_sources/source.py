"""Defines `Source`, which runs the user's code and hashes each chunk, tick or seed of output."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Self

from .._baseline.baseline import Baseline, escape
from .._baseline.extent import Extent, Key
from .._baseline.seeds import Seed, spell_seed
from .._baseline.state_hashes import hash_state, hash_tolerantly
from .._baseline.states import State, stages, state_row
from .._changes.diff import Diff
from .._changes.dump import dump_value
from .._changes.unfold import unpacked
from .._hashing.fold import Fold
from .._hashing.packing import attempt, digest_of, pack
from .._hashing.rules import EXACT, Rules, Seen
from .._hashing.stream.wire import Record
from .._hashing.values.editions import refuse_a_path
from .._remark import Remark, remark
from .._system.best_effort import best_effort
from . import older_files
from .aborting import aborted, call_or_abort
from .edges import KnownRows
from .managed import Managed, OwnProcesses, closed
from .parallel import call, in_threads

if TYPE_CHECKING:
    from .holdings.holding import Holding
    from .holdings.probe import Probe

SINGLE = "value"  # The name of the layer or field, in content that has no others.


class Layout(NamedTuple):
    """The layer names, block shape and lowest y that all chunks of one world share.

    It is empty for output that is not a world's.
    """

    layers: tuple[str, ...] = ()
    size: tuple[int, ...] | None = None  # Of the blocks, if the generator returns `Chunk`s.
    min_y: int | None = None  # Likewise.


class Output(NamedTuple):
    """The result for one chunk, tick or seed (`key`): its digests (`row`), and perhaps its data."""

    key: Key
    row: str
    content: bytes | None = None  # Packed, and only if it was wanted.
    layout: Layout = Layout()
    seen: Seen | None = None
    holding: "Holding | None" = None  # Only if the source has a probe, or lists names.


# Whether to keep a key's content. None means no; a row means yes, unless the key gives that row.
Wanted = Callable[[Key], str | None]
Outputs = Generator[Output, None, None]


def always(key: Key) -> str:
    """Return "", which as a `Wanted` callback means: keep the data of this chunk, tick or seed."""
    return ""


def never(key: Key) -> None:
    """Return None, which as a `Wanted` callback means: drop this chunk's, tick's or seed's data."""
    return None


@dataclass
class Instance:
    """Holds the user's built generator or simulation, and produces hashed output from it."""

    source: "Source"
    subject: Any = None  # What `make` returned.

    def produce(self, keys: Sequence[Key] | None = None, wanted: Wanted = never) -> Outputs:
        """Generate and hash each chunk, tick or seed of `keys` (by default all), and yield it.

        `wanted` says which outputs keep their data as well as their digests.
        """
        if keys is None:
            keys = self.source.extent.in_order()
            if isinstance(self.subject, Managed) and self.source.threads == 1:
                self.subject.expect(keys)
        return self._outputs(keys, wanted)

    def _outputs(self, keys: Sequence[Key], wanted: Wanted) -> Outputs:
        if self.source.threads == 1:
            return (self._output(key, wanted) for key in keys)
        return in_threads(self._output, ((key, wanted) for key in keys), self.source.threads)

    def _output(self, key: Key, wanted: Wanted) -> Output:
        try:
            return self.source.generate(self.subject, key, wanted)
        except (Exception, SystemExit) as error:
            raise aborted(self.source.extent.describe(key), error) from error


@dataclass(frozen=True, kw_only=True)
class Source:
    """Runs the user's code with a check's options, and hashes each chunk, tick or seed of output.

    A key names one chunk, tick or seed, its content is the data, and its row is the digests. The
    methods here treat content as a single value; `World` overrides them to handle layers.
    """

    root: ClassVar[str] = "value"  # How paths into the content begin.
    has_instance: ClassVar[bool] = True  # Whether one object serves all keys.
    has_layers: ClassVar[bool] = False  # Whether the content of a key is a mapping of layers.

    extent: Extent
    make: Callable[[Any], Any] | None = None
    subject: Any = None  # In place of `make`: the output, if the test computed it itself.
    seed: Seed | None = None
    reset: Callable[[], object] | None = None
    close: Callable[[Any], object] | None = None
    threads: int = 1
    format: str = "native"
    rules: Rules = EXACT
    known: KnownRows = KnownRows()  # noqa: RUF009 (it is frozen)
    variant: str | None = None
    axes: str | None = None
    fold: Fold = Fold()  # noqa: RUF009 (it is frozen)
    defaulted: frozenset[str] = frozenset()  # From `with_defaults`, so they may match nothing.
    probe: "Probe | None" = None  # With one, outputs have a holding and no row.
    lists_names: bool = False  # Outputs have the names that they hold, beside their row.

    @contextmanager
    def open(self) -> Iterator[Instance]:
        """Call the user's `reset` and `make(seed)`, yield an `Instance`, and close it.

        Nothing is called for a computed value, or for a function, which runs once for each seed.
        """
        if self.make is None or not self.has_instance:
            yield Instance(self, self.subject)
            return
        self.call_reset()
        made = call_or_abort(f"make({self.seed!r})", self.make, self.seed)
        with closed(made, self.close):
            yield Instance(self, made)

    @cached_property
    def hashing(self) -> Rules:
        """Return the check's rules, set to hash as its baseline's format version did."""
        return older_files.rules_for(self.rules, self.known, self.format)

    def identity(self) -> dict[str, str]:
        """Return the entries of the baseline's header that are known before any code runs."""
        seed = None if self.seed is None else spell_seed(self.seed)
        parts = {"kind": self.extent.kind, "seed": seed, **self.extent.header()}
        parts["decimals"] = None if self.rules.decimals is None else str(self.rules.decimals)
        if self.rules.tolerance is not None:
            parts |= {
                option: escape(text) for option, text in self.rules.tolerance.as_json().items()
            }
        parts["variant"] = self.variant and escape(self.variant)
        parts["exclude"] = escape(" ".join(self.rules.exclude.entries())) or None
        return {key: value for key, value in parts.items() if value is not None}

    @property
    def is_serial(self) -> bool:
        """Tell whether the user's code runs on the calling thread alone."""
        return self.threads == 1

    def serial(self) -> Self:
        """Return a copy that runs on the calling thread, without other threads or workers."""
        return replace(self, threads=1)

    def without_code(self) -> Self:
        """Return a copy without the test's functions and value, to compare output afterwards."""
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        changes: dict[str, Any] = {
            name: _gone
            for name, value in given.items()
            if callable(value) and not isinstance(value, OwnProcesses)
        }
        changes["subject"] = None
        return replace(self, **changes)

    def seeded(self, seed: Seed) -> Self:
        return replace(self, seed=seed)

    def reseeded(self, shift: int) -> Self:
        """Return a copy with another seed, derived from `shift`. A shift of 0 keeps the seed."""
        return self if self.seed is None else self.seeded(shifted(self.seed, shift))

    @property
    def formats(self) -> tuple[str, ...]:
        return ("native",)

    @property
    def restorable(self) -> bool:
        """Tell whether this is a simulation whose state can be saved and loaded in mid-run."""
        return False

    def resumed(self, pause: int, *, run_on: bool) -> AbstractContextManager[Instance]:
        """Run to tick `pause`, save, and return a context manager for the reloaded simulation.

        Only a `restorable` source implements this. With `run_on`, the original runs to its end
        before the load, which exposes a snapshot that shares objects with it.
        """
        raise NotImplementedError

    @property
    def can_rebuild(self) -> bool:
        """Tell whether the output can be produced again, unlike a value that the test computed."""
        return self.make is not None

    @property
    def program(self) -> OwnProcesses | None:
        """Return the external program that gives the output, or None if Python code does."""
        return self.make if isinstance(self.make, OwnProcesses) else None

    @property
    def reads_files(self) -> bool:
        """Tell whether the output is read from saved files, whose generator we cannot run."""
        return False

    @property
    def runtime(self) -> str:
        """Return what runs the user's code: "python", "node", "jvm" or "native"."""
        return self.program.runtime if self.program else "python"

    @property
    def must_close(self) -> bool:
        return self.close is not None or self.program is not None

    def warnings(self, baseline: Baseline) -> list[Remark]:
        """Return warnings about a newly captured baseline, such as that its file is large."""
        tolerance = self.rules.tolerance
        if tolerance is None or (wider := tolerance.widened()) == tolerance:
            return []
        size = sum(len(word.partition("~")[2]) for row in baseline.values() for word in row.split())
        if size <= 1e6:
            return []
        return [remark("large file", megabytes=size / 1e6, options=wider.as_code())]

    def require_proof(self, baseline: Baseline) -> None:
        """Raise Aborted if the new baseline would prove nothing, as when the state never changes.

        This default accepts every baseline.
        """

    def gives_row(self, content: Any, baseline: Baseline, key: Key) -> bool:
        """Tell whether `content` hashes to the baseline's digests for a chunk, tick or seed.

        `content` is stored output that has been deserialised, so its floats are already rounded.
        """
        found = self._bare(baseline).hashed(key, content, Seen(), stage=-1)
        return found.digest == baseline[key][:64]

    def is_content_of(self, packed: bytes, baseline: Baseline, key: Key) -> bool:
        """Tell whether the serialised output `packed` has the baseline's digests for `key`."""
        if self.has_layers or baseline.tolerance:
            return self.gives_row(unpacked(packed), baseline, key)
        return digest_of(packed) == baseline[key][:64]  # That is the very stream that was hashed.

    def repacked(self, content: Any) -> bytes:
        """Serialise `content` for storage as it is, without rounding or excluding anything."""
        return pack(content)

    def _bare(self, baseline: Baseline) -> Self:
        """Return a copy of this source for hashing output that was stored with `baseline`.

        Rounding and exclusions were applied when the output was stored, so the copy keeps only the
        baseline's tolerance.
        """
        rules = Rules(tolerance=baseline.tolerance)
        return replace(self, rules=rules, format=baseline.format).held_to(baseline)

    def add_changes(
        self, diff: Diff, key: Key, sides: Sequence[Any], layout: Layout, lead: Sequence[str]
    ) -> None:
        """Add to `diff` the changes between `sides`, the old and new data of a chunk, tick or seed.

        Changes in the fields named in `lead` come first.
        """
        diff.add_state(self.root, sides[0], sides[1], lead, self.rules.tolerance)

    def dumps(self, key: Key, content: Any, layout: Layout) -> Iterator[tuple[str, Iterator[str]]]:
        """Yield the data of a chunk, tick or seed as sections of text, each as (suffix, lines).

        The suffix, such as ", biomes (x y z name)", ends the section's title. It may be empty.
        """
        yield "", dump_value(self.root, content)

    def layers(self, content: Any) -> Mapping[str, Any]:
        """Return the top-level fields of the output `content` by name, to draw each as an image.

        Data without named fields is returned whole, under the name "value".
        """
        fields = dict(content.fields) if isinstance(content, Record) else content
        named = isinstance(fields, dict) and all(isinstance(name, str) for name in fields)
        return fields if named else {SINGLE: content}

    def knowing(self, rows: Mapping[Key, str]) -> Self:
        """Return a copy that gives the recorded digests `rows` for output within tolerance of them.

        `rows` are tried after any digests given earlier. With no float tolerance, return this
        source.
        """
        return self if self.rules.tolerance is None else replace(self, known=self.known.then(rows))

    def held_to(self, baseline: Baseline) -> Self:
        """Return a copy that hashes output so that its digests can be compared with `baseline`.

        It takes the baseline's format version and its chosen chunks or seeds, and reuses only that
        baseline's digests for output within tolerance.
        """
        return self.with_known(older_files.edition_of(baseline)).knowing(baseline)

    def with_known(self, known: KnownRows) -> Self:
        """Return a copy that hashes by the format version and the recorded digests in `known`.

        If `known` lists the chunks or seeds that `cover=` chose, the copy generates those.
        """
        if KnownRows() == known == self.known:
            return self
        extent = self.extent.choosing(known.chosen) if known.chosen else self.extent
        return replace(self, known=known, extent=extent)

    def choosing(self, keys: Iterable[Key]) -> Self:
        """Return a copy that generates only `keys`, if the check samples its output with `cover=`.

        The chunks or seeds `keys` replace any earlier sample, and are sorted. If `keys` is empty,
        or the check has no `cover=`, the copy generates what this source does.
        """
        return self.with_known(self.known._replace(chosen=tuple(keys)))

    def candidates(self, recorded: Sequence[Key] = ()) -> list[Key]:
        """Return the chunks or seeds from which the option `cover=` chooses its varied sample.

        They are the same on every machine. `recorded`, a baseline's earlier sample, is added.
        """
        return list(dict.fromkeys([*self.extent.candidates(repr(self.seed)), *recorded]))

    def with_any_keys(self) -> Self:
        """Return a copy with a provisional sample, if the option `cover=n` has not chosen one yet.

        That sample is the first n candidate chunks or seeds. Otherwise this source is returned.
        """
        if self.extent.cover and not len(self.extent):
            return self.choosing(self.candidates()[: self.extent.cover])
        return self

    def with_neighbours(self, keys: Sequence[Key]) -> tuple[Key, ...]:
        """Return `keys`, with each chunk of a `cover=` sample preceded by its neighbouring chunks.

        Generating them so shows whether a chunk depends on its neighbours. For other checks, and
        for a saved world, nothing is added.
        """
        return tuple(keys) if self.reads_files else self.extent.with_neighbours(keys)

    def hashed(self, key: Key, value: object, seen: Seen, stage: int = 0) -> State:
        """Return the digests of a value and of its fields, for the tick or seed `key`.

        `seen` collects notes on what hashing met. `stage` is the index, within the tick, of the
        system (a named part of the step) after which the value was read.
        """
        refuse_a_path(value, self.hashing, seen)
        if self.rules.tolerance is None:
            return hash_state(value, self.hashing, self.root, seen)
        known = [found[stage] for found in map(stages, self.known.at(key)) if stage < len(found)]
        return hash_tolerantly(value, self.hashing, self.root, seen, known, clear=self.known.clear)

    def generate(self, subject: Any, key: Key, wanted: Wanted) -> Output:
        """Return the hashed output of `subject`, the built generator, for a chunk, tick or seed.

        It is hashed at once, since the user's code may reuse its buffers. By default `subject` is
        itself the output.
        """
        return self.output(key, subject, wanted)

    def call_for(self, key: Key, function: Callable[..., Any], *arguments: object) -> Any:
        """Return `function(*arguments)`, awaited if async: the user's call for chunk or seed `key`.

        While `cover=` is choosing its sample, the lines of code that the call runs are recorded.
        """
        if self.probe is None:
            return call(function, *arguments)
        return self.probe.call(key, partial(call, function, *arguments))

    def names_in(self, layers: Mapping[str, tuple[Any, Rules]]) -> "Holding | None":
        """Return the strings (block names, say) that each layer contains, as a `Holding`.

        `layers` maps each named part of the output to its data and hashing rules. The result is
        None if `lists_names` is false, or if reading the layers raises.
        """
        if self.lists_names:
            from .holdings.holding import holding_of

            with best_effort():
                return holding_of(layers, Seen(), names_only=True)
        return None

    def output(self, key: Key, value: object, wanted: Wanted) -> Output:
        """Return the digests of `value`, the user's output for the tick or seed `key`.

        They come with the serialised value, unless `wanted(key)` is None or equals those digests.
        """
        seen = Seen()
        row = state_row(self.hashed(key, value, seen))
        return Output(key, row, self.packed(key, row, value, wanted), seen=seen)

    def packed(self, key: Key, row: str, value: object, wanted: Wanted) -> bytes | None:
        """Return `value` serialised, or None if that fails or `wanted(key)` is None or `row`.

        `row` has the value's digests, so `wanted` can ask for the value only if they have changed.
        """
        return None if wanted(key) in (None, row) else attempt(pack, value, self.hashing)

    def call_reset(self) -> None:
        if self.reset is not None:
            call_or_abort("reset()", self.reset)


def _gone(*arguments: object) -> NoReturn:
    raise RuntimeError("the test is over, so its code can run only in a child")


def shifted(seed: Seed, shift: int) -> Seed:
    """Return another seed, derived from this one and `shift`. A shift of 0 keeps the seed."""
    return seed + shift if isinstance(seed, int) else seed + "2" * shift


def fresh_rows(source: Source, keys: Sequence[Key] | None = None) -> dict[Key, str]:
    """Build a new generator, run these chunks, ticks or seeds in turn, and return the digests."""
    with source.open() as instance:
        return {output.key: output.row for output in instance.produce(keys)}
