"""Start child runs of pytest, and see that none outlives its use."""

import base64
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .._baseline.extent import Key
from .._baseline.naming import split_nodeid
from .._diagnosis.factor import Variables
from .._diagnosis.model import ChildError
from .._gate.model import Check
from .._system import cleanup
from .state import RunState

_REGENERATE_SECONDS = 900
_INHERITED = ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_TESTRUNUID", "PYTEST_CURRENT_TEST", "COV_CORE_")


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
        self._living: set[subprocess.Popen[bytes]] = set()

    def rerun(
        self, target: Target, task: object, env: Variables, timeout: float, before: Sequence[str]
    ) -> dict[str, Any]:
        files = [str(self.config.rootpath / split_nodeid(test)[0]) for test in before]
        tests, files = [*before, target.nodeid], list(dict.fromkeys([*files, target.file]))
        orders = {"target": vars(target), "tests": tests, "files": files, "task": task}
        return self.start(orders, env=env, timeout=timeout)

    def regenerate(self, target: Target, check: Check, keys: Sequence[Key]) -> dict[Key, bytes]:
        """The packed content of `keys`, as the revision of --goldenhash-against makes it."""
        from .against import checked_out

        assert self.state.settings.against is not None
        with checked_out(self.config.rootpath, self.state.settings.against) as old:
            if not os.path.exists(file := old.move(target.file)):
                raise ChildError("the test's file does not exist there")
            orders = {"target": vars(target), "tests": [target.nodeid], "files": [file]}
            wanted = {"contents": keys, "in_order": "order" in check.tolerate}
            typed, env = self.config.invocation_params, {"PYTHONPATH": old.python_path()}
            args = [old.move(str(arg)) for arg in typed.args]
            answer = self.start(
                orders | wanted, env, _REGENERATE_SECONDS, args, old.folder(typed.dir)
            )
        return {tuple(key): base64.b64decode(content) for key, content in answer["contents"]}

    def start(
        self,
        orders: Mapping[str, Any],
        env: Variables,
        timeout: float | None,
        args: Sequence[str] | None = None,
        cwd: Path | None = None,
    ) -> dict[str, Any]:
        typed = self.config.invocation_params
        with cleanup.temporary_folder() as folder:
            words = self._arguments(list(map(str, typed.args if args is None else args)), folder)
            seed = getattr(self.config.option, "randomly_seed", None)
            if hasattr(self.config, "workerinput"):
                seed = self.config.workerinput.get("randomly_seed", seed)
            whole = {**orders, "args": words, "randomly_seed": seed}
            (folder / "orders.json").write_text(json.dumps(whole))
            # As in the parent: `python -m pytest` puts its folder on the path; `pytest` does not.
            isolation = [] if {"", str(typed.dir)} & {*sys.path} else ["-P"]
            command = [sys.executable, *isolation, "-m", f"{__package__}.child_main", str(folder)]
            inherited = {
                k: v for k, v in self.state.environ.items() if not k.startswith(_INHERITED)
            }
            environ = {k: v for k, v in {**inherited, **env}.items() if v is not None}
            finished = self._wait(command, cwd or typed.dir, environ, folder / "log", timeout)
            if not (folder / "answer.json").exists():
                why = _last_words(folder / "log") if finished else f"took over {timeout:.0f} s"
                raise ChildError(f"the child run gave no answer: {why}")
            answer: dict[str, Any] = json.loads((folder / "answer.json").read_bytes())
        if "child_error" in answer:
            raise ChildError(answer["child_error"])
        return answer

    def stop_all(self) -> None:
        for process in list(self._living):
            _kill(process)

    def _arguments(self, typed: list[str], folder: Path) -> list[str]:
        plugins = self.config.pluginmanager
        added = [f"--goldenhash-child={folder / 'orders.json'}", "--color=no"]
        added += ["-o", f"cache_dir={folder / 'cache'}"] if hasattr(self.config, "cache") else []
        added += ["--no-cov"] if plugins.has_plugin("pytest_cov") else []
        end = typed.index("--") if "--" in typed else len(typed)
        return [*typed[:end], *added, *typed[end:]]

    def _wait(
        self, command: list[str], cwd: Path, env: dict[str, str], log: Path, timeout: float | None
    ) -> bool:
        with ExitStack() as stack:
            with log.open("wb") as output, cleanup.starting:
                process = subprocess.Popen(
                    command,
                    cwd=cwd,
                    env=env,
                    stdin=subprocess.PIPE,  # Never written to: the child ends when it closes.
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
                stack.enter_context(process)
                stack.enter_context(cleanup.always(partial(_kill, process)))
            self._living.add(process)
            stack.callback(self._living.discard, process)
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            return process.returncode is not None


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With all that it started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    # With a limit: a signal handler that calls this may have interrupted another wait.
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)


def _last_words(log: Path) -> str:
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip()]
    errors = [line for line in lines if line.startswith(("E ", "ERROR:")) or "error: " in line]
    return (errors or lines or ["it printed nothing"])[-1].removeprefix("E ").strip("= ")[:300]
