"""Find a project's folders from its pytest configuration, without running pytest."""

import configparser
import tomllib
from pathlib import Path
from typing import Any

from .errors import Misuse

_FILES = ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml"]
_FILES += ["tox.ini", "setup.cfg"]


def folders(start: Path) -> tuple[Path, Path]:
    """The golden folder and the artifacts folder."""
    root, options = start, {}
    files = (folder / name for folder in [start, *start.parents] for name in _FILES)
    for file in filter(Path.is_file, files):
        if (found := _options(file)) is not None:
            root, options = file.parent, found
            break
    golden = root / Path(options.get("goldenhash_dir") or "golden").expanduser()
    return golden, root / Path(options.get("goldenhash_artifacts") or golden).expanduser()


def _options(file: Path) -> dict[str, Any] | None:
    try:
        text = file.read_text(encoding="utf-8-sig")
        if file.name == "pyproject.toml":
            table = tomllib.loads(text).get("tool", {}).get("pytest", {})
            return dict(table.get("ini_options", table))
        if file.suffix == ".toml":
            return dict(tomllib.loads(text).get("pytest", {}))
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (ValueError, configparser.Error) as error:
        raise Misuse(f"{file} cannot be read ({error}); name the folder with --dir") from None
    section = "tool:pytest" if file.name == "setup.cfg" else "pytest"
    if parser.has_section(section):
        return dict(parser[section])
    return {} if "pytest" in file.name else None
