"""The one way to run a check again: with a memo, a deadline, and two children at a time."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from typing import Any, NamedTuple

from .jobs import Answer, Experiment, Job
from .messages import Conditions, Failed, Target
from .pool import Child, Pool

_FIRST_LIMIT = 300.0  # Seconds for a child, until one has shown how long they take.
_FRESH = Conditions()
Request = tuple[Conditions, Job[Any]]


class OutOfTime(Exception):
    """The deadline leaves no room for another child."""


class _Running(NamedTuple):
    request: Request
    child: Child
    start: float
    limit: float


class Rerunner:
    """Reruns one check. If its test has fixtures of its own, it must be `exclusive`.

    `seconds` is what the check took in this process.
    """

    def __init__(self, pool: Pool, target: Target, seconds: float, *, exclusive: bool) -> None:
        self._pool, self.target, self._seconds, self.exclusive = pool, target, seconds, exclusive
        self._answers: dict[Request, Any] = {}
        self._deadline = math.inf
        self._progress: Callable[[int], object] | None = None
        self.durations: list[float] = []

    @contextmanager
    def until(self, deadline: float, progress: Callable[[int], object] | None) -> Iterator[None]:
        """Within the block, raise `OutOfTime` past the deadline, and count finished runs."""
        self._deadline, self._progress, self.durations = deadline, progress, []
        try:
            yield
        finally:
            self._deadline, self._progress, self.durations = math.inf, None, []
            self._pool.end_children()

    def one(self, job: Job[Answer], conditions: Conditions = _FRESH) -> Answer | Failed:
        return self.run((conditions, job))[0]

    def run(self, *requests: tuple[Conditions, Job[Answer]]) -> list[Answer | Failed]:
        """Return the answer to each request. One that was made before is not run again."""
        self._run_all([new for new in dict.fromkeys(requests) if new not in self._answers])
        return [self._answers[request] for request in requests]

    def of_baseline(self, relative: str) -> "Rerunner":
        """Return a rerunner for the test's check of another file, as in an older revision."""
        target = self.target._replace(check=self.target.check._replace(relative=relative))
        return Rerunner(self._pool, target, self._seconds, exclusive=self.exclusive)

    def end_children(self) -> None:
        self._pool.end_children()

    def forget(self) -> None:
        self._answers.clear()

    def _run_all(self, requests: Sequence[Request]) -> None:
        # Earlier tests may have fixtures even if this one has none.
        width = 1 if self.exclusive or any(conditions.before for conditions, _ in requests) else 2
        queued, running = list(requests), dict[Future[Any], _Running]()
        try:
            while queued or running:
                while queued and len(running) < width:
                    request = queued.pop(0)
                    start, limit = time.monotonic(), self._limit(request)
                    if self.exclusive:
                        self._pool.leave_test(but=request[0])
                    child, future = self._pool.submit(self.target, *request)
                    running[future] = _Running(request, child, start, limit)
                wait(running, 0.25, FIRST_COMPLETED)
                for future, run in list(running.items()):
                    if future.done():
                        queued += self._take(running.pop(future), future.result())
                    elif time.monotonic() >= self._deadline:
                        raise OutOfTime
                    elif time.monotonic() > run.start + run.limit:
                        running.pop(future).child.end()
                        self._answers[run.request] = Failed(f"it took over {run.limit:.0f} s")
                if self._progress is not None:
                    self._progress(len(self.durations))
        finally:
            for run in running.values():
                run.child.dismiss()
            for run in running.values():
                run.child.end()

    def _take(self, run: _Running, answer: object) -> list[Request]:
        """Keep the answer. Returns the request if it must be made again."""
        if isinstance(answer, Failed) and answer.cannot_fork:
            self._pool.stop_forking(run.request[0])
            return [run.request]
        if not isinstance(answer, Failed):
            self.durations.append(time.monotonic() - run.start)
        elif run.child.failure is not None:  # It crashed, and what it started may be in the way.
            run.child.end()
        if run.child.conditions.process == "fresh":
            run.child.dismiss()
        self._answers[run.request] = answer
        return []

    def _limit(self, request: Request) -> float:
        conditions, job = request
        if self._deadline - time.monotonic() <= min(self.durations, default=0):
            raise OutOfTime
        work = 10 * self._seconds * (len(job.plan) if isinstance(job, Experiment) else 1)
        if conditions.before or not self.durations:
            return _FIRST_LIMIT + work + 10 * len(conditions.before)
        return 30 + work + 10 * max(self.durations)
