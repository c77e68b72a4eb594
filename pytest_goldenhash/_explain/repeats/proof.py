"""Proves that a new baseline is reproducible, by repeating its check in child processes.

The children vary whatever may differ in a later run. We cannot know in which order the test's own
process holds a set. But if that order reaches the output, a child that sorts every set and one that
reverses it cannot both agree with that process. The same goes for a folder's files, the results of
threads, the date, the number of processors, and unseeded random numbers.

Two shared children screen all the captures. They run other tests too, and their patches may affect
the output, so a difference counts only once processes that run this test alone have confirmed it.
"""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from ..._baseline.extent import Key
from ..._remark import remark
from ..._rerun.jobs import Contents, Experiment
from ..._rerun.messages import Conditions, Failed
from ..._rerun.rerunner import Rerunner
from ..._runtimes.agents.build import agent_for
from ..._runtimes.barrier.freedom import Freedom
from ..._runtimes.experiment import Pins, Plan, Reading, Released, Step, afresh, second
from ..._runtimes.lever import factor_of
from ..._runtimes.pins.pin import Pinning
from ..._runtimes.pins.setting import Setting
from ..._runtimes.programs import ADDRESS, IDENTITY_HASHES, PROCESSORS, SALT, THREADS
from ..._runtimes.python.entropy import TAKEN
from ..._runtimes.python.global_rng import DRAWN
from ..._runtimes.python.processors import PROCESSOR_COUNT
from ..._runtimes.runtime import LEVERS
from ..._sources.source import Source
from ..findings import Repeatability
from ..original import MOST_SUSPECTS, Original

_ORDERS = ["hash-seed", "address", "listing-order", "threads"]
_ORDERS += [lever.name for lever in (IDENTITY_HASHES, SALT, ADDRESS, THREADS)]
_CLOCKS = [name for name in LEVERS if factor_of(name) == "clock"]
_DICE = ["global-rng", "entropy"]
_SOME = 25  # Chunks or ticks.
_MORE_TOSSES, _TOSSING_SECONDS = 10, 0.5

_HASH_SEED = ("PYTHONHASHSEED", "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1")
_UNPINNED = Conditions(env=(_HASH_SEED,), freedom=Freedom.PLAIN)


def _pinned(settings: Mapping[str, Setting]) -> Conditions:
    pinning = Pinning(reach="all but frameworks", any_seed_counts=True)
    released = Released(tuple(settings.items()))
    pins = Pins(pinning, tuple(settings), secret=os.urandom(16), released=released)
    return Conditions(env=(_HASH_SEED,), pins=pins, process="shared")


_FIRST_CHILD = _pinned(
    dict.fromkeys(_CLOCKS, Setting.OTHER_DATE)
    | dict.fromkeys(_ORDERS, Setting.PINNED)
    | dict.fromkeys(_DICE, Setting.LOW)
    | {PROCESSOR_COUNT.name: Setting.SHUFFLED, PROCESSORS.name: Setting.REVERSED}
)
_SECOND_CHILD = _pinned(
    dict.fromkeys(_ORDERS, Setting.REVERSED)
    | dict.fromkeys(_DICE, Setting.HIGH)
    | {PROCESSOR_COUNT.name: Setting.REVERSED}
)


class _Variation(NamedTuple):
    """How the child process is set up for one repeat of a check.

    `toss` numbers extra repeats from 1, each of which draws different unseeded random numbers.
    """

    conditions: Conditions
    toss: int = 0


_FIRST, _SECOND = _Variation(_FIRST_CHILD), _Variation(_SECOND_CHILD)
_TOSSES = [_Variation(_SECOND_CHILD, toss) for toss in range(1, _MORE_TOSSES + 1)]


