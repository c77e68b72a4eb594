"""Starts one child pytest process, sends it requests, and receives its replies."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from .._runtimes.barrier.freedom import Freedom
from .._system.best_effort import ERROR_LOG, pass_on_errors
from .._system.builds import BUILDS
from .._system.processes import FOLDER, Supervised, new_folder
from . import messages
from .git import OF_A_HOOK
from .messages import Conditions, Failed, Launch, Order, Reply, Target, Test, Tree, WholeTests

PATIENCE = 300.0  # Seconds for a child to tear down its fixtures and end its session.
_NOT_INHERITED = ("PYTEST_CURRENT_TEST", "COV_CORE_")


@dataclass(frozen=True)
class Invocation:
    """How pytest was started, so that a child can be started in the same way."""

    main: str  # The module that a child runs.
    args: tuple[str, ...]
    cwd: Path
    root: Path
    environ: Mapping[str, str]
    began: float
    suite: tuple[Test, ...] = ()  # The tests that a shared child may be asked about.
    randomly_seed: object = None
    worker: Mapping[str, Any] = field(default_factory=dict)
    has_cache: bool = False
    has_coverage: bool = False

    @cached_property
    def code_cache(self) -> Path:
        return new_folder()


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
        self._waiting: dict[int, Future[Reply]] = {}
        self.failure: Reply | None = None  # It is set once the child has gone.
        args, cwd, root = invocation.args, invocation.cwd, invocation.root
        if tree := conditions.tree:
            args, cwd = _in_a_copy(tree, args, cwd)
            root = Path(tree.move(str(root)))
            tests = [Test(nodeid, tree.move(file)) for nodeid, file in tests]
        # `python -m pytest` puts its folder on the path, and `pytest` does not.
        isolation = [] if {"", str(invocation.cwd)} & {*sys.path} else ["-P"]
        with (self._folder / "log").open("wb") as log:
            self._supervised = Supervised(
                [sys.executable, *isolation, "-m", invocation.main],
                self._environment(invocation),
                PATIENCE,
                cwd=cwd,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        threading.Thread(target=self._listen, daemon=True).start()
        launch = Launch(
            args=self._with_own_options(invocation, args),
            folder=self._folder,
            code_cache=invocation.code_cache,
            root=root,
            run_began=invocation.began,
            tests=tuple(tests),
            conditions=conditions,
            randomly_seed=invocation.randomly_seed,
            worker=invocation.worker,
            whole=whole,
            builds=dict(BUILDS.results),
        )
        self._send(launch)

    def ask(self, target: Target | None = None, job: object = None) -> Future[Reply]:
        reply: Future[Reply] = Future()
        with self._lock:
            if self.failure is not None:
                reply.set_result(self.failure)
                return reply
            self._waiting[number := next(self._numbers)] = reply
        self._send(Order(number, target, job))
        return reply

    def let_finish(self) -> None:
        """Let the child's test tidy up when the child is dismissed, and stop only its job."""
        with suppress(OSError):  # It may have ended, and its folder be gone.
            (self._folder / messages.NO_HURRY).touch()

    def dismiss(self) -> None:
        """Ask the child to stop its test, tear down its fixtures and exit, without waiting."""
        self._supervised.close_input()

    def end(self) -> None:
        self._supervised.end()
        self.failure = self.failure or Reply(Failed("the child run was ended"))
        pass_on_errors(self._folder / "errors")
        shutil.rmtree(self._folder, ignore_errors=True)

    def _environment(self, invocation: Invocation) -> dict[str, str]:
        env = {k: v for k, v in invocation.environ.items() if not k.startswith(_NOT_INHERITED)}
        env[FOLDER] = str(self._folder)
        if ERROR_LOG in env:
            env[ERROR_LOG] = str(self._folder / "errors")
        if tree := self.conditions.tree:
            env = tree.environment({k: v for k, v in env.items() if k not in OF_A_HOOK})
        changes = dict(self.conditions.env)
        if self.conditions.freedom is Freedom.PLAIN:
            changes.pop("TZ", None)  # Another time zone may have another date.
        return {name: value for name, value in (env | changes).items() if value is not None}

    def _with_own_options(self, invocation: Invocation, args: tuple[str, ...]) -> tuple[str, ...]:
        added = ["--goldenhash-child", "--color=no"]
        if invocation.has_coverage:
            added.append("--no-cov")
        if invocation.has_cache:
            added += ["-o", f"cache_dir={self._folder / 'cache'}"]
        end = args.index("--") if "--" in args else len(args)  # Only paths may follow that.
        return *args[:end], *added, *args[end:]

    def _send(self, message: object) -> None:
        assert self._supervised.process.stdin is not None
        with suppress(OSError, ValueError):  # It has ended, which `_listen` will see.
            messages.send(self._supervised.process.stdin.fileno(), message)

    def _listen(self) -> None:
        assert self._supervised.process.stdout is not None
        farewell = Reply(Failed(""))
        with self._supervised.process.stdout as pipe, suppress(EOFError, OSError):
            printed = b""
            while not printed.endswith(messages.GREETING):
                printed += messages.read_exactly(pipe.fileno(), 1)
            while True:
                number, reply = messages.receive(pipe.fileno())
                if number == messages.FAREWELL:
                    farewell = reply
                else:
                    self._waiting.pop(number).set_result(self._explained(reply))
        log = ""
        with suppress(OSError):
            log = (self._folder / "log").read_text(errors="replace")
        failure = farewell.answer._replace(reason=messages.last_error(log))
        with self._lock:
            self.failure = self._explained(farewell._replace(answer=failure))
            while self._waiting:
                self._waiting.popitem()[1].set_result(self.failure)

    def _explained(self, reply: Reply) -> Reply:
        """Return the child process's reply, with advice if the way it was run made it fail.

        Advice is given if the child was blocked from writing as pytest started, or if the project's
        copy could not stand in for the working tree. Any other reply is returned unchanged.
        """
        failure, refusal = reply
        if (tree := self.conditions.tree) and (reason := _why_not_old(tree, reply)):
            at_start = isinstance(failure, Failed) and failure.at_start
            return reply._replace(answer=Failed(reason, at_start=at_start))
        could_not_start = isinstance(failure, Failed) and failure.at_start
        if not (could_not_start and refusal and self.conditions.freedom is Freedom.PLAIN):
            return reply
        line, way_out = refusal.line or "a plugin", "do that in a fixture instead"
        if refusal.kind == "write":
            reason = (
                f"{line} changes {refusal.target} as pytest starts, which a second pytest may not "
                f"do while this one is running; {way_out}"
            )
        else:
            reason = (
                f"{line} runs {refusal.target} as pytest starts, when a second pytest may not "
                f"overwrite or delete files; if it does, {way_out} ({failure.reason})"
            )
        return reply._replace(answer=failure._replace(reason=reason))


