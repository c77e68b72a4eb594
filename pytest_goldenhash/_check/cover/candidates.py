"""Searches for a cover: generates candidate chunks or seeds, and picks the most varied few."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from ..._baseline.baseline import Holds
from ..._baseline.chosen import ChosenChunks
from ..._baseline.chunks import Region
from ..._baseline.extent import Key
from ..._runtimes.pins.frames import is_own
from ..._sources.aborting import Aborted
from ..._sources.holdings.holding import Kind
from ..._sources.holdings.probe import Probe
from ..._sources.source import Instance, Source, fresh_rows
from .choice import Choice
from .table import Table
from .worth import UNIT

_MOST_LINE_ROUNDS = 4
_ALL_TRACED, _LONGEST_STRIDE = 256, 8
_MOST_NEAR_ROUNDS, _NEAR_PER_KEY = 4, 4
_LEAST_GAIN = UNIT // 2  # In one round of nearby chunks.


class CoverSearch(NamedTuple):
    """The sample that `cover=` chose, with the names (of blocks, say) that its candidates had."""

    keys: tuple[Key, ...]  # The chosen ones.
    candidates: int
    nearby: int  # How many chunks near the candidates were looked at too.
    seen: Holds  # The names of all the candidates.
    had_room: bool  # Whether the chosen ones had all those names, when they were candidates.
    late_names: int  # How many names only the last quarter of the candidates had.
    details: int  # How many pairs of names and other details the candidates have.
    details_held: int


def search(
    source: Source,
    recorded: Sequence[Key],
    progress: Callable[[int, int], None],
) -> CoverSearch:
    """Generate the candidate chunks or seeds, and choose the few whose output is the most varied.

    `recorded` is the old baseline's choice, which stays unless a replacement adds something new.
    `progress(done, total)` is called after each candidate.
    """
    keys, extent = source.candidates(recorded), source.extent
    is_region = isinstance(getattr(extent, "pool", None), Region)
    is_drawn = is_region and not source.reads_files
    # Recorded chunks were chosen for what is rare, so they would skew the rates.
    sample = source.candidates() if is_drawn else keys
    # Tracing slows even numpy's code down by a third. Chunks of a region can be chosen by their
    # names, so only some of them are traced.
    stride = min(_LONGEST_STRIDE, -(-len(sample) // _ALL_TRACED)) if is_region else 1
    probed = replace(source.choosing(keys), probe=Probe(is_own, frozenset(sample[::stride])))
    with probed.open() as instance:
        searcher = _Searcher(instance, keys, sample, progress)
        chosen = searcher.filled([key for key in recorded if key in searcher.table.amounts])
        if is_drawn and not recorded:
            chosen = searcher.refined(chosen)
    # Improve the choice until it is stable, so that a later capture leaves the file untouched.
    for _ in range(_MOST_LINE_ROUNDS):
        chosen.sort()
        runners = set(_first_to_run(source, chosen, searcher.table))
        if (better := searcher.with_news(chosen, runners)) == chosen:
            break
        chosen = better
    return searcher.result(chosen)


class _Searcher:
    """Generates the candidate chunks or seeds `keys`, and picks the few whose output varies most.

    `instance` runs the user's code. `sample` is the unbiased part of `keys`, from which the rarity
    of each trait of the output, such as a block's name, is estimated.
    """

    def __init__(
        self,
        instance: Instance,
        keys: Sequence[Key],
        sample: Sequence[Key],
        progress: Callable[[int, int], None],
    ) -> None:
        self.table = Table()
        self._instance, self._progress = instance, progress
        self._keys, self._sample = keys, sample
        self._generate(None)
        self._totals = self.table.totals(sample)

    def filled(self, kept: Sequence[Key]) -> list[Key]:
        """Return the `kept` chunks or seeds, and the best others for the places that are left."""
        choice = self._choice(self._keys, kept)
        choice.fill(self._instance.source.extent.cover)
        if not kept:
            choice.improve()
        return [self._keys[at] for at in choice.chosen]

    def refined(self, chosen: Sequence[Key]) -> list[Key]:
        """Return the `chosen` chunks, after swaps with nearby chunks that make them more varied.

        Few candidates lie in a rare biome, and its best chunks are near them. Up to 4 rounds run.
        """
        source = self._instance.source
        assert isinstance(source.extent, ChosenChunks)
        for turn in range(_MOST_NEAR_ROUNDS):
            near = source.extent.drawn_near(chosen, _NEAR_PER_KEY, f"{source.seed!r} {turn}")
            fresh = sorted(near - self.table.amounts.keys())
            self._generate(fresh)
            keys = [*chosen, *fresh]
            choice = self._choice(keys, chosen)
            before = choice.total_worth()
            choice.improve()
            chosen = [keys[at] for at in choice.chosen]
            if choice.total_worth() - before < _LEAST_GAIN:
                break
        return list(chosen)

    def with_news(self, chosen: Sequence[Key], runners: Container[Key]) -> list[Key]:
        """Return `chosen` after each swap that adds a missing trait and raises the total score.

        A trait is a feature of output, such as a block's name. Each of `runners` counts as having
        one more: a line of code that only it runs.
        """
        keys = list(dict.fromkeys([*self._keys, *chosen]))
        choice = self._choice(keys, chosen, runners)
        while choice.improve(only_for_news=True):
            pass
        return [keys[at] for at in choice.chosen]

    def result(self, chosen: Sequence[Key]) -> CoverSearch:
        """Return the `chosen` chunks or seeds, with counts of the variety found and kept."""
        table, sample = self.table, self._sample
        early = len(sample) - len(sample) // 4
        is_late = (table.totals(sample[early:]) > 0) & (table.totals(sample[:early]) == 0)
        is_news = table.appraise(self._totals).is_news
        is_held = table.totals(chosen) > 0
        names = is_news & table.of_kinds(Kind.NAME, Kind.WORD)
        details = is_news & table.of_kinds(Kind.DETAIL, Kind.PAIR)
        return CoverSearch(
            keys=tuple(sorted(chosen)),
            candidates=len(sample),
            nearby=len(table.amounts) - len(self._keys),
            seen=table.inventory.holds(table.varying_words()),
            had_room=bool(is_held[names].all()),
            late_names=int(is_late[names].sum()),
            details=int(details.sum()),
            details_held=int(is_held[details].sum()),
        )

    def _choice(
        self, keys: Sequence[Key], chosen: Sequence[Key], runners: Container[Key] = ()
    ) -> Choice:
        table, places = self.table, {key: at for at, key in enumerate(keys)}
        amounts = [table.with_line(key) if key in runners else table.amounts[key] for key in keys]
        return Choice(amounts, *table.appraise(self._totals), [places[key] for key in chosen])

    def _generate(self, keys: Sequence[Key] | None) -> None:
        """Add the chunks or seeds `keys` to the table; for None, all those of the instance."""
        extent = self._instance.source.extent
        total = len(self.table.amounts) + len(extent if keys is None else keys)
        with closing(self._instance.produce(keys)) as outputs:
            try:
                for output in outputs:
                    assert output.holding is not None
                    self.table.add(output.key, output.holding)
                    self._progress(len(self.table.amounts), total)
            except Aborted as error:
                limit = "radius= or chunks=" if extent.is_spatial else "seeds="
                advice = f"it is one of the candidates for cover, which {limit} can limit"
                raise Aborted(f"{error.message} ({advice})", error.details, error.key) from error


def _first_to_run(source: Source, chosen: Sequence[Key], table: Table) -> Iterator[Key]:
    """Yield each chunk or seed that is the first, in a serial rerun, to run some line of user code.

    The `chosen` ones are rerun first, then those that `table` records as the first to run a line.
    One generator and one thread are used, since a line that fills a cache would run once in each
    worker. For a line that a cache now skips, the candidate that `table` records is yielded.
    """
    if not (unseen := set(table.pioneers)):
        return
    keys = list(dict.fromkeys([*chosen, *table.pioneers.values()]))
    if not source.is_serial:  # Fill this process's caches, as a serial search has.
        fresh_rows(source.serial(), keys)
    probe = Probe(is_own, frozenset(keys), sorted_keys=False)
    with replace(source.serial(), probe=probe).open() as instance:
        for output in instance.produce(keys):
            if output.holding and not unseen.isdisjoint(output.holding.new_lines):
                yield output.key
                unseen -= output.holding.new_lines
            if not unseen:
                break
    yield from sorted({table.pioneers[line] for line in unseen})
