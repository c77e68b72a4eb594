import datetime
import logging
import random
import time
from time import perf_counter


class Weather:
    def __init__(self, seed):
        self.started = time.monotonic()
        self.seed = seed + int(time.time())  # clock

    def generate(self, cx, cz):
        print("generating after", time.monotonic() - self.started)
        return [random.Random(f"{self.seed} {cx} {cz}").random()]


def test_the_time_is_mixed_into_the_seed(goldenhash):
    """Blames clock."""
    goldenhash.check_world(Weather, radius=1)


class Planner:
    def __init__(self, seed):
        self.depth = 0

    def step(self):
        deadline = perf_counter() + 0.002  # clock
        while perf_counter() < deadline:  # clock
            self.depth += 1

    def state(self):
        return self.depth


def test_a_search_runs_until_its_time_is_up(goldenhash):
    """Blames clock."""
    goldenhash.check_simulation(Planner, ticks=3)


def test_a_value_follows_the_season(goldenhash):
    """Blames clock."""
    month = datetime.datetime.now(datetime.UTC).month  # clock
    goldenhash.check_value({"snow": month})


class Profiled:
    timer = time.perf_counter

    def __init__(self, seed):
        self.count = seed
        self.rates = []

    def step(self):
        start = self.timer()
        self.count += 1
        self.rates.append(self.timer() - start)
        logging.getLogger(__name__).warning("stepped at %s", datetime.datetime.now())

    def state(self):
        return self.count


def test_the_clock_is_read_for_a_log_line(goldenhash):
    goldenhash.check_simulation(Profiled, ticks=5)


def guarded(seed):
    def generate(cx, cz):
        deadline, total = time.monotonic() + 30, 0
        for x in range(500):
            if time.monotonic() > deadline:
                break
            total += x * seed + cx
        return [total, cz]

    return generate


def test_a_generous_time_limit_is_never_reached(goldenhash):
    goldenhash.check_world(guarded, radius=1)


def test_a_fixed_date_is_no_clock(goldenhash):
    day = datetime.datetime(2020, 2, 29, tzinfo=datetime.UTC)
    assert type(datetime.datetime.now()) is type(day)
    goldenhash.check_value([day.timestamp(), time.strftime("%Y", time.gmtime(0))])


def test_a_file_that_was_just_written_is_fresh(goldenhash, tmp_path):
    (tmp_path / "cache").write_text("x")
    goldenhash.check_value(time.time() - (tmp_path / "cache").stat().st_mtime < 600)


LOADED = time.time()


def test_the_module_was_loaded_today(goldenhash):
    goldenhash.check_value(time.time() - LOADED < 86400)
