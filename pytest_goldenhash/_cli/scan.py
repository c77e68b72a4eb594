"""Hash a saved world or a Python generator, without pytest."""

import argparse
import pkgutil
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._baseline import naming
from .._baseline.baseline import FORMATS, Baseline
from .._baseline.files import write_atomically
from .._baseline.reading import Corrupt, read
from .._baseline.writing import render
from .._check import arguments, sources
from .._check.during_test import during_test
from .._check.observation import Check, Context, Project
from .._check.options import RADIUS, Options
from .._check.places import Places
from .._report.progress import Console
from .._report.text import report
from .._sources.saved import saved_world
from .errors import Misuse


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a saved world's folder, or module:make")
    add("--name", help="the baseline's name (needed with -o)")
    add("--seed", type=_seed, default=1337, help="a number or text (default: 1337)")
    add("--center", type=_pair, default=(0, 0), metavar="X,Z", help="in chunks: --center=-3,1")
    add("--radius", type=int, help="in chunks (default: 8, or 1000 with --cover)")
    add("--cover", type=int, metavar="N", help="choose the N chunks that hold the most")
    add("--dimension", help="of a saved world (default: overworld)")
    add("--format", choices=FORMATS, default="native")
    add("-o", dest="output", type=Path, metavar="FILE", help="without it, only print the hashes")


def run(args: argparse.Namespace) -> int:
    if args.output is not None and args.name is None:
        raise Misuse("-o needs --name, which goes into the baseline")
    try:
        name = arguments.name_of("probe" if args.name is None else args.name)
        radius = RADIUS if args.radius is None else args.radius
        options = Options(seed=args.seed, radius=radius, center=args.center, cover=args.cover)
        world = sources.world(_make(args), options)
        arguments.format_of(args.format, world)
    except (TypeError, ValueError) as error:
        raise Misuse(str(error)) from None
    columns = shutil.get_terminal_size().columns if sys.stderr.isatty() else None
    path = args.output or Path()
    if path.is_dir():
        path /= naming.relative_path(name, world.identity(), None)
    if args.output is not None and _is_another_file(path):
        raise Misuse(f"{path} is not a baseline, so it is not replaced")
    project = Project(
        Places(Path(), Path(), path.parent, path.parent), Console(_to_stderr, columns)
    )
    mode = "verify" if args.output is None else "capture"
    check = Check(name, path.name, mode, format=args.format)
    earlier = _earlier_cover(path) if args.cover and args.output else None
    decision = during_test(check, world, project, Context(pending=earlier, ignores_file=True))
    verdict = decision.verdict
    if decision.observed is None or verdict.status == "aborted":
        _to_stderr(report(verdict) + "\n")
        return 2
    if args.output is None:
        sys.stdout.writelines(block.decode() for block in decision.observed.original.rows.body())
        print(f"#combined={verdict.combined}")
        return 0
    if decision.file is not None:
        write_atomically(path, render(decision.file))
    print(report(verdict))
    return 0 if verdict.passed else 1


def _is_another_file(path: Path) -> bool:
    """Tell whether `path` is a file with content that is no baseline, by its name or its text."""
    if path.suffix == naming.SUFFIX or not (path.is_file() and path.stat().st_size):
        return False
    with suppress(Corrupt):
        return read(path) is None
    return True


def _earlier_cover(path: Path) -> Baseline | None:
    """Return the baseline at `path` if it was made with --cover, so that its chunks can be kept."""
    with suppress(Corrupt):
        if (found := read(path)) and found.extent.cover:
            return found
    return None


def _seed(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


def _pair(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(-?\d+)\s*,\s*(-?\d+)\s*", text)):
        raise argparse.ArgumentTypeError(f"expected X,Z, not {text!r}")
    return int(match[1]), int(match[2])


def _make(args: argparse.Namespace) -> Any:
    """Return the generator factory that SOURCE names: a saved world, or `module:make`."""
    if Path(args.source).exists() or not re.fullmatch(r"[\w.]+:[\w.]+", args.source):
        return saved_world(args.source, args.dimension or "overworld")
    if args.dimension is not None:
        raise Misuse("--dimension applies only to a saved world's folder")
    sys.path.insert(0, "")
    sys.dont_write_bytecode = True  # A probe touches no file.
    try:
        return pkgutil.resolve_name(args.source)
    except Exception as error:
        raise Misuse(f"cannot load {args.source}: {type(error).__name__}: {error}") from None


def _to_stderr(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
