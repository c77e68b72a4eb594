"""Scheduling: chunks that race each other, and threads that the user's code starts."""

import concurrent.futures
import functools
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from ..._baseline.extent import Key
from ..factor import Factor
from ..pins.pin import Pin, Touch, disorder
from ..pins.racing import Jostle
from ..pins.site import Site
from ..pins.standin import replace
from ..plan import Plan, Step, afresh
from . import ProbedFactor

if TYPE_CHECKING:
    from ..repeatability import Reruns
    from ..search_state import Search

_PATIENCE = 1.0  # Seconds. A thread that takes longer is taken to be waiting for its starter.
_DELAYED_TASKS = 400
_MOST_CHUNKS = 48
_ROUNDS = 3
_RACES_HERE = 8
_sleep = time.sleep


class _Scheduler:
    """Pinned, each thread or task ends before the next starts. Released, later ones overtake."""

    def __init__(self, pin: Pin) -> None:
        self.pin = pin
        self.tasks = itertools.count()
        self.jostle = functools.cache(functools.partial(Jostle, turns=4000))  # By variant.
        self.never_end: set[Site] = set()

    def unsettled(self, work: Callable[..., Any]) -> Callable[..., Any]:
        task = next(self.tasks)

        def run(*args: Any, **keywords: Any) -> Any:
            if task < _DELAYED_TASKS and self.pin.variant % 2:
                _sleep(0.002 * (3 - task % 4))
            self.jostle(self.pin.variant).start()
            return work(*args, **keywords)

        return run

    def await_end(self, touch: Touch, ended: Callable[[], bool]) -> None:
        if touch.site not in self.never_end and not ended():
            self.never_end.add(touch.site)


def _install(pin: Pin) -> None:
    scheduler = _Scheduler(pin)
    real_start, real_submit = threading.Thread.start, ThreadPoolExecutor.submit
    real_as_completed = concurrent.futures.as_completed
    serials = itertools.count()

    def start(thread: threading.Thread) -> None:
        touch = pin.touch("thread started")
        if touch and touch.variant:
            vars(thread)["run"] = scheduler.unsettled(thread.run)
        real_start(thread)

        def ended() -> bool:
            thread.join(_PATIENCE)
            return not thread.is_alive()

        if touch and not touch.variant:
            scheduler.await_end(touch, ended)

    def submit(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **keywords: Any) -> Future[Any]:
        touch = pin.touch("task submitted")
        released = touch and touch.variant
        future = real_submit(
            pool, scheduler.unsettled(work) if released else work, *args, **keywords
        )
        vars(future)["_gh_serial"] = next(serials)
        if touch and not released:
            wait = functools.partial(concurrent.futures.wait, [future], _PATIENCE)
            scheduler.await_end(touch, lambda: bool(wait().done))
        return future

    def as_completed(fs: Iterable[Future[Any]], timeout: float | None = None) -> Iterator[Any]:
        touch = pin.touch("results taken as they finish")
        futures = list(dict.fromkeys(fs))
        # A timeout, or a task that outlasts the wait, may rely on getting the quick ones first.
        if not touch or concurrent.futures.wait(futures, min(timeout or 9e9, _PATIENCE)).not_done:
            return real_as_completed(futures, timeout)
        futures.sort(key=lambda future: vars(future).get("_gh_serial", 0))
        disorder(futures, touch.variant)
        return iter(futures)

    threading.Thread.start = start  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign, assignment]
    replace("concurrent.futures", "as_completed", as_completed)


