"""What child runs of pytest are asked to do, and seeing that none outlives its use."""

import base64
import json
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .._baseline.extent import Key
from .._baseline.naming import split_nodeid
from .._diagnosis.factor import Variables
from .._diagnosis.model import ChildError
from .._gate.model import Check
from .against import Checkout, checked_out
from .child_process import ChildProcess
from .state import RunState

_REGENERATE_SECONDS = 900


@dataclass(frozen=True)
class Target:
    """One check: the `use`th of its test to use the baseline `relative`."""

    nodeid: str
    file: str
    relative: str
    use: int


class Children:
    def __init__(self, state: RunState) -> None:
        self.state, self.config = state, state.config
        self._living: list[ChildProcess] = []
        # Those that serve in copies of themselves, by how they were started; None if one cannot.
        self._originals: dict[str, ChildProcess | None] = {}
        self._lock = threading.Lock()
        self._waiting = 0

    def rerun(
        self,
        target: Target,
        task: Mapping[str, Any],
        env: Variables,
        timeout: float,
        before: Sequence[str],
    ) -> dict[str, Any]:
        files = [str(self.config.rootpath / split_nodeid(test)[0]) for test in before]
        tests, files = [*before, target.nodeid], list(dict.fromkeys([*files, target.file]))
        orders = {"tests": tests, "files": files, "start": task["start"]}
        request = {"target": vars(target), "tests": tests, "task": task}
        key = json.dumps([orders, env])
        if task["copy"] and (original := self._original(key, orders, env)):
            answer = self._ask(original, request, timeout)
            if "cannot_copy" not in answer:
                return answer
            self._originals[key] = None
        return self._ask_once(self._start(orders, env), request, timeout)

    def regenerate(self, target: Target, check: Check, keys: Sequence[Key]) -> dict[Key, bytes]:
        """The packed content of `keys`, as the revision of --goldenhash-against makes it."""
        old = self._checkout
        if isinstance(old, ChildError):
            raise old
        if not os.path.exists(file := old.move(target.file)):
            raise ChildError("the test's file does not exist there")
        orders = {"tests": [target.nodeid], "files": [file]}
        wanted = {"contents": keys, "in_order": "order" in check.tolerate}
        typed, env = self.config.invocation_params, {"PYTHONPATH": old.python_path()}
        args = [old.move(str(arg)) for arg in typed.args]
        child = self._start(orders, env, args, old.folder(typed.dir))
        request = {"target": vars(target), "tests": [target.nodeid], **wanted}
        answer = self._ask_once(child, request, _REGENERATE_SECONDS)
        return {tuple(key): base64.b64decode(content) for key, _, content in answer["contents"]}

    @cached_property
    def _checkout(self) -> Checkout | ChildError:
        """One copy serves the whole run."""
        settings, stack = self.state.settings, ExitStack()
        self.config.add_cleanup(stack.close)
        assert settings.against is not None
        try:
            return stack.enter_context(
                checked_out(self.config.rootpath, settings.against, settings.setup)
            )
        except ChildError as error:
            return error

    def run_tests(self, orders: Mapping[str, Any], env: Variables) -> dict[str, Any]:
        """What became of each test, in a run like the user's own."""
        child = ChildProcess(self.state, orders, env)
        try:
            child.process.wait()
            if not (child.folder / "answer.json").exists():
                raise child.no_answer()
            answer: dict[str, Any] = json.loads((child.folder / "answer.json").read_bytes())
            return answer
        finally:
            child.close()

    def stop_all(self) -> None:
        """If a thread still waits for one of them, the run was interrupted."""
        living, self._living, self._originals = self._living, [], {}
        patiently = not self._waiting
        for child in living:
            (child.end if patiently else child.kill)()
        for child in living:
            child.close(patiently=patiently)

    def _start(
        self,
        orders: Mapping[str, Any],
        env: Variables,
        args: Sequence[str] | None = None,
        cwd: Path | None = None,
    ) -> ChildProcess:
        self._living.append(child := ChildProcess(self.state, orders, env, args, cwd))
        return child

    def _original(self, key: str, orders: Mapping[str, Any], env: Variables) -> ChildProcess | None:
        with self._lock:
            known = self._originals.get(key)
            if key not in self._originals or (known and not known.is_alive):
                self._originals[key] = self._start({**orders, "copies": True}, env)
            return self._originals[key]

    def _ask(
        self, child: ChildProcess, request: Mapping[str, Any], timeout: float
    ) -> dict[str, Any]:
        with self._lock:
            self._waiting += 1
        try:
            return child.answer(child.send(**request), timeout)
        except KeyboardInterrupt:
            child.kill()
            raise
        finally:
            with self._lock:
                self._waiting -= 1

    def _ask_once(
        self, child: ChildProcess, request: Mapping[str, Any], timeout: float
    ) -> dict[str, Any]:
        try:
            return self._ask(child, request, timeout)
        finally:
            child.close()
            with suppress(ValueError):  # `stop_all` may have taken it.
                self._living.remove(child)
