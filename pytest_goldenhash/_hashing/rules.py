"""The options that affect hashing, such as tolerances and `exclude=`, and a record of their use."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

from .stream.wire import Record

MAX_ENTRIES = 1000
NARROWEST = 1.01  # The least ratio of a pair. It takes eight bits for each value.
LEAST_RTOL, MOST_RTOL = 1e-14, 0.4
BRIGHTEST = 65535  # Of a pixel with 16 bits.
_LOG_ERROR = 1.5e-15  # What rounding may add to the distance between two logarithms.
_WIDEST_LOG = math.log(16)  # A wider bucket could hold both zero and the least float.


class Pair(NamedTuple):
    """A tolerance: differences under `noise` pass, from `change` on fail, and between do either."""

    noise: float  # A smaller difference always passes.
    change: float  # One of this size always fails.

    @classmethod
    def of(cls, value: object, option: str) -> Self:
        """Validate a tolerance given as the argument named `option`, and return its thresholds.

        `value` is `(noise, change)`: the difference that passes and the one that fails. A single
        number is `noise`, and `change` is then twice as large.
        """
        if not isinstance(value, tuple | list) or len(value) != 2:
            return cls(noise := _size(value, option), 2 * noise)
        noise, change = (_size(part, option) for part in value)
        if not noise or change < NARROWEST * noise:
            raise ValueError(
                f"in {option}=(noise, change), noise must be positive, "
                f"and change at least {NARROWEST} times noise: {value}"
            )
        return cls(noise, change)

    @property
    def is_plain(self) -> bool:
        """Whether the failing threshold is twice the passing one, so one number describes both."""
        return self.change == 2 * self.noise


class Bounds(NamedTuple):
    """The absolute and the relative tolerance of one part of a value. One may be zero."""

    absolute: Pair
    relative: Pair = Pair(0, 0)

    def noise_at(self, size: Any) -> Any:
        """Return the largest difference that always passes for a number of magnitude `size`."""
        return self.absolute.noise + self.relative.noise * size

    @property
    def knee(self) -> float:
        """The magnitude at which the absolute and relative tolerance allow the same difference."""
        return self.absolute.noise / self.relative.noise

    def logarithmic(self) -> Pair:
        """Convert these bounds on x to an equivalent absolute tolerance on `log(knee + |x|)`.

        `knee` is the absolute tolerance divided by the relative one.
        """
        ratio = min(pair.change / pair.noise for pair in self if pair.noise)
        noise = -math.log1p(-self.relative.noise)
        change = min(math.log1p(ratio * self.relative.noise), _WIDEST_LOG)
        return Pair(noise * (1 + 1e-9) + _LOG_ERROR, change * (1 - 1e-9) - _LOG_ERROR)

    def require_feasible(self) -> None:
        """Raise ValueError if floats are too imprecise to enforce this relative tolerance."""
        if not self.relative.noise:
            return
        noise, change = self.logarithmic()
        if change < NARROWEST * noise or change - noise < 3 * _LOG_ERROR:
            raise ValueError(
                f"with rtol={self.relative.noise}, the two numbers of a pair must be further apart"
            )
        if self.knee > 1e290:
            raise ValueError("atol may be at most 1e290 times rtol")


Sizes = tuple[tuple[str | None, Pair], ...]  # By layer, field or column; None is for all.


@dataclass(frozen=True)
class Tolerance:
    """The user's `atol` and `rtol`, each for the whole value or for its parts by name."""

    absolute: Sizes = ()
    relative: Sizes = ()

    @classmethod
    def of(cls, atol: object = None, rtol: object = None) -> Self:
        """Return a `Tolerance` for the user's `atol` and `rtol`, or raise if they are invalid.

        Each is a number, a pair of thresholds, or a mapping from names of parts to those.
        """
        found = cls(_sizes(atol, "atol"), _sizes(rtol, "rtol"))
        if not (found.absolute or found.relative):
            raise ValueError("atol or rtol must be positive; leave both out for an exact check")
        for _, relative in found.relative:
            for absolute in (Pair(0, 0), *(pair for _, pair in found.absolute)):
                Bounds(absolute, relative).require_feasible()
        return found

    @property
    def options(self) -> dict[str, Sizes]:
        """The thresholds under the keys "atol" and "rtol". An option not given is left out."""
        both = {"atol": self.absolute, "rtol": self.relative}
        return {option: sizes for option, sizes in both.items() if sizes}

    @cached_property
    def names(self) -> set[str]:
        """The names of the chunk layers, fields or columns that `atol` or `rtol` singles out."""
        return {name for name, _ in (*self.absolute, *self.relative) if name is not None}

    @property
    def reaches_pixels(self) -> bool:
        """Whether the tolerance is wide enough to let a 16-bit pixel's value change by one."""
        atol, rtol = (
            max((pair.noise for _, pair in sizes), default=0)
            for sizes in (self.absolute, self.relative)
        )
        return atol + rtol * BRIGHTEST >= 1

    def bounds(self, *names: object) -> Bounds | None:
        """Return the tolerance for a part of a value, or None if the part must match exactly.

        `names` are the part's names, innermost first, such as a column's and then its table's.
        `atol` and `rtol` each use the first name that they list, or else their general value.
        """
        pairs = []
        for sizes in self._by_name:
            given = (sizes[name] for name in (*map(str, names), None) if name in sizes)
            pairs.append(next(given, Pair(0, 0)))
        return Bounds(*pairs) if pairs[0].noise or pairs[1].noise else None

    def widened(self) -> Self:
        """Return a copy in which the difference that must fail is 1,024 or more times `noise`.

        `noise`, the difference that always passes, is unchanged. So wide a gap takes the fewest
        bits to record, and so gives the smallest baseline file.
        """
        absolute, relative = (
            tuple((name, Pair(a, max(b, 1024 * a))) for name, (a, b) in sizes)
            for sizes in (self.absolute, self.relative)
        )
        return replace(self, absolute=absolute, relative=relative)

    def as_code(self) -> str:
        """Return the tolerance as Python arguments, such as `atol=0.001, rtol=1e-06`."""
        return ", ".join(f"{option}={given!r}" for option, given in self._given().items())

    def as_json(self) -> dict[str, str]:
        """Return the JSON text of each given argument, under the key "atol" or "rtol"."""
        return {option: json.dumps(given) for option, given in self._given().items()}

    @cached_property
    def _by_name(self) -> list[dict[str | None, Pair]]:
        return [dict(self.absolute), dict(self.relative)]

    def _given(self) -> dict[str, object]:
        found: dict[str, object] = {}
        for option, sizes in self.options.items():
            given = {name: pair.noise if pair.is_plain else tuple(pair) for name, pair in sizes}
            found[option] = given.get(None, given)
        return found


