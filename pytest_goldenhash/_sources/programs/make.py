"""Defines `program`, which lets a check run an external program, and the session with it."""

import json
import math
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn, Self

from ..._baseline.extent import Key
from ..._system.builds import BUILDS, Build
from ..._system.fake_files import real_files
from ..aborting import Aborted
from ..managed import Managed, OwnProcesses
from ..simulation import System
from .process import KINDS, RESEED, SYSTEMS, Process, as_windows_needs
from .replies import ProgramReply, decode

STATE = b"state\n"
Text = str | os.PathLike[str]


@dataclass(frozen=True)
class Program(OwnProcesses):
    """A command to run. Calling it with a seed starts the program and returns a `Session`."""

    argv: tuple[str, ...]
    cwd: str | None
    env: Mapping[str, str]
    timeout: float
    build: tuple[str, ...] | None = None
    # What the processes were seen to run, and said in their greeting. Copies share both sets.
    executables: set[Path] = field(default_factory=set, compare=False, repr=False)
    greeting: set[str] = field(default_factory=set, compare=False, repr=False)
    # If it `lends`, a process that takes another seed is left in `lent` for the next session.
    lent: list[Process] = field(default_factory=list, compare=False, repr=False)
    lends: bool = False

    @property
    def runtime(self) -> str:
        return runtime_of(self.executables)

    @property
    def reseeds(self) -> bool:
        return RESEED in self.greeting

    def __call__(self, seed: int | str) -> "Session":
        return Session(self.built(), _line("seed", str(seed)))

    def built(self) -> Self:
        """Run the build command, once per test run, and return a copy that has no build command."""
        if self.build is None:
            return self
        with real_files():
            cwd, argv = os.path.realpath(self.cwd or "."), self.build
            if sys.platform == "win32":
                argv = tuple(as_windows_needs(argv, cwd, os.environ))
            files = [os.path.normpath(os.path.join(cwd, word)) for word in self.argv]
            files.append(shutil.which(self.argv[0], path=self.env.get("PATH")) or files[0])
            failure = BUILDS.ensure(Build(argv, cwd), map(os.path.abspath, files))
        if failure is not None:
            lines = failure.last_lines and f"the end of its output:\n{failure.last_lines}"
            raise Aborted(f"the build `{shlex.join(self.build)}` {failure.reason}", lines)
        return replace(self, build=None)


class Session(Managed):
    """Asks an external program for the chunks, ticks or value of one seed.

    It starts a process at once, and another whenever a request finds none idle.
    """

    def __init__(self, program: Program, seed_line: bytes) -> None:
        self._program, self._seed_line = program, seed_line
        self._all: list[Process] = []
        self._idle = [self._start()]
        self._following: Iterator[bytes] = iter(())

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"a program has no attribute {name!r}; the check's functions can call its state() and "
            'step(), as in `until=lambda game: game.state()["over"]`'
        )

    def expect(self, keys: Sequence[Key]) -> None:
        self.expect_requests(map(_chunk_line, keys))

    def expect_requests(self, requests: Iterable[bytes]) -> None:
        """Note the coming request lines, to send each as soon as the one before it is answered.

        An empty request stands for one that cannot be sent ahead.
        """
        self._following = islice(requests, 1, None)

    def generate(self, *key: int) -> Any:
        return self._content("world", _chunk_line(key))

    def value(self) -> Any:
        return self._content("function", b"value\n")

    def state(self) -> Any:
        return self._content("simulation", STATE)

    def state_reply(self) -> ProgramReply:
        return self._ask("simulation", STATE)

    def step(self, events: object = ()) -> None:
        """Advance one tick. `events` is the list of the tick's events, or a single event."""
        for request in self.tick_requests:
            self._advance(request, events)
            events = ()

    @cached_property
    def tick_requests(self) -> list[bytes]:
        """Return the request lines that advance the program by one tick, without input events."""
        return [_line("system", name) for name in self._system_names] or [b"step\n"]

    @cached_property
    def systems(self) -> list[System]:
        """Return (name, function) for each named part of the program's tick, if it has any."""

        def run(place: int, events: object = ()) -> None:
            self._advance(self.tick_requests[place], () if place else events)

        return [(name, partial(run, place)) for place, name in enumerate(self._system_names)]

    @cached_property
    def _system_names(self) -> list[str]:
        if SYSTEMS not in self._program.greeting:
            return []
        names = self._content("simulation", b"systems\n")
        if not (names and type(names) is list and all(type(n) is str and n for n in names)):
            shown = repr(names)[:80]
            raise Aborted(f"the program must answer `systems` with a list of names, not {shown}")
        return names

    def _advance(self, request: bytes, events: object) -> None:
        self._ask("simulation", request if is_empty(events) else _event_lines(events) + request)

    def snapshot(self) -> ProgramReply:
        return self._ask("simulation", b"save\n")

    def restore(self, snapshot: ProgramReply) -> None:
        text, raw = snapshot
        self._ask("simulation", b"load %d %d\n%b%b" % (len(text), len(raw), text, raw))

    def end(self, *, at_once: bool) -> None:
        if self._program.lends and self._program.reseeds and self._idle and not at_once:
            self._all.remove(process := self._idle.pop())
            self._program.lent.append(process)
        with real_files(), ExitStack() as stack:
            for process in self._all:
                stack.callback(
                    process.kill if at_once or process not in self._idle else process.finish
                )

    def _start(self) -> Process:
        program = self._program
        with real_files():
            process = (
                program.lent.pop()
                if program.lent
                else Process(program.argv, program.cwd, program.env, program.timeout)
            )
        self._all.append(process)
        try:
            program.greeting.update(words := process.greet(self._seed_line))
            self.kinds = [word for word in words if word in KINDS]
            with real_files():
                program.executables.update(program.executables or process.executables())
        except BaseException:
            process.kill()
            raise
        return process

    def _content(self, kind: str, lines: bytes) -> Any:
        """Send the request `lines`, and return its decoded reply.

        Raise Aborted unless the program serves `kind`: "world", "simulation" or "function".
        """
        process = self._take_process(kind)
        try:
            content = decode(*process.ask(lines, next(self._following, b"")))
        except ValueError as error:
            process.fail(f"gave a reply that cannot be read: {error}")
        self._idle.append(process)
        return content

    def _ask(self, kind: str, lines: bytes) -> ProgramReply:
        process = self._take_process(kind)
        reply = process.ask(lines, next(self._following, b""))
        self._idle.append(process)
        return reply

    def _take_process(self, kind: str) -> Process:
        if kind not in self.kinds:
            raise Aborted(f"the program serves a {' or a '.join(self.kinds)}, not a {kind}")
        try:
            return self._idle.pop()
        except IndexError:
            return self._start()


