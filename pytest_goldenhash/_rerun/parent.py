"""A child process's end of the pipes to its parent: it reads requests and sends answers.

When the parent closes the pipe, the child stops.
"""

import _thread
import gc
import os
import pickle
import queue
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from time import sleep
from types import FrameType
from typing import IO, Any

from .._runtimes.barrier.barrier import barrier
from .._runtimes.barrier.freedom import Refusal
from .._system.processes import after_each_fork
from . import messages
from .messages import Failed, Launch, Order, Reply

_OWN_THREADS = 2  # The main one, and the one that listens to the parent.
_SIGNALS: dict[int, Any] = {  # Each has its usual handler.
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


def _weight(refusal: Refusal) -> tuple[int, bool]:
    """Rank a refused access as a failure's cause: by its kind, then by whether it has a line."""
    return ("unseen", "write", "socket", "read").index(refusal.kind), bool(refusal.line)


class Parent:
    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        os.write(self._output, messages.GREETING)
        self.launch: Launch = messages.receive(self._input)
        self.has_gone = self._has_started = False
        self._earlier_refusals = 0  # So many came before the present order.
        # This is called again and again once the parent has gone, and raises where that is safe.
        self.on_stop: Callable[[FrameType | None], None] = lambda frame: None
        # A SimpleQueue would do, but its `get` can miss a signal.
        self._orders: queue.Queue[bytes] = queue.Queue()
        self._forks: set[int] = set()
        self._sending = threading.Lock()
        self._catch_signals()
        after_each_fork(self._disown)
        threading.Thread(target=self._listen, daemon=True).start()

    def next_order(self) -> Order | None:
        """Wait for the parent's next request and return it, or None if no more will come."""
        pickled = b"" if self.has_gone else self._orders.get()
        self._has_started, self._earlier_refusals = True, len(barrier.refusals)
        return pickle.loads(pickled) if pickled else None  # That imports, so no other thread may.

    def answer(self, order: Order, answer: object) -> None:
        self._send(order.number, self._reply(answer))

    def say_farewell(self) -> None:
        """Send the parent process a last reply, a failure that answers all pending requests."""
        self._send(messages.FAREWELL, self._reply(Failed("", at_start=not self._has_started)))

    def _send(self, number: int, reply: Reply) -> None:
        with self._sending, suppress(OSError):
            messages.send(self._output, (number, reply))

    def _reply(self, answer: object) -> Reply:
        earlier = barrier.refusals[: self._earlier_refusals]
        # pytest remembers that a shared fixture failed, so its refusal can fail a later test too.
        if not isinstance(answer, Failed):
            earlier = [refusal for refusal in earlier if not refusal.is_in_test]
        refusals = barrier.refusals[self._earlier_refusals :] or earlier
        # What was imported from today's tree spoils every later answer too.
        reads = [refusal for refusal in earlier if refusal.kind == "read"]
        return Reply(answer, max(refusals + reads, key=_weight, default=None))

    def serve_in_forks(self, serve: Callable[[Order], object]) -> None:
        """Answer each of the parent's requests by calling `serve` in a new fork of this process.

        The forks share this process's imports. If those started a thread, forking is unsafe, and
        every request gets a failure instead. This returns once the requests and forks have ended.
        """
        # Libraries that can bear a fork, as OpenBLAS can, stop their threads at the first one.
        os.waitpid(self._fork(lambda: None), 0)
        # A fork has no other thread, and would wait for ever for one that it expects.
        can_fork = len(os.listdir("/proc/self/task")) <= _OWN_THREADS
        gc.freeze()  # Searching what was imported would make each fork duplicate that memory.
        while (order := self.next_order()) is not None:
            if can_fork:
                self._serve_in_a_fork(serve, order)
            else:
                self.answer(order, Failed("its imports start a thread", cannot_fork=True))
        for pid in list(self._forks):
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)

    def _serve_in_a_fork(self, serve: Callable[[Order], object], order: Order) -> None:
        outbox = tempfile.TemporaryFile(dir=self.launch.folder)  # noqa: SIM115 (`_relay` closes it)
        self._forks.add(
            pid := self._fork(lambda: messages.send(outbox.fileno(), self._reply(serve(order))))
        )
        _thread.start_new_thread(self._relay, (order, pid, outbox))

    def _relay(self, order: Order, pid: int, outbox: IO[bytes]) -> None:
        with outbox, suppress(ChildProcessError):
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            self._forks.discard(pid)
            outbox.seek(0)
            try:
                self._send(order.number, messages.receive(outbox.fileno()))
            except EOFError:
                self.answer(order, Failed(f"it crashed, with status {status}"))

    def _fork(self, work: Callable[[], None]) -> int:
        assert sys.platform != "win32"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about our own threads.
            if pid := os.fork():
                return pid
        try:
            self._catch_signals()
            work()
        finally:
            os._exit(1)

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._orders.put(messages.receive_pickled(self._input))
        self.has_gone = True
        self._orders.put(b"")
        while True:
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGINT)
            else:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            for pid in list(self._forks):
                with suppress(OSError):
                    os.kill(pid, signal.SIGINT)
            sleep(0.1)

    def _catch_signals(self) -> None:
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self.has_gone = True
        self.on_stop(frame)

    def _disown(self) -> None:
        """In a newly forked process, close the pipes to the parent and restore signal handlers."""
        for pipe in (self._input, self._output):
            if pipe >= 0:
                os.close(pipe)
        self._input = self._output = -1
        for number, usual in _SIGNALS.items():
            if signal.getsignal(number) == self._on_signal:
                signal.signal(number, usual)
