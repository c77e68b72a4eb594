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


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and locks")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_no_child_outlives_a_run_that_is_interrupted_or_killed(project, tmp_path, ending):
    import fcntl

    project.tests("""
        import fcntl, threading
        def test_it(goldenhash, request):
            if request.config.option.goldenhash_job:
                lock = open("lock", "w")
                fcntl.flock(lock, fcntl.LOCK_SH)
                open("started", "w").close()
                threading.Event().wait()
            goldenhash.check_value(1, stress=True)
    """)

    def unlocked():
        with (project.path / "lock").open() as lock:
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB) is None
            except BlockingIOError:
                return False

    with subprocess.Popen(
        ["pytest", "--golden-capture"],
        cwd=project.path,
        env=project.environment(TMPDIR=str(tmp_path)),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        started = wait_for((project.path / "started").exists) and not unlocked()
        os.kill(parent.pid, getattr(signal, ending))
    assert started
    assert wait_for(unlocked)
    assert project.files() == {}
