"""Uses Linux's /proc to tell a program that forgot to flush its reply from one that is slow."""

from pathlib import Path


def awaits_a_request(pid: int, *, has_begun_reply: bool) -> bool:
    """Tell whether a process and its descendants wait on its standard input, and on nothing else.

    A thread that waits on a lock or a timer may be working, as in a pool. It counts as idle only if
    `has_begun_reply`: the reply's header has come, so the work is done. False if /proc cannot tell.
    """
    import psutil  # It loads slowly, and every child loads this module.

    is_reading = False
    try:
        requests = Path(f"/proc/{pid}/fd/0").readlink()
        for process in [top := psutil.Process(pid), *top.children(recursive=True)]:
            for thread in Path(f"/proc/{process.pid}/task").iterdir():
                waits_in = (thread / "wchan").read_text()
                if "pipe" in waits_in and _file_in_call(thread) == requests:
                    is_reading = True
                elif not is_idle(waits_in, has_begun_reply=has_begun_reply):
                    return False
    except (OSError, ValueError, psutil.Error):
        return False
    return is_reading


def is_idle(kernel_function: str, *, has_begun_reply: bool) -> bool:
    """Tell whether a thread that sleeps in this function of the Linux kernel has no work to do.

    Waiting for a child is idle. A lock or timer is idle only once the program's reply has begun.
    """
    if "futex" in kernel_function:  # A lock or a timer. Newer kernels call it `futex_do_wait`.
        return has_begun_reply
    return "do_wait" in kernel_function  # It waits for a child process.


def _file_in_call(thread: Path) -> Path:
    """Return the file whose descriptor is the first argument of the thread's system call."""
    _, descriptor, *_ = (thread / "syscall").read_text().split()
    return (thread / "fd" / str(int(descriptor, 16))).readlink()
