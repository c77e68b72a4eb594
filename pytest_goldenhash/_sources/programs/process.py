"""Runs one external program: talks to it over pipes, enforces its time limit, and ends it."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import IO, Any, NoReturn, cast

from ..._system.processes import Supervised
from ..aborting import Aborted
from .replies import ProgramReply
from .waiting import awaits_a_request

VERSION = 1
KINDS = ("world", "simulation", "function")
# A greeting may also offer to take a second seed, to run systems one by one, and to save and load.
RESEED, SYSTEMS, SAVE = "reseed", "systems", "save"
MAX_JSON, MAX_RAW = 64 << 20, 1 << 30
_WORDS = "|".join([*KINDS, RESEED, SYSTEMS, SAVE]).encode()
_GREETING = re.compile(rb"goldenhash (\d{1,9})((?: (?:%b))+) *\r?\n" % _WORDS)
_HEADER = re.compile(rb"reply (\d{1,30}) (\d{1,30}) *\r?\n")
_LINE, _TAIL = 200, 3000  # Bytes: of a header, and of standard error in a report.
_GRACE, _POLL = 2.0, 0.1
# A reply is late after so many seconds. It is never coming if so many polls in a row then find the
# program waiting for a request.
_PROMPT, _SIGHTINGS = 1.0, 15
_PIPE = 1 << 20


def as_windows_needs(argv: Sequence[str], cwd: str | None, env: Mapping[str, str]) -> Sequence[str]:
    """Return `argv` with its executable looked up by the given `cwd`, PATH and PATHEXT.

    Windows itself would heed none of the three.
    """
    folders = [""] if os.path.dirname(argv[0]) else ["", *env.get("PATH", "").split(";")]
    endings = env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
    endings = [""] if argv[0].lower().endswith(tuple(filter(None, endings))) else endings
    paths = (Path(cwd or "", at.strip('"'), argv[0] + end) for at in folders for end in endings)
    if (found := next((path for path in paths if path.suffix and path.is_file()), None)) is None:
        return argv
    if found.suffix.lower() in (".bat", ".cmd") and (odd := {*"".join(argv[1:])} & {*'&|<>^%"\n'}):
        raise Aborted(
            f"{found.name} is a batch file, whose shell would act on {min(odd)!r} in argv"
        )
    return [str(found.absolute()), *argv[1:]]


@lru_cache(maxsize=64)
def _sizes(line: bytes) -> tuple[int, int] | None:
    """Return the lengths of the JSON and of the raw bytes, if the line is a reply's header."""
    header = _HEADER.fullmatch(line)
    return (int(header[1]), int(header[2])) if header else None


