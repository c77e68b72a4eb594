"""Which files run in a check, and what the audit finds in them."""

import sys
import time
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from types import FrameType

from .._baseline.extent import Key
from .._sources.source import Aborted, Source, WrongWorld
from .._system.fake_files import files_of_the_test
from .pins import frames
from .site_names import name_line

_SECONDS = 0.3
_MOST_FILES, _MOST_BYTES, _MOST_FINDINGS = 40, 600_000, 4


def files_that_run(source: Source, keys: Sequence[Key]) -> set[str]:
    """In `make` and the first keys. Pinning these alone spares recompiling whole libraries."""
    files: set[str] = set()

    def note(frame: FrameType, event: str, argument: object) -> None:
        files.add(frame.f_code.co_filename)

    earlier = sys.getprofile()
    if not (earlier is None or callable(earlier)):  # A profiler's, which could not be put back.
        return files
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
    return {f for f in files if frames.role(f) in (frames.Role.WATCHED, frames.Role.MACHINERY)}


def hazards(files: Collection[str], root: Path) -> list[str]:
    """The most severe findings, those in the user's own files first."""
    from .._audit.run import audit_paths

    watched = [f for f in files if frames.role(f) is frames.Role.WATCHED and Path(f).is_file()]
    chosen, room = [], _MOST_BYTES
    for file in sorted(watched, key=lambda file: (not frames.is_own(file), file))[:_MOST_FILES]:
        if (room := room - Path(file).stat().st_size) > 0:
            chosen.append(Path(file))
    found = sorted(
        audit_paths(chosen).findings,
        key=lambda f: (not frames.is_own(str(Path(f.path).absolute())), f.severity != "critical"),
    )
    return [
        f"{name_line((str(Path(f.path).absolute()), f.line), root)} {f.rule.name}: {f.message}"
        for f in found[:_MOST_FINDINGS]
    ]
