"""Reads content from the store. Content counts only if it hashes to the baseline's own digest."""

from collections.abc import Sequence

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._baseline.store import Store
from .._changes.unfold import unpacked
from .._sources.source import Source


def stored_content(
    source: Source, store: Store | None, baseline: Baseline, keys: Sequence[Key]
) -> dict[Key, bytes]:
    if store is None or not keys:
        return {}
    found = store.get(baseline.combined, keys)
    sound = {key: data for key, data in found.items() if is_genuine(source, baseline, key, data)}
    if len(sound) < len(found):
        store.discard(baseline.combined)
    return sound


def is_genuine(source: Source, baseline: Baseline, key: Key, packed: bytes) -> bool:
    try:
        return source.gives_row(unpacked(packed), baseline, key)
    except (ValueError, TypeError, LookupError, AttributeError):
        return False
