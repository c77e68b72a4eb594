"""A generator, sync or async, as a simulation: each `yield` is a tick."""

import inspect
from typing import Any

from .awaiting import call
from .source import Aborted


class Episode:
    def __init__(self, generator: Any) -> None:
        self.generator = generator
        self.is_async = inspect.isasyncgen(generator)
        self.latest: object = None  # What it yielded last.
        self.returned: object = None

    def advance(self, events: object = None) -> bool:
        """False if it ended instead of yielding."""
        try:
            if self.is_async:
                self.latest = call(self.generator.asend, events)
            else:
                self.latest = self.generator.send(events)
        except (StopIteration, StopAsyncIteration) as end:
            self.returned = getattr(end, "value", None)
            return False
        if self.latest is None:
            raise Aborted("the generator yielded None; yield the state")
        return True

    def close(self) -> None:
        """This runs its `finally` blocks."""
        call(self.generator.aclose if self.is_async else self.generator.close)


def is_generator(made: object) -> bool:
    return inspect.isgenerator(made) or inspect.isasyncgen(made)
