"""Pictures of chunks that lie apart, or that fill only a part of their map."""

import numpy as np
import pytest

from pytest_goldenhash import Chunk, Keyed
from pytest_goldenhash._hashing.values.chunk import chunk_layers
from pytest_goldenhash._report.pictures import pictures
from pytest_goldenhash._report.pictures.other_layers import layer_figures
from pytest_goldenhash._report.pictures.paint import BIOME, MARKS, MORE, REPLACED, SAME
from pytest_goldenhash._report.pictures.section import section_figure
from pytest_goldenhash._report.pictures.sheet import MAX_CARDS, terrain_sheet
from pytest_goldenhash._report.pictures.terrain import map_figure
from tests.report.test_pictures import (
    DIRT,
    HOSTILE,
    PALETTE,
    STONE,
    inside,
    labels,
    opened,
    scene,
    seen,
)

pytestmark = pytest.mark.filterwarnings("error")

FAR = [(-900, 40), (3, -700), (512, 513)]
TOP = np.s_[:, 39]


def chunk(biome="desert", dirt=None, palette=PALETTE):
    """Stone from y -64 up to -25, with dirt in the cells that `dirt` indexes."""
    ids = np.zeros((16, 64, 16), np.uint8)
    ids[:, :40] = 1
    if dirt is not None:
        ids[dirt] = 2
    return chunk_layers(Chunk(Keyed(ids, palette), biome and np.full((4, 4), biome)))


def changed(new, keys=FAR, lost=()):
    old = dict.fromkeys(keys, chunk())
    return scene(old, old | new, -64, lost=lost)


def test_only_the_differing_chunks_get_a_card_with_their_place_and_biome():
    sheet = terrain_sheet(changed({(512, 513): chunk(dirt=TOP)}))
    (card,) = sheet.cards
    assert card.heading == "(512,513)  desert"
    assert card.caption == "From above: x 8192 to 8207, z 8208 to 8223"
    assert seen(card.row, 8200, 8210) == [STONE, DIRT, MARKS[REPLACED]]
    assert card.row.panels[0].width >= 10 * 16
    assert "1 of 3 chunks" in sheet.notes[0]


def test_a_buried_change_is_drawn_from_the_side_in_the_middle_of_its_card():
    (card,) = terrain_sheet(changed({(3, -700): chunk(dirt=(5, 20, 9))})).cards
    assert card.caption == "From the side: x 48 to 63, y -51 to -36, z = -11191"
    assert seen(card.row, 53, -44) == [STONE, DIRT, MARKS[REPLACED]]


def test_a_card_names_both_biomes_if_the_biome_changed():
    (card,) = terrain_sheet(changed({(3, -700): chunk("minecraft:swamp")})).cards
    assert card.heading == "(3,-700)  desert to swamp"
    assert labels(card.row.legend) == ["desert", "swamp"]
    assert seen(card.row, 50, -11190)[2] == MARKS[BIOME]


def test_a_world_without_biomes_is_not_said_to_be_plains():
    old = dict.fromkeys(FAR, chunk(None))
    (card,) = terrain_sheet(scene(old, old | {(3, -700): chunk(None, TOP)}, -64)).cards
    assert card.heading == "(3,-700)"


def test_a_full_sheet_has_room_for_a_small_change_in_a_rare_biome():
    biomes = {(100 * n, -70 * n): "desert" for n in range(30)} | {(5000, 5000): "oasis"}
    old = {key: chunk(biome) for key, biome in biomes.items()}
    new = {key: chunk(biome, TOP) for key, biome in biomes.items()}
    found = scene(old, new | {(5000, 5000): chunk("oasis", (0, 0, 0))}, -64)
    sheet = terrain_sheet(found._replace(totals=(500, 1024)))
    assert len(sheet.cards) == MAX_CARDS
    assert sheet.cards[1].heading.endswith("oasis")
    assert sheet.notes[0].endswith("500 of 1,024 chunks, which lie apart. This shows 12.")
    assert list(opened(pictures(found))) == [".map.png", ".section.png"]


def test_one_chunk_is_not_said_to_lie_apart():
    sheet = terrain_sheet(changed({(3, -700): chunk(dirt=TOP)}))
    assert sheet.notes[0] == f"The hash differs in 1 of {len(FAR)} chunks."