class Proof:
    """Repeats one captured check in child processes, to prove that its output is reproducible.

    The steps are separate methods, so that one child can do a step for all captures in turn.
    """

    def __init__(self, original: Original, rerunner: Rerunner) -> None:
        self._original, self.rerunner = original, rerunner
        self._secret = os.urandom(16)
        self._screened: list[tuple[_Variation, Reading]] = []
        # Alone in a process, the test gives other output than it gave after the earlier tests.
        self.follows_earlier_tests = False

    def send_ahead(self) -> None:
        """Queue the check's first repeat in a shared child process, without waiting for it."""
        self.rerunner.send_ahead(self._job(_FIRST), _FIRST.conditions)

    def try_confined(self) -> bool:
        """Run the first repeat and cache it, and tell whether it ran without error in a sandbox.

        If the sandbox denies it a file or a socket, it is not retried with more access.
        """
        return self.rerunner.prepare(self._job(_FIRST), _FIRST.conditions)

    def run_first(self) -> None:
        self._screened = [(_FIRST, self._read(_FIRST))]

    def run_second(self) -> None:
        """Repeat the check in a second child process, set up as the opposite of the first.

        It reverses sets, file listings and thread order, and draws high random numbers, not low
        ones. It is skipped unless the first child agreed with the test and used one of those. If
        unseeded numbers were drawn before the check, more runs follow with other numbers.
        """
        first = self._screened[0][1]
        has_orders = first.sites_of([*_ORDERS, PROCESSOR_COUNT.name]) or {*first.used} & {*_ORDERS}
        if not (self._agrees(first) and (has_orders or _draws(first))):
            return
        self._screened = [self._screened[0], (_SECOND, self._read(_SECOND))]
        # The test's own process has repeated the rest. A plain child would write each time.
        if not _draws_before_the_check(first) or self.rerunner.needs.freedom is Freedom.PLAIN:
            return
        end = time.monotonic() + _TOSSING_SECONDS
        for toss in _TOSSES:
            if not self._agrees(self._screened[-1][1]) or time.monotonic() > end:
                return
            if (reading := self._read(toss)).error:  # A test need not bear running twice.
                return
            self._screened.append((toss, reading))

    def result(self, found: Repeatability, *, alone_too: bool) -> Repeatability:
        """Return `found`, the result of repeats in this process, updated with the children's runs.

        A shared child runs other tests too. So if one disagreed or failed, this first reruns the
        test alone in a new process to confirm that. `alone_too` forces that rerun.
        """
        variation, reading = self._screened[-1]
        if reading.error:
            found = found._replace(pin_error=reading.error)
            variation = _Variation(_UNPINNED._replace(process="shared"))
            reading = self._read(variation)
        if self._agrees(reading) and not alone_too:
            return found._replace(pin_error=found.pin_error or reading.agent_error)
        alone = self._read(_Variation(_UNPINNED))
        if alone.error:
            return found._replace(unproved=alone.error)
        if keys := alone.differing(self._original.rows):
            self.follows_earlier_tests = alone.rows == reading.rows or alone_too
        elif not (found.pin_error or self._agrees(reading)):
            keys = self._moved_by_a_factor(variation)
        return self._refusal(found, keys, variation) if keys else found

    def _moved_by_a_factor(self, stray: _Variation) -> list[Key]:
        """Return the chunks or ticks that change when the clock, set order and so on are varied.

        The first child's setup is the control. It is compared with `stray`, the setup that
        disagreed with the test, and then with the others, each run alone in a process. The result
        is empty unless a rerun confirms both the control's hashes and the difference.
        """
        control = self._read(_FIRST, take=1)
        others = [stray, _SECOND]
        if _draws(control):
            others += _TOSSES
        for other in dict.fromkeys(each for each in others if each != _FIRST):
            reading = self._read(other, take=1)
            if control.error or reading.error:
                return []
            if not (keys := _between(control, reading)):
                continue
            # Reversed threads or identity hashes need not give the same output twice.
            control_again, other_again = self._read(_FIRST, take=2), self._read(other, take=2)
            repeats = not (control_again.error or _between(control, control_again))
            if repeats and not other_again.error and _between(control, other_again):
                return keys
            return []
        return []

    def _refusal(self, found: Repeatability, keys: list[Key], stray: _Variation) -> Repeatability:
        """Return a copy of `found` that says another process gave other hashes for `keys`.

        `keys` are chunks or ticks, and `stray` is the setup of the child process that disagreed.
        """
        sites = self._screened[0][1].sites_of(_ORDERS)
        lines = (line for site in sites for line in (site.lines[0], site.made) if line)
        is_serial = self._original.source.is_serial
        return found._replace(
            key=keys[0],
            varied=True,
            in_one_order=is_serial,
            causes=tuple(c for c in found.causes if c.factor != "order" or not is_serial),
            only_elsewhere=True,
            was_reversed=stray.conditions is _SECOND_CHILD,
            hashing_files=tuple({file for file, _ in lines}),
            summary=remark("differs elsewhere", key=keys[0]),
            suspects=tuple(keys[:MOST_SUSPECTS]),
        )

    def _agrees(self, reading: Reading) -> bool:
        return not (reading.error or reading.differing(self._original.rows))

    def _read(self, variation: _Variation, take: int = 0) -> Reading:
        """Run the check in a child process set up by `variation`, and return its hashes or error.

        A `take` above 0 numbers a separate run, which is alone in its process.
        """
        conditions = variation.conditions._replace(process="fork") if take else variation.conditions
        answer = self.rerunner.one(self._job(variation, take), conditions)
        return Reading(error=answer.reason) if isinstance(answer, Failed) else answer

    def _job(self, variation: _Variation, take: int = 0) -> Experiment:
        source = self._original.source
        return Experiment(
            _plan(source),
            _released(variation, source),
            agent_for(source),
            placebo=take,
            secret=self._secret + bytes([variation.toss]),
            known=source.known.only(self._original.rows),
        )


