"""Finds the code that runs in a check, and what the audit says of it."""

import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from types import CodeType, FrameType

from ..._baseline.extent import Key
from ..._remark import Remark, remark
from ..._runtimes.pins import frames
from ..._sources.source import Aborted, Source, WrongWorld
from ..._system.fake_files import files_of_the_test
from .sites import name_line

_SECONDS = 0.3
_MOST_FILES, _MOST_BYTES, _MOST_FINDINGS = 40, 600_000, 4


def code_that_runs(source: Source, keys: Sequence[Key]) -> list[CodeType]:
    """Return what `make` and the first keys run. Pinning only that spares recompiling libraries."""
    ran: dict[int, CodeType] = {}

    def note(frame: FrameType, event: str, argument: object) -> None:
        ran[id(frame.f_code)] = frame.f_code

    earlier = sys.getprofile()
    if not (earlier is None or callable(earlier)):  # A native profiler could not be put back.
        return []
    with suppress(Aborted, WrongWorld), files_of_the_test():
        sys.setprofile(note)
        try:
            with source.serial().open() as instance, closing(instance.produce(keys)) as outputs:
                until = time.monotonic() + _SECONDS
                for done, _ in enumerate(outputs):
                    if done and time.monotonic() > until:
                        break
        finally:
            sys.setprofile(earlier)
    # Other parts of the standard library are pinned only at the utmost: every test runs them.
    roles = frames.Role.WATCHED, frames.Role.MACHINERY
    return [code for code in ran.values() if frames.role(code.co_filename) in roles]


def worth_preloading(
    imported: Collection[str], ran: Collection[str], *, even_ran: bool
) -> list[str]:
    """Return the installed modules that the test imports as it goes, or perhaps runs."""
    modules = _installed_modules()
    return [name for name, file in modules if (even_ran if file in ran else name in imported)]


def _installed_modules() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and frames.is_watched(file) and not frames.is_own(file):
            yield name, file


def hazards(ran: Sequence[CodeType], root: Path) -> list[Remark]:
    """Return the most severe findings in these functions, the user's own first."""
    from ..._audit.run import audit_paths

    lines = {(code.co_filename, line) for code in ran for *_, line in code.co_lines()}
    files = {file for file, _ in lines}
    watched = [f for f in files if frames.is_watched(f) and Path(f).is_file()]
    chosen, room = [], _MOST_BYTES
    for file in sorted(watched, key=lambda file: (not frames.is_own(file), file))[:_MOST_FILES]:
        if (room := room - Path(file).stat().st_size) > 0:
            chosen.append(Path(file))
    findings = {(str(Path(f.path).absolute()), f.line): f for f in audit_paths(chosen).findings}
    # Floats differ between machines, not between two runs on one.
    found = [
        at for at, f in findings.items() if at in lines and f.rule.category != "floating-point"
    ]
    found.sort(key=lambda at: (not frames.is_own(at[0]), findings[at].severity != "critical"))
    return [
        remark("hazard", line=name_line(at, root), rule=each.rule.name, message=each.message)
        for at, each in [(at, findings[at]) for at in found[:_MOST_FINDINGS]]
    ]
