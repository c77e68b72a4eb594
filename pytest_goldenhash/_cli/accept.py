"""Promote .new files to baselines, after showing what changes."""

import argparse
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._baseline import files, naming
from .._baseline.comparison import compare, conflicts, drift
from .._baseline.model import UNSTABLE, Baseline, unescape
from .._baseline.reading import Corrupt, read
from .._baseline.writing import render
from .._gate.model import shown_from
from .._report.changes import Row, count
from .._report.diagnosis_file import diff_section
from .._report.text import drift_rows, layout, printable
from .._report.where import where_headline, where_rows
from . import project
from .errors import Misuse, complain, load


class _Unstable(Exception):
    pass


@dataclass(frozen=True)
class Promotion:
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
    golden, artifacts = (args.dir, args.dir) if args.dir else project.folders(Path.cwd())
    searched = args.paths or [folder for folder in (golden, artifacts) if folder.is_dir()]
    status, promotions = 0, []
    for source in dict.fromkeys(_sources(searched)):
        try:
            promotions.append(_plan(source, golden.absolute(), chosen=args.dir is not None))
        except (Misuse, _Unstable) as error:
            complain(Misuse(f"refused: {error}"))
            status = max(status, 2 if isinstance(error, Misuse) else 1)
    if not promotions and not status:
        print("There is no .new file to accept.")
    for promotion in promotions:
        rivals = [p for p in promotions if p.target == promotion.target]
        if len({p.new.combined for p in rivals}) > 1:
            names = " and ".join(_shown(p.source) for p in rivals)
            complain(Misuse(f"refused: {names} disagree; accept one of them by name"))
            status = max(status, 1)
            continue
        print(_describe(promotion))
        if args.yes or _confirmed():
            _promote(promotion, golden)
        else:
            status = max(status, 1)
    return status


def _sources(paths: Sequence[Path]) -> Iterator[Path]:
    for path in (Path(os.path.abspath(path)) for path in paths):
        if path.is_dir():
            yield from sorted(path.rglob(f"*{naming.SUFFIX}.new"))
        elif path.name.endswith(naming.SUFFIX):
            yield path.with_name(f"{path.name}.new")
        else:
            yield path


def _plan(source: Path, golden: Path, *, chosen: bool) -> Promotion:
    new = load(source)
    if source.suffix.lower() != ".new":
        raise Misuse(f"{_shown(source)} is not a .new file")
    if UNSTABLE in new.provenance:
        why = new.provenance[UNSTABLE]
        raise _Unstable(f"{_shown(source)} comes from an unstable run ({why}); fix that first")
    target = _target(source, new, golden, chosen)
    try:
        old = read(target)
    except Corrupt as error:
        if not error.replaceable:
            raise Misuse(f"{_shown(target)} is not replaced: {error}") from None
        old = None
    if old is not None:
        parts = conflicts(new, old.identity) if new.headerless else conflicts(old, new.identity)
        if parts or old.format != new.format:
            what = parts[0][0] if parts else "format"
            raise Misuse(f"wrong world: {_shown(source)} and {_shown(target)} differ in {what}")
    if new.headerless:
        if old is None:
            raise Misuse(f"{_shown(source)} has no header, and {_shown(target)} none to lend it")
        new = replace(new, identity=old.identity, provenance=old.provenance)
    return Promotion(source, target, new, old)


def _target(source: Path, new: Baseline, golden: Path, chosen: bool) -> Path:
    """Beside the file if it lies in the golden folder; else where its header says it belongs."""
    beside = source.with_suffix("")
    if beside.is_relative_to(golden) and beside.name.endswith(naming.SUFFIX) and beside.exists():
        return beside
    home = golden / (beside.name if new.headerless else _home(new, golden))
    if chosen or not beside.name.endswith(naming.SUFFIX) or not beside.is_file():
        return home
    if not home.is_file():
        return beside
    # A download of CI's whole golden folder holds a copy of the baseline as well.
    if load(home).combined == load(beside).combined:
        return home
    raise Misuse(f"{_shown(source)} may be for {_shown(home)} or for {_shown(beside)}; give --dir")


def _home(new: Baseline, golden: Path) -> str:
    name = unescape(new.identity["name"])
    shared = files.locate(golden, str(naming.relative_path(name, new.identity, None)), name)
    if new.format == "iris":  # Its header does not say which test owns it.
        found = list(golden.rglob(shared))
        return shared if len(found) != 1 else found[0].relative_to(golden).as_posix()
    module, _, test = unescape(new.provenance.get("test", "")).partition("::")
    own = str(naming.relative_path(name, new.identity, module))
    unnamed = re.sub(r"#\d+$", "", name).replace("::", ".") == test.replace("::", ".")
    return (
        own if unnamed and ((golden / own).exists() or not (golden / shared).exists()) else shared
    )


def _describe(promotion: Promotion) -> str:
    old, new = promotion.old, promotion.new
    rows: list[Row] = [("from", _shown(promotion.source))]
    if old is None:
        state = "replaces a damaged baseline" if promotion.target.exists() else "a new baseline"
        return layout(f"{_shown(promotion.target)}: {state}, {count(len(new), 'line')}", rows)
    comparison = compare(old, new)
    if not comparison.keys:
        return layout(f"{_shown(promotion.target)}: no hash changes", rows)
    rows += where_rows(new.kind, comparison)
    base = promotion.source.with_suffix("")
    for path in base.parent.iterdir():
        if path.name.startswith(f"{base.name}.diag-"):
            rows += (("", line) for line in diff_section(path.read_text("utf-8", "replace")))
    rows += drift_rows(drift(old, new))
    return layout(f"{_shown(promotion.target)}: {where_headline(new.kind, comparison)}", rows)


def _confirmed() -> bool:
    if not sys.stdin.isatty():
        raise Misuse("nothing is accepted: there is no terminal to ask on, so pass --yes")
    try:
        return input("Accept? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _promote(promotion: Promotion, golden: Path) -> None:
    changed = promotion.old is None or promotion.old.rows != promotion.new.rows
    if changed:
        files.write_atomically(promotion.target, render(promotion.new))
    print(f"accepted {printable(_shown(promotion.target))}, {promotion.new.combined[:12]}")
    files.clear_leftovers(promotion.target, dumps=changed)
    promotion.source.unlink(missing_ok=True)
    files.tidy(golden)


def _shown(path: Path) -> str:
    return shown_from(path, Path.cwd())
