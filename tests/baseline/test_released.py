"""Baselines as released versions wrote them. They must match for good: never recapture these."""

import shutil
from pathlib import Path

CHECKS = """
    import collections, dataclasses, datetime, enum

    @dataclasses.dataclass
    class Unit:
        hp: int
        at: tuple

    def test_chunks(goldenhash):
        make = lambda seed: lambda x, z: Chunk(
            Keyed(np.arange(160).reshape(4, 10, 4) // (7 + x * z) % 3, ["b", "a", "é"]), min_y=-8
        )
        goldenhash.check_world(make, name="Chunks!", seed=-5, center=(1, -1), radius=1)

    def test_layers(goldenhash):
        make = lambda seed: lambda x, z: {"the height": np.float32([[x, z]]) / 3, "ore": {x, 300}}
        goldenhash.check_world(make, radius=1, decimals=2)

    def test_ticks(goldenhash):
        systems = lambda sim: {
            "heal": lambda events: sim["units"].append(Unit(len(events), (0.5, 1))),
            "tidy up": lambda events: sim.pop("gone", None) or sim.update(gone=1),
        }
        goldenhash.check_simulation(
            lambda seed: {"units": [], 7: None, (1, 2): b""},
            name="ticks", ticks=10, every=3, systems=systems, state=dict, inputs={2: ["a"]},
        )

    def test_values(goldenhash):
        goldenhash.check_value({f"field {n}": n for n in range(70)})
        kinds = [collections.namedtuple("P", "x")(1), enum.Enum("E", "A").A, datetime.date.min]
        goldenhash.check_value(kinds)
"""


def test_version_1_files_still_match(project):
    shutil.copytree(Path(__file__).parent / "released" / "v1", project.golden)
    project.tests(CHECKS)
    assert project.run().statuses == ["match"] * 5
