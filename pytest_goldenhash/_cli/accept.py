"""Promote .new files to baselines, after showing what changes."""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._baseline import files, naming
from .._baseline.baseline import Baseline, Proposal
from .._baseline.comparison import CHOSEN, compare, drift, hashed_alike
from .._baseline.extent import count
from .._baseline.reading import Corrupt, read
from .._baseline.writing import render
from .._check.places import shown_from
from .._report.change_lines import what_differs, where_lines
from .._report.lines import TextLine, layout, printable
from .._report.text import drift_lines
from .._system.secrets import Public
from .errors import Declined, Misuse, complain, load, require_comparable
from .golden_folders import GoldenFolders


@dataclass(frozen=True)
class Promotion:
    """A .new file (the proposed baseline that a failed check left), and the baseline to replace."""

    source: Path
    target: Path
    new: Baseline
    old: Baseline | None


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", type=Path, nargs="*", metavar="PATH", help=".new files, or folders to search"
    )
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--dir", type=Path, help="the golden folder (default: as pytest finds it)")


def run(args: argparse.Namespace) -> int:
    folders = GoldenFolders.chosen(args.dir) if args.dir else GoldenFolders.configured()
    golden, status, by_target = folders.run.golden, 0, defaultdict(list)
    for source in dict.fromkeys(_sources(args.paths or folders.with_new_files())):
        try:
            promotion = _plan(source, folders)
            by_target[promotion.target].append(promotion)
        except Misuse as error:
            complain(f"refused: {error}")
            status = max(status, error.status)
    if not by_target and not status:
        print("There is no .new file to accept.")
        if not golden.exists() and (above := files.golden_folder_above(Path.cwd())):
            shown = printable(Public(above))
            print(f"There are baselines in {shown}; name that folder with --dir.")
    left: dict[Path, list[Path]] = {}
    for folder in folders.with_baselines():
        left.update(files.artifacts_in(folder))
    try:
        for target, promotions in by_target.items():
            if not _promote(promotions, left.get(target, []), ask=not args.yes):
                status = max(status, 1)
    finally:
        for folder in folders.known():
            files.tidy(folder)
    return status


def _sources(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the .new files for the given paths, which may be folders, baselines or .new files."""
    for path in (Path(os.path.abspath(path)) for path in paths):
        if path.is_dir():
            yield from sorted(path.rglob(f"*{naming.SUFFIX}.new"))
        elif path.name.endswith(naming.SUFFIX):
            yield path.with_name(f"{path.name}.new")
        else:
            yield path


def _plan(source: Path, folders: GoldenFolders) -> Promotion:
    """Return what accepting a .new file would do. Raises Misuse if it cannot be accepted."""
    new = load(source)
    if source.suffix.lower() != ".new":
        raise Misuse(f"{_shown(source)} is not a .new file")
    if (why := new.proposal.unstable) is not None:
        raise Declined(f"{_shown(source)} comes from an unstable run ({why}); fix that first")
    target = folders.target(source, new)
    old = _existing(target)
    # Files that Iris or an earlier release wrote do not say what they were made against.
    made_against, there = new.proposal.replaces, old.combined if old else "a damaged file"
    if old is not None:  # If a cover has chosen other keys meanwhile, the next refusal says more.
        require_comparable(source, new, target, old, [CHOSEN] if made_against else [])
    if made_against is not None and target.exists() and there not in (made_against, new.combined):
        raise Declined(
            f"{_shown(source)} was made against another baseline ({made_against[:12]}) than the "
            f"one now at {_shown(target)} ({there[:12] if old else there}); run its test again"
        )
    if new.headerless:
        if old is None:
            raise Misuse(f"{_shown(source)} has no header, and {_shown(target)} none to lend it")
        new = replace(new, identity=old.identity, provenance=old.provenance)
    return Promotion(source, target, new, old)


def _existing(target: Path) -> Baseline | None:
    """Return the baseline at `target`, or None if it is missing or damaged.

    Raise Misuse if it is unreadable and must not be overwritten.
    """
    try:
        return read(target)
    except Corrupt as error:
        if not error.replaceable:
            raise Misuse(f"{_shown(target)} is not replaced: {error}") from None
        return None


def _describe(promotion: Promotion) -> str:
    """Return the text that shows what accepting a .new file would change in its baseline."""
    old, new = promotion.old, promotion.new
    lines: list[TextLine] = [("from", _shown(promotion.source))]
    if old is None:
        state = "replaces a damaged baseline" if promotion.target.exists() else "a new baseline"
        return layout(f"{_shown(promotion.target)}: {state}, {count(len(new), 'line')}", lines)
    comparison = compare(old, new)
    if not comparison.keys:
        return layout(f"{_shown(promotion.target)}: no hash changes", lines)
    if hashed_alike(old, new):
        headline = what_differs(new.extent, comparison)
        lines += where_lines(new.extent, comparison)
    else:
        headline = "the new file hashes by newer rules, so only the failed run can say what differs"
    lines += (("changed", line) for line in new.proposal.changes)
    lines += drift_lines(drift(old, new))
    return layout(f"{_shown(promotion.target)}: {headline}", lines)


def _confirmed() -> bool:
    if not sys.stdin.isatty():
        raise Misuse("nothing is accepted: there is no terminal to ask on, so pass --yes")
    try:
        return input("Accept? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _promote(promotions: Sequence[Promotion], left: Sequence[Path], *, ask: bool) -> bool:
    """Print the change, and overwrite a baseline with its .new file. Tell whether it was accepted.

    `promotions` are the .new files for one baseline, and must agree. With `ask`, the user must
    confirm. The baseline is rewritten only if a hash differs. Once accepted, the .new files are
    deleted, as are the files in `left`, the failed check's diagnoses and pictures.
    """
    first = promotions[0]
    if any(other.new.combined != first.new.combined for other in promotions):
        names = " and ".join(_shown(promotion.source) for promotion in promotions)
        complain(f"refused: {names} disagree; accept one of them by name")
        return False
    print(_describe(first))
    if ask and not _confirmed():
        return False
    if ask and getattr(_existing(first.target), "rows", None) != getattr(first.old, "rows", None):
        complain(f"refused: {_shown(first.target)} changed while the question was open")
        return False
    changed = first.old is None or first.old.rows != first.new.rows
    if changed:
        files.write_atomically(first.target, render(replace(first.new, proposal=Proposal())))
    print(f"accepted {printable(Public(_shown(first.target)))}, {first.new.combined[:12]}")
    files.clear([*left, *(promotion.source for promotion in promotions)], dumps=changed)
    return True


def _shown(path: Path) -> str:
    return shown_from(path, Path.cwd())
