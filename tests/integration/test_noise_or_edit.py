"""A small change of floats is not called noise when git shows an edit behind it."""

import re

import pytest

from tests.project import NO_CHILDREN

DECAY = """
    import math
    def test_it(goldenhash):
        goldenhash.check_value([math.exp(-t / 3.0) for t in range(10)], OPTIONS)
"""


def slowed(project, options, *, header=None, commit=False):
    """Capture a decay, and then slow it a little. The baseline gets another `header` line."""
    test = DECAY.replace("OPTIONS", options)
    project.tests(test)
    project.capture(NO_CHILDREN)
    if header:
        (file,) = project.golden.rglob("*.hashes")
        text = re.sub(f"#{header}=.*\n", "", file.read_text())
        file.write_text(text.replace("#numpy=", f"#{header}=0.1\n#numpy="))
    if commit:
        project.commit()
    project.tests(test.replace("3.0", "3.00002"))


@pytest.mark.parametrize("options", ["rtol=1e-6", "atol=1e-9", "decimals=9"])
def test_a_small_edit_beyond_a_chosen_tolerance_is_a_real_change(project, options):
    slowed(project, options, commit=True)
    out = project.run().out
    assert "another process STABLE: a real change" in out
    assert not re.search(r"noise|pass \wtol|replace decimals|repeats here", out)


@pytest.mark.parametrize("header", [None, "platform", "package.pluggy"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_wider_tolerance_is_advised_unless_an_edit_is_suspected(project, header, is_edited):
    slowed(project, "rtol=1e-6", header=header, commit=is_edited)
    run = project.run()
    assert run.statuses == ["mismatch"]
    assert ("noise" in run.out, "to allow it" in run.out) == (not is_edited, not is_edited)


def test_a_small_edit_that_grows_is_not_put_down_to_the_machine(project):
    test = """
        def chaos(seed):
            x = 0.3
            while True:
                x = 3.9 * x * (1 - x)
                yield x
        def test_it(goldenhash):
            goldenhash.check_simulation(chaos, ticks=80)
    """
    project.tests(test)
    project.capture(NO_CHILDREN)
    project.tests(test.replace("3.9", "3.900000001"))
    assert 'variant="' in project.run().out
    project.tests(test)
    project.commit()
    project.tests(test.replace("3.9", "3.900000001"))
    out = project.run().out
    assert ('variant="' in out, "a real change" in out) == (False, True)


def test_a_proved_edit_clears_the_other_platform(project):
    slowed(project, "rtol=1e-6", header="platform", commit=True)
    run = project.run("--goldenhash-blame")
    assert [edit["proved"] for edit in run.check["edits"]] == [True]
    assert "another process STABLE: a real change" in run.out
