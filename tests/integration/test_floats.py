"""Tolerances and `variant` through the fixture, and what a report advises."""

import re
import shutil

import pytest

from pytest_goldenhash._explain.tolerance_advice import Floats, float_advice
from tests.project import NO_CHILDREN

TERRAIN = """
    from concurrent.futures import ThreadPoolExecutor
    NOISE, BUMP = float(os.getenv("NOISE", 0)), float(os.getenv("BUMP", 0))
    ATOL = float(os.getenv("ATOL", 1e-6)) or None
    RTOL = float(os.getenv("RTOL", 0)) or None

    def make(seed):
        def generate(cx, cz):
            height = np.random.default_rng([cx + 9, cz + 9]).random((20, 20)) * 50
            height[3, 4] += BUMP * ((cx, cz) == (1, 0))
            return {"height": height + NOISE * np.random.uniform(-1, 1, (20, 20)), "id": cx}
        return generate

    class Drift:
        def __init__(self, seed):
            self.x, self.t = np.linspace(1, 2, 300), 0
        def step(self):
            self.t, self.x = self.t + 1, (self.x + NOISE / 50) * float(os.getenv("GROWTH", 1))

    @pytest.mark.parametrize("how", [{}, {"threads": 2}, {"executor": ThreadPoolExecutor(1)}])
    def test_world(goldenhash, how):
        goldenhash.check_world(make, name="w", radius=1, atol=ATOL, **how)

    def test_drift(goldenhash):
        both = lambda sim: [sim.step, lambda: None]
        goldenhash.check_simulation(
            Drift, name="d", ticks=40, systems=both, state=vars, atol=ATOL, rtol=RTOL
        )
"""


def test_noise_passes_everywhere_and_a_change_is_shown_without_it(project):
    project.tests(TERRAIN)
    assert project.run("--golden-capture", NOISE="4e-7").ret == 0
    captured = project.files()
    assert project.run("--golden-capture", NOISE="5e-7").statuses == ["match"] * 4
    assert project.files() == captured
    run = project.run(NO_CHILDREN, "-k", "world", NOISE="5e-7", BUMP="2")
    assert [check["chunks"] for check in run.checks] == [[[1, 0]]] * 3
    assert [change["at"] for change in run.checks[0]["changes"]] == [[3, 4]]
    assert "UNSTABLE" not in run.out
    assert project.call("goldenhash", "accept", "--yes").ret == 0
    assert project.run(NO_CHILDREN, NOISE="5e-7", BUMP="2").statuses == ["match"] * 4


@pytest.mark.slow
def test_noise_is_no_finding_under_stress_or_across_worker_counts(project):
    project.tests(TERRAIN)
    run = project.run("--golden-capture", "--goldenhash-workers=0,1", "-k", "how0", NOISE="5e-7")
    assert run.statuses == ["captured"]
    run = project.run("--goldenhash-stress", "-k", "how0", NOISE="5e-7")
    assert (run.statuses, run.check["causes"]) == (["match"], [])


def test_the_printed_tolerance_covers_the_noise_and_growth_calls_for_a_variant(project):
    project.tests(TERRAIN)
    project.run("--golden-capture", "-k", "drift", ATOL="0")
    run = project.run(NO_CHILDREN, "-k", "drift", ATOL="0", NOISE="1e-9")
    assert ("only small float noise" in run.out, "variant=" in run.out) == (True, False)
    advised = {"ATOL": "0", "RTOL": re.search(r"pass rtol=(\S+)", run.out)[1]}
    project.run("--golden-capture", "-k", "drift", **advised)
    assert project.run(NO_CHILDREN, "-k", "drift", NOISE="1e-9", **advised).statuses == ["match"]
    project.tests(TERRAIN.replace('float(os.getenv("GROWTH", 1))', "3.9 % 1.234567"))
    project.run("--golden-capture", "-k", "drift", ATOL="0")
    run = project.run(NO_CHILDREN, "-k", "drift", ATOL="0", NOISE="1e-9")
    assert ("to allow it" in run.out, 'variant="' in run.out) == (False, True)


@pytest.mark.slow
def test_compare_says_when_it_cannot_tell(project):
    project.tests(TERRAIN)
    for name, env in {"a": {}, "b": {"NOISE": "5e-7"}}.items():
        project.run("--golden-capture", "-k", "how0", f"--goldenhash-dir={name}", **env)
    shutil.copytree(project.path / "a", project.path / "c", copy_function=shutil.copyfile)
    project.run("--golden-capture", "-k", "how0", "--goldenhash-dir=c", BUMP="0.1")
    unsure, sure = (project.call("goldenhash", "compare", "a", other) for other in "bc")
    assert (unsure.ret, "cannot tell" in unsure.out, "MISMATCH" in unsure.out) == (2, True, False)
    assert (sure.ret, "1 of 9 chunks differ" in sure.out) == (1, True)


