"""Compares output with a baseline that has other settings, such as another `atol` or `exclude`.

Their hashes have nothing in common. So the content of both sides is hashed anew under today's
settings, less what the old settings had left out, into two stand-ins that can be compared.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any
from urllib.parse import unquote

from .._baseline import naming
from .._baseline.baseline import Baseline, unescape
from .._baseline.comparison import compare, conflicts
from .._baseline.extent import Comparison, Key
from .._baseline.store import MAX_BASELINE
from .._changes.rebuild import with_same_digest
from .._changes.scene import Scene
from .._hashing.fold import Fold
from .._hashing.packing import unpack
from .._hashing.rules import Exclusion
from .._hashing.stream.keyed import Keyed
from .._hashing.stream.wire import Record
from .._remark import remark
from .._sources.edges import KnownRows
from .._sources.layers import layout_identity
from .._sources.source import Output, Source, always
from .change import Change, OldCode, explain_change
from .findings import Explanation
from .original import Original
from .stored import stored_content

_SECONDS = 30  # What is not compared by then is reported as such.


@dataclass(frozen=True, kw_only=True)
class Rebase(Change):
    """Today's output, prepared for comparison with a baseline captured with other settings.

    Its content is rounded as the old baseline's was, and `fold=` has not been applied to it.
    """

    old_keys: Mapping[Key, Key]  # Those that both sides have, by today's. A seed's may differ.
    # Today's hashes of those, if the old ones can be compared with them as they are.
    hashed: Sequence[Output] = ()

    def lacks_old_content(self) -> bool:
        wanted = [self.old_keys[key] for key in self.scanned.contents]
        return len(stored_content(self.source, self.original.store, self.old, wanted)) < len(wanted)


def rebase(change: Change) -> Rebase:
    """Rerun the user's code, and return output to compare with a baseline of other settings.

    Only the chunks or ticks that the old baseline has too are kept, up to about `MAX_BASELINE`
    bytes. Floats are rounded as they were for the old baseline.
    """
    source, old, scanned = change.source, change.old, change.scanned
    new, label = scanned.baseline, source.extent.label
    labelled = {old.extent.label(key): key for key in filter(old.has_content, old)}
    shared = {k: labelled[label(k)] for k in filter(new.has_content, new) if label(k) in labelled}
    decimals = int(old.identity["decimals"]) if "decimals" in old.identity else None
    rules = replace(source.rules, decimals=decimals, tolerance=old.tolerance)
    before = replace(source, rules=rules, fold=Fold()).held_to(old)
    if new.extent.cover:  # The old baseline's keys may stand for other seeds.
        before = before.choosing(new)
    contents, hashed, room = {}, [], MAX_BASELINE
    with before.open() as instance, closing(instance.produce(None, always)) as outputs:
        for output in outputs:
            if output.key in shared and output.content is not None:
                contents[output.key] = output.content
                hashed.append(output._replace(content=None))
                room -= len(output.content)
            if room < 0 or len(contents) == len(shared):
                break
    original = replace(change.original, scanned=scanned._replace(contents=contents))
    found = Rebase(original, change.comparison, change.remarks, old_keys=shared)
    return replace(found, hashed=hashed) if _hashes_compare(old, new, shared) else found


def _hashes_compare(old: Baseline, new: Baseline, old_keys: Mapping[Key, Key]) -> bool:
    """Tell whether two baselines give equal hashes for equal output of a chunk or seed.

    `old_keys` maps today's keys to those of `old`.
    """
    of_keys = [*old.extent.header(), *new.extent.header()]
    if old.format != new.format or conflicts(old, new.identity, of_keys):
        return False
    if "fold" in old.identity or not new.extent.any_order:  # `rebase` hashes without `fold`.
        return False
    # A tolerance's edges are looked up by key, and a seed may have another key today.
    return old.tolerance is None or all(now == was for now, was in old_keys.items())


def explain_rebase(change: Rebase, code: OldCode | None) -> tuple[Explanation, Scene | None]:
    if not change.old_keys:
        return Explanation(None, remarks=(*change.remarks, remark("nothing shared"))), None
    keys = {key: change.old_keys[key] for key in change.scanned.contents}
    wanted, why = list(keys.values()), remark("not stored")
    found = stored_content(change.source, change.original.store, change.old, wanted)
    if (lacking := [key for key in wanted if key not in found]) and code:
        if change.old.extent.header() != change.source.extent.header():
            ending = naming.ending(change.scanned.baseline.identity)
            stem = str(code.rerunner.target.check.relative).removesuffix(ending)
            rerunner = code.rerunner.of_baseline(stem + naming.ending(change.old.identity))
            code = code._replace(rerunner=rerunner)
        made, why = code.regenerate(change, lacking)
        found |= made
    deadline = monotonic() + _SECONDS
    pairs = [
        _rehashed(change, key, found[was])
        for key, was in keys.items()
        if was in found and monotonic() < deadline
    ]
    today = change.scanned.baseline
    total = len(change.old) if today.extent.cover else sum(map(today.has_content, today))
    if not pairs:
        remarks = (*change.remarks, why) if wanted else change.remarks
        if not change.hashed:
            return Explanation(None, remarks=remarks), None
        remarks += (remark("hashes compared", compared=len(change.hashed), total=total),)
        return Explanation(_of_hashes(change), remarks=remarks, is_rebased=True), None
    moved = _of_stand_ins(change, pairs)
    remarks = (*change.remarks, remark("rebased", compared=len(pairs), total=total))
    if moved.comparison.keys:
        explanation, scene = explain_change(replace(moved, remarks=remarks))
        return explanation._replace(is_rebased=True), scene
    is_whole = len(pairs) == len(change.old_keys)
    return Explanation(_ends(change) if is_whole else None, remarks=remarks, is_rebased=True), None


def _of_hashes(change: Rebase) -> Comparison:
    """Compare the old and new hashes of the chunks or seeds that both baselines have."""
    pairs = [(now._replace(row=change.old[change.old_keys[now.key]]), now) for now in change.hashed]
    return _of_stand_ins(change, pairs).comparison._replace(compared=len(pairs))


def _ends(change: Rebase) -> Comparison:
    """Compare only the ticks at which the old and the new simulation ended.

    If they ended together, the result lists no differing tick. Otherwise it lists the first that
    only one reached. Ticks beyond the smaller of the two `ticks=` settings do not count.
    """
    old, new = change.old, change.scanned.baseline
    was, now = old.extent.last_tick(old.rows), new.extent.last_tick(new.rows)
    if was is None or now is None:
        return Comparison([])
    most = min(int(old.identity["ticks"]), int(new.identity["ticks"]))
    was, now = min(most, was), min(most, now)
    return Comparison([]) if was == now else Comparison([(min(was, now) + 1,)], ends=(was, now))


def _rehashed(change: Rebase, key: Key, packed: bytes) -> tuple[Output, Output]:
    old, new = change.old.identity, change.scanned.baseline.identity
    was, now = (
        with_same_digest(unpack(p), lambda r: r) for p in (packed, change.scanned.contents[key])
    )
    source = replace(change.source, format="native", known=KnownRows())
    if source.has_layers:
        source, layers = replace(source, fold=Fold()), was.keys() & now.keys()
        was = {name: _renamed(was[name], new) for name in layers}
        now = {name: _renamed(_renamed(now[name], old), new) for name in layers}
    before = _excluding(source, new, old).output(key, was, always)
    return before, _excluding(source, old, new).knowing({key: before.row}).output(key, now, always)


def _of_stand_ins(change: Rebase, pairs: Sequence[tuple[Output, Output]]) -> Change:
    """Return the differences between `pairs` of old and new output, as an ordinary `Change`.

    Both sides of a pair were hashed under the same settings. They go into two temporary baselines,
    which agree at every chunk or tick for which there is no pair.
    """
    today, (first, _) = change.scanned.baseline, pairs[0]
    identity = {**today.identity, **layout_identity(first.layout)}

    def stand_in(outputs: Sequence[Output]) -> Baseline:
        rows, made = today.extent.blank_rows(first.layout.layers), {o.key: o.row for o in outputs}
        for key in today:
            rows[today.extent.slot(key)] = made.get(key, first.row)
        return Baseline("native", identity, {}, today.extent, rows)

    old, new = map(stand_in, zip(*pairs, strict=True))
    contents = {now.key: now.content for _, now in pairs if now.content}
    scanned = change.scanned._replace(baseline=new, contents=contents)
    known = {was.key: was.content for was, _ in pairs}
    return Change(Original(change.source, scanned, old), compare(old, new), known=known)


def _renamed(layer: Any, identity: Mapping[str, str]) -> Any:
    """Apply a baseline's `ignore` and `fold` settings, given in `identity`, to an array of names.

    Any other value is returned unchanged.
    """
    if type(layer) is not Keyed:
        return layer
    names, ignored = list(layer.palette), identity.get("ignore", "").split(",")
    if "ignore" in identity:
        for at, name in enumerate(names):
            block, _, listed = name.removesuffix("]").partition("[")
            kept = ",".join(pair for pair in listed.split(",") if pair.split("=")[0] not in ignored)
            names[at] = f"{block}[{kept}]" if kept else block
    for text in unescape(identity.get("fold", "")).split(";;"):
        pairs = (pair.partition("->")[::2] for pair in text.split(";") if pair)
        names = list(map(Fold(tuple((unquote(a), unquote(b)) for a, b in pairs)).name, names))
    return Keyed(layer.ids, names)


def _excluding(source: Source, other: Mapping[str, str], own: Mapping[str, str]) -> Source:
    """Return a copy of `source` that excludes from hashing what `other` does and `own` does not.

    `other` and `own` are the settings of two baselines, each with its `exclude` list.
    """
    theirs, ours = (
        set(re.findall(r'"(?:[^"\\]|\\.)*"|\S+', unescape(identity.get("exclude", ""))))
        for identity in (other, own)
    )
    entries = [json.loads(e) if e.startswith('"') else _ByName(e, (), {}) for e in theirs - ours]
    return replace(source, rules=replace(source.rules, exclude=Exclusion.of(entries)))


class _ByName(type):
    """A metaclass for stand-ins of excluded classes, which `isinstance` matches by class name.

    Stored output has only the names of classes.
    """

    def __instancecheck__(cls, value: object) -> bool:
        return cls.__name__ == (value.name if isinstance(value, Record) else type(value).__name__)