def _probe_here(reruns: "Reruns") -> None:
    from ..._sources.source import fresh_rows  # It loads numpy, so not before the pins.

    source, key, expected = reruns.source, reruns.found.key, reruns.expected
    if key is None or source.threads == 1 or source.is_program:  # Each has its own process.
        return
    name, threads = source.extent.describe(key), f"threads={source.threads}"
    order = reruns.scan_up_to([key, *expected][-1])
    if expected and all(reruns.steady_row(at, order) == row for at, row in expected.items()):
        evidence = f"with {threads} {name} differs from the baseline; a serial scan matches it"
        reruns.accuse(FACTOR.cause(key, evidence))
        return
    serial = reruns.steady_row(key) if reruns.found.varied else None
    if serial in (None, reruns.scanned.baseline[key]):
        return
    if serial != reruns.steady_row(key, reruns.other_order):
        return  # Order alone changes it, so a race would prove nothing.
    keys = source.extent.in_order()[: max(64, 4 * source.threads)]
    control = fresh_rows(source.serial(), keys)
    raced = any(fresh_rows(source, keys) != control for _ in range(_RACES_HERE))
    if raced and fresh_rows(source.serial(), keys) == control:
        reruns.accuse(FACTOR.cause(key, f"serial scans agree, and scans with {threads} do not"))
    else:
        reruns.note(f"serial scans agree on {name}, but the threaded scan got something else")


def _can_race(search: "Search") -> bool:
    source = search.case.source
    shared = source.extent.any_order and source.has_instance and not source.is_program
    return shared and len(search.keys) > 1


def _races(search: "Search", keys: tuple[Key, ...], rounds: int) -> Plan:
    threads = min(len(keys), max(4, min(search.case.source.threads, 16)))
    return (Step("build"), Step("race", keys, threads)) * rounds


def _survey(search: "Search", variant: int) -> Plan:
    called_for = search.stress or search.case.source.threads > 1
    wanted = variant == 2 and called_for and _can_race(search)
    return _races(search, search.keys[:_MOST_CHUNKS], _ROUNDS) if wanted else ()


def _probe(search: "Search", factor: Factor) -> None:
    if not _can_race(search) or factor.name in search.causes:
        return
    threaded = search.case.source.threads > 1
    if not threaded and not search.stress:
        search.cannot_try(factor, "the check uses one thread")
    elif search.surveyed:
        return
    elif "order" not in search.causes.keys() | search.confounded.keys():
        _race(search, factor, search.keys[:_MOST_CHUNKS], [search.control.rows])
    elif threaded and "order" in search.causes:
        # Threads reorder chunks. Two chunks have two orders, and any third result is a race.
        pair = search.keys[:2]
        serial = search.runner.run(search.trial(afresh(pair)), search.trial(afresh(pair[::-1])))
        _race(search, factor, pair, [outcome.rows for outcome in serial])
        if factor.name not in search.causes:
            search.set_aside(factor, "order")
    else:
        search.set_aside(
            factor, "order" if "order" in search.causes else search.confounded["order"]
        )


def _race(search: "Search", factor: Factor, keys: tuple[Key, ...], serial: list[Any]) -> None:
    rounds = 1 if "shared-state" in search.causes.keys() | search.confounded.keys() else _ROUNDS
    plan = _races(search, keys, rounds)
    threads = plan[-1].number
    known = any(cause.factor == factor.name for cause in search.case.known)
    witnessed = 0
    for attempt in range(4):
        outcome = search.runner.one(search.again(search.trial(plan)))
        odd = [run for run in outcome.runs if all(run.first_difference(rows) for rows in serial)]
        if not odd:
            if outcome.error:
                search.failed(factor, outcome)
            if not (witnessed or (known and attempt == 0)):
                return
            continue
        if search.is_confounded(factor, odd[0]):
            return
        # The same chunks, one by one as they finished, must give a serial result.
        replay = search.runner.one(search.again(search.trial(afresh(odd[0].rows))))
        if replay.error or all(replay.runs[0].first_difference(rows) for rows in serial):
            search.unexplained = True
            search.set_aside(factor, "order")
            return
        witnessed += 1
        if witnessed + known > 1 and (key := odd[0].first_difference(serial[0])):
            proof = f"{search.name(key)} differs when {threads} threads share the generator"
            search.accuse(factor, key, f"{proof}, and not when the same chunks come one by one")
            return
    if witnessed:
        search.did_not_repeat(factor)


FACTOR = ProbedFactor(
    "threads",
    summary="the output depends on how threads are scheduled",
    fix="share nothing that changes between threads (a buffer, a random generator, a half-built "
    "table) or lock it, and combine results in the order of submission",
    install=_install,
    probe=_probe,
    survey=_survey,
    probe_here=_probe_here,
    lever="letting threads overtake each other",
    repeats=False,
)
