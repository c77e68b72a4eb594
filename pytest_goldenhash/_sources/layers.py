"""Splits what a generator returns into named layers, such as blocks and biomes, and hashes them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from blake3 import blake3

from .._baseline.chunks import MAX_LAYERS, layer_tokens
from .._baseline.states import word
from .._hashing.encode import encode, same_digest
from .._hashing.floats import tolerant
from .._hashing.fold import Fold
from .._hashing.rules import Rules, Seen
from .._hashing.stream.iris import iris_digest
from .._hashing.stream.keyed import Keyed, keyed_digest
from .._hashing.stream.wire import Record
from .._hashing.values.attributes import attributes
from .._hashing.values.chunk import Chunk, chunk_layers
from .._hashing.values.editions import refuse_a_path
from .._hashing.values.extras import own_attributes, with_extras
from .._hashing.values.reduce import has_counted_attributes
from .._hashing.values.registry import declared_content
from .aborting import Aborted
from .source import SINGLE, Layout

Layers = Mapping[str, tuple[Any, Rules]]  # By name: the content, and the rules for it.


def split(output: object, rules: Rules, seen: Seen, stacked: bool = False) -> tuple[Layout, Layers]:
    """Split a generator's output for one chunk into named layers, and return (layout, layers).

    `stacked` says that chunks lie above each other, so that each has a `min_y` of its own. `seen`
    collects notes, such as which exclusions matched.
    """
    if output is None:
        raise Aborted("the generator returned None; is a `return` missing?")
    refuse_a_path(output, rules, seen)
    if declared_content(type(output)) is None:
        if isinstance(output, Chunk) and len(found := chunk_layers(output)) + stacked <= MAX_LAYERS:
            if stacked:
                found["min_y"] = output.min_y
            layers = _chunk_layers(output, found, rules, seen)
            size, min_y = found["blocks"].ids.shape, 0 if stacked else output.min_y
            return Layout(tuple(layers), size, min_y), layers
        if isinstance(output, Mapping) and (found := _named_layers(output, rules, seen)):
            if not (layers := _kept(found, rules, seen)):
                raise Aborted("exclude leaves out every layer")
            return Layout(tuple(layers)), layers
    return Layout((SINGLE,)), {SINGLE: (output, rules)}


def _chunk_layers(chunk: Chunk, found: dict[str, Any], rules: Rules, seen: Seen) -> Layers:
    """Return the layers to hash for a `Chunk`, by name, each with its hashing rules.

    They are the chunk's parts in `found` and a subclass's cached properties, less those excluded.
    The rules of older baselines also leave out the cached properties and `optional_layers`.
    """
    always = ("blocks", "biomes", "min_y")
    if type(chunk) is Chunk:
        return _kept(found, rules, seen, always)
    cached = {n: part for n, part in own_attributes(chunk).items() if n not in (*found, *always)}
    layers = _kept(found | _as_layers(cached), rules, seen, always)
    newer = layers.keys() & {*cached, *getattr(chunk, "optional_layers", ())}
    seen.tightened |= newer
    return {name: layer for name, layer in layers.items() if not (rules.older and name in newer)}


def _kept(found: Mapping[str, Any], rules: Rules, seen: Seen, always: Sequence[str] = ()) -> Layers:
    """Pair each layer in `found` with its hashing rules, and drop those that `exclude` matches.

    Layers named in `always` are never dropped. `seen` notes which exclusions matched.
    """
    if not rules.exclude:
        return {name: (layer, rules) for name, layer in found.items()}
    layers = {}
    for name, layer in found.items():
        plain = name.removeprefix(".")
        if name not in always and (matching := rules.exclude.matching(plain, layer)):
            seen.excluded.update(matching)
        else:
            layers[name] = layer, replace(rules, exclude=rules.exclude.below(plain))
    return layers


def _named_layers(output: Mapping[Any, Any], rules: Rules, seen: Seen) -> dict[str, Any]:
    """Return a mapping's items by key and its attributes by `.name`, to hash each as a layer.

    The result is empty if there are too many, or if a key is not a short string. `rules` says
    whether an older format's omissions apply, and `seen` notes a type for which they matter.
    """
    if len(output) > MAX_LAYERS or not all(
        isinstance(n, str) and 0 < len(n) <= 200 for n in output
    ):
        return {}
    items = {str.__str__(name): output[name] for name in sorted(output)}
    if type(output) is dict or not items:
        return items
    found = attributes(output) if has_counted_attributes(output) else {}
    beside = {f".{n}": item for n, item in sorted(found.items()) if not _repeats(n, item, items)}
    if newer := _newer_parts(output, found, items):
        seen.tightened.add(type(output).__name__)
        if not rules.older:
            beside |= newer
    fits = len(items) + len(beside) == len(items | beside) <= MAX_LAYERS
    return items | beside if fits else {}


def _newer_parts(output: Any, counted: Mapping[str, Any], items: Mapping[str, Any]) -> Any:
    """Return, as layers by name, what only newer baseline formats hash of the mapping `output`.

    That may be further attributes, or the order of its keys. Its `items` and the attributes in
    `counted` are hashed by every format, and are left out.
    """
    whole: Any = with_extras(output, dict(output.items()), same_digest)
    fields: Any = dict(whole.fields) if isinstance(whole, Record) else {"#items": whole}
    parts = {key: part for key, part in fields.pop("#items").items() if key not in items}
    lacking = (pair for pair in fields.items() if pair[0] not in counted)
    parts |= {f".{name}": part for name, part in lacking if not _repeats(name, part, items)}
    return _as_layers(parts)


def _as_layers(parts: Mapping[str, Any]) -> dict[str, Any]:
    """Return `parts` sorted by name, with each callable value wrapped in a list.

    A layer that is a bare function would be refused as the user's mistake.
    """
    return {name: [part] if callable(part) else part for name, part in sorted(parts.items())}


def _repeats(name: str, attribute: object, items: Mapping[str, Any]) -> bool:
    """Tell whether a mapping's attribute `name` only repeats the mapping's own `items`.

    It does if it is the very object `items[name]`, or a dict of all the same objects.
    """
    if type(attribute) is dict and attribute.keys() == items.keys():
        return all(attribute[key] is item for key, item in items.items())
    return name in items and items[name] is attribute


def folded(layers: Layers, fold: Fold) -> Layers:
    """Return the layers with their names of blocks or biomes renamed as the user's `fold=` says.

    Raise Aborted if no layer holds such names.
    """
    found = {name: fold.layer(layer) for name, (layer, _) in layers.items()}
    if not any(found.values()):
        raise Aborted("fold needs a layer of names: a Chunk, a Keyed or an array of text")
    return {name: (found[name] or layer, rules) for name, (layer, rules) in layers.items()}


def layers_row(layers: Layers, format: str, seen: Seen | None = None) -> str:
    """Return the digest of each layer (a named part of a chunk), joined by spaces.

    `format` is "native" or "iris". `seen` collects notes on what hashing met.
    """
    digests = []
    for name, (layer, rules) in layers.items():
        if format != "iris" and type(layer) is not Keyed:
            digests.append(blake3(encode(layer, rules, name, seen=seen).data).hexdigest())
            continue
        try:
            digests.append(iris_digest(layer) if format == "iris" else keyed_digest(layer))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}: {error}") from None
    return " ".join(digests)


def tolerant_row(layers: Layers, known: Sequence[str], seen: Seen, *, clear: bool) -> str:
    """Return a chunk's baseline line under a float tolerance: layer digests, then bucket edges.

    Each float is hashed as the number of the interval (bucket) that it falls in, and the edges say
    where the buckets begin. A layer keeps the digest and edges of a recorded line in `known` if
    those edges reproduce that digest; with `clear`, only if no value lies near an edge.
    """
    recorded, found = [layer_tokens(row) for row in known], []
    for index, (name, (layer, rules)) in enumerate(layers.items()):
        assert rules.tolerance is not None
        bounds = rules.tolerance.bounds(name)
        may_have_columns = bool(rules.tolerance.names - layers.keys())
        seen.tolerated.add(name)
        head, parts = b"", list[tuple[str, tolerant.Part]]()
        if type(layer) is not Keyed and (bounds or may_have_columns):
            head, parts = tolerant.fields(layer, rules, name, seen, tolerant.Layer(name, layers))
        if type(layer) is Keyed or not (bounds or any(part.floats for _, part in parts)):
            if bounds and not bounds.absolute.is_plain:
                seen.tightened.add("atol")
            found.append((layers_row({name: (layer, rules)}, "native", seen), ""))
            continue
        whole = tolerant.joined([tolerant.Part(head), *(part for _, part in parts)])
        tokens = (tokens[index] for tokens in recorded if index < len(tokens))
        found.append(whole.digest(tokens, clear=clear))
    digests, edges = zip(*found, strict=True)
    return " ".join(digests) + (f" ~{','.join(edges)}" if any(edges) else "")


def require_iris(layout: Layout) -> None:
    if layout.size is None:
        raise Aborted("the Iris format holds only blocks and biomes: return a Chunk")
    if len(layout.layers) > 2:
        raise Aborted(f"the Iris format holds only blocks and biomes, not {layout.layers[2]}")
    if (layout.size[0], layout.size[2]) != (16, 16):
        raise Aborted(f"the Iris format needs chunks of 16 by 16 blocks, not {layout.size}")


def layout_identity(layout: Layout) -> dict[str, str]:
    """Return the entries of a baseline's header that record the layers and the height."""
    found = {"layers": " ".join(map(word, layout.layers))} if layout.layers else {}
    if layout.size is not None and layout.min_y is not None:
        found["height"] = f"{layout.min_y},{layout.min_y + layout.size[1]}"
    return found


def describe_layout(layout: Layout) -> str:
    if layout.size is None:
        return f"the layers {', '.join(layout.layers)}"
    others = "".join(f", and {name}" for name in layout.layers[2:])
    return f"blocks of the shape {layout.size} from y={layout.min_y}{others}"
