"""Two values that their own library calls different never share a digest.

The exceptions are those of docs/reference/values.md: how integers, times and palettes are stored.
"""

import datetime as dt
import decimal
import io
import itertools
import random
import sqlite3
import zoneinfo
from collections import OrderedDict, defaultdict
from contextlib import closing
from types import MappingProxyType

import attrs
import dask.array
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from PIL import Image
from sortedcontainers import SortedDict

from pytest_goldenhash import digest
from pytest_goldenhash._hashing.encode import encode
from pytest_goldenhash._hashing.packing import pack, unpack
from pytest_goldenhash._hashing.rules import Rules, Seen
from tests.hashing.graphs import Node

BIG, NAN = 2**60, float("nan")
INTEGERS, FLOATS = [0, 1, BIG, BIG + 1], [0.0, 1.0, NAN]
ZONES = ["Europe/London", "Africa/Abidjan"]
BEFORE = Rules(before_v4=True)


def hashed(value, rules):
    seen = Seen()
    return encode(value, rules, seen=seen).data, bool(seen.new_in_v4)


def require_told_apart(values, are_equal):
    """Also require that a value is noted as new in v4 exactly if its digest is."""
    groups = defaultdict(list)
    for value in values:
        groups[digest(value)].append(value)
        now, is_noted = hashed(value, Rules())
        try:
            was, was_noted = hashed(value, BEFORE)
        except TypeError:
            continue
        assert is_noted == was_noted == (was != now), value
    assert len(groups) > len(values) // 8
    for first, *others in groups.values():
        assert digest(unpack(pack(first))) == digest(first)
        for other in others:
            assert are_equal(first, other), (first, other)


def cells(rng, pool):
    return rng.choices([*pool, None], k=rng.choice([0, 1, 2, 2]))


def nested(rng, pool, shape):
    """Return cells of the pool, as they are or within lists or structs."""
    if shape == "list":
        return [rng.choice([None, cells(rng, pool), cells(rng, pool)]) for _ in range(2)]
    if shape == "pair":
        return [rng.choice([None, rng.choices([*pool, None], k=2)])]
    if shape in ("x", "z"):
        return [rng.choice([None, {shape: cell}, {shape: cell}]) for cell in cells(rng, pool)]
    return cells(rng, pool)


SHAPES = ["", "", "list", "pair", "x", "z"]
DECIMALS = [decimal.Decimal("1.10"), decimal.Decimal("1.11")]
ARROW = [
    *((kind, INTEGERS) for kind in (pa.int64(), pa.timestamp("ns"), pa.duration("ns"))),
    *((pa.timestamp("ns", zone), INTEGERS) for zone in ZONES),
    *((kind, [0, 1]) for kind in (pa.time64("ns"), pa.time32("s"), pa.time32("ms"), pa.date32())),
    *((kind, [0, 86_400_000]) for kind in (pa.date64(), pa.timestamp("ms"))),
    *((kind, FLOATS) for kind in (pa.float32(), pa.float64())),
    (pa.bool_(), [False, True]),
    (pa.string(), ["", "a"]),
    (pa.binary(), [b"", b"a", b"a\0"]),
    (pa.decimal128(5, 2), DECIMALS),
    (pa.null(), []),
    (pa.dictionary(pa.int8(), pa.int64()), INTEGERS),
    (pa.dictionary(pa.int8(), pa.string(), ordered=True), ["a", "b"]),
    (pa.map_(pa.string(), pa.int64()), [[("a", BIG), ("b", None)], [("a", BIG + 1), ("b", None)]]),
]


def arrow_array(rng):
    (kind, pool), shape = rng.choice(ARROW), rng.choice(SHAPES)
    holders = {"": kind, "list": pa.list_(kind), "pair": pa.list_(kind, 2)}
    return pa.array(nested(rng, pool, shape), holders.get(shape, pa.struct({shape: kind})))


def test_arrow():
    def table():
        column = arrow_array(rng)
        notes = rng.choice([None, None, {"unit": "m"}, {"unit": "km"}])
        return pa.table([column], pa.schema([pa.field("a", column.type, metadata=notes)]))

    def are_equal(one, other):  # To Arrow a NaN differs from itself.
        if "nan" in str(one):
            return str(one) == str(other) and one.schema.equals(other.schema, check_metadata=True)
        return one.equals(other, check_metadata=True)

    rng = random.Random(1)
    require_told_apart([table() for _ in range(1500)], are_equal)