def _why_not_old(tree: Tree, reply: Reply) -> str | None:
    """Return why a child process could not run the old code in `tree`, a copy of the project.

    Returns None unless `reply` suggests that the copy is at fault, as when it lacks a built file.
    """
    answer, refusal = reply
    if refusal and refusal.kind == "read":
        return (
            f"{refusal.line} reads today's {refusal.target}, and not the copy's; use a path from "
            "__file__, the rootdir or a variable"
        )
    if not isinstance(answer, Failed) or answer.cannot_fork:
        return None
    if todays := next((place for place in tree.installed if place in answer.reason), None):
        return (
            f"it needs {Path(todays).name}, which was built from today's code; build it inside "
            "the copy with build= of program(), or the ini key goldenhash_setup"
        )
    if not tree.lacks:
        return None
    stems = {name: Path(name).name.lstrip(".").partition(".")[0] for name in tree.lacks}
    named = (name for name, stem in stems.items() if stem in answer.reason)
    return (
        f"{answer.reason} (the copy lacks ignored files that today's code may have made, such as "
        f"{next(named, tree.lacks[-1])}: make them with the ini key goldenhash_setup, or "
        "build= of program())"
    )


def _in_a_copy(tree: Tree, args: tuple[str, ...], cwd: Path) -> tuple[tuple[str, ...], Path]:
    """Return pytest's arguments and working folder (made if missing) in the project copy `tree`."""
    moved = Path(tree.move(str(cwd.resolve())))
    if moved == cwd.resolve():  # It lies outside the project, so relative paths would lead back.
        args = tuple(
            str(cwd / arg) if os.path.exists(cwd / arg.partition("::")[0]) else arg for arg in args
        )
    moved.mkdir(parents=True, exist_ok=True)
    return tuple(map(tree.move, args)), moved
