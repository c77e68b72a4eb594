"""The request and the result of an experiment, a rerun of a test with nondeterminism controlled."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from .._baseline.extent import Key
from .pins.frames import Line, Site
from .pins.pin import Pinning
from .pins.setting import Setting

SKIPPED = ""  # Among `Entry.unseen`: a line that had been logged often enough.
Touched = Mapping[Site, int]  # Each site, with the latest phase that it ran in.


class Step(NamedTuple):
    """One action that a child process takes on the generator or simulation under test.

    `scan` runs the whole check as the test asked for it, with its threads or processes. `build`
    calls the user's `make`, with another seed unless `number` is 0. `run` produces `keys` (chunks,
    ticks or seeds) in order, or every key if there are none. `race` produces them on `number`
    threads. `mark` takes a snapshot of the program's state, and records the lines that change the
    variables in `names`. `undo` restores those in `names`, or all if there are none. `vary`
    switches the nondeterminism hooks in `names` to `setting`. With `second`, the action is taken on
    a second generator beside the first.
    """

    do: Literal["scan", "build", "run", "race", "mark", "undo", "vary"]
    keys: tuple[Key, ...] = ()
    number: int = 0
    second: bool = False  # The second one's rows are not reported, and its errors are ignored.
    names: tuple[str, ...] = ()
    setting: Setting = Setting.PINNED
    needs_barrier: bool = False  # A child that may write to the user's files leaves it out.


Plan = tuple[Step, ...]


def afresh(keys: Iterable[Key]) -> Plan:
    return Step("build"), Step("run", tuple(keys))


def second(keys: tuple[Key, ...], shift: int) -> Plan:
    """Return the steps that build a second instance of the code under test and generate `keys`.

    Empty `keys` mean every chunk, tick or seed. `shift` alters the seed, unless it is 0.
    """
    return Step("build", number=shift, second=True), Step("run", keys, second=True)


class Released(NamedTuple):
    settings: tuple[tuple[str, Setting], ...] = ()  # By lever. The others stay pinned.
    sites: tuple[Site, ...] | None = None  # None stands for every site.


class Pins(NamedTuple):
    """The full set-up of a child process's nondeterminism hooks, applied before user code loads.

    It lists the hooks to install (`levers`) and their starting values, such as the fake date. Its
    `pinning` field only limits them: it can leave some out, and says which code they affect.
    """

    pinning: Pinning
    levers: tuple[str, ...]
    epoch: float = 0.0  # What the pinned clock starts from.
    secret: bytes = b""  # Keys pinned random numbers, so that none that a child leaves is guessed.
    released: Released = Released()  # This holds during imports only.
    ran: frozenset[str] = frozenset()  # The files that the parent saw running in the check.
    preload: tuple[str, ...] = ()  # Modules to import once, and not in each fork.
    placebo: int = 0  # Seeds a scattering of the heap, which should not matter.


class Agent(NamedTuple):
    """The result of building the library that controls a non-Python program's nondeterminism."""

    runtime: str
    file: str = ""
    error: str = ""  # Why there is no file.


class Tracing(NamedTuple):
    """The options for tracing a test line by line, when a child process reruns the test.

    By default the user's lines are logged as they run, so that two runs can be compared. If `lines`
    are given, only the changes that those lines make to variables are recorded, in `file`. With
    `replays`, the changes that another run saved in `file` are applied after those lines instead.
    """

    followed: tuple[str, ...] = ()  # Functions of installed packages. The user's own always are.
    times: int = 40  # How often one line is logged.
    lines: tuple[Line, ...] = ()
    file: str = ""  # It holds their effects.
    replays: bool = False


class Entry(NamedTuple):
    """A log entry for one run of one line, with hashes of its variables and of what it changed.

    An entry with no `lines` marks the moment at which the output of the code under test was hashed.
    """

    lines: tuple[Line, ...]  # With its callers.
    given: str  # A fingerprint of the variables that it mentions, before it ran.
    effect: str  # And of what it changed, what it returned, and which line came next.
    start: int  # The length of the log when it began: later entries lie within it.
    unseen: tuple[str, ...] = ()  # Functions that ran within it, and were not logged.
    returns: bool = False


class Run(NamedTuple):
    """The hashes, by chunk or tick, that one run of the code under test gave in an experiment."""

    rows: Mapping[Key, str]
    trails: Mapping[str, Mapping[str, int]]  # Each `Scope.trail`, by the scope's name.

    def first_difference(self, rows: Mapping[Key, str]) -> Key | None:
        """Return the first chunk or tick in `rows` for which this run has other hashes, or None."""
        return next((key for key, row in rows.items() if self.rows.get(key, row) != row), None)


class Reading(NamedTuple):
    """The result of a test's rerun: the output hashes, and the lines that used nondeterminism."""

    runs: tuple[Run, ...] = ()
    error: str = ""
    touched: Mapping[str, Touched] = {}  # In the test, by lever.
    early: Mapping[str, Touched] = {}  # Before it, as during imports.
    used: tuple[str, ...] = ()  # Of the levers whose pins see no calls, those that were used.
    carriers: tuple[str, ...] = ()
    watched: tuple[Site, ...] = ()
    log: tuple[Entry, ...] = ()
    check_line: tuple[Line, ...] = ()
    seeds_in_hand: Mapping[Site, Line | None] = {}
    agent_error: str = ""  # Why nothing was pinned inside the program.

    @property
    def sites(self) -> list[Site]:
        return self.sites_of({*self.early, *self.touched})

    def sites_of(self, levers: Iterable[str]) -> list[Site]:
        return [s for n in levers for when in (self.early, self.touched) for s in when.get(n, ())]

    def differing(self, rows: Mapping[Key, str]) -> list[Key]:
        """Return the chunks or ticks for which any run gave hashes that `rows` does not have."""
        pairs = (pair for run in self.runs for pair in run.rows.items())
        return list(dict.fromkeys(key for key, row in pairs if rows.get(key) != row))

    @property
    def rows(self) -> Mapping[Key, str]:
        """The hashes of the last run, by chunk or tick. It is empty if the child process failed."""
        return self.runs[-1].rows if self.runs and not self.error else {}
