"""Whatever is built is closed once, in every process and after any outcome."""

from collections import Counter

import pytest

TRACKED = """
    import tempfile
    from concurrent.futures import ThreadPoolExecutor

    def log(word, token):
        with open(os.environ["LOG"], "a") as file:
            file.write(f"{word} {token}\\n")

    class Tracked:
        def __init__(self, seed):
            self.seed, self.tick, self.token = seed, 0, os.path.basename(tempfile.mktemp())
            log("built", self.token)
        def generate(self, cx, cz):
            assert (cx, cz) != (1, 1) or os.getenv("V") != "raises"
            return [self.seed, cx, os.getenv("V"), os.getenv("V") == "noisy" and random.random()]
        def step(self):
            self.tick += 1
        def state(self):
            return self.generate(self.tick, 1)
        def close(self):
            raise AssertionError("called unasked")

    def close(tracked):
        log("closed", tracked.token)

    def load(data):
        sim = Tracked(data[0])
        sim.tick = data[1]
        return sim
"""
CHECKS = {
    "world": "check_world(Tracked, radius=1, close=close)",
    "threads": "check_world(Tracked, radius=1, threads=3, close=close)",
    "processes": "check_world(Tracked, radius=1, processes=2, close=close)",
    "executor": "check_world(Tracked, radius=1, executor=ThreadPoolExecutor(2), close=close)",
    "simulation": "check_simulation(Tracked, ticks=4, close=close, save=lambda s: (s.seed, s.tick),"
    " load=load)",
    "seeds": "check_seeds(Tracked, seeds=5, close=close)",
}


def counts(log):
    lines = [line.split() for line in log.read_text().splitlines()]
    return [Counter(token for said, token in lines if said == word) for word in ("built", "closed")]


@pytest.mark.parametrize("check", CHECKS)
def test_each_build_is_closed_once_on_a_capture_a_mismatch_and_an_error(project, tmp_path, check):
    project.tests(f"{TRACKED}\n    def test_it(goldenhash):\n        goldenhash.{CHECKS[check]}")
    log = tmp_path / "log"
    assert project.run("--golden-capture", LOG=str(log)).ret == 0
    changed, raised = (project.run(LOG=str(log), V=v) for v in ("changed", "raises"))
    assert changed.statuses == ["match" if check == "seeds" else "mismatch"]
    assert raised.statuses == ["aborted"]
    built, closed = counts(log)
    assert len(built) >= 3
    assert closed == built


@pytest.mark.parametrize("check", ["world", "simulation"])
@pytest.mark.slow
def test_the_children_of_a_diagnosis_close_theirs_too(project, tmp_path, check):
    project.tests(f"{TRACKED}\n    def test_it(goldenhash):\n        goldenhash.{CHECKS[check]}")
    env = {"LOG": str(tmp_path / "log"), "V": "noisy"}
    run = project.run("--golden-capture", "--goldenhash-budget=100", **env)
    assert "global-rng" in [cause["factor"] for cause in run.checks[0]["causes"]]
    built, closed = counts(tmp_path / "log")
    assert closed == built


def test_a_close_that_raises_aborts_but_hides_no_earlier_error(project):
    project.tests("""
        def test_close(goldenhash):
            goldenhash.check_world(lambda s: lambda x, z: 1, radius=0, close=lambda g: 1 / 0)
        def test_generate(goldenhash):
            goldenhash.check_world(lambda s: lambda x, z: {}[0], radius=0, close=lambda g: 1 / 0)
    """)
    run = project.run("--golden-capture")
    assert "ABORTED test_close: close: ZeroDivisionError" in run.out
    assert "ABORTED test_generate: chunk (0,0): KeyError" in run.out
    assert not list(project.path.rglob("*.hashes"))


@pytest.mark.slow
def test_save_and_load_are_checked_under_a_fake_file_system(project):
    project.plugins.append("pyfakefs.pytest_plugin")
    project.tests("""
        def test_it(fs, goldenhash):
            goldenhash.check_simulation(
                lambda seed: [0], ticks=5, step=lambda s: s.append(1), state=len,
                save=lambda s: 0, load=lambda data: [0],
            )
    """)
    assert project.run("--golden-capture").statuses == ["unstable"]
