import glob
import os

import pytest


@pytest.fixture
def folder(tmp_path):
    for size, name in enumerate(["hut", "well", "tower", "mill", "barn"], 1):
        (tmp_path / f"{name}.txt").write_text("#" * size)
    return tmp_path


def test_structures_are_loaded_as_listed(goldenhash, folder):
    """Blames listing-order."""

    def village(seed):
        assert len(os.listdir(folder)) == 5
        names = os.listdir(folder)  # listing-order
        return lambda cx, cz: [names[(seed + cx + 3 * cz) % len(names)]]

    goldenhash.check_world(village, radius=1)


def test_the_last_file_that_a_glob_finds_wins(goldenhash, folder):
    """Blames listing-order."""
    settings = {}
    for path in folder.glob("*.txt"):  # listing-order
        settings["size"] = len(path.read_text())
    goldenhash.check_value(settings)


def test_the_listing_is_sorted(goldenhash, folder):
    goldenhash.check_value(sorted(glob.glob("*.txt", root_dir=folder)))


def test_a_listing_only_fills_a_table(goldenhash, folder):
    sizes = {entry.name: entry.stat().st_size for entry in os.scandir(folder)}
    goldenhash.check_value([sizes, sizes["well.txt"]])


def test_a_walk_only_adds_up_sizes(goldenhash, folder):
    sizes = [os.path.getsize(folder / name) for _, _, names in os.walk(folder) for name in names]
    goldenhash.check_value(sum(sizes))
