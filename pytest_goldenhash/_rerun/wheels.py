"""Fetches an installed package's old version, from an index or folder that has today's too."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import distribution, distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from .._runtimes.packages import Upgrade
from .._system.processes import new_folder
from .git import GitError, outside_a_hook

_LONGEST = 1800  # Seconds for one download.
# These settings are for today's environment, and would pin its versions or redirect the files.
_DROPPED = ("PIP_PREFIX", "PIP_ROOT", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_REQUIRE_HASHES")
_OVERRIDDEN = {"PIP_CONSTRAINT": os.devnull, "PIP_USER": "0", "PIP_REQUIRE_HASHES": "0"}
# Each build writes its own, so conda's differ from those in the wheel.
_OF_A_BUILD = {"__config__.py", "_distributor_init.py", "_version.py", "version.py"}
# An index keeps each file in folders that are named for its digest or its version.
_OF_ONE_FILE = re.compile(r"(/([0-9a-f]{2,}|\d+\.[\w.!+%]+))*/[^/]*$")


class _WheelSource(NamedTuple):
    """A place to install wheels from: the user's local folders of wheels, or package indexes."""

    env: Mapping[str, str]
    options: Sequence[str]
    cwd: Path
    deadline: float

    def install(self, folder: Path, *requirements: str) -> set[str]:
        """Install wheels into `folder` without dependencies, and return their base URLs.

        The result is empty if uv does the work, since only pip reports the addresses.
        """
        report = new_folder() / "report.json"
        if find_spec("pip") is None:
            command = ["uv", "pip", "install", f"--python={sys.executable}"]
            command.append("--index-strategy=first-index")  # All versions come from one index.
        else:
            command = [sys.executable, "-P", "-m", "pip", "install", "--no-compile"]
            command += ["--disable-pip-version-check", "--no-input", f"--report={report}"]
        command += ["--quiet", "--no-deps", "--only-binary=:all:", f"--target={folder}"]
        command += [*self.options, *requirements]
        download("uv" if command[0] == "uv" else "pip", command, self.cwd, self.deadline, self.env)
        wheels = json.loads(report.read_bytes())["install"] if report.exists() else []
        return {_origin(each["download_info"]["url"], each["metadata"]["name"]) for each in wheels}


def old_wheel(upgrade: Upgrade, cwd: Path, deadline: float) -> Path:
    """Install the old version of an upgraded package into a temporary folder, and return that.

    Those of its requirements that today's environment does not meet are installed there too. Raises
    GitError if the download fails, if `time.monotonic()` passes `deadline`, or if its source does
    not also serve the installed version, since the package may then be a stranger's.
    """
    env = {k: v for k, v in outside_a_hook().items() if k not in _DROPPED} | _OVERRIDDEN
    no_links = dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), str(new_folder()))
    sources = (
        _WheelSource(env, ["--no-index"], cwd, deadline),
        _WheelSource(env | no_links, [], cwd, deadline),
    )
    doubts, failures = [], []
    for source in sources:
        try:
            origins = source.install(folder := new_folder(), f"{upgrade.name}=={upgrade.was}")
        except GitError as error:
            failures.append(error)
            continue
        try:
            if _files_in(folder):  # Nothing can run in a wheel that has only metadata.
                _require_todays(upgrade, source, origins)
            _add_requirements(folder, source, origins)
        except GitError as error:
            doubts.append(error)
        else:
            return folder
    raise (doubts or failures)[-1]


def download(
    tool: str, command: Sequence[str], cwd: Path, deadline: float, env: Mapping[str, str]
) -> None:
    """Run `command`, a call of the package manager `tool`.

    Raises GitError if it fails, takes `_LONGEST` seconds, or `time.monotonic()` passes `deadline`.
    """
    seconds = min(_LONGEST, deadline - time.monotonic())
    try:
        done = subprocess.run(
            command, cwd=cwd, env=env, input=b"", capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"{tool} ran out of time") from None
    except OSError as error:
        raise GitError(f"{tool} could not be run: {error.strerror}") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        said = [line for line in lines if line.strip() and "complete log" not in line]
        raise GitError(f"{tool} exited with {done.returncode}: {''.join(said[-1:])[:200]}")


def installed_files(name: str) -> tuple[Path, set[str]]:
    """Return the folder in which a package is installed, and its files there."""
    package, litter = distribution(name), {"..", "__pycache__"}
    files = {file.as_posix() for file in package.files or () if litter.isdisjoint(file.parts)}
    return Path(str(package.locate_file(""))).resolve(), files


def _require_todays(upgrade: Upgrade, source: _WheelSource, origins: set[str]) -> None:
    """Raise GitError unless `source` also serves the installed version of the upgraded package.

    That version is downloaded, and must come from `origins`, the base URLs of the old version. This
    guards against a stranger's package of the same name.
    """
    doubt = f"its source does not serve the installed {upgrade.now}, so it may be a stranger's"
    try:
        todays_origins = source.install(served := new_folder(), f"{upgrade.name}=={upgrade.now}")
    except GitError as error:
        raise GitError(f"{doubt} ({error})") from None
    if todays_origins != origins or not _is_installed(upgrade.name, served):
        raise GitError(doubt)


def _is_installed(name: str, served: Path) -> bool:
    """Tell whether the installed package `name` has the same Python files as the folder `served`.

    If the package has no Python code, all its files are compared.
    """
    top, names = installed_files(name)
    files = [top / name for name in names if ".dist-info/" not in name and (top / name).is_file()]
    python = [file for file in files if file.suffix == ".py" and file.name not in _OF_A_BUILD]
    compared = python if any(file.stat().st_size for file in python) else files
    try:
        same = [f.read_bytes() == (served / f.relative_to(top)).read_bytes() for f in compared]
    except OSError:
        return False
    return bool(same) and all(same)


def _add_requirements(folder: Path, source: _WheelSource, origins: set[str]) -> None:
    old = distributions(path=[str(folder)])
    lacking = [*_unmet(line for package in old for line in package.requires or ())]
    if lacking and source.install(folder, *lacking) != origins:
        raise GitError(f"it needs {', '.join(lacking)}, which its own source does not serve")


def _unmet(requirements: Iterable[str]) -> Iterator[str]:
    from packaging.requirements import Requirement

    for need in map(Requirement, requirements):
        with suppress(ImportError):
            if need.specifier.contains(version(need.name), prereleases=True):
                continue
        if need.marker is None or need.marker.evaluate({"extra": ""}):
            yield f"{need.name}{need.specifier}"


def _origin(url: str, name: str) -> str:
    """Return the base URL of the index or folder that a wheel of the package `name` came from."""
    from packaging.utils import canonicalize_name

    address = re.split("[?#]", url)[0]
    if url.startswith("file:"):
        folder = address.rpartition("/")[0]
    else:
        folder = _OF_ONE_FILE.sub("", address, count=1)
    above, _, last = folder.rpartition("/")
    return above if canonicalize_name(last) == canonicalize_name(name) else folder


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.suffix != ".dist-info"]
