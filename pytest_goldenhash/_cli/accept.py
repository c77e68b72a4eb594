"""Promote .new files to baselines, after showing what changes."""

import argparse
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from .._baseline import files, naming
from .._baseline.comparison import compare, conflicts, drift
from .._baseline.extent import count
from .._baseline.model import Baseline, Proposal, unescape
from .._baseline.reading import Corrupt, read
from .._baseline.writing import render
from .._check.places import shown_from
from .._report.changes import what_differs, where_lines
from .._report.lines import TextLine, layout, printable
from .._report.text import drift_lines
from . import project
from .errors import Misuse, complain, load


class _Unfit(Exception):
    """A sound file that must not become the baseline."""


@dataclass(frozen=True)
class Promotion:
    source: Path
    target: Path
    new: Baseline
    old: Baseline | None


@dataclass(frozen=True)
class _GoldenFolder:
    path: Path
    chosen: bool  # With --dir.

    @cached_property
    def by_file_name(self) -> Mapping[str, list[Path]]:
        found = defaultdict(list)
        for path in self.path.rglob(f"*{naming.SUFFIX}"):
            found[path.name].append(path)
        return found


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", type=Path, nargs="*", metavar="PATH", help=".new files, or folders to search"
    )
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--dir", type=Path, help="the golden folder (default: as pytest finds it)")


def run(args: argparse.Namespace) -> int:
    golden, artifacts = (args.dir, args.dir) if args.dir else project.folders(Path.cwd())
    searched = args.paths or [folder for folder in (golden, artifacts) if folder.is_dir()]
    folder = _GoldenFolder(Path(os.path.abspath(golden)), chosen=args.dir is not None)
    status, by_target = 0, defaultdict(list)
    for source in dict.fromkeys(_sources(searched)):
        try:
            promotion = _plan(source, folder)
            by_target[promotion.target].append(promotion)
        except (Misuse, _Unfit) as error:
            complain(Misuse(f"refused: {error}"))
            status = max(status, 2 if isinstance(error, Misuse) else 1)
    if not by_target and not status:
        print("There is no .new file to accept.")
        if not golden.exists() and (above := files.golden_folder_above(Path.cwd())):
            print(f"There are baselines in {printable(str(above))}; name that folder with --dir.")
    left = files.artifacts_in(folder.path)
    try:
        for target, promotions in by_target.items():
            if not _promote(promotions, left[target], ask=not args.yes):
                status = max(status, 1)
    finally:
        files.tidy(golden)
    return status


def _sources(paths: Sequence[Path]) -> Iterator[Path]:
    for path in (Path(os.path.abspath(path)) for path in paths):
        if path.is_dir():
            yield from sorted(path.rglob(f"*{naming.SUFFIX}.new"))
        elif path.name.endswith(naming.SUFFIX):
            yield path.with_name(f"{path.name}.new")
        else:
            yield path


def _plan(source: Path, golden: _GoldenFolder) -> Promotion:
    new = load(source)
    if source.suffix.lower() != ".new":
        raise Misuse(f"{_shown(source)} is not a .new file")
    if (why := new.proposal.unstable) is not None:
        raise _Unfit(f"{_shown(source)} comes from an unstable run ({why}); fix that first")
    target = _target(source, new, golden)
    old = _existing(target)
    if old is not None:
        parts = conflicts(new, old.identity) if new.headerless else conflicts(old, new.identity)
        if parts or old.format != new.format:
            what = parts[0][0] if parts else "format"
            raise Misuse(f"wrong world: {_shown(source)} and {_shown(target)} differ in {what}")
    # Files that Iris or an earlier release wrote do not say what they were made against.
    made_against, there = new.proposal.replaces, old.combined if old else "a damaged file"
    if made_against is not None and target.exists() and there not in (made_against, new.combined):
        raise _Unfit(
            f"{_shown(source)} was made against another baseline ({made_against[:12]}) than the "
            f"one now at {_shown(target)} ({there[:12] if old else there}); run its test again"
        )
    if new.headerless:
        if old is None:
            raise Misuse(f"{_shown(source)} has no header, and {_shown(target)} none to lend it")
        new = replace(new, identity=old.identity, provenance=old.provenance)
    return Promotion(source, target, new, old)


