"""Says how to read library types whose content is not their attributes, such as sparse matrices.

Classes are identified by package and name, so no library is imported until a value needs it.
"""

import ast
import re
import sys
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from ..stream.wire import ObjectRecord, Record, record
from .attributes import attributes, bases
from .images import palette_image

ORDER = "#order"  # The key under which an ordered mapping lists its other keys.
_NETWORK_INTERNALS = ("graph", "_node", "_adj", "_succ", "_pred", "__networkx_cache__")
_GLOBAL_GENERATORS = {
    "random": ("random", "_inst"),
    "numpy.random": ("numpy.random.mtrand", "_rand"),
    "torch": ("torch", "default_generator"),
}
_USUAL_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "F", "P")  # The pixels imply these.


def global_generator(value: object) -> str | None:
    """Return the module's name if `value` is the global generator of `random`, numpy or torch.

    Such a generator is hashed by that name, since its state belongs to the whole process.
    """
    for name, (module, attribute) in _GLOBAL_GENERATORS.items():
        if value is getattr(sys.modules.get(module), attribute, ...):
            return name
    return None


def library_content(kind: type) -> Callable[[Any], object] | None:
    """Return the function that converts instances of a library's class, or None if it has none."""
    return next((_CONTENT[base] for base in bases(kind) if base in _CONTENT), None)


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


def labelled(value: Any, cells: Callable[[Any], object] = attrgetter("values")) -> Record:
    """Convert an xarray `DataArray` or `Dataset` to a record of its data, coordinates and attrs.

    `cells` reads each variable's data.
    """

    def variable(part: Any) -> Record:
        return record("#variable", dims=part.dims, data=cells(part), attrs=part.attrs)

    coords = {name: variable(part) for name, part in value.coords.items()}
    if hasattr(type(value), "data_vars"):
        data = {name: variable(part) for name, part in value.data_vars.items()}
        return record("#dataset", coords=coords, data=data, attrs=value.attrs)
    return record("#labelled", name=value.name, coords=coords, **dict(variable(value).fields))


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
    """Return the next value and the step of an `itertools.count`.

    They are parsed from its `repr`, since Python 3.14 has no other way to read them.
    """
    start, _, step = repr(value).partition("(")[2].removesuffix(")").partition(",")
    return record(
        "#count", next=ast.literal_eval(start), step=ast.literal_eval(step.strip() or "1")
    )


def _zone(value: Any, items: object) -> Mapping[str, object]:
    name = getattr(value.tzinfo, "key", getattr(value.tzinfo, "zone", None))
    return {"#zone": name, "#fold": value.fold or None}


def _mask(value: Any, items: object) -> Mapping[str, object]:
    usual = np.ma.array(np.empty(0, value.dtype)).fill_value
    fill = usual if value._fill_value is None else value.fill_value
    is_usual = np.array(fill, value.dtype).tolist() == np.array(usual, value.dtype).tolist()
    return {"#fill_value": None if is_usual else fill, "#hard": value.hardmask or None}


def _column(value: Any, items: Any) -> Mapping[str, object]:
    is_exact = isinstance(items, np.ndarray) and items.dtype.kind != "O"
    kind = getattr(value.dtype, "subtype", value.dtype)  # A sparse type wraps that of its cells.
    narrow = value.dtype.kind == "f" and not is_exact and kind.itemsize < 8
    return {"#width": kind.itemsize if narrow else None}


def _categories(value: Any, items: object) -> Mapping[str, object]:
    """Return a pandas categorical's categories and ordering, as further fields to hash.

    Returns no fields if the categories are the default: unordered, sorted, and all in use.
    """
    categories, used = value.categories, np.unique(value.codes[value.codes >= 0])
    if not value.ordered and categories.is_monotonic_increasing and len(used) == len(categories):
        return {}
    return {"#categories": categories.tolist(), "#ordered": bool(value.ordered)}


