import io
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from pytest_goldenhash import Chunk, Keyed
from pytest_goldenhash._baseline.naming import safe
from pytest_goldenhash._changes.diff import Diff
from pytest_goldenhash._changes.scene import Scene
from pytest_goldenhash._hashing.packing import pack, unpack
from pytest_goldenhash._hashing.rules import Tolerance
from pytest_goldenhash._hashing.stream.wire import record
from pytest_goldenhash._hashing.values.chunk import chunk_layers
from pytest_goldenhash._hashing.values.images import pixels
from pytest_goldenhash._report.pictures import pictures
from pytest_goldenhash._report.pictures.colours import AIR, RAMP, colours
from pytest_goldenhash._report.pictures.figure import Axis, Frame
from pytest_goldenhash._report.pictures.other_layers import MAX_LAYERS, layer_figures
from pytest_goldenhash._report.pictures.paint import (
    BIOME,
    HIDDEN,
    LESS,
    MARKS,
    MORE,
    REPLACED,
    SAME,
)
from pytest_goldenhash._report.pictures.section import section_figure
from pytest_goldenhash._report.pictures.terrain import map_figure

pytestmark = pytest.mark.filterwarnings("error")

KEYS = list(itertools.product((-1, 0, 1), repeat=2))
PALETTE = [f"minecraft:{name}" for name in ("air", "stone", "dirt", "cave_air")]
STONE, DIRT = (colours([name])[name] for name in ("stone", "dirt"))
HOSTILE = ["", "a\nb\0\ud800\u202e", "../" * 9, "W" * 100_000, "[", "\U0001f600" * 99]


def scene(old, new, min_y=None, kind="world", lost=()):
    """`lost` are chunks whose old content is not to be had."""
    differing = [key for key in new if pack(old[key]) != pack(new[key])]
    now = {key: unpack(pack(new[key])) for key in new if key in differing or key not in lost}
    was = {key: unpack(pack(old[key])) for key in old if key not in lost}
    diff = Diff()
    for key in (key for key in differing if key in was):
        diff.add_chunk(key, was[key], now[key], min_y)
    return Scene(
        kind == "world",
        frozenset(differing),
        was,
        now,
        min_y,
        [*diff.sample, None][0],
        same=frozenset(new).difference(differing),
    )


