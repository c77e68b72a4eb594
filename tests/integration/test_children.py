import os
import signal
import subprocess
import sys
import time

import pytest


def wait_for(condition):
    deadline = time.monotonic() + 120  # Only so that a failure does not hang.
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_unlocked(project):
    """Whether every process that locked the project's file "lock" has ended."""
    import fcntl

    with (project.path / "lock").open() as lock:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB) is None
        except BlockingIOError:
            return False


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and locks")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_child_outlives_a_run_that_is_interrupted_or_killed(project, tmp_path, ending):
    project.tests("""
        import fcntl, threading
        def test_it(goldenhash, request):
            if request.config.option.goldenhash_child:
                lock = open("lock", "w")
                fcntl.flock(lock, fcntl.LOCK_SH)
                open("started", "w").close()
                threading.Event().wait()
            goldenhash.check_value(1, stress=True)
    """)

    with subprocess.Popen(
        ["pytest", "--golden-capture"],
        cwd=project.path,
        env=project.environment(TMPDIR=str(tmp_path)),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        started = wait_for((project.path / "started").exists) and not is_unlocked(project)
        os.kill(parent.pid, getattr(signal, ending))
    assert started
    assert wait_for(lambda: is_unlocked(project))
    assert project.files() == {}
    assert ending == "SIGKILL" or list(tmp_path.glob("goldenhash-*")) == []


ENDLESS = """
    import threading
    def generate(cx, cz):
        open("started", "w").close()
        threading.Event().wait()
    def test_it(goldenhash):
        goldenhash.check_world(lambda seed: generate, radius=1, **eval(os.environ["HOW"]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["{}", "dict(threads=2)", "dict(processes=1)"])
@pytest.mark.slow
def test_a_generator_that_never_returns_ends_at_the_time_limit_or_one_ctrl_c(project, how):
    project.tests(ENDLESS)
    run = project.run("-p", "pytest_timeout", "--timeout=1", HOW=how)
    assert (run.ret, "Timeout" in run.out) == (1, True)
    (project.path / "started").unlink(missing_ok=True)
    with subprocess.Popen(
        ["pytest"],
        cwd=project.path,
        env=project.environment(HOW=how),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        assert wait_for((project.path / "started").exists)
        parent.send_signal(signal.SIGINT)
        ended = wait_for(lambda: parent.poll() is not None)
        parent.kill()
    assert (ended, parent.returncode) == (True, 2)
