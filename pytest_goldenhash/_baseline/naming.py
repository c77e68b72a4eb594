"""Makes baseline file names that are safe on every system and that two baselines never share."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from blake3 import blake3

from .kinds import extent_of
from .seeds import seed_tag

SUFFIX = ".hashes"
_PLAIN = re.compile(r"[a-z0-9_]([a-z0-9_.-]{0,58}[a-z0-9_])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_ENDING = re.compile(
    r"(.+)-(?:s-?\w+-(?:c-?\d+x-?\d+-r\d+|k\d+x\w+|t\d+(?:-e\d+)?|function)|value)"
    r"(?:-cover\d+)?(?:@.+)?\.hashes"
)


def safe(name: str) -> str:
    """Return a form of the name that is safe as a file name, and differs from that of other names.

    A plain name is kept as it is. Any other gets `~` and a hash, and no plain name contains `~`.
    """
    if _PLAIN.fullmatch(name) and not _DEVICE.match(name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:48]
    return f"{readable or '_'}~{blake3(name.encode('utf-8', 'surrogatepass')).hexdigest(5)}"


def relative_path(name: str, identity: Mapping[str, str], module: str | None) -> PurePosixPath:
    """Return a baseline's path below the folder of baselines, from its check's name and arguments.

    `identity` has the arguments, such as the seed. `module` is the test's file: `a/test_b.py` gives
    the subfolder `a/test_b`. It is None for a check that the user named, which has no subfolder.
    """
    folders = [] if module is None else module.removesuffix(".py").split("/")
    return PurePosixPath(*map(safe, folders), safe(name) + ending(identity))


def ending(identity: Mapping[str, str]) -> str:
    """Return what follows the check's name in a baseline's file name, such as `-s7-t100.hashes`.

    `identity` has the check's arguments, such as the seed, as the file's header spells them.
    """
    variant = f"@{safe(identity['variant'])}" if "variant" in identity else ""
    return extent_of(identity).ending(seed_tag(identity.get("seed", ""))) + variant + SUFFIX


def without_variant(path: str) -> str:
    """Return a baseline's path without `@variant`, the label of a check's alternative baseline."""
    return re.sub(r"@[^@/]+(?=\.hashes$)", "", path)


def is_ours(path: str) -> bool:
    """Tell whether a path with forward slashes is that of a baseline, or of a file beside one."""
    return re.search(r"\.hashes($|[./])", path) is not None


def stem(file_name: str) -> str | None:
    """Return the check's name part of a baseline's file name, or None if it is no such name."""
    match = _ENDING.fullmatch(file_name)
    return match[1] if match else None


def split_nodeid(nodeid: str) -> tuple[str, str]:
    """Split a pytest node id into its file and the rest. A folder's name may hold `::` or `[`."""
    file, found, test = nodeid.partition(".py::")
    if found:
        return f"{file}.py", test
    file, _, test = nodeid.partition("::")
    return file, test
