"""Hash a saved world or a Python generator, without pytest."""

import argparse
import pkgutil
import re
import shutil
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._baseline import naming
from .._baseline.files import write_atomically
from .._baseline.model import FORMATS, escape
from .._baseline.provenance import provenance
from .._baseline.reading import Corrupt, require_readable
from .._baseline.writing import render
from .._diagnosis.basics_world import before_capture
from .._gate import arguments
from .._report.changes import count
from .._report.progress import Meter
from .._report.text import cause_rows, layout
from .._sources.saved import saved_world
from .._sources.scan import scan
from .._sources.source import Aborted, WrongWorld
from .errors import Misuse


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a saved world's folder, or module:make")
    add("--name", help="the baseline's name (needed with -o)")
    add("--seed", type=int, default=1337, help="default: 1337")
    add("--center", type=_pair, default=(0, 0), metavar="X,Z", help="in chunks: --center=-3,1")
    add("--radius", type=int, default=8, help="in chunks (default: 8)")
    add("--dimension", help="of a saved world (default: overworld)")
    add("--format", choices=FORMATS, default="native")
    add("-o", dest="output", type=Path, metavar="FILE", help="without it, only print the hashes")


def run(args: argparse.Namespace) -> int:
    if args.output is not None and args.name is None:
        raise Misuse("-o needs --name, which goes into the baseline")
    try:
        name = arguments.name_of("probe" if args.name is None else args.name)
        world = arguments.world(
            _make(args), seed=args.seed, radius=args.radius, center=args.center, format=args.format
        )
    except (TypeError, ValueError) as error:
        raise Misuse(str(error)) from None
    columns = shutil.get_terminal_size().columns if sys.stderr.isatty() else None
    try:
        with closing(Meter(name, "chunk", _to_stderr, columns)) as meter:
            scanned = scan(world, escape(name), args.format, progress=meter)
        basics = None if args.output is None else before_capture(world, scanned)
    except (Aborted, WrongWorld) as error:
        status = "ABORTED" if isinstance(error, Aborted) else "WRONG-WORLD"
        details = [("", f"| {line}") for line in getattr(error, "details", "").splitlines()]
        _to_stderr(layout(f"{status} {name}: {error}", details) + "\n")
        return 2
    baseline = replace(scanned.baseline, provenance=provenance(args.format))
    if basics is None:
        sys.stdout.writelines(block.decode() for block in baseline.body())
        print(f"#combined={baseline.combined}")
        return 0
    if basics.varied:
        rows = [row for cause in basics.causes for row in cause_rows(cause)]
        print(layout(f"UNSTABLE {name}: {basics.summary}; nothing is written", rows))
        return 1
    path = args.output
    if path.is_dir():
        path /= naming.relative_path(name, baseline.identity, None)
    try:
        require_readable(baseline)
    except Corrupt as error:
        raise Misuse(
            f"nothing is written, since the file could not be read back: {error}"
        ) from None
    write_atomically(path, render(baseline))
    size = count(len(baseline), "chunk")
    print(layout(f"CAPTURED {name}: {size}, {baseline.combined[:12]}  {path}", []))
    return 0


def _pair(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(-?\d+)\s*,\s*(-?\d+)\s*", text)):
        raise argparse.ArgumentTypeError(f"expected X,Z, not {text!r}")
    return int(match[1]), int(match[2])


def _make(args: argparse.Namespace) -> Any:
    if Path(args.source).exists() or not re.fullmatch(r"[\w.]+:[\w.]+", args.source):
        return saved_world(args.source, args.dimension or "overworld")
    if args.dimension is not None:
        raise Misuse("--dimension applies only to a saved world's folder")
    sys.path.insert(0, "")
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # A probe touches no file.
    try:
        return pkgutil.resolve_name(args.source)
    except Exception as error:
        raise Misuse(f"cannot load {args.source}: {type(error).__name__}: {error}") from None
    finally:
        sys.dont_write_bytecode = writing


def _to_stderr(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
