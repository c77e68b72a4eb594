"""Finds the golden folders, which hold baselines, that conftest.py files set in `goldenhash_dir`.

The folder of such a conftest.py is the *home* of the tests below it. The golden folder and the
names of their baselines count from the home, so they are the same wherever a package is installed.
"""

import ast
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pytest

from .._baseline import naming
from .._check.places import Places, absolute

VARIABLE = "goldenhash_dir"
_SKIPPED = ("node_modules", "site-packages", "__pycache__")


def places_of_test(node: pytest.Item, run: Places) -> Places:
    """Return the folders for a test's baselines and other files.

    They are the defaults in `run`, adjusted for the nearest conftest.py that sets `goldenhash_dir`,
    whose value must be a path (or TypeError or ValueError is raised). For a test outside the
    rootdir, `ids_from` is also set to the path that its id is relative to, and --confcutdir is
    added to the options for printed commands if a conftest.py applies.
    """
    plugins = node.config.pluginmanager
    named = {up: plugins.get_plugin(str(up / "conftest.py")) for up in node.path.parents}
    conftests = {folder: module for folder, module in named.items() if module is not None}
    places = run
    for folder, module in conftests.items():
        if (value := getattr(module, VARIABLE, None)) is not None:
            golden = _golden_folder(folder, value, run)
            places = at_home(run, folder, run.golden if is_overridden(node.config) else golden)
            break
    if node.path.is_relative_to(run.root):
        return places
    # Under --pyargs, pytest counts this test's id from the package that was named.
    depth = len(Path(naming.split_nodeid(node.nodeid)[0]).parts)
    places = places._replace(ids_from=[node.path, *node.path.parents][depth])
    if conftests:  # A printed command names the test by its path, and must load these too.
        places = places._replace(options=(*run.options, f"--confcutdir={[*conftests][-1]}"))
    return places


def is_overridden(config: pytest.Config) -> bool:
    """Tell whether --goldenhash-dir was given, which overrides every conftest.py's setting."""
    return bool(config.option.goldenhash_dir)


def at_home(run: Places, home: Path, golden: Path) -> Places:
    """Return the default folders `run`, adjusted for a conftest.py that sets `goldenhash_dir`.

    `home` is that file's folder, and `golden` is the folder of baselines that it names. Diagnoses
    and pictures go in `golden` too or, if the user named a folder for them, within that one.
    """
    if golden == run.golden:
        artifacts = run.artifacts
    elif run.artifacts == run.golden:
        artifacts = golden
    else:  # Two golden folders may hold files of the same name.
        artifacts = run.artifacts / naming.safe(run.portable(golden))
    return run._replace(home=home, golden=golden, artifacts=artifacts)


def declared_homes(run: Places) -> dict[Path, Path | None]:
    """Map each project folder whose conftest.py sets `goldenhash_dir` to the folder so named.

    The whole project is searched. No conftest.py is run, so a computed value maps to None.
    """
    return homes_among(file.parent for file in python_files(run.root) if file.name == "conftest.py")


def homes_among(folders: Iterable[Path]) -> dict[Path, Path | None]:
    """Map each of the `folders` whose conftest.py sets `goldenhash_dir` to the folder so named.

    No conftest.py is run, so a computed value maps to None.
    """
    homes: dict[Path, Path | None] = {}
    for home in folders:
        if (value := _assigned_value(home / "conftest.py")) is None:
            continue
        is_text = isinstance(value, ast.Constant) and isinstance(value.value, str)
        homes[home] = absolute(home, ast.literal_eval(value)) if is_text else None
    return homes


def python_files(root: Path) -> Iterator[Path]:
    """Yield the project's Python files, apart from hidden folders and installed packages."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))


def _golden_folder(home: Path, value: object, run: Places) -> Path:
    where = f"{VARIABLE} in {run.shown(home / 'conftest.py')}"
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f'{where} must be a path, such as "golden", not {type(value).__name__}')
    if not (text := os.fsdecode(value)).strip():
        raise ValueError(f"{where} must not be blank")
    return absolute(home, text)


def _assigned_value(conftest: Path) -> ast.AST | None:
    """Return the expression that the file assigns to `goldenhash_dir`, once and at top level.

    If the variable is set in any other way, return the whole module. If it is not set, return None.
    """
    with suppress(OSError, SyntaxError, ValueError):
        if VARIABLE.encode() not in (source := conftest.read_bytes()):
            return None
        module = ast.parse(source)
        names = (node for node in ast.walk(module) if isinstance(node, ast.Name))
        stores = [name for name in names if name.id == VARIABLE and type(name.ctx) is ast.Store]
        for statement in module.body:
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                    if stores == [target]:
                        return value
        return module if stores else None
    return None
