"""Detects a saved Minecraft world that is older than the generator's data files (its pack)."""

from contextlib import suppress
from pathlib import Path

from .._baseline.baseline import Baseline
from .._baseline.provenance import pack_digest, pack_files
from .._remark import Remark, remark
from .._sources.aborting import Aborted
from .._sources.saved import SavedWorld
from .._system.fake_files import files_of_the_test


def stale_world(world: object, pack: Path, old: Baseline) -> list[Remark]:
    """Return a list with one warning if a saved world is out of date, or else an empty list.

    It is if the generator's data files in `pack` differ from those that baseline `old` records, and
    were edited after the world was saved.
    """
    if not isinstance(world, SavedWorld):
        return []
    with files_of_the_test(), suppress(Aborted, OSError, ValueError):
        edited = max(file.stat().st_mtime for file in pack_files(pack))
        if world.saved_at() < edited and old.provenance.get("pack") != pack_digest(pack):
            return [remark("stale world")]
    return []