def world(edits=(), palette=PALETTE, desert=()):
    """Stone from y -64 up to -25. An edit is x, y, z and an index into the palette."""
    ids = {key: np.zeros((16, 64, 16), np.uint8) for key in KEYS}
    biomes = {key: np.full((4, 16, 4), "minecraft:plains") for key in KEYS}
    for blocks in ids.values():
        blocks[:, :40] = 1
    for x, y, z, block in edits:
        ids[x // 16, z // 16][x % 16, y + 64, z % 16] = block
    for x, y, z in desert:
        biomes[x // 16, z // 16][x % 16 // 4, (y + 64) // 4, z % 16 // 4] = "minecraft:desert"
    return {key: chunk_layers(Chunk(Keyed(ids[key], palette), biomes[key])) for key in KEYS}


def edited(*edits, lost=(), **options):
    return scene(world(), world(edits, **options), -64, lost=lost)


def value(old, new):
    return scene({(0, 0): {"grid": old}}, {(0, 0): {"grid": new}}, kind="value")


def layer(old, new):
    ((_, figure),) = layer_figures(value(old, new))
    return figure


def seen(row, across, down):
    """The colour in the middle of a cell, in each panel."""
    left, top, right, bottom = row.frame.box(across, down)
    return [image.getpixel(((left + right) // 2, (top + bottom) // 2)) for image in row.panels]


def inside(row, panel, *cells):
    return {colour for _, colour in row.panels[panel].crop(row.frame.box(*cells)).getcolors()}


def labels(entries):
    return [entry.label for entry in entries]


def opened(found):
    images = {ending: Image.open(io.BytesIO(data)) for ending, data in found.items()}
    for image in images.values():
        image.load()
        assert image.format == "PNG"
        assert max(image.size) < 2400
    return images


def test_a_buried_block_is_marked_on_the_map_and_fills_the_eye_in_the_section():
    buried = edited((5, -60, -3, 2))
    (above,) = map_figure(buried).rows
    assert seen(above, 5, -3) == [STONE, STONE, MARKS[HIDDEN]]
    assert "columns with a buried change: 1" in labels(above.marks)
    section = section_figure(buried)
    (cut,) = section.rows
    assert seen(cut, 5, -60) == [STONE, DIRT, MARKS[REPLACED]]
    left, _, right, _ = cut.frame.box(5, -60)
    assert right - left >= 12
    assert section.title.endswith("z = -3")
    assert "stone to dirt at (5,-60,-3), 35 blocks below the surface" in section.notes[0]


def test_the_files_hold_the_panels_and_are_the_same_each_time():
    found = pictures(edited((5, -60, -3, 2)))
    assert found == pictures(edited((5, -60, -3, 2)))
    images = opened(found)
    assert list(images) == [".map.png", ".section.png"]
    area = {colour: pixels for pixels, colour in images[".section.png"].getcolors(1 << 16)}
    assert area[STONE] > 100 * area[DIRT] > 0


def test_the_map_tells_kinds_of_change_apart():
    edits = (-9, -22, -9, 1), (20, -25, -9, 0), (-9, -25, 20, 2), (20, -10, 20, 3)
    figure = map_figure(edited(*edits))
    marks = [seen(figure.rows[0], x, z)[2] for x, _, z, _ in edits]
    assert marks == [MARKS[MORE], MARKS[LESS], MARKS[REPLACED], MARKS[HIDDEN]]
    notes = " ".join(figure.notes)
    assert "stone to dirt (1)" in notes


def test_north_is_up_on_the_map_and_the_sky_is_up_in_the_section():
    (above,) = map_figure(edited((-16, -25, 31, 2), (-16, -60, -8, 2))).rows
    after = above.panels[1]
    assert after.getpixel((2, after.height - 2)) == DIRT
    (cut,) = section_figure(edited((0, -24, 0, 2))).rows
    after = cut.panels[1]
    assert [after.getpixel((0, y)) for y in (0, after.height - 1)] == [AIR, STONE]
    assert seen(cut, 0, -24) == [AIR, DIRT, MARKS[MORE]]


def test_a_change_of_biome_alone_shows_even_deep_down():
    changed = edited(desert=[(4, -60, -4)])
    blocks, biomes = map_figure(changed).rows
    assert seen(blocks, 7, -1)[2] == MARKS[BIOME]
    shades = [colours([name])[name] for name in ("plains", "desert")]
    assert seen(biomes, 7, -1) == [*shades, MARKS[BIOME]]
    assert seen(section_figure(changed).rows[0], 7, -57) == [*shades, MARKS[BIOME]]


def test_a_change_of_properties_alone_is_spelled_out():
    old, new = (
        world([(0, -25, 0, 4)], [*PALETTE, f"minecraft:oak_log[axis={axis}]"]) for axis in "xy"
    )
    assert "oak_log[axis=x] to oak_log[axis=y]" in section_figure(scene(old, new, -64)).notes[0]


def test_with_no_old_side_the_new_one_is_drawn_and_the_picture_says_so():
    blind = edited((5, -60, -3, 2), lost=[(0, -1)])
    assert list(opened(pictures(blind))) == [".map.png"]
    figure = map_figure(blind)
    (row,) = figure.rows
    assert len(row.panels) == 1
    assert "The old side is unknown" in figure.notes[1]
    assert len(inside(row, 0, 0, -16, 16, 16)) > 1
    assert inside(row, 0, 0, 16, 16, 16) == {STONE}


def test_unknown_content_is_striped_and_never_passes_for_unchanged_or_air():
    partial = edited((12, -60, 8, 2), (20, -60, 8, 2), lost=[(1, 0), (-1, 0)])
    (above,), (cut,) = map_figure(partial).rows, section_figure(partial).rows
    for row, cells in ((above, (22, 4, 4, 4)), (cut, (22, -58, 4, 4))):
        assert inside(row, 1, *cells) == {STONE}
        for panel in (0, 2):
            assert len(inside(row, panel, *cells)) == 2
            assert not inside(row, panel, *cells) & {AIR, STONE, MARKS[SAME]}
        assert "content unknown" in labels(row.legend)
        assert "in a differing chunk, but not compared" in labels(row.marks)
    # Its hash is as it was, so this chunk is unchanged, although nobody kept it.
    assert [len(inside(above, panel, -12, 4, 4, 4)) for panel in range(3)] == [2, 2, 1]


def test_a_first_change_outside_the_window_gives_way_to_one_inside():
    near, far = edited((5, -60, -3, 2)), edited((-9, -50, 20, 2)).first
    found = Scene(True, near.differing, near.old, near.new, -64, far)
    assert "(5,-60,-3)" in section_figure(found).notes[0]


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 7), (1, 5000, 1), (1500, 2, 900)])
def test_chunks_of_any_size_far_from_the_origin_show_their_one_change(shape):
    ids = np.ones(shape, np.uint8)
    moved = ids.copy()
    moved[-1, -1, -1] = 2
    key = 1_000_000, -1_000_000
    old, new = ({key: chunk_layers(Chunk(Keyed(side, PALETTE)))} for side in (ids, moved))
    found = scene(old, new, 7)
    assert len(opened(pictures(found))) == 2
    for figure in (map_figure(found), section_figure(found)):
        changes = figure.rows[0].panels[2]
        assert MARKS[REPLACED] in {colour for _, colour in changes.getcolors(1 << 16)}


def test_fewer_chunks_are_drawn_when_they_are_huge():
    flat, keys = np.zeros((600, 600), np.uint8), list(itertools.product(range(17), repeat=2))
    old = {key: {"h": flat} for key in keys}
    found = Scene(True, frozenset([(16, 9)]), old, old | {(16, 9): {"h": flat + 1}}, None, None)
    ((_, figure),) = layer_figures(found)
    assert "1 of the 4 chunks shown" in figure.notes[0]
    assert seen(figure.rows[0], 16 * 600 + 300, 9 * 600 + 300)[2] == MARKS[MORE]


def test_chunks_that_changed_their_width_are_not_compared():
    old, new = ({(0, 0): chunk_layers(Chunk(np.full((n, 4, n), "stone")))} for n in (4, 8))
    found = scene(old, new, 0)
    assert list(pictures(found)) == [".map.png"]
    assert "another shape" in map_figure(found).notes[1]


def test_hostile_names_leave_the_pictures_whole():
    edits = [(x, -25, 0, 4 + x) for x in range(len(HOSTILE))]
    found = edited(*edits, palette=PALETTE + HOSTILE)
    assert len(opened(pictures(found))) == 2
    for figure in (map_figure(found), section_figure(found)):
        assert all(label.isascii() and len(label) <= 32 for label in labels(figure.rows[0].legend))
    old, new = ({(0, 0): dict.fromkeys(HOSTILE[1:3], np.full((2, 2), n))} for n in (0, 1))
    assert set(opened(pictures(scene(old, new)))) == {f".layer-{safe(n)}.png" for n in HOSTILE[1:3]}


def test_a_long_legend_is_cut_but_keeps_the_names_that_changed():
    ids = np.arange(900).reshape(30, 30)
    names = [f"tile{n}" for n in range(901)]
    legend = labels(layer(Keyed(ids, names), Keyed(ids + (ids == 899), names)).rows[0].legend)
    assert set(legend[:2]) == {"tile899", "tile900"}
    assert legend[-1] == "and 883 more"


def test_flat_layers_are_tiled_by_x_and_z_and_only_those_that_differ_are_drawn():
    old = {key: {"height": np.zeros((4, 8)), "rain": np.ones((4, 8)), "n": 1} for key in KEYS}
    height = np.zeros((4, 8))
    height[1, 5] = 2.5
    new = old | {(1, -1): old[1, -1] | {"height": height, "n": 2}}
    ((name, figure),) = layer_figures(scene(old, new))
    assert name == "height"
    assert seen(figure.rows[0], 5, -3) == [RAMP[0], RAMP[-1], MARKS[MORE]]
    assert "largest difference is 2.5" in figure.notes[1]


def test_only_a_handful_of_layers_is_drawn():
    old, new = ({(0, 0): {f"l{i}": np.full((2, 2), n) for i in range(30)}} for n in (0, 1))
    assert len(list(layer_figures(scene(old, new)))) == MAX_LAYERS


@pytest.mark.parametrize(
    ("was", "now", "dtype", "mark", "gap"),
    [
        (11, 1, np.uint16, LESS, "10"),
        (2**64 - 2, 2**64 - 1, np.uint64, MORE, "1"),
        (-(2**63), 2**63 - 1, np.int64, MORE, "1.845e+19"),
        (1.0, 1 + 2**-52, np.float64, MORE, "2.22e-16"),
        (1.7e308, -1.7e308, np.float64, LESS, None),
        (1.0, np.inf, np.float16, MORE, None),
        (1.0, np.nan, np.float32, REPLACED, None),
        (np.nan, -np.inf, np.float32, REPLACED, None),
        (0.0, -0.0, np.float64, REPLACED, None),
    ],
)
def test_awkward_numbers_are_marked_for_what_they_did(was, now, dtype, mark, gap):
    old = np.full((3, 3), was, dtype)
    new = old.copy()
    new[2, 0] = now
    figure = layer(old, new)
    assert [seen(figure.rows[0], *at)[2] for at in ((2, 0), (0, 2))] == [MARKS[mark], MARKS[SAME]]
    said = [note.partition(" is ")[2].partition(";")[0] for note in figure.notes[1:]]
    assert said == ([gap] if gap else [])


def test_values_off_the_scale_have_colours_of_their_own():
    (row,) = layer(np.zeros((4, 1)), np.array([[0], [np.nan], [np.inf], [-np.inf]])).rows
    assert labels(row.legend) == ["0.0", "NaN", "+inf", "-inf"]
    shown = [seen(row, i, 0)[1] for i in range(4)]
    assert shown == [entry.swatch.getpixel((0, 0)) for entry in row.legend]
    assert len(set(shown)) == 4


def test_equal_numbers_of_another_type_are_not_called_unchanged():
    (row,) = layer(np.ones((2, 2), np.float32), np.ones((2, 2))).rows
    assert labels(row.marks) == ["NaN, sign of zero or type: 4"]


def image(cells):
    return pixels(Image.fromarray(cells.astype(np.uint8)))


def as_rgb(cells):
    return np.dstack([cells] * 3).astype(np.uint8)


@pytest.mark.parametrize(
    ("layers", "atol", "changed"),
    [
        (lambda cells: {"h": cells.astype(float)}, 2, 1),
        (lambda cells: {"h": cells.astype(float).tolist()}, 2, 1),
        (lambda cells: {"h": cells}, {"h": 2}, 1),
        (lambda cells: {"h": cells.tolist()}, {"h": 2}, 1),
        (lambda cells: {"h": as_rgb(cells)}, {"h": 2}, 1),
        (lambda cells: {"h.png": image(cells)}, {"h.png": 2}, 1),
        (lambda cells: {"h.png": image(cells)}, 2, 1),
        (lambda cells: {"h.png": pixels(Image.fromarray(cells.astype(np.uint16)))}, 2, 1),
        (lambda cells: {"h.gif": record("#animation", frames=[image(cells)])}, {"h.gif": 2}, 1),
        (lambda cells: dict(image(cells).fields), {"value": 2}, 1),
        # These integers are exact, since no tolerance names them.
        (lambda cells: {"h": cells}, 2, 36),
        (lambda cells: {"h": as_rgb(cells)}, 2, 36),
        (lambda cells: {"h": cells, "g": 0}, {"g": 2}, 36),
    ],
)
def test_a_picture_leaves_out_what_the_tolerance_allows(layers, atol, changed):
    old, new = np.full((6, 6), 100), np.full((6, 6), 101)
    new[3, 3] = 151
    found = scene({(0, 0): layers(old)}, {(0, 0): layers(new)}, kind="value")
    assert found.has_a_grid
    ((_, figure),) = layer_figures(found._replace(atol=Tolerance.of(atol)))
    assert labels(figure.rows[0].marks)[0].endswith(f": {changed}")


def test_a_layer_that_moved_only_within_the_tolerance_is_not_drawn():
    old, new = ({"calm": np.full((4, 4), n / 8), "moved": np.full((4, 4), 9.0 * n)} for n in (0, 1))
    found = scene({(0, 0): old}, {(0, 0): new})._replace(atol=Tolerance.of(1))
    assert [name for name, _ in layer_figures(found)] == ["moved"]


def test_an_array_of_small_codes_is_brightened_alike_on_both_sides():
    old = np.full((6, 6, 3), (1, 0, 0), np.uint8)
    old[0, 0] = 2, 5, 0
    new = old.copy()
    new[1, 1] = 5, 1, 0
    (row,) = layer(old, new).rows
    assert seen(row, 0, 0)[:2] == [(102, 255, 0)] * 2
    assert seen(row, 1, 1)[:2] == [(51, 0, 0), (255, 51, 0)]
    assert labels(row.legend) == ["brightened: no value is over 5"]
    new[2, 2] = 200
    (row,) = layer(old, new).rows
    assert (seen(row, 0, 0)[0], row.legend) == ((2, 5, 0), [])


GRIDS = arrays.arrays(st.sampled_from(["?", "u1", "u8", "i8", "f2", "f8"]), (2, 3))


@settings(max_examples=30)
@given(GRIDS, GRIDS)
def test_any_two_arrays_that_differ_give_a_figure(old, new):
    assert len(list(layer_figures(value(old, new)))) == (pack(old) != pack(new))


def test_lists_of_lists_and_booleans_are_maps_too():
    old = [["floor"] * 4 for _ in range(4)]
    figure = layer(old, [*old[:3], ["floor", "wall", "floor", "floor"]])
    assert seen(figure.rows[0], 3, 1)[2] == MARKS[REPLACED]
    assert "False to True (2)" in layer(np.zeros((2, 2), bool), np.eye(2, dtype=bool)).notes[1]


@pytest.mark.parametrize(
    "new", [2, "text", np.ones(5), np.ones((2,) * 4), np.ones((0, 3)), [[1, 2]] * 9, [], {"a": 1}]
)
def test_there_is_no_picture_of_what_is_not_a_grid(new):
    assert pictures(value(1, new)) == {}


def test_there_is_no_picture_without_content():
    assert pictures(Scene(True, frozenset(KEYS), {}, {}, -64, None)) == {}


@given(st.integers(1, 3000), st.integers(1, 40), st.booleans(), st.data())
def test_no_cell_is_lost_in_scaling_and_its_box_says_where_it_went(width, depth, upward, draw):
    x, y = draw.draw(st.integers(0, width - 1)), draw.draw(st.integers(0, depth - 1))
    frame = Frame(Axis("x", -7, width), Axis("y", 5, depth, upward))
    cells = np.zeros((width, depth), np.uint8)
    cells[x, y] = 1
    rows, columns = frame.pool(cells).nonzero()
    found = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert np.abs(np.subtract(found, frame.box(x - 7, y + 5))).max() <= 1


def test_a_name_keeps_its_colour_but_never_shares_a_spare_one():
    assert colours(["door"]) == {"door": (0x88, 0xCC, 0xEE)}
    assert colours(["door", "stone", "wall"])["door"] == (0x88, 0xCC, 0xEE)
    assert len(set(colours(f"tile{n}" for n in range(40)).values())) == 40
    ore, deep = colours(["iron_ore", "mod:deepslate_iron_ore[lit=true]"]).values()
    assert 0 < np.abs(np.subtract(ore, deep)).max() <= 30


def test_a_compound_word_gets_a_shade_of_its_last_part():
    (leaves,), (jungle,) = (colours([name]).values() for name in ("leaves", "default:jungleleaves"))
    assert 0 < np.abs(np.subtract(leaves, jungle)).max() <= 30


def test_many_kinds_of_leaves_in_one_picture_are_all_green():
    found = colours(f"{wood}_leaves" for wood in "abcdefghijkl")
    assert len(set(found.values())) == 12
    assert all(green > max(red, blue) for red, green, blue in found.values())


# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
EYES = {
    "typical": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TOGETHER = {
    "surface": "grass_block oak_leaves dirt sand red_sand water snow stone gravel",
    "underground": "air stone deepslate bedrock dirt water lava coal_ore iron_ore gold_ore",
    "biomes": "ocean river beach desert plains forest taiga badlands snowy_slopes",
}


def through(eye, pixels):
    return (((np.array(pixels) / 255) ** 2.2 @ np.transpose(EYES[eye])).clip(0, 1)) ** (
        1 / 2.2
    ) * 255


@pytest.mark.parametrize("eye", EYES)
def test_colours_that_meet_stay_apart_with_colour_blindness(eye):
    groups = [(MARKS, 75), *((colours(names.split()), 35) for names in TOGETHER.values())]
    for group, least in groups:
        for (one, a), (other, b) in itertools.combinations(group.items(), 2):
            assert np.linalg.norm(through(eye, a) - through(eye, b)) > least, (one, other)
    assert (np.diff(through(eye, RAMP) @ [0.3, 0.6, 0.1]) > 25).all()


def test_one_block_in_real_terrain_is_found(data):
    with np.load(data / "real_chunks.npz") as file:
        real = dict(file)
    palette, chunks = real["palette"].tolist(), {}
    for key, blocks in zip(map(tuple, real["coords"].tolist()), real["blocks"], strict=True):
        chunks[key] = chunk_layers(Chunk(Keyed(blocks, palette)))
    ids = chunks[0, -1]["blocks"].ids.copy()
    ids[5, 4, 13] = palette.index("minecraft:dirt")
    found = scene(chunks, chunks | {(0, -1): chunk_layers(Chunk(Keyed(ids, palette)))}, -64)
    assert seen(map_figure(found).rows[0], 5, -3)[2] == MARKS[HIDDEN]
    assert seen(section_figure(found).rows[0], 5, -60)[1:] == [DIRT, MARKS[REPLACED]]


@given(
    st.sets(
        st.text("abc_:", max_size=6) | st.sampled_from(["air", "cave_air", "a:stone", "b:stone"]),
        max_size=60,
    )
)
def test_no_two_names_of_one_picture_share_a_colour(names):
    assert len(set(colours(names).values())) == len(names)
