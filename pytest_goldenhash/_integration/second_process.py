"""The one child that repeats, under another hash seed, each check that is about to be captured."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import pytest

from .._baseline.extent import Key
from .._diagnosis.model import ChildError
from .._gate.model import Repetition
from .._sources.edges import KnownRows
from .._sources.source import Output
from .._system.fake_files import real_files
from .child_inbox import Request
from .child_process import ChildProcess
from .child_turns import ALONE
from .children import Target
from .state import RunState, may_use_fixture, plain_id

_PATIENCE = 300.0  # Seconds for imports and fixtures, beyond what the check itself takes.


class SecondProcess:
    """It follows the parent from check to check, and stays within a test until that ends."""

    def __init__(self, state: RunState) -> None:
        self.state = state
        self._child: ChildProcess | None = None
        self._last: Request | None = None  # While the child is within a test.
        self._broken: ChildError | None = None

    def send(self, item: pytest.Item, target: Target, **orders: Any) -> Request:
        if self._broken is not None:
            raise self._broken
        if self._child is None or not self._child.is_alive:
            self.close()
            self._child = self._start(item)
        if self._last is None:
            # Not before our own teardown, which may expect to find what both of them delete.
            self.state.after_test.append(self.leave_test)
        self._last = self._child.send(target=vars(target), tests=[target.nodeid], **orders)
        return self._last

    def answer(self, request: Request, seconds: float) -> dict[str, Any]:
        with self._alone() as child:
            try:
                return child.answer(request, _PATIENCE + 10 * seconds)
            except ChildError as error:
                if not (child.is_alive or (request.folder / "claimed").exists()):
                    self._broken = error  # It did not start, and would not next time.
                raise

    def leave_test(self) -> None:
        """Have the child tear down its fixtures, so that they are in nobody's way."""
        last, self._last = self._last, None
        if last is None or self._child is None:
            return
        with real_files(), suppress(ChildError):
            if last.claim() and not self._child.has_served:
                return
            (last.folder / "withdrawn").touch()
            with self._alone() as child:
                child.wait(child.send(tests=[]), _PATIENCE)

    def close(self) -> None:
        if self._child is not None:
            (self._child.folder / ALONE).touch()
            self._child.close()
        self._child = self._last = None

    def _start(self, item: pytest.Item) -> ChildProcess:
        items = [item, *filter(may_use_fixture, item.session.items)]
        tests = list(dict.fromkeys(plain_id(each.nodeid) for each in items))
        files = list(dict.fromkeys(str(each.path) for each in items))
        seed = "2" if self.state.environ.get("PYTHONHASHSEED") == "1" else "1"
        orders = {"tests": tests, "files": files, "takes_turns": True}
        return ChildProcess(self.state, orders, {"PYTHONHASHSEED": seed})

    @contextmanager
    def _alone(self) -> Iterator[ChildProcess]:
        child = self._child
        assert child is not None
        (child.folder / ALONE).touch()
        try:
            yield child
        except ChildError:
            raise
        except BaseException:  # Ctrl-C, or the test's time limit.
            child.kill()
            raise
        finally:
            (child.folder / ALONE).unlink()


@dataclass
class Repeater:
    """The second process, as one check sees it."""

    process: SecondProcess
    item: pytest.Item
    target: Target
    _request: Request | None = None

    def begin(self, known: KnownRows, keys: list[Key]) -> None:
        self._request = self.process.send(self.item, self.target, known=known.listed(keys))

    @property
    def has_begun(self) -> bool:
        return self._request is not None

    def result(self, seconds: float) -> Repetition:
        assert self._request is not None
        request, self._request = self._request, None
        answer = self.process.answer(request, seconds)
        return Repetition(answer["marks"], answer["touched_outside"])

    def output(self, key: Key, known: KnownRows, seconds: float) -> Output | None:
        self.stop()
        orders = {"contents": [key], "in_order": True, "known": known.listed([key])}
        answer = self.process.answer(self.process.send(self.item, self.target, **orders), seconds)
        found = (Output(key, row, base64.b64decode(data)) for _, row, data in answer["contents"])
        return next(found, None)

    def stop(self) -> None:
        self._request = None
        self.process.leave_test()
