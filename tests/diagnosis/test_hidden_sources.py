"""Faults whose line or factor lies out of plain sight, under a capture's default options."""

import platform
import shutil
import subprocess

import pytest

from tests.needs import need

LIBRARY = """
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
int roll(void) { int number; getrandom(&number, sizeof number, 0); return number; }
int total(void) {  // One run in four differs, unless the pool has one thread.
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const char *threads = getenv("OMP_NUM_THREADS");
  return !(threads && *threads == '1') && now.tv_nsec / 1000 % 4 == 0;
}
"""


def only_cause(project, *options, **env):
    run = project.run("--golden-capture", *options, **env)
    (cause,) = run.check["causes"]
    return run, cause["factor"], [site.rpartition(":")[2] for site in cause["sites"]]


def test_the_chain_of_calls_marks_where_the_seed_was_dropped(project):
    text = """\
        import random
        def dice(seed=None):
            return random.Random(seed).random()
        def tree(height):
            return height * dice()
        def grove(seed):
            return tree(3)
        def test_it(goldenhash):
            goldenhash.check_function(lambda seed: grove(seed))
    """
    project.write("test_it.py", text)
    run, factor, lines = only_cause(project)
    assert (factor, lines[:2]) == ("entropy", ["3", "7"])
    assert (
        run.after("chain  ") == "test_it.py:7 (last to have a seed) > test_it.py:5 > test_it.py:3"
    )


def test_a_cache_on_disk_that_skips_draws_is_named(project):
    text = """\
        import pathlib, random
        def world(seed):
            dice, cache = random.Random(seed), pathlib.Path("table.txt")
            if not cache.exists():
                cache.write_text(str(dice.random()))
            return cache.read_text(), dice.random()
        def test_it(goldenhash):
            goldenhash.check_function(world)
    """
    project.write("test_it.py", text)
    assert only_cause(project)[1:] == ("shared-state", ["4"])


@pytest.mark.slow
@pytest.mark.parametrize(("call", "factor"), [("roll", "entropy"), ("total", "threads")])
def test_compiled_code_gets_its_factor_and_the_calling_line(project, call, factor):
    need(shutil.which("cc") and platform.libc_ver()[0] == "glibc", "cc and glibc")
    source = project.write("library.c", LIBRARY)
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", source.with_suffix(".so")], check=True)
    text = f"""\
        import ctypes
        library = ctypes.CDLL("./library.so")
        def world(seed):
            return [seed, library.{call}()]
        def test_it(goldenhash):
            goldenhash.check_function(world)
    """
    project.write("test_it.py", text)
    for _ in range(10):  # Ten repeats miss one run in four, one time in twenty.
        shutil.rmtree(project.golden, ignore_errors=True)
        if (check := project.run("--golden-capture", "--goldenhash-budget=120").check)["causes"]:
            break
    assert [(c["factor"], c["sites"]) for c in check["causes"]] == [(factor, ["test_it.py:4"])]


@pytest.mark.slow
@pytest.mark.skipif(platform.system() != "Linux", reason="the C locale is ASCII only there")
def test_stress_varies_the_default_encoding(project):
    project.write("names.txt", "Zo\u00eb")
    project.tests("""
        def test_it(goldenhash):
            goldenhash.check_function(lambda seed: open("names.txt", errors="replace").read())
    """)
    assert only_cause(project, "--goldenhash-stress")[1] == "environment"
