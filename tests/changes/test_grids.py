"""What is taken for a map, and how the cells of a table are named."""

import datetime
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

from pytest_goldenhash._changes.census import Survey
from pytest_goldenhash._changes.diff import Diff
from pytest_goldenhash._changes.grids import grid_of, parts_to_draw
from pytest_goldenhash._changes.unfold import view
from pytest_goldenhash._hashing.packing import pack
from pytest_goldenhash._hashing.values.images import pixels
from pytest_goldenhash._report.change_lines import diff_lines

WRITING = {
    "prose": "The wolf came to the river.\nIt drank, and then it went away.\nNobody saw it go.",
    "Russian": "Волк спустился к реке.\nНикто его не видел.",  # noqa: RUF001
    "a table": "town,rain,heat\nOslo,0.53,12.5\nLima,0.04,21.0",
    "numbers": "10.25,31.5,47\n18.75,29.5,60\n11.25,33.5,48",
    "a small table": "id,x\n0,3.3333333333333335\n",
    "tabs": "x\ty\n1\t0.5\n2\t0.25",
    "code": "def grow(tree):\n    tree.age += 1\n    return tree",
    "words": ("wolf", "bear", "deer", "hare"),
}


def noise(tiles):
    rng = random.Random(1)
    return "\n".join("".join(rng.choices(tiles, k=24)) for _ in range(8))


MAPS = {
    "a dungeon": "##########\n#..@..gk.#\n#.D..$.oT+\n#..abc...#\n##########",
    "trimmed lines": "  ####\n###..#\n#....####\n#########",
    "commas as tiles": "#,..#\n#.,.#\n#..,#",
    "runs of letters": "WWWWSSGGGF\nWWWSSGGFFM\nWWSGGGFMRT",
    "few letters": noise("gws."),
    "digits": noise("0123456789"),
    "heights": noise("abcdefghijklmnopqrstuvwxyz"),
}


@pytest.mark.parametrize("text", WRITING.values(), ids=WRITING)
def test_writing_has_no_picture_and_no_census(text):
    survey = Survey(None)
    survey.add((0,), {"log": text}, {"log": text[1:]}, None)
    assert (grid_of(text, None), survey.census().names) == (None, ())


@pytest.mark.parametrize("text", MAPS.values(), ids=MAPS)
def test_a_text_map_is_a_grid(text):
    assert grid_of(text, None)[1] == "text"


def test_a_value_that_is_one_image_is_drawn_as_an_image_however_small():
    content = view(pack(pixels(Image.new("RGBA", (3, 2)))))
    grid, kind = grid_of(parts_to_draw(dict(content.fields))["colours"], None)
    assert (grid.shape, kind) == ((2, 3), "image")


def changes(old, new):
    diff = Diff()
    diff.add_state("value", view(pack(old)), view(pack(new)))
    return [(change.place, *change.shown) for change in diff.sample]


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table], ids=["polars", "arrow"])
@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ([0.5, 1.5], [0.5, 2.5], ("a[1]", "1.5", "2.5")),
        ([None, 2**60], [None, 2**60 + 1], ("a[1]", str(2**60), str(2**60 + 1))),
        ([1, 2], [1, None], ("a[1]", "2", "None")),
        ([0.5, float("nan")], [0.5, None], ("a[1]", "nan", "None")),
        (["x", "y"], ["x", "y", "z"], ("a[2]", "(absent)", "'z'")),
        ([{"x": 1, "z": 2}], [{"x": 1, "z": 3}], ("a[0].z", "2", "3")),
    ],
)
def test_a_change_in_a_table_is_named_by_its_column_and_row(table, old, new, change):
    assert changes(table({"a": old}), table({"a": new})) == [change]


def test_one_changed_cell_is_at_a_place_and_several_are_within_a_box():
    def said(*cells):
        diff = Diff()
        diff.add_state("value", np.zeros(20), np.isin(np.arange(20), cells).astype(float))
        return next(text for label, text in diff_lines(diff) if label == "changed")

    assert said(17) == "value: 1 cell at (17)"
    assert said(3, 17) == "value: 2 cells within (3) to (17)"


def test_a_change_of_a_whole_column_is_said_once():
    naive = pl.DataFrame({"at": [datetime.datetime(2020, 1, 1)] * 3})
    zones = ("Europe/London", "Africa/Abidjan")
    old, new = (naive.with_columns(pl.col("at").dt.replace_time_zone(zone)) for zone in zones)
    ((place, _, _),) = changes(old, new)
    assert place.startswith("at{type}")


def test_a_cell_is_found_in_a_column_that_has_categories():
    old, new = (pd.DataFrame({"a": pd.Categorical([one], ["y", "x"])}) for one in "xy")
    assert changes(old, new) == [("a[0]", "'x'", "'y'")]
