"""Reruns a check in child processes, with cached answers, a deadline and limited access."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from .._baseline.baseline import Baseline
from .._runtimes.barrier.freedom import Freedom, Refusal
from .._runtimes.experiment import Reading
from .._sources.edges import KnownRows
from .child_process import Child
from .jobs import AllRows, Answer, Experiment, Job
from .messages import Conditions, Failed, Reply, Target
from .pool import Needs, Pool

_FIRST_LIMIT = 300.0  # Seconds for a child, until one has shown how long they take.
_FRESH = Conditions()
Request = tuple[Conditions, Job[Any]]


class OutOfTime(Exception):
    """Raised if the deadline leaves no time for a rerun, or the user has pressed Ctrl-C."""


class Usual(NamedTuple):
    """The duration and output hashes of a check's original run, for comparison with reruns."""

    seconds: float = 0
    rows: Baseline | None = None
    known: KnownRows = KnownRows()


class _Running(NamedTuple):
    request: Request
    child: Child
    start: float
    limit: float
    was_sent_ahead: bool


class Rerunner:
    """Reruns one check in child processes, which get only the file and socket access they need."""

    def __init__(self, pool: Pool, target: Target, usual: Usual) -> None:
        self._pool, self.target, self._usual = pool, target, usual
        self._replies: dict[Request, Reply] = {}
        self._sent_ahead: dict[Request, tuple[Child, Future[Reply]]] = {}
        self._deadline = math.inf
        self._progress: Callable[[int], object] | None = None
        self.durations: list[float] = []

    @property
    def needs(self) -> Needs:
        """Return the file and socket access that reruns of the test need in the working tree."""
        return self._needs(_FRESH)

    @property
    def write_of_old_code(self) -> Refusal | None:
        """Return the write outside the project for which the test's old code ran unconfined."""
        needs = self._pool.needs[self.target.test, True]
        is_a_write = needs.reason is not None and needs.reason.kind in ("write", "unseen")
        return needs.reason if needs.freedom is Freedom.PLAIN and is_a_write else None

    @property
    def is_interrupted(self) -> bool:
        return self._pool.is_interrupted

    @contextmanager
    def until(self, deadline: float, progress: Callable[[int], object] | None) -> Iterator[None]:
        """Make reruns in the block raise `OutOfTime` once `time.monotonic()` passes `deadline`.

        `progress` is called with the number of finished runs. When the block ends, so do the child
        processes, except the one that the suite shares.
        """
        self._deadline, self._progress, self.durations = deadline, progress, []
        try:
            yield
        finally:
            self._deadline, self._progress, self.durations = math.inf, None, []
            self._pool.end_children()

    def one(self, job: Job[Answer], conditions: Conditions = _FRESH) -> Answer | Failed:
        return self.run((conditions, job))[0]

    def run(self, *requests: tuple[Conditions, Job[Answer]]) -> list[Answer | Failed]:
        """Run each job in a child process under its conditions, and return the answers in order.

        Answers are cached, and a job that crashes or hangs gives `Failed`. One that was spoiled by
        limits on its file or socket access is run again with more. May raise `OutOfTime`.
        """
        while True:
            granted = list(map(self._granted, requests))
            replies = self._run_once(granted)
            if not any(map(self._gives_more_freedom, granted, replies)):
                return [reply.answer for reply in replies]

    def prepare(self, job: Job[Any], conditions: Conditions) -> bool:
        """Run a job in a child process, caching its reply, and tell whether it succeeded.

        Unlike `run`, this does not try again with more access to files or sockets.
        """
        (reply,) = self._run_once([self._granted((conditions, job))])
        return not _has_failed(reply)

    def send_ahead(self, job: Job[Any], conditions: Conditions) -> None:
        """Queue a job early in the suite's shared child process, so that it does not sit idle.

        A later `run` collects the answer. Nothing happens if the job would go to another process.
        """
        request = self._granted((conditions, job))
        can_queue = self._pool.serves_all(self.target, conditions) and not self.is_interrupted
        if can_queue and request not in self._replies:
            self._sent_ahead[request] = self._submit(request)

    def start_together(self, job: Job[Any], shared: Sequence[Conditions]) -> None:
        """Start a shared child process for each of the conditions, so that their imports overlap.

        `job` is not run. Nothing starts unless the test is known to need no socket and no writes,
        since only then may two of its children work at the same time.
        """
        for conditions in shared:
            needs = self._needs(conditions)
            if needs.works_with is needs.freedom is Freedom.SEALED and not self.is_interrupted:
                self._pool.child_for(self.target, self._granted((conditions, job))[0])

    def of_baseline(self, relative: str) -> "Rerunner":
        """Return a `Rerunner` for the same test's check whose baseline has the path `relative`."""
        target = self.target._replace(check=self.target.check._replace(relative=relative))
        return Rerunner(self._pool, target, Usual(self._usual.seconds))

    def end_children(self) -> None:
        self._pool.end_children()

    def forget(self) -> None:
        self._replies.clear()

    def _needs(self, conditions: Conditions) -> Needs:
        return self._pool.needs[self.target.test, conditions.tree is not None]

    def _granted(self, request: Request) -> Request:
        """Return the request, allowed the writes and sockets that its test is known to need."""
        conditions, job = request
        freedom = max(conditions.freedom, self._needs(conditions).freedom)
        if conditions.process == "shared":  # It runs alone, and a seal would outlast the test.
            freedom = max(freedom, Freedom.CONFINED)
        if conditions.before:  # An earlier test that could not write might not do what it did.
            freedom = Freedom.PLAIN
        return conditions._replace(freedom=freedom), job

    def _gives_more_freedom(self, request: Request, reply: Reply) -> bool:
        """Give the test's reruns more file or socket access if a lack of it spoiled `reply`.

        Returns whether the access was raised. Finding out may run further child processes.
        """
        conditions, refusal = request[0], reply.refusal
        if conditions.freedom is Freedom.PLAIN:
            return False
        needs = self._needs(conditions)
        was_stopped = refusal is not None and refusal.kind == "write"
        if refusal is not None and refusal.kind == "socket":
            needed = Freedom.CONFINED
        elif _has_failed(reply):
            is_clear = refusal and was_stopped and (refusal.is_in_test or needs.works_with is None)
            needed = Freedom.PLAIN if is_clear else self._freedom_that_mends(request, reply)
        elif was_stopped and not self._can_do_without_writing(request, reply):
            needed = Freedom.PLAIN
        else:
            if needs.works_with is None or conditions.freedom < needs.works_with:
                needs.works_with = conditions.freedom
            return False
        if needed <= conditions.freedom:
            return False
        needs.freedom, needs.reason = needed, refusal
        return True

    def _freedom_that_mends(self, request: Request, failure: Reply) -> Freedom:
        """Retry a failed request with more access, and return the level of access that it needs.

        The level is unchanged if more access does not help. A retry is needed because the kernel
        may have blocked something that the child process itself cannot see.
        """
        conditions, job = request
        more = self._needs(conditions).works_with
        # A program may write only now and then. In a copy, a failure is more often the edit's.
        has_a_program = bool(
            failure.refusal and failure.refusal.kind == "unseen" and not conditions.tree
        )
        if more is None or (more <= conditions.freedom and has_a_program):
            more = Freedom.PLAIN
        if more <= conditions.freedom:
            return conditions.freedom
        (reply,) = self._run_once([(conditions._replace(freedom=more), job)])
        is_at_start = isinstance(reply.answer, Failed) and reply.answer.at_start
        # Only a plain child's failure says which line keeps the suite from starting.
        return more if is_at_start or not _has_failed(reply) else conditions.freedom

    def _can_do_without_writing(self, request: Request, reply: Reply) -> bool:
        """Tell whether a test that went on after a refused write still gives its usual output.

        This may rerun the check in a child process. If the output cannot be compared, the result is
        True.
        """
        rows, needs = self._usual.rows, self._needs(request[0])
        if rows is None or request[0].tree is not None or needs.can_do_without_writing:
            return True
        if isinstance(reply.answer, Reading) and not reply.answer.differing(rows):
            return True
        (unpinned,) = self._run_once([self._granted((_FRESH, AllRows(known=self._usual.known)))])
        is_undisturbed = unpinned.refusal is None or unpinned.refusal.kind != "write"
        needs.can_do_without_writing = is_undisturbed or unpinned.answer == rows.marks()
        return needs.can_do_without_writing

    def _run_once(self, requests: Sequence[Request]) -> list[Reply]:
        try:
            self._run_all([new for new in dict.fromkeys(requests) if new not in self._replies])
        except KeyboardInterrupt:
            if self._pool.is_interrupted:
                raise
            self._pool.is_interrupted = True
            raise OutOfTime from None
        return [self._replies[request] for request in requests]

    def _run_all(self, requests: Sequence[Request]) -> None:
        width = 2 if all(each.freedom is Freedom.SEALED for each, _ in requests) else 1
        queued, running = list(requests), dict[Future[Reply], _Running]()
        try:
            while queued or running:
                while queued and len(running) < width:
                    request = queued.pop(0)
                    start, limit = time.monotonic(), self._limit(request)
                    ahead = self._sent_ahead.pop(request, None)
                    child, future = ahead or self._submit(request)
                    running[future] = _Running(request, child, start, limit, ahead is not None)
                wait(running, 0.25, FIRST_COMPLETED)
                for future, run in list(running.items()):
                    if future.done():
                        queued += self._take(running.pop(future), future.result())
                    elif self._pool.is_interrupted:
                        raise OutOfTime
                    elif time.monotonic() >= self._deadline:
                        run.child.let_finish()
                        raise OutOfTime
                    elif time.monotonic() > run.start + run.limit:
                        running.pop(future).child.end()
                        too_long = Failed(f"it took over {run.limit:.0f} s")
                        self._replies[run.request] = Reply(too_long)
                if self._progress is not None:
                    self._progress(len(self.durations))
        finally:
            for run in running.values():
                run.child.dismiss()
            for run in running.values():
                run.child.end()

    def _submit(self, request: Request) -> tuple[Child, Future[Reply]]:
        conditions, job = request
        return self._pool.submit(self.target, conditions, self._with_chosen_keys(job))

    def _with_chosen_keys(self, job: Job[Any]) -> Job[Any]:
        """Return the job, set to use the same sample of chunks as the check's original run.

        Only a check with the `cover=` option has such a sample. A job that has its own keeps it.
        """
        if job.known.chosen or not self._usual.known.chosen:
            return job
        return replace(job, known=job.known._replace(chosen=self._usual.known.chosen))

    def _take(self, run: _Running, reply: Reply) -> list[Request]:
        """Cache the reply to a finished `run`, or else return its request in a list, to be retried.

        The list is empty if the reply was cached. A child process that has crashed, or that was
        started for this job alone, is made to exit.
        """
        conditions = run.child.conditions
        if isinstance(reply.answer, Failed) and reply.answer.cannot_fork:
            self._pool.stop_forking(run.request[0])
            return [run.request]
        if not isinstance(reply.answer, Failed):
            self.durations.append(time.monotonic() - run.start)
        elif run.child.failure is not None:  # It crashed, and what it started may be in the way.
            run.child.end()
            if run.was_sent_ahead:  # Another check in the queue may have been the cause.
                return [run.request]
        if conditions.process == "fresh":
            run.child.dismiss()
            if conditions.freedom is Freedom.PLAIN:  # Its end must not overlap the next one.
                run.child.end()
        self._replies[run.request] = reply
        return []

    def _limit(self, request: Request) -> float:
        conditions, job = request
        if self._pool.is_interrupted:
            raise OutOfTime
        if self._deadline - time.monotonic() <= min(self.durations, default=0):
            raise OutOfTime
        work = 10 * self._usual.seconds * (len(job.plan) if isinstance(job, Experiment) else 1)
        if conditions.before or not self.durations:
            return _FIRST_LIMIT + work + 10 * len(conditions.before)
        return 30 + work + 10 * max(self.durations)


def _has_failed(reply: Reply) -> bool:
    answer = reply.answer
    return isinstance(answer, Failed) or (isinstance(answer, Reading) and bool(answer.error))
