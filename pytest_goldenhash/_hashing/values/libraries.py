"""Types whose content is not their attributes. Each is one entry, and none is imported for it."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from ..stream.wire import ObjectRecord, Record, record
from .attributes import attributes

_NETWORK_INTERNALS = ("graph", "_node", "_adj", "_succ", "_pred", "__networkx_cache__")


def library_content(kind: type) -> Callable[[Any], object] | None:
    for base in kind.__mro__:
        if found := _CONTENT.get((str(base.__module__).partition(".")[0], base.__name__)):
            return found
    return None


def _generator(value: object, state: object) -> Record:
    def sealed(part: object) -> object:  # So that `exclude` cannot match a key of the state.
        if isinstance(part, dict):
            return record("#state", **{name: sealed(item) for name, item in part.items()})
        return part

    added = {name: item for name, item in attributes(value).items() if name != "gauss_next"}
    return ObjectRecord(type(value).__name__, (*added.items(), ("#state", sealed(state))))


def _python_generator(value: Any) -> Record:
    import random

    if isinstance(value, random.SystemRandom):
        raise TypeError("a SystemRandom has no state")
    _, words, gauss = random.Random.getstate(value)
    return _generator(value, {"words": np.array(words, np.uint32), "gauss": gauss})


def _sparse(value: Any) -> Record:
    cells = value.tocoo(copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    at = np.array(getattr(cells, "coords", None) or (cells.row, cells.col))
    order = np.lexsort(at[::-1])
    return record("#sparse", shape=cells.shape, at=at.T[order], values=cells.data[order])


def _network(value: Any) -> Record:
    def ends(one: object, other: object, *key: object) -> object:
        pair = (one, other) if value.is_directed() else frozenset((one, other))
        return (pair, *key) if key else pair

    edges = value.edges(data=True, keys=True) if value.is_multigraph() else value.edges(data=True)
    fields = {n: item for n, item in attributes(value).items() if n not in _NETWORK_INTERNALS}
    fields |= {"graph": value.graph, "nodes": dict(value.nodes(data=True))}
    fields["edges"] = {ends(*edge): data for *edge, data in edges}
    return Record(type(value).__name__, tuple(fields.items()))


def _labelled(value: Any) -> Record:
    def variable(part: Any) -> Record:
        return record("#variable", dims=part.dims, data=part.values, attrs=part.attrs)

    coords = {name: variable(part) for name, part in value.coords.items()}
    if hasattr(type(value), "data_vars"):
        data = {name: variable(part) for name, part in value.data_vars.items()}
        return record("#dataset", coords=coords, data=data, attrs=value.attrs)
    return record("#labelled", name=value.name, coords=coords, **dict(variable(value).fields))


def _palette_image(value: Any) -> Record:
    indices, colours = np.asarray(value), np.asarray(value.convert("RGBA"))
    # Where two indices in use share a colour, as in a map of tiles, the colours alone lose content.
    lossless = len(np.unique(colours.view(np.uint32))) >= len(np.unique(indices))
    return record("#image", colours=colours, indices=None if lossless else indices)


def _tensor(value: Any) -> object:
    import torch

    dense = value.detach().to_dense()
    dense = dense.dequantize() if dense.is_quantized else dense
    if dense.is_floating_point() and dense.dtype not in (torch.float16, torch.float64):
        dense = dense.float()  # numpy has no bfloat16.
    return dense.numpy(force=True)


def _jax_key(value: Any) -> object:
    import jax

    return record("#state", key=np.asarray(jax.random.key_data(value)))


def _counter(value: Any) -> Record:
    """Python 3.14 has no other way to read one."""
    start, _, step = repr(value).partition("(")[2].removesuffix(")").partition(",")
    return record(
        "#count", next=ast.literal_eval(start), step=ast.literal_eval(step.strip() or "1")
    )


# By the package and the name of the class, or of one of its bases.
_CONTENT: dict[tuple[str, str], Callable[[Any], object]] = {
    ("random", "Random"): _python_generator,
    ("numpy", "Generator"): lambda rng: _generator(rng, rng.bit_generator.state),
    ("numpy", "BitGenerator"): lambda rng: _generator(rng, rng.state),
    ("numpy", "RandomState"): lambda rng: _generator(rng, rng.get_state(legacy=False)),
    ("torch", "Generator"): lambda rng: _generator(rng, rng.get_state()),
    ("torch", "Tensor"): _tensor,
    ("jax", "PRNGKeyArray"): _jax_key,
    ("scipy", "_spbase"): _sparse,
    ("networkx", "Graph"): _network,
    ("xarray", "DataArray"): _labelled,
    ("xarray", "Dataset"): _labelled,
    ("PIL", "Image"): _palette_image,
    ("itertools", "count"): _counter,
    ("logging", "Logger"): lambda logger: record("#name", name=logger.name),
    ("weakref", "ReferenceType"): lambda reference: reference(),
    ("weakref", "ProxyType"): lambda proxy: proxy.__repr__.__self__,
    ("weakref", "CallableProxyType"): lambda proxy: proxy.__repr__.__self__,
}