POLARS = [
    *((kind, INTEGERS) for kind in (pl.Int64, pl.Datetime("ns"), pl.Duration("ns"))),
    *((pl.Datetime("ns", zone), INTEGERS) for zone in ZONES),
    *((kind, [0, 1]) for kind in (pl.Time, pl.Date, pl.Datetime("ms"), pl.Boolean)),
    *((kind, FLOATS) for kind in (pl.Float32, pl.Float64)),
    *((kind, ["a", "b"]) for kind in (pl.String, pl.Enum(["a", "b"]), pl.Enum(["b", "a"]))),
    (pl.Binary, [b"", b"a", b"a\0"]),
    (pl.Decimal(5, 2), DECIMALS),
    (pl.Null, []),
]


def test_polars():
    def value():
        (kind, pool), shape = rng.choice(POLARS), rng.choice(SHAPES)
        given = pl.Int64 if pool and type(pool[0]) is int else kind
        given, kind = (
            {"": k, "list": pl.List(k), "pair": pl.Array(k, 2)}.get(shape, pl.Struct({shape: k}))
            for k in (given, kind)
        )
        series = pl.Series(rng.choice(["", "a"]), nested(rng, pool, shape), given).cast(kind)
        return rng.choice([series, series.to_frame()])

    def are_equal(one, other):
        if isinstance(one, pl.Series):
            return one.equals(other, check_dtypes=True, check_names=True)
        return one.equals(other) and one.schema == other.schema

    rng = random.Random(2)
    require_told_apart([value() for _ in range(1500)], are_equal)


def pandas_array(rng):
    def times(zone):
        return (
            pd.to_datetime(pd.array(cells(rng, [1, 2]), "Int64"), utc=True).tz_convert(zone).array
        )

    def categories(pool):
        codes = rng.choices([-1, 0, 1], k=2)
        return pd.Categorical.from_codes(codes, rng.sample(pool, 2), rng.random() < 0.5)

    makers = [
        lambda: pd.array(cells(rng, INTEGERS), "Int64"),
        lambda: pd.array(cells(rng, FLOATS), rng.choice(["Float32", "Float64"])),
        lambda: pd.array(cells(rng, [False, True]), "boolean"),
        lambda: pd.array(cells(rng, ["a", ""]), "string"),
        lambda: times(rng.choice([None, *ZONES])),
        lambda: categories(rng.choice([INTEGERS, ["a", "b", "c"]])),
        lambda: pd.arrays.IntervalArray.from_breaks([0, 1], rng.choice(["left", "right"])),
        lambda: pd.PeriodIndex.from_ordinals([rng.randrange(2)], freq=rng.choice("DM")).array,
    ]
    return rng.choice(makers)()


def test_pandas():
    def frame():
        column = pandas_array(rng)
        codes = [rng.choices([-1, 0, 1], k=len(column)), [0] * len(column)]
        index = rng.choice([None, None, pd.MultiIndex([[BIG, BIG + 1], ["a"]], codes)])
        return pd.DataFrame({"a": column}, index if len(column) else None)

    rng = random.Random(3)
    require_told_apart([frame() for _ in range(700)], pd.DataFrame.equals)


def test_pandas_columns_that_arrow_holds():
    def are_equal(one, other):
        one, other = (side.array.__arrow_array__() for side in (one, other))
        return one.equals(other) or (one.type == other.type and str(one) == str(other))

    rng = random.Random(4)
    arrays = [array for _ in range(700) if pa.types.is_nested((array := arrow_array(rng)).type)]
    require_told_apart([pd.Series(pd.arrays.ArrowExtensionArray(a)) for a in arrays], are_equal)


def test_xarray():
    def value():
        column, name = pandas_array(rng), rng.choice(["x", "z"])
        coords = rng.choice([{}, {name: np.arange(len(column))}])
        whole = xr.Dataset({"a": (name, column, rng.choice([{}, {"units": "m"}]))}, coords)
        whole = whole.drop_indexes(list(coords)) if rng.random() < 0.3 else whole
        return rng.choice([whole, whole["a"]])

    def are_equal(one, other):
        if not one.identical(one.copy(deep=True)):  # To xarray, pandas' NA differs from itself.
            return repr(one.to_dict()) == repr(other.to_dict())
        return one.identical(other)

    rng = random.Random(5)
    require_told_apart([value() for _ in range(400)], are_equal)


