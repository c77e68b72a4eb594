"""What a generator returns, as named layers and their digests."""

from collections.abc import Mapping
from typing import Any

from blake3 import blake3

from .._baseline.reading import MAX_LAYERS
from .._baseline.states import word
from .._hashing.chunk import Chunk, chunk_layers
from .._hashing.encode import encode
from .._hashing.iris import iris_digest
from .._hashing.keyed import Keyed, keyed_digest
from .source import Aborted, Layout

SINGLE = "value"


def split(output: object) -> tuple[Layout, Mapping[str, Any]]:
    if isinstance(output, Chunk):
        layers = chunk_layers(output)
        return Layout(("blocks", "biomes"), layers["blocks"].ids.shape, output.min_y), layers
    if output is None:
        raise Aborted("the generator returned None; is a `return` missing?")
    if (
        isinstance(output, Mapping)
        and not hasattr(output, "__goldenhash__")
        and 0 < len(output) <= MAX_LAYERS
        and all(isinstance(name, str) and 0 < len(name) <= 200 for name in output)
    ):
        named = {str.__str__(name): output[name] for name in sorted(output)}
        return Layout(tuple(named)), named
    return Layout((SINGLE,)), {SINGLE: output}


def layers_row(layers: Mapping[str, Any], format: str, decimals: int | None) -> str:
    digests = []
    for name, layer in layers.items():
        if format != "iris" and type(layer) is not Keyed:
            digests.append(blake3(encode(layer, decimals, name)).hexdigest())
            continue
        try:
            digests.append(iris_digest(layer) if format == "iris" else keyed_digest(layer))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}: {error}") from None
    return " ".join(digests)


def require_iris(layout: Layout) -> None:
    if layout.size is None:
        raise Aborted("the Iris format holds only blocks and biomes: return a Chunk")
    if (layout.size[0], layout.size[2]) != (16, 16):
        raise Aborted(f"the Iris format needs chunks of 16 by 16 blocks, not {layout.size}")


def layout_identity(layout: Layout) -> dict[str, str]:
    found = {"layers": " ".join(map(word, layout.layers))}
    if layout.size is not None and layout.min_y is not None:
        found["height"] = f"{layout.min_y},{layout.min_y + layout.size[1]}"
    return found


def describe_layout(layout: Layout) -> str:
    if layout.size is None:
        return f"the layers {', '.join(layout.layers)}"
    return f"blocks of the shape {layout.size} from y={layout.min_y}"
