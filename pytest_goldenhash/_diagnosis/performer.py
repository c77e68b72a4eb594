"""Carrying out the steps of a plan on a world, a simulation or a value."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .carriers import Snapshot
from .pins.pin import Scope, Scopes, scopes
from .pins.racing import Jostle
from .plan import Key, Step

_TURNS = 4000


class Performer:
    def __init__(self, source: Any) -> None:
        self.source = source
        self.places = {key: place for place, key in enumerate(source.keys())}
        self.start = scopes.current()
        self.built: dict[bool, tuple[Any, Scope]] = {}
        self.snapshot: Snapshot | None = None
        self.runs: list[dict[str, Any]] = []
        self.carriers: list[str] = []

    def take(self, step: Step) -> None:
        if step.do == "build":
            self._build(step)
        elif step.do == "mark":
            self.snapshot = Snapshot(self.built[False][0] if False in self.built else None)
        elif step.do == "undo":
            assert self.snapshot is not None
            self.carriers = self.snapshot.undo(step.carriers)
        elif step.second in self.built:
            self._run(step)

    def _build(self, step: Step) -> None:
        if self.source.kind == "value":
            self.built[step.second] = (None, self.start)
            return
        self.built.pop(step.second, None)
        Scopes.builds += 1
        Scopes.phase = 1
        scope = Scope("make", start=1.0)
        scopes.enter(scope)
        self.built[step.second] = (self.source.build(self.source.seed + step.number), scope)

    def _run(self, step: Step) -> None:
        subject, scope = self.built[step.second]
        keys = step.keys or list(self.places)
        used = [self.start, scope]
        Scopes.phase = 2
        if self.source.kind == "value":
            rows = self.source.rows(keys)
        elif self.source.kind == "simulation":
            scopes.enter(scope)
            rows = self._ticks(subject, keys[-1])
        elif step.do == "race":
            rows = self._race(subject, keys, step.number, used)
        else:
            rows = {key: self._chunk(subject, key, used) for key in keys}
        if not step.second:
            trails = {scope.name: dict(scope.trail) for scope in used}
            self.runs.append({"rows": list(rows.items()), "trails": trails})

    def _ticks(self, simulation: object, last: Key) -> dict[Key, str]:
        rows = {}
        for key, row in self.source.trace(simulation):
            rows[key] = row
            if key >= last:
                break
        return rows

    def _chunk(self, generator: object, key: Key, used: list[Scope]) -> str:
        scope = Scope(str(key), start=1.1 + 0.01 * self.places[key])
        used.append(scope)
        scopes.enter(scope)
        row: str = self.source.row(generator, key)
        return row

    def _race(
        self, generator: object, keys: Sequence[Key], threads: int, used: list[Scope]
    ) -> dict[Key, str]:
        waiting = deque(keys)
        rows: dict[Key, str] = {}
        together = threading.Barrier(threads)
        jostle = Jostle(len(self.runs), _TURNS)

        def work(_: int) -> None:
            together.wait()  # Lazy set-up races on first use only.
            jostle.start()
            while True:
                try:
                    key = waiting.popleft()
                except IndexError:
                    return
                rows[key] = self._chunk(generator, key, used)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, range(threads)))
        return rows  # In the order that they were finished.