def animated(shades, format="GIF", duration=50):
    first, *others = (Image.new("L", (2, 2), shade) for shade in shades)
    first.save(file := io.BytesIO(), format, save_all=True, append_images=others, duration=duration)
    return Image.open(file)


def test_pillow():
    def still():
        mode = rng.choice(
            ["1", "L", "LA", "I", "I;16", "F", "RGB", "HSV", "RGBA", "CMYK", "P", "PA"]
        )
        image = Image.new(mode, rng.choice([(1, 2), (2, 1)]))
        shades = [0, 1, 300] if mode[0] == "I" else [0, 255] if mode == "1" else [0, 1]
        colour = tuple(rng.choices(shades, k=len(image.getbands())))
        image.putpixel((0, 0), colour if len(colour) > 1 else colour[0])
        if mode[0] == "P":
            image.putpalette([rng.choice([0, 9])] * 3 + [0, 0, 0])
            image.putpixel((image.width - 1, image.height - 1), 0 if mode == "P" else (0, 1))
        return image

    def frames(image):
        numbers = range(getattr(image, "n_frames", 1))
        return [image.seek(number) or image.copy() for number in numbers]

    rng = random.Random(6)
    films = itertools.product([(0, 9), (0, 8), (0, 9, 0)], ["GIF", "PNG", "TIFF"])
    values = [still() for _ in range(400)] + [animated(*film) for film in films]
    require_told_apart(values, lambda one, other: frames(one) == frames(other))


def test_hashing_an_animation_keeps_its_place_and_what_was_drawn_on_it():
    film = animated([0, 9, 20])
    film.seek(1)
    before = digest(film)
    film.paste((255, 0, 0), (0, 0, 1, 1))
    assert digest(film) == digest(film) != before
    assert (film.tell(), film.getpixel((0, 0))[:3]) == (1, (255, 0, 0))
    assert digest(animated([0, 9])) != digest(animated([0, 9], duration=90))


class Shifted(np.ndarray):
    pass


def shifted(n):
    array = np.ones(2).view(Shifted)
    array.offset = n
    return array


# Each makes a value from 0 or 1. Files before v4 take the two for the same.
LOST = {
    "a time's zone": lambda n: dt.time(1, tzinfo=zoneinfo.ZoneInfo(ZONES[n])),
    "an attribute with a name of numpy's": shifted,
    "a coordinate named columns": lambda n: xr.Dataset({"a": n}, {"columns": []}),
    "a time's nanoseconds": lambda n: pa.scalar(n, pa.time64("ns")),
    "rows without columns": lambda n: pa.table({"a": [1] * (n + 1)}).select([]),
    "a lazy mask": lambda n: dask.array.ma.masked_array(dask.array.ones(2), [0, n]),
    "a table's metadata": lambda n: pa.table({"a": [1]}, metadata={"crs": str(n)}),
    "an unused category": lambda n: pa.DictionaryArray.from_arrays([0], ["a", "bc"[n]]),
    "a variable's zone": lambda n: xr.Variable("t", pd.date_range("2020", periods=1, tz=ZONES[n])),
}


@pytest.mark.filterwarnings("ignore:.*drops timezone")
@pytest.mark.parametrize("make", LOST.values(), ids=LOST)
def test_what_a_conversion_lost_counts_except_in_older_files(make):
    assert digest(make(0)) == digest(make(0)) != digest(make(1))
    assert hashed(make(0), BEFORE) == hashed(make(1), BEFORE)
    assert hashed(make(0), BEFORE)[1]


def test_what_was_read_rightly_hashes_as_its_array():
    for values in ([1, 2], [0.5, NAN], ["a", "b"], [True]):
        same = [
            pl.Series(values),
            pa.array(values),
            pa.chunked_array([values[:1], values[1:]], pa.array(values).type),
        ]
        assert {digest(one) for one in same} == {digest(np.array(values))}
        assert digest(pl.DataFrame({"a": values})) == digest(pa.table({"a": values}))
    assert digest(pl.Series([1, None], dtype=pl.Int8)) == digest(pa.array([1, None]))


def test_a_native_array_like_that_does_not_describe_itself_is_refused():
    class Opaque(io.FileIO):
        def __init__(self):
            pass

        def __array__(self, dtype=None, copy=None):
            return np.ones(1)

    with pytest.raises(TypeError, match=r"value\[0\]: .* no dtype and shape"):
        digest([Opaque()])
    assert hashed([Opaque()], BEFORE)[1]