def program(
    argv: Sequence[Text],
    *,
    cwd: Text | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 60,
    build: Sequence[Text] | None = None,
) -> Program:
    """Return a `make` that runs a generator or simulation written in any language.

    `argv` is the command as a list; no shell reads it. It runs in the folder `cwd`, and `env` is
    added to its environment.
    `timeout` is the seconds that the program may take to start, and for each reply.
    `build` is a command that builds the program, such as `["cargo", "build"]`. It runs in `cwd`,
    without `env`, before the first start: once in the working tree, and once in each copy of it.
    """
    command = _command("argv", argv, '["node", "world.js"]')
    builder = None if build is None else _command("build", build, '["cargo", "build"]')
    env = {} if env is None else env
    if not isinstance(env, Mapping) or not all(isinstance(t, str) for p in env.items() for t in p):
        raise TypeError("env must map names to text")
    if isinstance(timeout, bool) or not isinstance(timeout, int | float):
        raise TypeError(f"timeout must be a number of seconds, not {timeout!r}")
    if not 0 < timeout < math.inf:
        raise ValueError(f"timeout must be above 0 and finite, not {timeout!r}")
    folder = None if cwd is None else os.path.abspath(cwd)
    return Program(command, folder, dict(env), timeout, builder)


def _command(name: str, words: Sequence[Text], example: str) -> tuple[str, ...]:
    if isinstance(words, str | bytes) or not isinstance(words, Sequence):
        raise TypeError(f"{name} must be a list such as {example}, not {words!r}")
    if not all(isinstance(word, str | os.PathLike) for word in words):
        raise TypeError(f"{name} must hold only text and paths, not {words!r}")
    if not words or not os.fspath(words[0]):
        raise ValueError(f"{name} is empty; it must begin with the program")
    return tuple(os.fspath(word) for word in words)


def runtime_of(executables: Iterable[Path]) -> str:
    """Return "jvm", "node" or "native", from all the executables that a program was seen to run."""
    names = {each.stem.lower() for each in executables}
    if "java" in names:
        return "jvm"
    return "node" if names & {"node", "nodejs"} else "native"


def is_empty(events: object) -> bool:
    return type(events) in (tuple, list) and not events


def _event_lines(events: object) -> bytes:
    listed = events if isinstance(events, list | tuple) else [events]
    texts = (e if isinstance(e, str) else json.dumps(e, default=_plain) for e in listed)
    return b"".join(_line("event", text) for text in texts)


def _line(word: str, text: str) -> bytes:
    if "\n" in text or "\r" in text:
        raise Aborted(f"the {word} {text[:60]!r} has a line break, so no program can be sent it")
    return f"{word} {text}\n".encode()


def _chunk_line(key: Key) -> bytes:
    return _line("chunk", " ".join(map(str, key)))


def _plain(event: Any) -> Any:
    if not hasattr(event, "tolist"):  # As numpy's arrays and numbers have.
        raise Aborted(f"an event for a program must be text or JSON, not a {type(event).__name__}")
    return event.tolist()
