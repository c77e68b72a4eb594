"""Reads content from the store. Content counts only if it hashes to the baseline's own digest."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from .._baseline.extent import Key
from .._baseline.model import Baseline
from .._baseline.store import Store
from .._changes.unfold import unpacked
from .._hashing.packing import digest_of
from .._sources.source import Source
from .._sources.world import World


def stored_content(
    source: Source, store: Store | None, baseline: Baseline, keys: Sequence[Key]
) -> dict[Key, bytes]:
    if store is None or not keys:
        return {}
    found = store.get(baseline.combined, keys)
    if len(sound := genuine(source, baseline, found)) < len(found):
        store.discard(baseline.combined)
    return sound


def genuine(source: Source, baseline: Baseline, contents: Mapping[Key, bytes]) -> dict[Key, bytes]:
    # Such a row begins with the digest of the very stream that was packed.
    is_direct, sound = not isinstance(source, World) and "atol" not in baseline.identity, {}
    for key, packed in contents.items():
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            if is_direct:
                is_sound = digest_of(packed) == baseline[key][:64]
            else:
                is_sound = source.gives_row(unpacked(packed), baseline, key)
            if is_sound:
                sound[key] = packed
    return sound
