"""What a generator returns, as named layers and their digests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from blake3 import blake3

from .._baseline.chunks import MAX_LAYERS, layer_tokens
from .._baseline.states import word
from .._hashing.encode import encode, left_out
from .._hashing.floats import tolerant
from .._hashing.fold import Fold
from .._hashing.rules import Rules, Seen, Tolerance
from .._hashing.stream.iris import iris_digest
from .._hashing.stream.keyed import Keyed, keyed_digest
from .._hashing.values.attributes import attributes
from .._hashing.values.chunk import Chunk, chunk_layers
from .._hashing.values.reduce import has_counted_attributes, reduce
from .._hashing.values.registry import declared_content
from .source import SINGLE, Aborted, Layout

Layers = Mapping[str, tuple[Any, Rules]]  # By name: the content, and the rules for it.


def split(output: object, rules: Rules, seen: Seen, stacked: bool = False) -> tuple[Layout, Layers]:
    """`stacked` says that chunks lie above each other, so that each has a `min_y` of its own."""
    if output is None:
        raise Aborted("the generator returned None; is a `return` missing?")
    if declared_content(type(output)) is None:
        if isinstance(output, Chunk) and len(found := chunk_layers(output)) + stacked <= MAX_LAYERS:
            found |= {"min_y": output.min_y} if stacked else {}
            layers = _kept(found, rules, seen, always=("blocks", "biomes", "min_y"))
            size, min_y = found["blocks"].ids.shape, 0 if stacked else output.min_y
            return Layout(tuple(layers), size, min_y), layers
        if isinstance(output, Mapping) and (found := _named_layers(output, seen)):
            if not (layers := _kept(found, rules, seen)):
                raise Aborted("exclude leaves out every layer")
            return Layout(tuple(layers)), layers
    return Layout((SINGLE,)), {SINGLE: (output, rules)}


def _kept(found: Mapping[str, Any], rules: Rules, seen: Seen, always: Sequence[str] = ()) -> Layers:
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


def _named_layers(output: Mapping[Any, Any], seen: Seen) -> dict[str, Any]:
    """Its items, and as `.name` each attribute that counts. Empty if they are no fit layers."""
    if len(output) > MAX_LAYERS or not all(
        isinstance(n, str) and 0 < len(n) <= 200 for n in output
    ):
        return {}
    items = {str.__str__(name): output[name] for name in sorted(output)}
    extras: dict[str, Any] = {}
    counted = type(output) is not dict and has_counted_attributes(output)
    if counted and items:
        found = sorted(attributes(output).items())
        extras = {f".{name}": item for name, item in found if not _repeats(name, item, items)}
    if len(items | extras) < len(items) + len(extras) or len(items | extras) > MAX_LAYERS:
        return {}
    if seen.warns and type(output) is not dict:
        seen.omitted.update(left_out(output, reduce(output) if counted else items))
    return items | extras


def _repeats(name: str, attribute: object, items: Mapping[str, Any]) -> bool:
    """Whether an attribute is only another way to an item, or the place where all are kept."""
    if type(attribute) is dict and attribute.keys() == items.keys():
        return all(attribute[key] is item for key, item in items.items())
    return name in items and items[name] is attribute


def folded(layers: Layers, fold: Fold) -> Layers:
    found = {name: fold.layer(layer) for name, (layer, _) in layers.items()}
    if not any(found.values()):
        raise Aborted("fold needs a layer of names: a Chunk, a Keyed or an array of text")
    return {name: (found[name] or layer, rules) for name, (layer, rules) in layers.items()}


def layers_row(layers: Layers, format: str, seen: Seen | None = None) -> str:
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
    """A layer keeps its digest and edges from one of the `known` rows if it can."""
    recorded, found = [layer_tokens(row) for row in known], []
    for index, (name, (layer, rules)) in enumerate(layers.items()):
        atol = rules.atol.for_part(name) if rules.atol else None
        seen.tolerated.update([name] if atol else [])
        if atol is None or type(layer) is Keyed:
            found.append((layers_row({name: (layer, rules)}, "native", seen), ""))
            continue
        inner = Seen(seen.warns, seen.omitted, seen.excluded)
        head, parts = tolerant.fields(layer, replace(rules, atol=Tolerance(atol)), name, inner)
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
    found = {"layers": " ".join(map(word, layout.layers))} if layout.layers else {}
    if layout.size is not None and layout.min_y is not None:
        found["height"] = f"{layout.min_y},{layout.min_y + layout.size[1]}"
    return found


def describe_layout(layout: Layout) -> str:
    if layout.size is None:
        return f"the layers {', '.join(layout.layers)}"
    others = "".join(f", and {name}" for name in layout.layers[2:])
    return f"blocks of the shape {layout.size} from y={layout.min_y}{others}"
