"""Starts, reuses and ends the child processes of one pytest process."""

import sys
from collections import defaultdict
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from .._baseline.naming import split_nodeid
from .._runtimes.barrier.freedom import Freedom, Refusal
from .child_process import PATIENCE, Child, Invocation
from .messages import Conditions, Reply, Target, Test, WholeTests


@dataclass
class Needs:
    """What is known of the access (to write, or use sockets) that a test's child processes need."""

    freedom: Freedom = Freedom.SEALED
    reason: Refusal | None = None  # Why they are plain, if the barrier saw it.
    works_with: Freedom | None = None  # The least with which a child has answered.
    can_do_without_writing: bool = False  # A write was refused, and the output was the same.


class Pool:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation, self._suite = invocation, frozenset(invocation.suite)
        self._children: list[Child] = []
        self._reusable: dict[tuple[Conditions, Test | None], Child] = {}
        self._unforkable: set[Conditions] = set()
        self._in_a_test: Child | None = None  # A shared child stays there until it is told.
        # By the test, and by whether it runs in a copy, which a confined child may write to.
        self.needs: dict[tuple[Test, bool], Needs] = defaultdict(Needs)
        self.is_interrupted = False  # After Ctrl-C no order is given. Any thread may set it.

    def submit(
        self, target: Target, conditions: Conditions, job: Any
    ) -> tuple[Child, Future[Reply]]:
        child = self.child_for(target, conditions)
        if child.failure is None and child is not self._in_a_test:
            self._leave_test()
            if conditions.process == "shared":
                self._in_a_test = child
        return child, child.ask(target, job)

    def serves_all(self, target: Target, conditions: Conditions) -> bool:
        """Tell whether the check would be rerun in the child process that all tests share."""
        return conditions.process == "shared" and target.test in self._suite

    def stop_forking(self, conditions: Conditions) -> None:
        self._unforkable.add(conditions)

    def run_whole(self, conditions: Conditions, whole: WholeTests) -> Any:
        """Run whole tests in a new child process, and return its answer.

        The child has no time limit, and its tests may write anywhere, whatever `conditions` says.
        """
        child = Child(self._invocation, conditions._replace(freedom=Freedom.PLAIN), (), whole)
        try:
            return child.ask().result().answer
        finally:
            child.end()

    def end_children(self, *, shared_too: bool = False) -> None:
        ending = [c for c in self._children if shared_too or c.conditions.process != "shared"]
        if shared_too and not self.is_interrupted:
            self._leave_test()  # The rest of that test may tidy up.
        self._children = [child for child in self._children if child not in ending]
        self._reusable = {key: c for key, c in self._reusable.items() if c not in ending}
        with ExitStack() as stack:
            for child in ending:
                child.dismiss()
                stack.callback(child.end)

    def child_for(self, target: Target, conditions: Conditions) -> Child:
        """Return a child process for rerunning the check, starting one if none can be reused."""
        can_fork = sys.platform == "linux" and conditions not in self._unforkable
        if conditions.process == "fork" and not can_fork:
            conditions = conditions._replace(process="fresh")
        serves_all = self.serves_all(target, conditions)
        key = conditions, None if serves_all else target.test
        child = self._reusable.get(key)
        # One that could not start stands for all later ones, which would fail in the same way.
        if child is not None and (child.failure is None or child.failure.answer.at_start):
            return child
        root = self._invocation.root
        before = [Test(test, str(root / split_nodeid(test)[0])) for test in conditions.before]
        tests = self._invocation.suite if serves_all else [*before, target.test]
        self._leave_test()
        self._children.append(child := Child(self._invocation, conditions, tests))
        if conditions.process != "fresh":
            self._reusable[key] = child
        return child

    def _leave_test(self) -> None:
        """Have the shared child process end its current test and its fixtures, and wait for that.

        The process is ended if it takes too long.
        """
        child, self._in_a_test = self._in_a_test, None
        if child is not None and not wait([child.ask()], PATIENCE).done:
            child.end()
