"""The same 289 chunks, pinned four ways. Time is pytest's own, from set-up to teardown."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from benchmarks.harness import KEYS, ROOT, answer, folder, run_pytest, terrain
from pytest_goldenhash import Chunk, Keyed

PLUGINS = (
    "pytest_goldenhash.plugin",
    "syrupy",
    "pytest_regressions.plugin",
    "pytest_datadir.plugin",
)
BASELINES = {
    "goldenhash": "golden",
    "syrupy": "__snapshots__",
    "regressions": "test_rivals",
    "sha256": "by_hand",
}


def measure():
    with folder() as where:
        shutil.copy(ROOT / "benchmarks" / "rivals.py", where / "test_rivals.py")
        (where / "conftest.py").write_text(
            "from benchmarks.rivals import pytest_runtest_logreport\n"
        )
        (where / "by_hand").mkdir()
        run_pytest(where, "--golden-capture", "--snapshot-update", "--regen-all", plugins=PLUGINS)
        runs = [run_pytest(where, plugins=PLUGINS) for _ in range(3)]
        sizes = {
            name: sum(f.stat().st_size for f in (where / place).rglob("*") if f.is_file())
            for name, place in BASELINES.items()
        }
    times = {name: min(run[f"test_{name}"] for run in runs) for name in BASELINES}
    rows = []
    for name in BASELINES:
        rows += [(f"289 chunks with {name}: ms", times[name] * 1000, "")]
        rows += [("  baseline, KB", sizes[name] / 1000, "")]
        if name in ("syrupy", "regressions"):
            rows += [("  time, against goldenhash", times[name] / times["goldenhash"], ">= 1")]
    return rows


_SECONDS = {}


def pytest_runtest_logreport(report):
    name = report.nodeid.rpartition("::")[2]
    _SECONDS[name] = _SECONDS.get(name, 0) + report.duration
    answer(**_SECONDS)


@pytest.fixture(scope="module")
def world():
    return terrain()


def test_load_the_terrain(world):
    """So that the first contender does not pay for it."""
    assert len(world[0]) == len(KEYS)


def test_goldenhash(world, goldenhash):
    blocks, biomes, palette, biome_palette = world

    def generate(*key):
        return Chunk(Keyed(blocks[key], palette), Keyed(biomes[key], biome_palette), -64)

    goldenhash.check_world(lambda seed: generate)


def test_syrupy(world, snapshot):
    # Raw bytes are its fastest sound way: its default takes numpy's repr, which hides most cells.
    from syrupy.extensions.single_file import SingleFileSnapshotExtension

    snapshot = snapshot.use_extension(SingleFileSnapshotExtension)
    for key in KEYS:
        assert world[0][key].tobytes() + world[1][key].tobytes() == snapshot


def test_regressions(world, ndarrays_regression):
    layers = {f"{n}_{x}_{z}": world[n][x, z] for x, z in KEYS for n in (0, 1)}
    ndarrays_regression.check(layers)


def test_sha256(world, request):
    found = [
        hashlib.sha256(world[0][k].tobytes() + world[1][k].tobytes()).hexdigest() for k in KEYS
    ]
    path = Path("by_hand", "hashes.json")
    if request.config.option.golden_capture:
        path.write_text(json.dumps(found))
    assert found == json.loads(path.read_text())
