"""Killing pytest ends its workers, on every system."""

import subprocess
import sys
import time


def test_workers_end_when_pytest_is_killed(project):
    project.tests("""
        import time
        def generate(cx, cz):
            for _ in range(600):
                with open("pulse", "a") as file:
                    file.write(".")
                time.sleep(0.1)
        def test_it(goldenhash):
            goldenhash.check_world(lambda seed: generate, radius=0, processes=1)
    """)
    pulse, deadline = project.path / "pulse", time.monotonic() + 90
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    command = [sys.executable, "-m", "pytest"]
    with subprocess.Popen(command, cwd=project.path, env=project.environment(), **quiet) as run:
        while not pulse.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        run.kill()
    sizes = [pulse.stat().st_size]
    while len(sizes) < 20 and sizes[-2:] != [sizes[-1]] * 2:
        time.sleep(1)
        sizes.append(pulse.stat().st_size)
    assert sizes[-2] == sizes[-1] < 500