def test_each_variant_has_its_own_baseline(project):
    project.tests("""
        def test_it(goldenhash):
            goldenhash.check_value(os.environ["V"], variant=os.environ["ON"])
    """)
    project.run("--golden-capture", ON="linux", V="1")
    project.run("--golden-capture", ON="Win/32", V="2")
    run = project.run(NO_CHILDREN, "--goldenhash-artifacts=out", ON="mac", V="1")
    assert run.statuses == ["missing"]
    assert "linux: this output equals it" in run.out
    assert "Win/32: this output differs" in run.out
    assert project.call("goldenhash", "accept", "--yes", "out").ret == 0
    before = project.files()
    assert project.run(NO_CHILDREN, "--goldenhash-prune", ON="mac", V="1").statuses == ["match"]
    assert (project.files(), len(before)) == (before, 3)
    assert "out of date: mac;" in project.run("--golden-capture", ON="linux", V="2").out


def captured_elsewhere(project, line, fields):
    """Return the run of a changed output, whose baseline has another header line."""
    test = f"def test_it(goldenhash): goldenhash.check_function(lambda seed: {fields})"
    project.tests(test.replace("N", "1"))
    project.capture()
    project.tests(test.replace("N", "22"))
    (file,) = project.golden.rglob("*.hashes")
    file.write_text(re.sub(f"#{line}=.*", f"#{line}=1.0", file.read_text()))
    return project.run("--goldenhash-budget=60")


@pytest.mark.parametrize("fields", ["{'x': N / 3}", "np.ones(3) * N"])
def test_another_numpy_is_said_before_any_conclusion_about_floats(project, fields):
    run = captured_elsewhere(project, "numpy", fields)
    assert run.out.index("1.0 at the capture") < run.out.index("the other numpy may be the cause")
    assert (run.check["conclusion"], "a real change" in run.out) == ("machine", False)


@pytest.mark.parametrize("fields", ["np.arange(9) * N", "{'drops': [N, 4], 'weight': 0.5}"])
def test_another_numpy_really_changes_what_is_no_float(project, fields):
    run = captured_elsewhere(project, "numpy", fields)
    assert (run.check["conclusion"], "a real change" in run.out) == ("changed", True)
    assert "1.0 at the capture" in run.out
    assert not re.search("float noise|tol=|variant=", run.out)


def test_another_platform_may_decide_integers_but_not_as_float_noise(project):
    run = captured_elsewhere(project, "platform", "[N]")
    assert "the other platform gives other output" in run.out
    assert not re.search("float noise|tol=", run.out)


def test_a_processor_that_decides_integers_calls_for_a_variant_and_no_tolerance():
    proof = {"by_processor": True, "machine": [], "may_be_noise": True}
    topics = [
        [said.topic for said in float_advice(None, floats, None, **proof)]
        for floats in (Floats(may_differ=False), Floats(may_differ=True))
    ]
    assert topics == [["processor decides"], ["perhaps floats"]]


@pytest.mark.parametrize(
    ("value", "field"),
    [
        ("{'label': 'a', 'mixed': [1, 'a'], 'n': np.arange(5)}", "n"),
        ("{'stats': {'hp': 3}, 'rows': [[1, 2], [3, 4]]}", "rows"),
        ("np.arange(5)", "value"),
        ("{'table': __import__('pandas').DataFrame({'who': ['a'], 'hp': [3]})}", "hp"),
        ("{'label': 'a'}", None),
    ],
)
def test_the_example_of_a_tolerance_for_integers_can_be_pasted(project, value, field):
    test = f"def test_it(goldenhash): goldenhash.check_value({value}, atol=1)"
    project.tests(test)
    run = project.capture(NO_CHILDREN)
    assert "atol reaches nothing" in run.out
    example = run.after("as in ")
    assert example == (f'atol={{"{field}": ...}}' if field else "")
    if field:
        project.tests(test.replace("atol=1", example.replace("...", "1")))
        assert "reaches nothing" not in project.capture(NO_CHILDREN).out


def test_a_new_tolerance_for_an_image_moves_nothing(project):
    test = """
        from PIL import Image
        def test_it(goldenhash): goldenhash.check_value(Image.new("L", (8, 8), 9), atol=None)
    """
    project.tests(test)
    project.run("--golden-capture", NO_CHILDREN)
    project.tests(test.replace("None", "2"))
    out = project.run("--golden-capture", NO_CHILDREN).out
    assert ("nothing differs under today's settings" in out, "reaches" in out) == (True, False)