class Process:
    """Starts an external program, and exchanges requests and replies with it over pipes.

    A failure kills the program, and raises `Aborted` with the end of its standard error.
    """

    def __init__(
        self, argv: Sequence[str], cwd: str | None, env: Mapping[str, str], timeout: float
    ) -> None:
        self._timeout = timeout
        self._deadline: float | None = None
        self._stalled, self._sent_ahead = False, b""
        self._has_begun_reply = self._is_unflushed = False
        self._greeting: list[str] = []
        self._errors: deque[bytes] = deque(maxlen=200)
        self._ended = threading.Event()
        try:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            if sys.platform == "win32":
                env = {name.upper(): value for name, value in env.items()}
                argv = as_windows_needs(argv, cwd, {**os.environ, **env})
            self._supervised = Supervised(argv, {**os.environ, **env}, _GRACE, cwd=cwd, **pipes)
        except OSError as error:
            why = f"{error.filename or argv[0]}: {error.strerror}"
            raise Aborted(f"the program could not be started: {why}") from None
        self._child = self._supervised.process
        self._input = cast(IO[bytes], self._child.stdin)
        self._output = cast(IO[bytes], self._child.stdout)
        if sys.platform == "linux":  # So that a whole chunk fits.
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, _PIPE)
        self._threads = [
            threading.Thread(target=t, daemon=True) for t in (self._watch, self._listen)
        ]
        for thread in self._threads:
            thread.start()

    def greet(self, seed_line: bytes) -> list[str]:
        """Send the seed, and return what the program's first line offers, such as ["world"].

        That line, its greeting, is read only on the first call.
        """
        self._greeting = self._greeting or self._read_greeting()
        self._send(seed_line)
        self._deadline = None
        return self._greeting

    def executables(self) -> set[Path]:
        """Return the executables that the process and its descendants are running now."""
        import psutil  # It loads slowly, and every child loads this module.

        found = set()
        with suppress(psutil.Error):
            for each in [top := psutil.Process(self._child.pid), *top.children(recursive=True)]:
                with suppress(psutil.Error):
                    found.add(Path(each.exe()))
        return found - {Path()}

    def _read_greeting(self) -> list[str]:
        line = self._header(b"")
        if not (greeting := _GREETING.fullmatch(line)):
            self._unexpected(line, f"its greeting, such as `goldenhash {VERSION} world`")
        if int(greeting[1]) != VERSION:
            self.fail(f"speaks version {int(greeting[1])} of the protocol, and we speak {VERSION}")
        words = greeting[2].decode().split()
        if set(words).isdisjoint(KINDS):
            self.fail(f"names no kind of check in its greeting; add one of {', '.join(KINDS)}")
        return words

    def ask(self, lines: bytes, following: bytes = b"") -> ProgramReply:
        """Send the request `lines`, and return its reply.

        The `following` request, if any, is sent as soon as that reply is read, so that the program
        works while the reply is hashed. The next call must then ask for that request.
        """
        if self._sent_ahead not in (b"", lines):
            self.fail(f"was asked for {lines!r} while it owed a reply to {self._sent_ahead!r}")
        line = self._header(b"" if self._sent_ahead else lines)
        text_size, raw_size = _sizes(line) or self._unexpected(line, "a `reply` line")
        if text_size > MAX_JSON or raw_size > MAX_RAW:
            self.fail(
                f"announced {text_size:,} bytes of JSON and {raw_size:,} raw bytes; "
                f"the limits are {MAX_JSON >> 20} MiB and {MAX_RAW >> 20:,} MiB"
            )
        self._has_begun_reply = True
        text, raw = self._output.read(text_size), self._output.read(raw_size)
        self._has_begun_reply = False
        if len(text) != text_size or len(raw) != raw_size:
            self._gone(" in the middle of its reply")
        self._deadline, self._sent_ahead = None, following
        if following:
            self._send(following)
        return ProgramReply(text, raw)

    def finish(self) -> None:
        """Close the program's input and wait for its exit. If it lingers, kill it without error.

        Raise Aborted if it writes anything more, or exits with a failure.
        """
        if self._ended.is_set():
            return
        try:
            if self._sent_ahead:  # The scan has stopped early.
                self.ask(self._sent_ahead)
            self._deadline = monotonic() + _GRACE
            self._supervised.close_input()
            if extra := self._output.readline(_LINE):
                self._unexpected(extra, "nothing more")
            if self._child.wait() and not self._stalled:
                self._gone(" after its last reply")
        finally:
            self.kill()

    def kill(self) -> None:
        """End the program and its child processes, without waiting for a reply."""
        if not self._ended.is_set():
            self._ended.set()
            self._supervised.end()
            for thread in self._threads:
                thread.join(_GRACE)
            self._output.close()

    def _header(self, lines: bytes) -> bytes:
        """Send the request `lines`, if any, start the time limit, and return one line of output."""
        self._deadline = monotonic() + self._timeout
        if lines:
            self._send(lines)
        return self._output.readline(_LINE) or self._gone("")

    def _send(self, lines: bytes) -> None:
        try:
            self._input.write(lines)
            self._input.flush()
        except OSError:  # It has exited, which the next reading will show.
            return

    def _gone(self, when: str) -> NoReturn:
        """Kill the program, and raise Aborted with the reason why its output has ended.

        `when` goes into the message. It is empty, or a phrase such as " after its last reply".
        """
        self._supervised.has_ended(_GRACE)
        if self._is_unflushed:
            self.fail(
                f"is waiting for a request{when or ', but has not answered'}; flush standard "
                "output after the greeting and after each reply, and count its lengths in bytes"
            )
        if self._stalled:
            self.fail(f"stalled{when}, past its timeout of {self._timeout:g} s; does it flush?")
        if (code := self._child.returncode) is None:
            self.fail(f"closed its standard output{when}")
        name = next((known.name for known in signal.Signals if known == -code), None)
        self.fail(f"was killed by {name}{when}" if name else f"exited with status {code}{when}")

    def _unexpected(self, line: bytes, wanted: str) -> NoReturn:
        shown = repr(line[:80].rstrip())[1:]
        self.fail(f"wrote {shown} where {wanted} was due; send logs to standard error")

    def fail(self, what: str) -> NoReturn:
        """Kill the program, and raise Aborted with the message "the program <what>"."""
        self.kill()
        tail = b"".join(self._errors)[-_TAIL:].decode(errors="replace").strip().splitlines()[-20:]
        details = "\n".join(["the end of its standard error:", *tail]) if tail else ""
        raise Aborted(f"the program {what}", details)

    def _listen(self) -> None:
        with cast(Any, self._child.stderr) as errors:
            while data := errors.read1(_TAIL):
                self._errors.append(data)

    def _watch(self) -> None:
        """Poll until the program stalls or exits, then end its process tree to free the pipes."""
        deadline, sightings = None, 0
        while not self._ended.wait(_POLL):
            earlier, deadline = deadline, self._deadline  # Each request has its own.
            sightings = sightings + 1 if deadline == earlier and self._is_idle(deadline) else 0
            self._is_unflushed = sightings >= _SIGHTINGS
            self._stalled = self._is_unflushed or (deadline is not None and monotonic() > deadline)
            if self._stalled or self._child.poll() is not None:
                self._supervised.terminate()
                break

    def _is_idle(self, deadline: float | None) -> bool:
        """Tell whether the program is blocked reading its input, though it owes a late reply.

        `deadline` is the `time.monotonic()` at which the request times out, or None if none is
        open.
        """
        is_late = deadline is not None and monotonic() > deadline - self._timeout + _PROMPT
        return is_late and awaits_a_request(self._child.pid, has_begun_reply=self._has_begun_reply)
