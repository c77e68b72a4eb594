"""A child that may change the user's files or a server leaves them as the user's own run does."""

import socketserver
import sqlite3
import sys
import threading
from contextlib import closing

import pytest

BORROWS_THE_SAVE = """
    import time
    def test_{name}(goldenhash):
        save = pathlib.Path("save")
        mine = save.read_text()
        save.write_text("test data")
        goldenhash.check_function({function}, name="{name}")
        goldenhash.check_value(2, name="{name} again")
        time.sleep(0.25)  # A child that is dismissed is asked to stop ten times a second.
        save.write_text(mine)
"""


def test_the_lines_after_a_check_run_in_the_proof_of_a_capture(project):
    save = project.write("save", "mine")
    tests = (BORROWS_THE_SAVE.format(name=name, function="abs") for name in "ab")
    project.tests("".join(tests))
    assert project.capture().statuses == ["captured"] * 4
    assert save.read_text() == "mine"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there does a search fork")
@pytest.mark.parametrize(("budget", "pause"), [(30, 0), (4, 60)])
def test_they_run_in_a_search_even_if_it_runs_out_of_time(project, budget, pause):
    save = project.write("save", "mine")
    function = f"""
    import threading
    pauses = [0]
    os.register_at_fork(after_in_child=lambda: pauses.append({pause}))
    def varies(seed):
        threading.Event().wait(pauses[-1])
        return list(set("abcdefg"))
    """
    project.tests(function + BORROWS_THE_SAVE.format(name="a", function="varies"))
    run = project.run("--golden-capture", f"--goldenhash-budget={budget}")
    assert (run.statuses[0], save.read_text()) == ("unstable", "mine")
    assert ("out of time" in run.out) == bool(pause)


def test_a_child_goes_no_further_than_the_users_own_run(project):
    source = """
        def test_it(goldenhash):
            pathlib.Path("log").write_text("begun")
            goldenhash.check_value(1, name="new", mode="capture")
            try:
                goldenhash.check_value(2, name="missing")
            except AssertionError:
                return
            pathlib.Path("published").touch()
    """
    project.tests(source)
    assert sorted(project.run().statuses) == ["captured", "missing"]
    assert not (project.path / "published").exists()


def test_what_a_test_puts_on_a_server_is_taken_off_again(project):
    heard = []

    class Listener(socketserver.StreamRequestHandler):
        def handle(self):
            heard.append(self.rfile.read(1))

    with socketserver.TCPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.tests(f"""
            import socket
            def say(sign):
                with socket.create_connection({server.server_address}) as line:
                    line.sendall(sign)
                    line.recv(1)
            def test_it(goldenhash):
                say(b"+")
                goldenhash.check_value(1)
                say(b"-")
        """)
        project.capture()
        server.shutdown()
    assert heard.count(b"+") == heard.count(b"-") > 1


def test_a_child_that_has_reached_nothing_outside_stops_at_the_check(project):
    project.tests("""
        import socket, sys
        with socket.socket() as probe:  # As urllib3 does when it is imported.
            probe.bind(("127.0.0.1", 0))
        def test_it(goldenhash):
            goldenhash.check_value(1)
            if sys.argv[0].endswith("child_main.py"):
                os._exit(3)
    """)
    assert project.capture("--goldenhash-stress").statuses == ["captured"]


@pytest.mark.slow
def test_stress_starts_no_second_run_while_the_first_has_put_a_file_aside(project):
    save = project.write("save", "mine")
    project.tests("""
        def episode(seed):
            os.replace("save", "save.bak")
            try:
                pathlib.Path("save").write_text("autosave")
                yield from range(seed, seed + 9)
            finally:
                os.replace("save.bak", "save")
        def test_it(goldenhash):
            goldenhash.check_simulation(episode, ticks=3)
    """)
    project.capture("--goldenhash-stress")
    assert save.read_text() == "mine"


@pytest.mark.slow
def test_another_seed_cannot_change_an_older_database(project):
    project.tests("""
        import sqlite3
        def make(seed):
            database = sqlite3.connect(f"world-{seed}.db", isolation_level=None)
            database.executescript("drop table if exists towns; create table towns(name)")
            database.close()
            return lambda cx, cz: seed + cx
        def test_it(goldenhash):
            goldenhash.check_world(make, seed=1, radius=1)
    """)
    with closing(sqlite3.connect(project.path / "world-2.db", isolation_level=None)) as database:
        database.executescript("create table towns(name); insert into towns values ('mine')")
        project.capture("--goldenhash-stress")
        assert database.execute("select * from towns").fetchall() == [("mine",)]