def test_unlike_fields_have_no_largest_difference_and_bytes_show_where_they_part(project):
    project.tests("""
        def test_it(goldenhash):
            n = int(os.getenv("N", 1))
            goldenhash.check_value({"units": [{"hp": 5 * n, "gold": 900 * n}]}, name="unlike")
        def test_alike(goldenhash):
            n = int(os.getenv("N", 1))
            goldenhash.check_value([{"hp": 5 * n}, {"hp": 7 * n}, bytes(99) + b"%d" % n])
    """)
    project.run("--golden-capture", NO_CHILDREN)
    out = project.run(NO_CHILDREN, N="2").out
    assert set(re.findall(r"largest difference (\d+)", out)) == {"7"}
    assert "value[2][99]: b'1' -> b'2'" in out


FIELD = """
    def field(seed):
        rng, change = np.random.default_rng(1), os.getenv("CHANGE")
        wide = np.exp(rng.uniform(-20, 20, 2000)).astype("f4")
        signed = np.concatenate([rng.normal(0, 50, 2000), [1e-9]])
        if change == "ulps":
            wide += rng.integers(-4, 5, 2000).astype("f4") * np.spacing(wide)
        if change == "halved":
            wide[wide < 1000] /= 2
        if change == "added":
            signed += rng.uniform(-1e-12, 1e-12, 2001)
        return {"wide": wide, "signed": signed, "tiny": float(os.getenv("TINY", 1))}

    def test_it(goldenhash):
        goldenhash.check_function(field, **eval(f"dict({os.getenv('OPTIONS', '')})"))
"""


def advice(run):
    return (found := re.search(r"to allow it, pass (.+) and capture", run.out)) and found[1]


def test_relative_noise_calls_for_an_rtol_that_still_catches_a_slip(project):
    project.tests(FIELD)
    project.run("--golden-capture", NO_CHILDREN)
    slip = project.run(NO_CHILDREN, CHANGE="halved")
    assert (slip.statuses, advice(slip), "float noise" in slip.out) == (["mismatch"], None, False)
    options = advice(project.run(NO_CHILDREN, CHANGE="ulps"))
    assert options == "rtol=1e-05"
    assert (
        "smaller than atol" not in project.run("--golden-capture", NO_CHILDREN, OPTIONS=options).out
    )
    assert project.run(NO_CHILDREN, OPTIONS=options, CHANGE="ulps").statuses == ["match"]
    assert project.run(NO_CHILDREN, OPTIONS=options, CHANGE="halved").statuses == ["mismatch"]


@pytest.mark.parametrize(("tiny", "advised"), [("1", "atol=1e-11"), ("1e-20", None)])
def test_no_atol_is_advised_that_exceeds_the_values_of_another_field(project, tiny, advised):
    project.tests(FIELD)
    project.run("--golden-capture", NO_CHILDREN, TINY=tiny)
    run = project.run(NO_CHILDREN, CHANGE="added", TINY=tiny)
    assert advice(run) == advised
    assert ("would exceed values in tiny" in run.out) == (advised is None)


def test_a_capture_says_what_its_tolerance_misses_or_swamps(project):
    project.tests("""
        def test_idle(goldenhash): goldenhash.check_value([1, "a"], rtol=1e-3)
        def test_named(goldenhash):
            goldenhash.check_value({"a": 0.5, "b": "x"}, atol={"a": 1e-3, "b": 1})
        def test_swamped(goldenhash): goldenhash.check_value({"c": np.logspace(-9, 3, 13)}, atol=2)
        def test_whole(goldenhash): goldenhash.check_value(np.logspace(-9, 2, 12), atol=2)
        def test_fine(goldenhash): goldenhash.check_value({"d": [0.0, 0.0, 0.5], "n": 1}, atol=1e-3)
    """)
    out = project.run("--golden-capture", NO_CHILDREN).out
    assert re.findall(r"\wtol reaches nothing(?: in \S+)?|\d+ of \d+ floats in \w+", out) == [
        "rtol reaches nothing",
        "atol reaches nothing in 'b',",
        "10 of 13 floats in c",
        "10 of 12 floats in value",
    ]


@pytest.mark.parametrize(
    "options",
    [{"decimals": 2}, {"format": "iris"}, {"atol": 0}, {"atol": float("nan")}, {"atol": {}}],
)
def test_what_does_not_go_with_atol(goldenhash, options):
    with pytest.raises(ValueError, match="atol"):
        goldenhash.check_world(dict, **{"atol": 1e-6} | options)
