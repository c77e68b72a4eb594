import pytest

from pytest_goldenhash import saved_world
from tests.sources.saved.worlds import first_block, write_filled

SETTINGS = {
    "ignore_properties": ["distance", "age"],
    "fold": {"kelp": "water[level=0]", "minecraft:water": "water[level=0]", "fire": "air"},
}


@pytest.mark.parametrize(
    ("stored", "hashed"),
    [
        ("oak_leaves[persistent=false,distance=7]", "oak_leaves[persistent=false]"),
        ("wheat[age=3]", "wheat"),
        ("oak_sapling[stage=1]", "oak_sapling[stage=1]"),
        ("kelp[age=20]", "water[level=0]"),
        ("kelp_plant", "kelp_plant"),
        ("water[level=5]", "water[level=0]"),
        ("fire[age=1,up=true]", "air"),
    ],
)
def test_only_the_named_properties_and_blocks_are_changed(tmp_path, stored, hashed):
    write_filled(tmp_path, f"minecraft:{stored}")
    assert first_block(tmp_path, **SETTINGS) == f"minecraft:{hashed}"


def test_a_folded_block_is_spelled_like_the_block_that_it_joins(tmp_path):
    settings = {"ignore_properties": ["age"], "fold": {"torch": "fire[up=true, age=0, east=false]"}}
    folded = first_block(write_filled(tmp_path / "a", "torch"), **settings)
    real = first_block(write_filled(tmp_path / "b", "fire[east=false,age=4,up=true]"), **settings)
    assert folded == real == "minecraft:fire[east=false,up=true]"


def test_the_identity_is_empty_by_default():
    assert saved_world("world").goldenhash_identity == {}


def test_the_identity_does_not_depend_on_how_the_settings_are_written():
    respelled = saved_world(
        "elsewhere",
        ignore_properties=iter(["age", "distance", "age"]),
        fold={"minecraft:fire": "air", "water": "water[level=0]", "kelp": "water[level=0]"},
    )
    assert saved_world("world", **SETTINGS).goldenhash_identity == respelled.goldenhash_identity
    assert respelled.goldenhash_identity == {
        "ignore": "age,distance",
        "fold": "minecraft:fire->minecraft:air;minecraft:kelp->minecraft:water[level=0];"
        "minecraft:water->minecraft:water[level=0]",
    }


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"path": None}, TypeError, "path must be"),
        ({"path": ""}, ValueError, "path is empty"),
        ({"dimension": -1}, TypeError, "dimension must be"),
        ({"dimension": "The End"}, ValueError, "dimension: .* lower-case"),
        ({"dimension": "pack:../other"}, ValueError, "dimension: .* is a path"),
        ({"ignore_properties": "age"}, TypeError, "ignore_properties must be a list"),
        ({"ignore_properties": [1]}, TypeError, "ignore_properties must hold only strings"),
        ({"ignore_properties": ["age,level"]}, ValueError, "ignore_properties: 'age,level'"),
        ({"fold": ["kelp"]}, TypeError, "fold must map"),
        ({"fold": {"kelp": None}}, TypeError, "fold must map"),
        ({"fold": {"Kelp": "air"}}, ValueError, "fold: 'Kelp'"),
        ({"fold": {"kelp[age=1]": "air"}}, ValueError, "fold: .* all its states"),
        ({"fold": {"kelp": "water[level"}}, ValueError, "fold: .* not a block"),
        ({"fold": {"kelp": "water[level]"}}, ValueError, "fold: .* not a block"),
        ({"fold": {"kelp": "water[a=1,a=2]"}}, ValueError, "fold: .* not a block"),
        ({"fold": {"kelp": "air\n#seed=1"}}, ValueError, "fold: .* lower-case"),
        ({"fold": {"kelp": "air", "minecraft:kelp": "ice"}}, ValueError, "fold: .* both"),
        ({"fold": {"kelp": "ice", "ice": "air"}}, ValueError, "fold: .* name the last"),
    ],
)
def test_a_wrong_argument_is_named_at_once(arguments, error, message):
    with pytest.raises(error, match=message):
        saved_world(**{"path": "world", **arguments})
