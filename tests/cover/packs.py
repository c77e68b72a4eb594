"""Helpers for tests that give a throwaway project the patchwork pack, and edit it."""

import json
import shutil
from pathlib import Path

from pytest_goldenhash._baseline.reading import read
from tests.cover.patchwork import BIOMES

FILE = "w-s1337-c0x0-r1000-cover8.hashes"


def pack(project, arguments="cover=8"):
    shutil.copy(Path(__file__).with_name("patchwork.py"), project.path)
    project.tests(f"""
        from patchwork import Patchwork
        def test_pack(goldenhash):
            goldenhash.check_world(Patchwork, name="w", {arguments})
    """)
    edit(project)
    return project


def edit(project, **biomes):
    project.write("patchwork.json", json.dumps(BIOMES | biomes, indent=1))


def chosen(project):
    return set(read(project.golden / FILE))
