"""One child run of pytest, from the parent's side. It never outlives its parent."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from .._diagnosis.factor import Variables
from .._diagnosis.model import ChildError
from .._system import cleanup
from .child_inbox import END, Request
from .state import RunState

_INHERITED = ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_TESTRUNUID", "PYTEST_CURRENT_TEST", "COV_CORE_")
_GRACE = 10  # Seconds for a child to end its pytest session.


class ChildProcess:
    def __init__(
        self,
        state: RunState,
        orders: Mapping[str, Any],
        env: Variables,
        args: Sequence[str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        config, typed = state.config, state.config.invocation_params
        self._numbers = count()
        self.has_served = False
        with ExitStack() as stack:
            self.folder = stack.enter_context(cleanup.temporary_folder())
            words = self._arguments(state, list(map(str, typed.args if args is None else args)))
            seed = getattr(config.option, "randomly_seed", None)
            if hasattr(config, "workerinput"):
                seed = config.workerinput.get("randomly_seed", seed)
            whole = {**orders, "args": words, "randomly_seed": seed}
            (self.folder / "orders.json").write_text(json.dumps(whole))
            # As in the parent: `python -m pytest` puts its folder on the path; `pytest` does not.
            isolation = [] if {"", str(typed.dir)} & {*sys.path} else ["-P"]
            inherited = {k: v for k, v in state.environ.items() if not k.startswith(_INHERITED)}
            with (self.folder / "log").open("wb") as output, cleanup.starting:
                self.process = subprocess.Popen(
                    [sys.executable, *isolation, "-m", f"{__package__}.child_main", self.folder],
                    bufsize=0,
                    cwd=cwd or typed.dir,
                    env={k: v for k, v in {**inherited, **env}.items() if v is not None},
                    stdin=subprocess.PIPE,  # The child ends when it closes.
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
                stack.enter_context(self.process)
                stack.enter_context(cleanup.always(self.kill))
            self._stack = stack.pop_all()

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def send(self, **orders: object) -> Request:
        request = Request(self.folder / f"{next(self._numbers):06}", orders)
        request.folder.mkdir()
        request.write("request.json", orders)
        self._say(request.folder.name)
        return request

    def wait(self, request: Request, timeout: float) -> None:
        """Until the request is done with. A child that takes too long is killed."""
        deadline = monotonic() + timeout
        while not (request.folder / "done").exists() and self.is_alive:
            if monotonic() > deadline:
                self.kill()
                raise ChildError(f"the child run gave no answer: took over {timeout:.0f} s")
            sleep(0.003)
        self.has_served = True

    def answer(self, request: Request, timeout: float) -> dict[str, Any]:
        self.wait(request, timeout)
        if not (request.folder / "answer.json").exists():
            files = [request.folder / "failure", request.folder / "done"]
            told = next((json.loads(file.read_bytes()) for file in files if file.exists()), "")
            raise self.no_answer(told)
        answer: dict[str, Any] = json.loads((request.folder / "answer.json").read_bytes())
        if "child_error" in answer:
            raise ChildError(answer["child_error"])
        return answer

    def no_answer(self, told: str = "") -> ChildError:
        text = told or (self.folder / "log").read_text(errors="replace")
        lines = [line for line in text.splitlines() if line.strip()]
        errors = [line for line in lines if line.startswith(("E ", "ERROR:")) or "error: " in line]
        last = (errors or lines or ["it printed nothing"])[-1].removeprefix("E ").strip("= ")
        return ChildError(f"the child run gave no answer: {last[:300]}")

    def end(self) -> None:
        """Ask it to end its session, in which the user's own hooks may clean up."""
        self._say(END)

    def close(self, *, patiently: bool = True) -> None:
        with self._stack, suppress(subprocess.TimeoutExpired):
            if patiently and self.has_served:
                self.end()
                self.process.wait(_GRACE)

    def kill(self) -> None:
        """With all that it started."""
        cleanup.kill_group(self.process)
        # With a limit: a signal handler that calls this may have interrupted another wait.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)

    def _say(self, line: str) -> None:
        assert self.process.stdin is not None
        with suppress(OSError, ValueError):  # It has ended, which `wait` will see.
            self.process.stdin.write(f"{line}\n".encode())

    def _arguments(self, state: RunState, typed: list[str]) -> list[str]:
        added = [f"--goldenhash-child={self.folder / 'orders.json'}", "--color=no"]
        if hasattr(state.config, "cache"):
            added += ["-o", f"cache_dir={self.folder / 'cache'}"]
        added += ["--no-cov"] if state.config.pluginmanager.has_plugin("pytest_cov") else []
        end = typed.index("--") if "--" in typed else len(typed)
        return [*typed[:end], *added, *typed[end:]]
