import pytest

from tests.project import NO_CHILDREN

EVERY_WAY = """
    import functools, threading
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    LOCK = threading.Lock()

    @functools.cache
    def cached(seed):
        return seed

    class Locked(World):
        def generate(self, cx, cz):
            with LOCK:
                return super().generate(cx, cz)

    def check(goldenhash, make=World, **options):
        goldenhash.check_world(make, name="w", radius=3, **options)

    def test_serial(goldenhash):
        check(goldenhash)
        check(goldenhash, threads=3)

    def test_closure(goldenhash, tmp_path):
        def make(seed):
            with open(tmp_path / str(os.getpid()), "a") as file:
                file.write("x")
            return World(cached(seed))
        check(goldenhash, make, processes=2)
        builds = [path.read_text() for path in tmp_path.iterdir()]
        assert set(builds) == {"x"} and len(builds) > 1

    def test_beside_a_lock(goldenhash):
        check(goldenhash, Locked, processes=1)

    def test_executor(goldenhash):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            check(goldenhash, executor=pool)
"""


@pytest.mark.parametrize(
    "options",
    [["--import-mode=prepend", "-n", "2"], ["--import-mode=append"], ["--import-mode=importlib"]],
    ids=["prepend-xdist", "append", "importlib"],
)
@pytest.mark.slow
def test_every_way_of_scanning_gives_one_hash(project, options):
    project.tests(EVERY_WAY, "deep/down/test_ways.py")
    run = project.capture(NO_CHILDREN, *options)  # One test counts how often it is built.
    assert len(run.checks) == 5
    assert len({check["combined"] for check in run.checks}) == 1


@pytest.mark.slow
def test_a_mismatch_in_another_process_still_names_its_block(project):
    project.world('name="w", radius=2, processes=2')
    project.capture()
    project.edit([5, -60, -3])
    assert [change["at"] for change in project.run().check["changes"]] == [[5, -60, -3]]


@pytest.mark.parametrize("is_imported_here", [True, False])
def test_a_worker_that_keeps_an_old_module_aborts_the_check(project, is_imported_here):
    project.write("rock.py", "NAME = 'stone'")
    project.tests(f"""
        from concurrent.futures import ProcessPoolExecutor
        from importlib import import_module, reload
        from multiprocessing import get_context

        def make(seed):
            return lambda cx, cz: import_module("rock").NAME

        def test_it(goldenhash):
            rock = {is_imported_here} and import_module("rock")
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                check = goldenhash.with_defaults(name="w", radius=0, executor=pool)
                check.check_world(make)
                if "CAPTURING" in os.environ:
                    return
                pathlib.Path("rock.py").write_text("NAME = 'stone'\\r\\n", newline="")
                check.check_world(make)
                pathlib.Path("rock.py").write_text("NAME = 'lava'")
                rock and reload(rock)
                check.check_world(make)
    """)
    project.run("--golden-capture", NO_CHILDREN, CAPTURING="1")
    run = project.run(NO_CHILDREN)
    assert (run.ret, run.statuses) == (1, ["match", "match", "aborted"])
    assert "another version of the module rock" in run.out


def test_a_module_that_a_worker_loads_by_its_path_may_share_a_name_or_be_deleted(project):
    project.write("a/rules.py", "NAME = 'stone'")
    project.write("b/rules.py", "NAME = 'lava'")
    project.tests("""
        import importlib.util, sys
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        def maker(folder):
            def make(seed):
                spec = importlib.util.spec_from_file_location("rules", f"{folder}/rules.py")
                sys.modules["rules"] = rules = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(rules)
                return lambda cx, cz: rules.NAME
            return make

        def test_it(goldenhash):
            goldenhash.check_world(maker("a"), radius=0)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                goldenhash.check_world(maker("b"), radius=0, executor=pool)
                os.remove("b/rules.py")
                del sys.modules["rules"]
                goldenhash.check_world(World, radius=0, executor=pool)
    """)
    assert project.capture(NO_CHILDREN).statuses == ["captured"] * 3


def test_a_process_that_dies_or_raises_aborts_and_writes_nothing(project):
    project.tests("""
        import threading
        def test_dies(goldenhash):
            make = lambda seed: lambda x, z: os._exit(1) if x == 2 else 0
            goldenhash.check_world(make, radius=2, processes=2)
        def test_raises(goldenhash):
            make = lambda seed: lambda x, z: 1 / (x - 2)
            goldenhash.check_world(make, radius=2, processes=2)
        def test_unsendable(goldenhash):
            lock = threading.Lock()
            goldenhash.check_world(lambda seed: lock, radius=2, processes=2)
    """)
    run = project.run("--golden-capture")
    assert (run.statuses, project.files()) == (["aborted"] * 3, {})
    assert "a worker failed at or after chunk" in run.out
    assert "chunk (2,0): ZeroDivisionError" in run.out
    assert "make cannot be sent" in run.out


@pytest.mark.slow
def test_dask_gives_the_serial_hash_and_survives_a_dead_worker(project):
    project.tests("""
        from distributed import Client, Future, LocalCluster

        @pytest.fixture(scope="module")
        def executor():
            options = dict(host="127.0.0.1", dashboard_address=None, threads_per_worker=2)
            with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
                yield client.get_executor()

        def test_same(goldenhash, executor):
            serial = goldenhash.check_world(World, name="w", radius=4)
            assert goldenhash.check_world(World, name="w", radius=4, executor=executor) == serial

        def test_no_answer_comes_from_memory(goldenhash, executor):
            make = lambda seed: lambda x, z: os.urandom(8)
            hashes = set()
            for _ in range(2):
                with pytest.raises(AssertionError) as failure:
                    goldenhash.check_world(make, radius=1, executor=executor, mode="verify")
                hashes.add(failure.value.result.combined)
            assert len(hashes) == 2

        def test_a_worker_dies_just_after_it_answered(goldenhash, executor, monkeypatch):
            fetch = Future._result
            async def fetch_then_lose(future, **options):
                answer = await fetch(future, **options)
                future._state.lose()
                return answer
            monkeypatch.setattr(Future, "_result", fetch_then_lose)
            goldenhash.check_world(World, name="w", radius=4, executor=executor)

        def test_a_worker_dies_once(goldenhash, executor, tmp_path):
            class Dying(World):
                def generate(self, cx, cz):
                    if (cx, cz) == (2, 2) and not (tmp_path / "died").exists():
                        (tmp_path / "died").touch()
                        os._exit(1)
                    return super().generate(cx, cz)
            goldenhash.check_world(Dying, name="w", radius=4, executor=executor)
    """)
    project.capture(NO_CHILDREN, "--import-mode=importlib")  # The worker dies only once.
    assert list(project.files()) == ["w-s1337-c0x0-r4.hashes"]


@pytest.mark.parametrize("workers", ["0", pytest.param("1", marks=pytest.mark.slow)])
def test_a_long_scan_reports_progress_through_capture(project, workers):
    project.write(
        "conftest.py", "import pytest_goldenhash._report.progress as p\np.QUIET_SECONDS = 0"
    )
    project.world()
    assert "/25 chunks, " in project.capture("-n", workers).out
