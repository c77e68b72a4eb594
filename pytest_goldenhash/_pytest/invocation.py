"""Works out how to start a child like this pytest process."""

import pytest

from .._rerun.messages import Test
from .._rerun.pool import Invocation
from .nodes import may_use_fixture, plain_id
from .settings import Settings

_WORKERS_IDENTITY = ("workerid", "workercount", "testrunuid")


def invocation_of(config: pytest.Config, settings: Settings) -> Invocation:
    worker = getattr(config, "workerinput", {})
    items = getattr(config.pluginmanager.get_plugin("session"), "items", ())
    return Invocation(
        f"{__package__}.child_main",
        tuple(map(str, config.invocation_params.args)),
        config.invocation_params.dir,
        config.rootpath,
        settings.environ,
        tuple(
            Test(plain_id(item.nodeid), str(item.path)) for item in items if may_use_fixture(item)
        ),
        worker.get("randomly_seed", getattr(config.option, "randomly_seed", None)),
        {key: worker[key] for key in _WORKERS_IDENTITY if key in worker},
        has_cache=hasattr(config, "cache"),
        has_coverage=config.pluginmanager.has_plugin("pytest_cov"),
    )