def _sizes(value: object, option: str) -> Sizes:
    """Validate `value`, the "atol" or "rtol" `option`, and return its non-zero tolerances.

    Each is `(name, (difference that passes, difference that fails))`. The name is that of a field
    or column, or None for the whole value.
    """
    given: Iterable[tuple[str | None, object]] = [] if value is None else [(None, value)]
    if isinstance(value, Mapping):
        if not value or not all(isinstance(name, str) for name in value):
            raise ValueError(f"{option} must map names of layers, fields or columns to numbers")
        given = [(str(name), value[name]) for name in sorted(value)]
    pairs = [(name, Pair.of(size, option)) for name, size in given]
    for _, pair in pairs:
        if option == "rtol" and pair.noise and not LEAST_RTOL <= pair.noise <= MOST_RTOL:
            raise ValueError(f"rtol must be from {LEAST_RTOL} to {MOST_RTOL}, not {pair.noise}")
    return tuple((name, pair) for name, pair in pairs if pair.noise)


def _size(value: object, option: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{option} must be a number, a pair or a mapping to those, not {value!r}")
    if value != 0 and not 1e-300 <= float(value) <= 1e300:
        raise ValueError(f"{option} must be a positive number, from 1e-300 to 1e300, not {value}")
    return float(value)


@dataclass(frozen=True)
class Exclusion:
    """The user's `exclude=`: the names, paths and classes that are left out of a hash."""

    names: frozenset[str] = frozenset()  # Every entry that is text, since a key may have a dot.
    paths: tuple[tuple[str, tuple[str, ...]], ...] = ()  # Each entry, with its steps from the top.
    classes: tuple[type, ...] = ()

    @classmethod
    def of(cls, given: object) -> Self:
        """Validate `exclude=` (a name, a class, a list of those, or None) and return it parsed."""
        if not isinstance(given, str | type | Iterable | None):
            raise TypeError(f"exclude must be a list, not {type(given).__name__}")
        entries = [given] if isinstance(given, str | type) else list(given or ())
        for entry in entries:
            if not isinstance(entry, str | type):
                raise TypeError(f"exclude takes names, dotted paths and classes, not {entry!r}")
            if isinstance(entry, str) and not 0 < len(entry) <= 500:
                raise ValueError(f"exclude has an empty or overlong entry: {entry[:60]!r}")
        if len(entries) > MAX_ENTRIES:
            raise ValueError(f"exclude may have {MAX_ENTRIES:,} entries")
        names = sorted({str.__str__(entry) for entry in entries if isinstance(entry, str)})
        dotted = [name for name in names if "." in name or name == "*" or name.isdecimal()]
        return cls(
            frozenset(names),
            tuple((name, tuple(name.split("."))) for name in dotted),
            tuple(entry for entry in entries if isinstance(entry, type)),
        )

    def __bool__(self) -> bool:
        return bool(self.names or self.classes)

    def entries(self) -> list[str]:
        """Return each excluded name in quotes and each excluded class's name, sorted."""
        return sorted({*map(spelled, self.names), *map(spelled, self.classes)})

    def matching(self, name: object, *values: object) -> list[str]:
        """Return the `exclude=` entries that match `name`, or the class of one of `values`.

        They are spelled as in messages: a name in quotes, and a class by its name.
        """
        found = [spelled(name)] if isinstance(name, str) and name in self.names else []
        for kind in self.classes:
            found += [spelled(kind) for value in values if isinstance(value, kind)]
        return found

    def below(self, key: str) -> Self:
        """Return the exclusion to use inside `value[key]`.

        Only the dotted paths that pass through `key` are kept, each without its first step.
        """
        longer = ((entry, steps) for entry, steps in self.paths if len(steps) > 1)
        return replace(self, paths=tuple((e, s[1:]) for e, s in longer if is_step(s[0], key)))

    def require_matched(self, matched: Collection[str]) -> None:
        """Raise ValueError if an `exclude=` entry is not in `matched`, so it excluded nothing."""
        if idle := [entry for entry in self.entries() if entry not in matched]:
            raise ValueError(f"exclude matches nothing with {', '.join(idle)}")


def is_step(step: str, key: object) -> bool:
    """Tell whether one step of a dotted path, which may be `*`, selects this key or index."""
    return step == "*" or (isinstance(key, str | int) and step == str(key))


def spelled(entry: str | type) -> str:
    return json.dumps(entry) if isinstance(entry, str) else entry.__name__


@dataclass(frozen=True)
class Rules:
    """The options that decide how a value is hashed. By default all of it is hashed exactly."""

    decimals: int | None = None
    exclude: Exclusion = field(default_factory=Exclusion)
    tolerance: Tolerance | None = None
    older: bool = False  # Hash as baseline files before the format `goldenhash v3` did.
    before_v4: bool = False  # Likewise for files before `goldenhash v4`. `older` implies it.
    # This is called with the record of each object, and returns the record to hash in its place.
    relabel: Callable[[Record], Record] | None = None

    def __post_init__(self) -> None:
        if self.older:
            object.__setattr__(self, "before_v4", True)


EXACT = Rules()


@dataclass
class Seen:
    """Collects facts while a value is hashed, for validating options and reading old baselines.

    It records which `exclude=` entries and tolerances matched something, and which types an older
    baseline format would hash differently.
    """

    # What `goldenhash v3` hashes in another way than older files: names of classes, and "atol".
    tightened: set[str] = field(default_factory=set)
    excluded: set[str] = field(default_factory=set)  # The entries of `exclude` that matched.
    tolerated: set[str] = field(default_factory=set)  # The names in a tolerance that matched.
    # The parts of a tolerance that applied to some number: their names, or None for one without.
    reached: set[str | None] = field(default_factory=set)
    # The kinds of content that `goldenhash v4` hashes in another way, whichever rules are used.
    new_in_v4: set[str] = field(default_factory=set)

    def add(self, other: "Seen | None") -> None:
        """Add to this object's sets everything that `other` collected while hashing a value."""
        if other is not None:
            self.tightened |= other.tightened
            self.excluded |= other.excluded
            self.tolerated |= other.tolerated
            self.reached |= other.reached
            self.new_in_v4 |= other.new_in_v4
