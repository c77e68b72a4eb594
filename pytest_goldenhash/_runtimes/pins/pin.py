"""The state of the pins: hooks that each make one source of nondeterminism repeatable.

A pin records the lines that use its source, and can be *released* to vary the source on purpose.
"""

import os
import random
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Collection, MutableSequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from . import frames
from .extremes import make_extreme
from .frames import Line, Site
from .setting import Setting

SETS = "sets"  # The pin that rewrites modules. Every other pin is named by its factor's key.
T = TypeVar("T")
# Recompiling one of these takes seconds, which is too much for every capture.
_FRAMEWORKS = {"jax", "matplotlib", "numba", "pandas", "scipy", "sklearn", "tensorflow", "torch"}


class Pinning(NamedTuple):
    """Limits how invasive a child process's nondeterminism hooks are, and which code they affect.

    A search for a cause starts with limits that are quick and safe, and widens them if it must.
    This is one field of `Pins`, which lists the hooks and gives their starting values.
    """

    on: bool = True
    without: tuple[str, ...] = ()  # Pins that break this check.
    # Beyond the user's own files and those that ran: whose sets, ids and hashes are pinned.
    reach: Literal["no further", "all but frameworks", "installed packages", "everything"] = (
        "no further"
    )
    # Whether id() and the process id are made up, which breaks code that uses them as they are.
    made_up: bool = False
    last_resorts: bool = False  # Whether such factors are pinned too.
    # Whether a seed for a shared generator counts even if it was set before `make` was called.
    any_seed_counts: bool = False

    @property
    def utmost(self) -> bool:
        return self.reach == "everything"

    def has(self, pin: str) -> bool:
        return self.on and pin not in self.without


class InChild:
    """Holds the global settings of a child process, which say whose code its hooks may affect.

    The hooks control nondeterminism. The class also holds the time at which the first test began.
    """

    pinning = Pinning(on=False)
    ran: frozenset[str] = frozenset()  # The files that the parent saw running in the check.
    began = 0.0  # The real time at which its first test began.

    @classmethod
    def is_near(cls, filename: str) -> bool:
        return frames.is_own(filename) or filename in cls.ran

    @classmethod
    def reaches(cls, filename: str) -> bool:
        if cls.is_near(filename):
            return True
        if frames.is_watched(filename) and cls.pinning.reach == "all but frameworks":
            return frames.installed_as(filename)[0] not in _FRAMEWORKS
        if frames.is_watched(filename):
            return cls.pinning.reach != "no further"
        return cls.pinning.utmost and frames.is_standard(filename)


@dataclass
class Scope:
    """A stretch of work, such as one chunk, for which fake random numbers and clocks start afresh.

    Without scopes they would carry over from chunk to chunk, and the hooks themselves would make
    the output depend on the order of the chunks.
    """

    name: str
    start: float = 0.0  # Seconds on the pinned clock.
    streams: dict[object, Any] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    # For each factor, a checksum of the pinned values handed out here.
    trail: Counter[str] = field(default_factory=Counter)


class Scopes(threading.local):
    latest = Scope("start")  # Threads that the user's code starts work in this one.
    builds = 0
    phase = 0  # 0 before the check, 1 in `make`, 2 in a chunk or tick.
    own: Scope | None = None

    def enter(self, scope: Scope) -> None:
        self.own = Scopes.latest = scope

    def current(self) -> Scope:
        return self.own or Scopes.latest


scopes = Scopes()


class Touch(NamedTuple):
    """One call of a hooked function: the line that made it, and how the hook must behave there."""

    site: Site
    setting: Setting  # It is PINNED unless this site is released.


@dataclass
class Pin:
    name: str
    setting: Setting = Setting.PINNED
    only: Collection[Site] | None = None  # The sites released; None for all of them.
    epoch: float = 0.0  # When the search began, the same for all its children.
    secret: bytes = b""  # Likewise.
    touched: dict[Site, int] = field(default_factory=dict)  # Each with its latest `Scopes.phase`.
    early: dict[Site, int] = field(default_factory=dict)  # Those touched before the test began.
    on_test: list[Callable[[], object]] = field(default_factory=list)  # Called when it begins.
    # Called when the test begins, and before each `make`.
    on_start: list[Callable[[], object]] = field(default_factory=list)
    # For a pin that sees no calls: whether what it holds was used, and so is worth releasing.
    was_used: Callable[[], bool] = lambda: False

    def touch(
        self,
        verb: str,
        made: Line | None = None,
        subject: str = "",
        *,
        past_machinery: bool = False,
        brief: bool = False,
    ) -> Touch | None:
        """Record the line that is calling a hooked function, and return how the hook must act.

        Returns None if the caller is pytest or this plugin, which must get the real behaviour.
        `verb` says what the line does, such as "drawn", `subject` names what it acts on, and `made`
        is the line that created that. `past_machinery` also counts calls made through modules such
        as `threading`. `brief` records only the nearest callers.
        """
        lines = frames.chain(past_machinery=past_machinery, brief=brief)
        if not lines:
            return None
        site = Site(verb, lines, made, subject)
        self.touched[site] = Scopes.phase
        is_chosen = self.only is None or site in self.only
        return Touch(site, self.setting if is_chosen else Setting.PINNED)

    def leave_trail(self, mark: object) -> None:
        scopes.current().trail[self.name] += zlib.crc32(repr(mark).encode())

    def stream(self, touch: Touch, make: Callable[[int], T]) -> T:
        """Return a repeatable random generator for the calling line that `touch` describes.

        `make(seed)` builds one for each line in each `Scope` (such as a chunk), so that a draw on
        one line never shifts the numbers of another.
        """
        streams = scopes.current().streams
        key = (self.name, touch, make)
        if key not in streams:
            if touch.site not in seeds_in_hand:
                seeds_in_hand[touch.site] = frames.last_with_a_seed()
            streams[key] = make(_seed(touch, scopes.current().name, self.secret))
            make_extreme(streams[key], touch.setting)
        self.leave_trail([number for _, number in touch.site.lines])
        found: T = streams[key]
        return found


installed: list[Pin] = []
seeds_in_hand: dict[Site, Line | None] = {}  # For each site that drew, `last_with_a_seed`.


def start_all() -> None:
    for pin in installed:
        for action in pin.on_start:
            action()


def disorder(items: MutableSequence[Any], setting: Setting) -> None:
    """Reorder `items` in place: PINNED does nothing, REVERSED reverses, other settings shuffle.

    A list of two items is swapped only if `setting` is an odd number, so that both orders occur.
    """
    if setting is Setting.REVERSED or (setting.is_opposite and len(items) == 2):
        items.reverse()
    elif setting.is_released and len(items) > 2:
        random.Random(setting).shuffle(items)


def _seed(touch: Touch, scope: str, secret: bytes) -> int:
    # Folders are left out, because a temporary one has another name in each process.
    lines = [(os.path.basename(filename), number) for filename, number in touch.site.lines]
    return random.Random(ascii((lines, scope, touch.setting, secret))).getrandbits(256)
