"""Call the user's functions, whether they are plain or async."""

import inspect
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from .parallel import in_threads

_local = threading.local()


def call(function: Callable[..., Any], *args: object) -> Any:
    result = function(*args)
    return _wait(result) if result is not None and inspect.isawaitable(result) else result


def _wait(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    if not hasattr(_local, "loop"):
        _local.loop = asyncio.new_event_loop()
    loop = awaitable.get_loop() if asyncio.isfuture(awaitable) else _local.loop
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # The test itself is async, and a thread runs only one loop at a time.
        (result,) = in_threads(loop.run_until_complete, [(awaitable,)], 1)
        return result
    return loop.run_until_complete(awaitable)