def _released(variation: _Variation, source: Source) -> Released:
    pins = variation.conditions.pins
    settings = dict(pins.released.settings) if pins else {}
    if variation.toss:
        settings |= dict.fromkeys(_DICE, Setting.FIFTH)
    if source.program and PROCESSORS.name in settings:  # Python is only told another number.
        settings[PROCESSORS.name] = Setting.PINNED
    return Released(tuple(settings.items()))


def _plan(source: Source) -> Plan:
    some = tuple(source.extent.in_order()[:_SOME])
    # Pins do not reach a scan's worker processes, so a part of it is run serially too.
    plan = afresh(()) if source.is_serial else (*afresh(some), Step("scan"))
    return (*second(some, 1), *plan) if source.program and source.program.reseeds else plan


def _draws(reading: Reading) -> bool:
    """Tell whether the code took a random number that no seed decides."""
    return any(site.verb in (DRAWN, TAKEN) for site in reading.sites_of(_DICE))


def _draws_before_the_check(reading: Reading) -> bool:
    touches = (pair for name in _DICE for pair in reading.touched.get(name, {}).items())
    return any(site.verb in (DRAWN, TAKEN) and phase == 0 for site, phase in touches)


def _between(one: Reading, other: Reading) -> list[Key]:
    """Return the chunks or ticks whose hashes differ between two results of one experiment."""
    pairs = zip(one.runs, other.runs, strict=False)
    found = (key for a, b in pairs for key in a.rows if a.rows[key] != b.rows.get(key))
    return list(dict.fromkeys(found))


def show_difference(
    original: Original, found: Repeatability, key: Key, rerunner: Rerunner
) -> Repeatability:
    """Regenerate the chunk or tick `key` in a child process, and add its diff to `found`.

    The diff is against the test's own output. Returns the updated copy, or `found` itself if the
    child fails or agrees. The copy also names the system (a stage of a simulation's tick) at fault,
    unless the tick before `key` differs too.
    """
    source, ours = original.source, original.output(key)
    variation = _SECOND if found.was_reversed else _FIRST
    keys = tuple(original.scan_up_to(key)[-2:])
    job = Contents(keys, True, _released(variation, source), known=source.known.only(keys))
    answer = rerunner.one(job, variation.conditions)
    outputs = {} if isinstance(answer, Failed) else {output.key: output for output in answer}
    if (theirs := outputs.pop(key, ours)).row == ours.row:
        return found
    repeats = *found.repeats, original.compare("another process", ours, theirs)
    where = source.extent.diverge(key, ours.row, theirs.row)
    if any(before.row != original.rows[before.key] for before in outputs.values()):
        where = where._replace(system=None)
    return found._replace(key=key, repeats=repeats, divergence=where)
