"""Requests from the parent. Each is a folder, whose name arrives on standard input."""

import json
import os
import queue
import signal
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

END = "end"
# Not a SimpleQueue, whose `get` can miss a short timeout and wait for ever.
_arrived: "queue.Queue[Path]" = queue.Queue()


class Request(NamedTuple):
    folder: Path
    orders: dict[str, Any]

    def write(self, name: str, content: object) -> None:
        """So that the parent never reads half of it."""
        (self.folder / "draft").write_text(json.dumps(content))
        (self.folder / "draft").replace(self.folder / name)

    def claim(self) -> bool:
        """The parent may withdraw a request by claiming it first."""
        try:
            (self.folder / "claimed").mkdir()
        except FileExistsError:
            return False
        return True


def listen(folder: Path) -> None:
    """The pipe closes even if the parent is killed outright, and then this process ends too."""
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def read() -> None:
        unread = b""
        while data := os.read(pipe, 4096):
            *names, unread = (unread + data).split(b"\n")
            for name in names:
                _arrived.put(folder / name.decode())
        if sys.platform != "win32":
            os.killpg(os.getpgrp(), signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=read, daemon=True).start()


def receive(timeout: float | None = None) -> Request | None:
    """The next request that was not withdrawn; None at the end. Raises `queue.Empty`."""
    while (folder := _arrived.get(timeout=timeout)).name != END:
        request = Request(folder, json.loads((folder / "request.json").read_bytes()))
        if request.claim():
            return request
    _arrived.put(folder)  # For whoever asks next.
    return None
