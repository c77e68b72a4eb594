import datetime
import locale
import os
import time


def daylight(seed):
    return lambda cx, cz: [time.localtime(seed * 86400 + cx * 3600).tm_hour, cz]


def test_the_hour_is_local(goldenhash):
    """Blames environment. Says TZ=."""
    goldenhash.check_world(daylight, radius=1)


class Calendar:
    def __init__(self, seed):
        self.day = datetime.datetime(2020, 1, 1)

    def step(self):
        self.day += datetime.timedelta(days=1)

    def state(self):
        return self.day.timestamp()


def test_a_naive_date_becomes_a_timestamp(goldenhash):
    """Blames environment. Says TZ=."""
    goldenhash.check_simulation(Calendar, ticks=3)


def test_a_value_is_encoded_as_the_locale_says(goldenhash):
    """Blames environment. Says LC_ALL=."""
    goldenhash.check_value("forêt".encode(locale.getencoding(), "replace"))


def test_the_hour_is_universal(goldenhash):
    goldenhash.check_value([time.gmtime(86400 * 365).tm_hour, "forêt".encode()])


def test_local_time_is_only_printed(goldenhash):
    print(time.localtime(0), locale.getencoding())
    goldenhash.check_value(datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC).timestamp())


def test_naive_dates_are_only_subtracted(goldenhash):
    goldenhash.check_value((datetime.datetime(2020, 7, 1) - datetime.datetime(2020, 1, 1)).days)


def test_a_variable_is_only_printed(goldenhash):
    print(len(os.environ["PATH"]))
    goldenhash.check_value(sum([0.1] * 10) < 2)