def test_a_unit_within_an_xarray_is_refused_without_advice_to_leave_the_data_out():
    class Metres:
        __module__, units, shape, ndim, dtype = "pluggy", "m", (1,), 1, np.dtype(float)
        __array_function__ = __array_ufunc__ = None

        def __array__(self, dtype=None, copy=None):
            return np.ones(1)

    with pytest.raises(TypeError, match=r"value\.data: .* drop its units; give the class"):
        digest(xr.DataArray(Metres()))


@pytest.mark.parametrize("slots", [True, False])
def test_the_hash_that_attrs_keeps_is_no_content(slots):
    @attrs.frozen(cache_hash=True, slots=slots)
    class Block:
        name: str

    blocks = [Block(str(n)) for n in range(20)]
    fresh, as_released = digest(blocks), hashed(blocks, BEFORE)
    set(blocks[3:])
    assert digest(blocks) == fresh != digest([*blocks[:-1], Block("x")])
    assert as_released[1]
    assert hashed(blocks, BEFORE) != as_released


def test_a_file_in_memory_counts_by_its_content_and_not_by_its_position():
    file = io.BytesIO()
    file.write(b"ab")
    assert digest(file) == digest(b"ab") != digest(io.BytesIO(b"ac"))
    assert digest(Node(log=file)) == digest(Node(log=io.BytesIO(b"ab")))
    assert digest(io.StringIO("ab")) == digest("ab")
    assert hashed([file], BEFORE) != hashed([io.BytesIO(b"ab")], BEFORE)
    file.close()
    with pytest.raises(TypeError, match="closed file"):
        digest(file)


@pytest.mark.parametrize("holder", [lambda part: part, lambda part: [Node(turns=part)]])
@pytest.mark.parametrize(
    "view",
    [
        lambda keys: OrderedDict.fromkeys(keys).items(),
        lambda keys: OrderedDict.fromkeys(keys).keys(),
        lambda keys: MappingProxyType(OrderedDict.fromkeys(keys)),
        lambda keys: SortedDict(keys.index, dict.fromkeys(sorted(keys))).items(),
        lambda keys: SortedDict(keys.index, dict.fromkeys(sorted(keys))).keys(),
    ],
)
def test_a_view_of_an_ordered_mapping_keeps_its_order(view, holder):
    one, other = holder(view("ab")), holder(view("ba"))
    assert digest(one) == digest(holder(view("ab"))) != digest(other)
    assert hashed(view("ab"), BEFORE) == hashed(view("ba"), BEFORE)
    assert hashed(holder(view("a")), Rules()) == hashed(holder(view("a")), BEFORE)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_sparse_column_of_floats_counts_by_its_cells(dtype):
    columns = (pd.Series(pd.arrays.SparseArray([0.0, cell], dtype=dtype)) for cell in (1.5, 2.5))
    assert len(set(map(digest, columns))) == 2


def test_the_order_in_which_a_mapping_was_filled_counts_only_if_it_shows():
    pairs = [(1, "a"), (2, "b")]
    assert digest(SortedDict(pairs)) == digest(SortedDict(pairs[::-1]))
    assert digest(SortedDict(pairs)) != digest(SortedDict(lambda key: -key, pairs))
    assert digest(MappingProxyType(dict(pairs[::-1]))) == digest(dict(pairs))


def test_a_row_of_sqlite_counts_with_the_names_of_its_columns():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        queries = "select 9 hp, 5 mp", "select 9 mp, 5 hp", "select 9 hp, 6 mp"
        rows = [database.execute(query).fetchone() for query in queries]
    assert len(set(map(digest, rows))) == 3
    assert digest(rows[0], exclude=["mp"]) == digest(rows[2], exclude=["mp"])
    assert hashed(rows[0], BEFORE) == (hashed([9, 5], BEFORE)[0], True)


def test_numbers_with_a_unit_are_not_advised_away():
    class Metres(np.ndarray):
        unit = "m"

    Metres.__module__ = "numpy"  # A library's class is not read by its attributes.
    with pytest.raises(TypeError, match="returns both the numbers and their label") as refusal:
        digest({"radius": np.ones(2).view(Metres)})
    assert "exclude=" not in str(refusal.value)
