"""Send the user's `make` to a process that may not be able to import it.

Test modules and conftest files often cannot be imported by name, and never on another machine,
so what they define travels by value. What cannot travel so (a class beside a module-level lock,
a cached function) is loaded from its file instead.
"""

import importlib.util
import pickle
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import cloudpickle

from .._hashing.values.registry import REGISTERED
from .source import Aborted, aborted

_TEST_FILE = re.compile(r"[/\\](conftest|test_\w*|\w*_test)\.py$")


@dataclass(frozen=True)
class Pickled:
    data: bytes
    files: Mapping[str, str]


def dump(value: object) -> Pickled:
    modules = [module for module in list(sys.modules.values()) if _is_test_code(module)]
    files = {module.__name__: str(module.__file__) for module in modules}
    try:
        with _by_value(modules):
            return Pickled(cloudpickle.dumps((value, REGISTERED)), files)
    except Exception:
        try:
            return Pickled(cloudpickle.dumps((value, REGISTERED)), files)
        except Exception as error:
            failure = aborted("make cannot be sent to another process", error)
            raise Aborted(f"{failure.message}; create such objects inside make") from error


def load(pickled: Pickled) -> Any:
    """Only ever given what `dump` made in the process that runs the test."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)
    _FINDER.files.update(pickled.files)
    try:
        value, registered = pickle.loads(pickled.data)
    except Exception as error:
        raise aborted("a worker could not load make", error) from error
    REGISTERED.update(registered)
    return value


def _is_test_code(module: object) -> bool:
    if type(module) is not ModuleType:
        return False
    known = vars(module)
    file, name = known.get("__file__"), known.get("__name__", "")
    if not file or sys.modules.get(name) is not module or name.startswith("pytest_goldenhash"):
        return False
    if "site-packages" in file or "dist-packages" in file or file.endswith("__init__.py"):
        return False
    # pytest's loader marks the modules that it imported, except under --assert=plain.
    rewritten = type(known.get("__loader__")).__name__ == "AssertionRewritingHook"
    return rewritten or _TEST_FILE.search(file) is not None


@contextmanager
def _by_value(modules: Sequence[ModuleType]) -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in modules if module.__name__ not in already]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


class _Finder(MetaPathFinder):
    """Asked last, for the test modules that no ordinary import finds."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self.files:
            return importlib.util.spec_from_file_location(name, self.files[name])
        if any(known.startswith(f"{name}.") for known in self.files):
            return ModuleSpec(name, None, is_package=True)
        return None


_FINDER = _Finder()
