"""The child runs of one pytest process: it starts them, gives them orders and ends them."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from .._baseline.naming import split_nodeid
from .._system.processes import FOLDER, Supervised, new_folder
from . import messages
from .git import OF_A_HOOK
from .messages import Conditions, Failed, Launch, Order, Target, Test, WholeTests

_NOT_INHERITED = ("PYTEST_CURRENT_TEST", "COV_CORE_")
_PATIENCE = 300.0  # Seconds for a child to tear down its fixtures and end its session.


@dataclass(frozen=True)
class Invocation:
    """How pytest was started, so that a child can be started in the same way."""

    main: str  # The module that a child runs.
    args: tuple[str, ...]
    cwd: Path
    root: Path
    environ: Mapping[str, str]
    suite: tuple[Test, ...] = ()  # The tests that a shared child may be asked about.
    randomly_seed: object = None
    worker: Mapping[str, Any] = field(default_factory=dict)
    has_cache: bool = False
    has_coverage: bool = False


class Child:
    def __init__(
        self,
        invocation: Invocation,
        conditions: Conditions,
        tests: Sequence[Test],
        whole: WholeTests | None = None,
    ) -> None:
        self.conditions, self._folder = conditions, new_folder()
        self._numbers, self._lock = count(), threading.Lock()
        self._waiting: dict[int, Future[Any]] = {}
        self.failure: Failed | None = None  # It is set once the child has gone.
        args, cwd = invocation.args, invocation.cwd
        env = {k: v for k, v in invocation.environ.items() if not k.startswith(_NOT_INHERITED)}
        env[FOLDER] = str(self._folder)
        if tree := conditions.tree:
            if (moved := tree.move(str(cwd.resolve()))) == str(cwd.resolve()):
                args = tuple(
                    str(cwd / a) if os.path.exists(cwd / a.partition("::")[0]) else a for a in args
                )
            args, cwd = tuple(map(tree.move, args)), Path(moved)
            tests = [Test(nodeid, tree.move(file)) for nodeid, file in tests]
            env = {name: value for name, value in env.items() if name not in OF_A_HOOK}
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [*tree.path, env.get("PYTHONPATH")]))
            cwd.mkdir(parents=True, exist_ok=True)
        added = ["--goldenhash-child", "--color=no", *["--no-cov"] * invocation.has_coverage]
        added += ["-o", f"cache_dir={self._folder / 'cache'}"] * invocation.has_cache
        end = args.index("--") if "--" in args else len(args)  # Only paths may follow that.
        args = *args[:end], *added, *args[end:]
        # `python -m pytest` puts its folder on the path, and `pytest` does not.
        isolation = [] if {"", str(invocation.cwd)} & {*sys.path} else ["-P"]
        with (self._folder / "log").open("wb") as log:
            self._supervised = Supervised(
                [sys.executable, *isolation, "-m", invocation.main],
                {k: v for k, v in (env | dict(conditions.env)).items() if v is not None},
                _PATIENCE,
                cwd=cwd,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        threading.Thread(target=self._listen, daemon=True).start()
        seed, worker = invocation.randomly_seed, invocation.worker
        self._send(Launch(args, self._folder, tuple(tests), conditions, seed, worker, whole))

    def ask(self, target: Target | None = None, job: object = None) -> Future[Any]:
        answer: Future[Any] = Future()
        with self._lock:
            if self.failure is not None:
                answer.set_result(self.failure)
                return answer
            self._waiting[number := next(self._numbers)] = answer
        self._send(Order(number, target, job))
        return answer

    def dismiss(self) -> None:
        """Ask it to end, without waiting. It stops its test, and tears the fixtures down."""
        self._supervised.close_input()

    def end(self) -> None:
        self._supervised.end()
        self.failure = self.failure or Failed("the child run was ended")
        shutil.rmtree(self._folder, ignore_errors=True)

    def _send(self, message: object) -> None:
        assert self._supervised.process.stdin is not None
        with suppress(OSError, ValueError):  # It has ended, which `_listen` will see.
            messages.send(self._supervised.process.stdin.fileno(), message)

    def _listen(self) -> None:
        assert self._supervised.process.stdout is not None
        with self._supervised.process.stdout as pipe, suppress(EOFError, OSError):
            printed = b""
            while not printed.endswith(messages.GREETING):
                printed += messages.read_exactly(pipe.fileno(), 1)
            while True:
                number, answer = messages.receive(pipe.fileno())
                self._waiting.pop(number).set_result(answer)
        log = ""
        with suppress(OSError):
            log = (self._folder / "log").read_text(errors="replace")
        with self._lock:
            self.failure = Failed(messages.last_error(log))
            while self._waiting:
                self._waiting.popitem()[1].set_result(self.failure)


class Pool:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._children: list[Child] = []
        self._reusable: dict[tuple[Conditions, Test | None], Child] = {}
        self._unforkable: set[Conditions] = set()
        self._in_a_test: set[Child] = set()  # A shared child stays there until it is told.

    def child_for(self, target: Target, conditions: Conditions) -> Child:
        """Return a child that can serve these conditions, which may still be starting."""
        if conditions in self._unforkable or (
            conditions.process == "fork" and sys.platform != "linux"
        ):
            conditions = conditions._replace(process="fresh")
        root, suite = self._invocation.root, self._invocation.suite
        serves_all = conditions.process == "shared" and target.test in suite
        key = conditions, None if serves_all else target.test
        if (child := self._reusable.get(key)) is None or child.failure is not None:
            before = [Test(test, str(root / split_nodeid(test)[0])) for test in conditions.before]
            tests = suite if serves_all else [*before, target.test]
            self._children.append(child := Child(self._invocation, conditions, tests))
            if conditions.process != "fresh":
                self._reusable[key] = child
        return child

    def submit(self, target: Target, conditions: Conditions, job: Any) -> tuple[Child, Future[Any]]:
        child = self.child_for(target, conditions)
        if conditions.process == "shared":
            self._in_a_test.add(child)
        else:
            self.leave_test()
        return child, child.ask(target, job)

    def stop_forking(self, conditions: Conditions) -> None:
        self._unforkable.add(conditions)

    def run_whole(self, conditions: Conditions, whole: WholeTests) -> Any:
        """Run the tests to their ends, with no time limit, and return the child's answer."""
        child = Child(self._invocation, conditions, (), whole)
        try:
            return child.ask().result()
        finally:
            child.end()

    def leave_test(self, but: Conditions | None = None) -> None:
        """Have the shared children tear down their fixtures, and wait until they have."""
        for child in [each for each in self._in_a_test if each.conditions != but]:
            self._in_a_test.remove(child)
            if not wait([child.ask()], _PATIENCE).done:
                child.end()

    def end_children(self, *, shared_too: bool = False) -> None:
        ending = [c for c in self._children if shared_too or c.conditions.process != "shared"]
        self._children = [child for child in self._children if child not in ending]
        self._reusable = {key: c for key, c in self._reusable.items() if c not in ending}
        with ExitStack() as stack:
            for child in ending:
                child.dismiss()
                stack.callback(child.end)