def test_a_chunk_with_no_old_side_has_one_panel_and_comes_last():
    new = dict.fromkeys(FAR[:2], chunk(dirt=TOP))
    sheet = terrain_sheet(changed(new, lost=FAR[:1]))
    assert [len(card.row.panels) for card in sheet.cards] == [3, 1]
    assert sheet.cards[1].heading == "(-900,40)  desert"
    assert sheet.notes[1] == "One side is unknown for 1 differing chunk."
    assert list(opened(pictures(changed(new, lost=FAR)))) == [".map.png"]


def test_two_names_of_one_sheet_never_share_a_colour():
    keys = [(100 * n, 100 * n) for n in range(MAX_CARDS)]
    new = {key: chunk(dirt=TOP, palette=[*PALETTE[:2], f"pack:n{key[0]}"]) for key in keys}
    cards = terrain_sheet(changed(new, keys)).cards
    assert len({card.row.panels[1].getpixel((9, 9)) for card in cards}) == MAX_CARDS


def test_hostile_biomes_leave_the_sheet_whole():
    keys = [(10**6 * n, 10**6 * n) for n in range(len(HOSTILE))]
    new = {key: chunk(name or "x", TOP) for key, name in zip(keys, HOSTILE, strict=True)}
    assert len(opened(pictures(changed(new, keys)))) == 2


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 7), (1, 5000, 1), (600, 2, 300)])
def test_a_card_shows_the_one_change_in_a_chunk_of_any_size(shape):
    ids = np.ones(shape, np.uint8)
    moved = ids.copy()
    moved[-1, 0, -1] = 2
    old, new = (chunk_layers(Chunk(Keyed(side, PALETTE))) for side in (ids, moved))
    found = scene(dict.fromkeys(FAR, old), dict.fromkeys(FAR, old) | {FAR[0]: new}, 0)
    (card,) = terrain_sheet(found).cards
    assert MARKS[REPLACED] in {colour for _, colour in card.row.panels[2].getcolors(1 << 16)}


@pytest.mark.parametrize("shape", [(4, 4), (4, 6, 4)])
def test_other_layers_get_sheets_too(shape):
    old = {key: {"height": np.zeros(shape), "biome": "dunes"} for key in FAR}
    found = scene(old, old | {(3, -700): {"height": np.ones(shape), "biome": "dunes"}})
    ((_, sheet),) = layer_figures(found)
    (card,) = sheet.cards
    assert card.heading == "(3,-700)  dunes"
    assert seen(card.row, 13, -2799)[2] == MARKS[MORE]
    assert list(opened(pictures(found))) == [".layer-height.png"]


def test_a_gap_in_a_map_is_neither_unchanged_nor_unknown():
    found = changed({(0, 0): chunk(dirt=(5, 20, 9))}, [(0, 0), (2, 0), (2, 1)], lost=[(2, 1)])
    figure = map_figure(found)
    (row,) = figure.rows
    gap, lost = ((x * 16 + 4, z * 16 + 4, 8, 8) for x, z in ((1, 1), (2, 1)))
    dots = {colour for _, colour in row.marks[2].swatch.getcolors()}
    assert labels(row.marks)[1:3] == ["unchanged", "no chunk to compare"]
    assert [inside(row, panel, *gap) for panel in range(3)] == [dots] * 3
    assert MARKS[SAME] not in dots
    assert inside(row, 0, *lost) != dots
    assert len(inside(row, 2, *lost)) == 1
    assert "1 of the 3 chunks shown" in figure.notes[0]


def test_a_map_whose_every_cell_changed_calls_nothing_unchanged():
    old = {key: {"height": np.zeros((4, 4))} for key in [(0, 0), (1, 1)]}
    ((_, figure),) = layer_figures(scene(old, {key: {"height": np.ones((4, 4))} for key in old}))
    assert "unchanged" not in labels(figure.rows[0].marks)


def test_a_section_ends_where_the_chunks_do():
    found = changed({(1, 0): chunk(dirt=(15, 20, 9))}, [(0, 0), (1, 0), (3, 0)])
    assert section_figure(found).rows[0].frame.across.span == "x 0 to 31"
