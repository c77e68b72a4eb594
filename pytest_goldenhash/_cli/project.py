"""Find a project's folders by pytest's rules for its configuration, without running pytest."""

import argparse
import os
import shlex
import tomllib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import iniconfig

from .errors import Misuse

_TOML_FILES = ("pytest.toml", ".pytest.toml")  # From pytest 9 on, as is the table [tool.pytest].
_FILES = ("pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def folders(start: Path) -> tuple[Path, Path]:
    """The golden folder and the artifacts folder of a pytest that is run in `start`."""
    root, ini = _configuration(start)
    added = ini.get("addopts", "")
    words = shlex.split(added) if isinstance(added, str) else added
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("dir", "artifacts"):
        parser.add_argument(f"--goldenhash-{name}")
    typed, _ = parser.parse_known_args([*words, *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))])

    def folder(key: str, default: Path) -> Path:
        base, text = (start, vars(typed)[key]) if vars(typed)[key] else (root, ini.get(key))
        return base / Path(str(text)).expanduser() if text else default

    golden = folder("goldenhash_dir", root / "golden")
    return golden, folder("goldenhash_artifacts", golden)


def _configuration(start: Path) -> tuple[Path, dict[str, Any]]:
    """The rootdir, and the ini keys."""
    native_toml = int(version("pytest").partition(".")[0]) >= 9
    upwards, names = [start, *start.parents], (*_TOML_FILES, *_FILES) if native_toml else _FILES
    for file in filter(Path.is_file, (folder / name for folder in upwards for name in names)):
        try:
            found = _keys(file, native_toml)
        except (ValueError, iniconfig.ParseError) as error:
            raise Misuse(f"{file} cannot be read ({error}); name the folder with --dir") from None
        if found is not None:
            return file.parent, found
    marks = (folder / name for name in ("pyproject.toml", "setup.py") for folder in upwards)
    return next((mark.parent for mark in marks if mark.is_file()), start), {}


def _keys(file: Path, native_toml: bool) -> dict[str, Any] | None:
    """None if the file does not configure pytest."""
    text = file.read_text(encoding="utf-8-sig")
    if file.name in _TOML_FILES:
        return dict(tomllib.loads(text).get("pytest", {}))
    if file.name == "pyproject.toml":
        table = tomllib.loads(text).get("tool", {}).get("pytest", {})
        legacy: dict[str, Any] | None = table.pop("ini_options", None)
        return table if table and native_toml else legacy
    section = "tool:pytest" if file.name == "setup.cfg" else "pytest"
    found = iniconfig.IniConfig(file, text).sections.get(section)
    return None if found is None and "pytest" not in file.name else dict(found or {})