def _nulls(column: Any, items: Any) -> Mapping[str, object]:
    """Return a mask of the nulls in a Polars or Arrow column of floats, as a further field to hash.

    In a numpy array a null becomes NaN, and the mask tells the two apart. The field is None,
    and so is not hashed, if the column has no nulls or no floats.
    """
    kind, nulls = str(getattr(column, "type", None) or column.dtype), np.asarray(column.is_null())
    return {"#nulls": nulls if nulls.any() and re.match("(?i)float|double|half", kind) else None}


def _spawned(bits: Any, items: object = None) -> Mapping[str, object]:
    return {"#spawned": getattr(bits._seed_seq, "n_children_spawned", 0) or None}


def _image(value: Any, items: object) -> Mapping[str, object]:
    mode = None if value.mode in _USUAL_MODES else value.mode
    return {"#mode": mode, "#info": value.info or None}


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
    ("xarray", "DataArray"): labelled,
    ("xarray", "Dataset"): labelled,
    ("PIL", "Image"): palette_image,
    ("itertools", "count"): _counter,
    ("logging", "Logger"): lambda logger: record("#name", name=logger.name),
    ("weakref", "ReferenceType"): lambda reference: reference(),
    ("weakref", "ProxyType"): lambda proxy: proxy.__repr__.__self__,
    ("weakref", "CallableProxyType"): lambda proxy: proxy.__repr__.__self__,
}
# Readers of hidden state, keyed in the same way. Each is given an object and its content as plain
# data, and returns further fields to hash. A field that is None is left out.
STATE: dict[tuple[str, str], Callable[[Any, Any], Mapping[str, object]]] = {
    ("collections", "OrderedDict"): lambda items, _: {ORDER: [*items] if len(items) > 1 else None},
    ("collections", "defaultdict"): lambda items, _: {"#default": items.default_factory},
    ("collections", "deque"): lambda items, _: {"#maxlen": items.maxlen},
    ("array", "array"): lambda items, _: {"#width": 4 if items.typecode == "f" else None},
    ("datetime", "datetime"): _zone,
    ("numpy", "MaskedArray"): _mask,
    ("numpy", "Generator"): lambda rng, _: _spawned(rng.bit_generator),
    ("numpy", "BitGenerator"): _spawned,
    ("pandas", "NDFrame"): lambda frame, _: {"#attrs": frame.attrs or None},
    ("pandas", "ExtensionArray"): _column,
    ("pandas", "Categorical"): _categories,
    ("pandas", "CategoricalIndex"): _categories,
    ("PIL", "Image"): _image,
    ("polars", "Series"): _nulls,
    ("pyarrow", "Array"): _nulls,
    ("pyarrow", "ChunkedArray"): _nulls,
    ("xarray", "Variable"): lambda part, _: {"#dims": part.dims, "#attrs": part.attrs},
    ("sortedcontainers", "SortedList"): lambda items, _: {"#key": items.key},
    ("torch", "Parameter"): lambda weights, _: {"#frozen": not weights.requires_grad or None},
    ("torch", "Tensor"): lambda tensor, _: {"#grad": tensor.grad if tensor.is_leaf else None},
}
# The packages whose content we know, with the attributes that they set for their own purposes.
# On an instance of such a package's own class, or the standard library's, all private ones are so.
INTERNALS = {
    "numpy": "_mask _fill_value _baseclass _optinfo _basedict _hardmask _sharedmask _isfield "
    "_getitem _mmap filename offset mode",
    "pandas": "_mgr _flags _attrs _item_cache _is_copy _name _cacher _cache _data _references _id",
    "scipy": "data indices indptr coords row col rows offsets dtype maxprint has_canonical_format "
    "_shape _dict _has_canonical_format _has_sorted_indices",
    "PIL": "_im _mode _size _readonly _exif im readonly palette info pyaccess "
    "encoderinfo encoderconfig",
    "networkx": " ".join(_NETWORK_INTERNALS),
    "torch": "_is_param",
    "random": "gauss_next",
    "weakref": "data",
    "_weakrefset": "data",
    "pytest_goldenhash": "ids palette",
    **dict.fromkeys(["jax", "jaxlib", "xarray", "polars", "pyarrow", "dask", "h5py"], ""),
    **dict.fromkeys(["sortedcontainers", "pyrsistent", "bidict"], ""),
}