def _existing(target: Path) -> Baseline | None:
    try:
        return read(target)
    except Corrupt as error:
        if not error.replaceable:
            raise Misuse(f"{_shown(target)} is not replaced: {error}") from None
        return None


def _target(source: Path, new: Baseline, folder: _GoldenFolder) -> Path:
    """Beside the file if it lies in the golden folder; else where its header says it belongs."""
    golden, beside = folder.path, source.with_suffix("")
    if beside.is_relative_to(golden) and beside.name.endswith(naming.SUFFIX) and beside.exists():
        return beside
    home = golden / (beside.name if new.headerless else _home(new, folder))
    if folder.chosen or not beside.name.endswith(naming.SUFFIX) or not beside.is_file():
        return home
    if not home.is_file():
        return beside
    # A download of CI's whole golden folder holds a copy of the baseline as well.
    if load(home).combined == load(beside).combined:
        return home
    raise Misuse(f"{_shown(source)} may be for {_shown(home)} or for {_shown(beside)}; give --dir")


def _home(new: Baseline, folder: _GoldenFolder) -> str:
    golden = folder.path
    name = unescape(new.identity["name"])
    shared = files.locate(golden, str(naming.relative_path(name, new.identity, None)), name)
    if new.format == "iris":  # Its header does not say which test owns it.
        found = folder.by_file_name[shared]
        return shared if len(found) != 1 else found[0].relative_to(golden).as_posix()
    module, test = naming.split_nodeid(unescape(new.provenance.get("test", "")))
    own = str(naming.relative_path(name, new.identity, module))
    unnamed = re.sub(r"#\d+$", "", name).replace("::", ".") == test.replace("::", ".")
    return (
        own if unnamed and ((golden / own).exists() or not (golden / shared).exists()) else shared
    )


def _describe(promotion: Promotion) -> str:
    old, new = promotion.old, promotion.new
    lines: list[TextLine] = [("from", _shown(promotion.source))]
    if old is None:
        state = "replaces a damaged baseline" if promotion.target.exists() else "a new baseline"
        return layout(f"{_shown(promotion.target)}: {state}, {count(len(new), 'line')}", lines)
    comparison = compare(old, new)
    if not comparison.keys:
        return layout(f"{_shown(promotion.target)}: no hash changes", lines)
    lines += where_lines(new.extent, comparison)
    lines += (("changed", line) for line in new.proposal.changes)
    lines += drift_lines(drift(old, new))
    return layout(f"{_shown(promotion.target)}: {what_differs(new.extent, comparison)}", lines)


def _confirmed() -> bool:
    if not sys.stdin.isatty():
        raise Misuse("nothing is accepted: there is no terminal to ask on, so pass --yes")
    try:
        return input("Accept? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _promote(promotions: Sequence[Promotion], left: Sequence[Path], *, ask: bool) -> bool:
    """Take the files that are for one baseline, if they agree."""
    first = promotions[0]
    if any(other.new.combined != first.new.combined for other in promotions):
        names = " and ".join(_shown(promotion.source) for promotion in promotions)
        complain(Misuse(f"refused: {names} disagree; accept one of them by name"))
        return False
    print(_describe(first))
    if ask and not _confirmed():
        return False
    if ask and getattr(_existing(first.target), "rows", None) != getattr(first.old, "rows", None):
        complain(Misuse(f"refused: {_shown(first.target)} changed while the question was open"))
        return False
    changed = first.old is None or first.old.rows != first.new.rows
    if changed:
        files.write_atomically(first.target, render(replace(first.new, proposal=Proposal())))
    print(f"accepted {printable(_shown(first.target))}, {first.new.combined[:12]}")
    files.clear([*left, *(promotion.source for promotion in promotions)], dumps=changed)
    return True


def _shown(path: Path) -> str:
    return shown_from(path, Path.cwd())
