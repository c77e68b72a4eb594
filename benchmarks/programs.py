"""A passing check of the real chunks, served by a C program and by Python."""

import json
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.harness import KEYS, answer, best, folder, run_pytest, terrain
from pytest_goldenhash import Chunk, Keyed, program


def measure():
    with folder() as where:
        source = Path(__file__).with_name("serve_chunks.c")
        subprocess.run(["cc", "-O2", source, "-o", where / "serve"], check=True)
        run_pytest(where, __file__, "--golden-capture", "--goldenhash-budget=0")
        t = run_pytest(where, __file__)
    yield "a chunk from a C program, microseconds", t["c"] / len(KEYS) * 1e6, ""
    yield "a chunk from a C program, against the same in Python", t["c"] / t["python"], "<= 3"


def test_programs(goldenhash, request):
    blocks, biomes, palette, biome_palette = terrain()
    layers = {
        "blocks": {"$array": "u16", "shape": [16, 384, 16], "palette": palette},
        "biomes": {"$array": "u16", "shape": [4, 96, 4], "palette": biome_palette},
    }
    text = json.dumps({"$chunk": {**layers, "min_y": -64}}).encode()
    cells = (layer[key].astype("<u2").tobytes() for key in KEYS for layer in (blocks, biomes))
    Path("chunks").write_bytes(b"".join([len(text).to_bytes(4, "little"), text, *cells]))
    chunks = {
        k: Chunk(Keyed(blocks[k], palette), Keyed(biomes[k], biome_palette), -64) for k in KEYS
    }
    check = partial(goldenhash.check_world, name="real")
    contenders = {
        "python": partial(check, lambda seed: lambda *key: chunks[key]),
        "c": partial(check, program(["./serve", "chunks"])),
    }
    answer(**best(contenders, 1 if request.config.option.golden_capture else 15))
