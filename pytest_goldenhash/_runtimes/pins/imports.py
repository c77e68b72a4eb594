"""The import hook: it rewrites modules that make sets, and serves pins that wait for a module."""

import hashlib
import marshal
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from types import CodeType, ModuleType

from . import rewrite
from .pinning import SETS, InChild

_waiting: defaultdict[str, list[Callable[[], object]]] = defaultdict(list)
_getpid, _stat = os.getpid, os.stat  # Taken before the pins.


def on_import(name: str, action: Callable[[], object]) -> None:
    """Act once the module is imported.

    Importing it here would be simpler, but a conftest may set numpy's variables before numpy loads.
    """
    if name in sys.modules:
        action()
    else:
        _waiting[name].append(action)


def install(cache: str) -> None:
    """`cache` is a private folder that lasts for one search; no rewritten code goes elsewhere."""
    real_get_code = SourceFileLoader.get_code
    real_exec_module = SourceFileLoader.exec_module

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        path = loader.path
        rewritten = InChild.pinning.has(SETS) and InChild.reaches(path)
        status = _stat(path)
        identity = ascii((path, status.st_mtime_ns, status.st_size, rewritten))
        entry = os.path.join(cache, hashlib.sha256(identity.encode()).hexdigest())
        if os.access(entry, os.F_OK):
            with open(entry, "rb") as file:
                cached: CodeType = marshal.loads(file.read())
                return cached
        code = real_get_code(loader, fullname)
        if rewritten and code is not None:
            code = rewrite.with_pinned_sets(code, loader.get_data(path), path)
        # Where Python keeps no bytecode, every child would compile pytest and numpy again.
        if rewritten or not os.access(cache_from_source(path), os.F_OK):
            partial = f"{entry}.{_getpid()}"
            with open(partial, "wb") as file:
                file.write(marshal.dumps(code))
            try:
                os.replace(partial, entry)
            except PermissionError:  # Windows, while another child reads the same entry.
                os.remove(partial)
        return code

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        real_exec_module(loader, module)
        for action in _waiting.pop(loader.name, ()):
            action()

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]
