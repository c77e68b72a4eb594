"""How many edits of a large pack `cover=64` catches, and what its search and its verify cost.

Each setting of the pack is edited once, to a random value. An edit counts if it changes one of
8,192 chunks that are drawn with no regard to the cover or its candidates.
"""

import math
import random
import time
from functools import cache, partial
from typing import NamedTuple
from zlib import crc32

import numpy as np

from benchmarks.harness import KEYS, answer, best, folder, run_pytest
from benchmarks.large_pack import BLOCKS, LargeWorld, edited, make_pack, settings
from pytest_goldenhash._check import sources
from pytest_goldenhash._check.cover.candidates import search
from pytest_goldenhash._check.options import Options
from pytest_goldenhash._sources.scanning import scan

SEED, COVER, JUDGED = 1337, 64, 8192
PACKS = (2, 3)
LARGER_COVERS = (128, 256)


class Edit(NamedTuple):
    setting: tuple
    seen: dict  # Whether each sample of chunks has one that the edit changes.


def measure():
    edits = [edit for number in PACKS for edit in trials(number)]
    cover = f"cover={COVER}"

    def caught(sample, among=edits):
        return 100 * sum(edit.seen[sample] for edit in among) / len(among)

    yield "random single edits that change the world", len(edits), ""
    for sample in edits[0].seen:
        yield f"caught by {sample}, %", caught(sample), ">= 95" if sample == cover else ""
    parts = {
        "that a candidate shows": [edit for edit in edits if edit.seen["all the candidates"]],
        "of a block's name": [edit for edit in edits if edit.setting[-1] in BLOCKS],
        "of a number": [edit for edit in edits if edit.setting[-1] not in BLOCKS],
    }
    for kind, among in parts.items():
        yield f"edits {kind}", len(among), ""
        for sample in ("the default square", cover):
            yield f"  caught by {sample}, %", caught(sample, among), ""
    label = "the search, against generating and hashing its candidates"
    yield f"{label}: numpy", search_cost(partial(LargeWorld, pack=make_pack(0))), "<= 1.3"
    yield f"{label}: pure Python", search_cost(pure_python), ""
    with folder() as where:
        run_pytest(where, __file__, "--golden-capture", "--goldenhash-budget=0")
        times = run_pytest(where, __file__)
    # The two do the same work, so the bound leaves room for noise alone.
    yield "a verify, against chunks= with the same keys", times["cover"] / times["list"], "<= 1.05"


def candidates(make):
    return sources.world(make, Options(seed=SEED, cover=COVER)).candidates(())


def searched(make, cover=COVER):
    source = sources.world(make, Options(seed=SEED, cover=cover))
    return search(source, (), lambda done, total: None).keys


def trials(number):
    """Yield an `Edit` for each setting whose edit changes the world."""
    pack, chance = make_pack(number), random.Random(number)
    original = LargeWorld(SEED, pack)

    def anywhere(many):
        return [(chance.randint(-1000, 1000), chance.randint(-1000, 1000)) for _ in range(many)]

    world, make = anywhere(JUDGED), partial(LargeWorld, pack=pack)
    samples = {
        "the default square": KEYS,
        f"{COVER} chunks at random": anywhere(COVER),
        f"cover={COVER}": searched(make),
        "all the candidates": candidates(make),
        **{f"cover={size}": searched(make, size) for size in LARGER_COVERS},
    }

    def checksum(chunk):
        return crc32(chunk.blocks.ids), chunk.biomes.ids[::4, ::4].tobytes()

    @cache
    def before(key):
        chunk = original.generate(*key)
        return checksum(chunk), {original.names[n] for n in np.unique(chunk.biomes.ids)}

    def sees(keys, after, biomes):
        reached = (key for key in keys if not biomes.isdisjoint(before(key)[1]))
        return any(checksum(after.generate(*key)) != before(key)[0] for key in reached)

    for path in settings(pack):
        after, biomes = LargeWorld(SEED, edited(pack, path, chance)), reach(pack, path)
        if sees(world, after, biomes):
            seen = {name: sees(keys, after, biomes) for name, keys in samples.items()}
            yield Edit(path, seen)


def reach(pack, path):
    """Return the biomes whose chunks a setting can change. Skipping the others saves time."""
    if path[0] == "biomes" and path[2] != "weight":
        return {path[1]}
    if path[0] == "structures":
        return set(pack["structures"][path[1]]["biomes"])
    return set(pack["biomes"])


def search_cost(make):
    generated = set()

    def recording(seed):
        subject = make(seed)
        generate = getattr(subject, "generate", subject)
        return lambda *key: generated.add(key) or generate(*key)

    searched(recording)
    listed = sources.world(make, Options(seed=SEED, chunks=generated))
    contenders = {"search": lambda: searched(make), "scan": lambda: scan(listed, "w")}
    times = best(contenders, 4, time.process_time)
    return times["search"] / times["scan"]


def pure_python(seed):
    """A generator that spends all its time in lines that the search may trace."""

    def height(x, z):
        total = 0.0
        for octave in range(4):
            total += math.sin(x * 2**octave / 57 + seed) * math.cos(z * 2**octave / 43) / 2**octave
        return round(64 + 20 * total)

    def generate(cx, cz):
        heights = [[height(cx * 16 + x, cz * 16 + z) for z in range(16)] for x in range(16)]
        return {"height": np.array(heights), "biome": "sea" if heights[8][8] < 60 else "land"}

    return generate


def test_verify(goldenhash, request):
    make = partial(LargeWorld, pack=make_pack(0))
    check = partial(goldenhash.check_world, make, seed=SEED)
    contenders = {
        "cover": partial(check, name="cover", cover=COVER),
        "list": partial(check, name="list", chunks=searched(make)),
    }
    answer(**best(contenders, 1 if request.config.option.golden_capture else 40, time.process_time))
