"""Compares baseline files, folders of them, or folders of dumps."""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from .._baseline.comparison import compare_files, conflicts, drift
from .._baseline.extent import Key, count, point
from .._baseline.model import Baseline
from .._baseline.naming import SUFFIX
from .._changes.diff import Diff
from .._report.changes import chunk_list, diff_lines, what_differs, where_lines
from .._report.lines import TextLine, layout
from .errors import Misuse, complain, load

MAX_FILE = 64 << 20
_AIR = "minecraft:air"  # Dumps leave out every kind of air.
_NAME = re.compile(r"(-?\d{1,10})_(-?\d{1,10})\.txt", re.IGNORECASE)
_LINE = re.compile(r"(\d{1,9})\s+(-?\d{1,9})\s+(\d{1,9})\s+(.+)")


def compare_dumps(folders: Sequence[Path]) -> int:
    listings = [_listing(folder) for folder in folders]
    for folder, listing in zip(folders, listings, strict=True):
        if not listing:
            raise Misuse(f"{folder} holds no .hashes file and no <cx>_<cz>.txt dump")
    if len(folders) != 2:
        raise Misuse("dumps are compared two folders at a time")
    old, new = listings
    diff, differing = Diff(), []
    shared = sorted(old.keys() & new.keys())
    for key in shared:
        texts = _text(old[key]), _text(new[key])
        if texts[0] == texts[1]:
            continue
        was, now = _blocks(old[key], texts[0]), _blocks(new[key], texts[1])
        if was != now:
            differing.append(key)
        for x, y, z in sorted({at for at, _ in was.items() ^ now.items()}):
            names = was.get((x, y, z), _AIR), now.get((x, y, z), _AIR)
            diff.add_block((key[0] * 16 + x, y, key[1] * 16 + z), *names)
    rows: list[TextLine] = [("chunks", chunk_list(differing))] if differing else []
    rows += diff_lines(diff, 10)
    for folder, only in zip(
        folders, (old.keys() - new.keys(), new.keys() - old.keys()), strict=True
    ):
        rows += [("only in", f"{folder}: {chunk_list(sorted(only))}")] if only else []
    if not rows:
        print(f"MATCH dumps: {len(shared):,} chunks agree")
        return 0
    print(layout(f"MISMATCH dumps: {len(differing):,} of {len(shared):,} chunks differ", rows))
    return 1


def _listing(folder: Path) -> dict[Key, Path]:
    matches = ((_NAME.fullmatch(path.name), path) for path in folder.iterdir())
    return {(int(match[1]), int(match[2])): path for match, path in matches if match}


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE:
        raise Misuse(f"{path} is larger than the limit of 64 MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Misuse(f"{path} is not UTF-8 text") from None


def _blocks(path: Path, text: str) -> dict[tuple[int, int, int], str]:
    blocks: dict[tuple[int, int, int], str] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line:
            continue
        if not (match := _LINE.fullmatch(line)):
            raise Misuse(f"{path}, line {number}: expected `x y z name`; use diff for other dumps")
        at = int(match[1]), int(match[2]), int(match[3])
        if blocks.setdefault(at, match[4]) != match[4]:
            raise Misuse(f"{path}, line {number}: a second name for block {point(at)}")
    return blocks


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("others", type=Path, nargs="+", metavar="B")


def run(args: argparse.Namespace) -> int:
    paths: list[Path] = [args.first, *args.others]
    for path in paths:
        if not path.exists():
            raise Misuse(f"{path} does not exist")
    if not any(path.is_dir() for path in paths):
        return _files(paths)
    if not all(path.is_dir() for path in paths):
        raise Misuse("give files or folders, not some of each")
    names = sorted({f.relative_to(path) for path in paths for f in path.rglob(f"*{SUFFIX}")})
    if not names:
        return compare_dumps(paths)
    return max(_in_folders(paths, name) for name in names)


def _in_folders(folders: Sequence[Path], name: Path) -> int:
    present = [folder / name for folder in folders if (folder / name).exists()]
    if absent := [folder for folder in folders if folder / name not in present]:
        print(layout(f"MISSING {name}", [("not in", str(folder)) for folder in absent]))
    try:
        status = _files(present, str(name)) if len(present) > 1 else 0
    except Misuse as error:
        complain(error)
        return 2
    # The checked-in files of two failed runs agree, and prove nothing.
    if failed := [new for path in present if (new := Path(f"{path}.new")).exists()]:
        problem = "a run did not match this baseline; compare its .new file, or delete it"
        print(layout(f"MISMATCH {name}: {problem}", [("files", str(new)) for new in failed]))
    return max(status, bool(absent or failed))


def _files(paths: Sequence[Path], title: str | None = None) -> int:
    loaded = [(path, load(path)) for path in paths]
    for (path, one), (other_path, other) in combinations(loaded, 2):
        _require_comparable(path, one, other_path, other)
    camps: dict[str, list[tuple[Path, Baseline]]] = defaultdict(list)
    for path, baseline in loaded:
        camps[baseline.combined].append((path, baseline))
    named = next((b for _, b in loaded if not b.headerless), loaded[0][1])
    title = title or named.identity.get("name", paths[0].name)
    warnings = list(_warnings(loaded))
    if len(camps) == 1:
        headline = f"MATCH {title}: {len(paths)} files agree, {named.combined[:12]}"
        print(layout(headline, warnings))
        return 0
    # The largest camp is the reference; a tie goes to the file given first.
    ranked = sorted(camps.values(), key=len, reverse=True)
    lines: list[TextLine] = [
        (f"group {number}", f"{baseline.combined[:12]}  {path}")
        for number, camp in enumerate(ranked, 1)
        for path, baseline in camp
    ]
    differ = False
    for number, camp in enumerate(ranked[1:], 2):
        comparison, unsure = compare_files(ranked[0][0][1], camp[0][1])
        if comparison.keys:
            differ = True
            lines.append(
                ("", f"group {number} against group 1: {what_differs(named.extent, comparison)}")
            )
            lines += where_lines(named.extent, comparison)
        if unsure:
            what = f"{count(unsure, named.extent.unit)} of group {number}"
            why = "its version or its edges of atol are not group 1's"
            lines.append(("", f"cannot tell for {what}: {why}"))
    if not differ:
        lines.append(("", "to decide, let pytest verify one of these files on the other's machine"))
    word = "MISMATCH" if differ else "UNDECIDED"
    print(
        layout(
            f"{word} {title}: {len(paths)} files fall into {len(camps)} groups", [*lines, *warnings]
        )
    )
    return 1 if differ else 2


def _require_comparable(path: Path, one: Baseline, other_path: Path, other: Baseline) -> None:
    if one.format != other.format:
        raise Misuse(
            f"mixed formats: {path} is {one.format} and {other_path} is {other.format}, "
            "so their hashes cannot be compared"
        )
    unknown = ("name", "seed", "height") if other.headerless else ("variant",)
    if parts := conflicts(one, other.identity, unknown):
        listed = "; ".join(f"{key} is {was} against {now}" for key, was, now in parts)
        raise Misuse(f"wrong world: in {path} and {other_path}, {listed}")


def _warnings(loaded: Sequence[tuple[Path, Baseline]]) -> Iterator[TextLine]:
    headed = [(path, baseline) for path, baseline in loaded if not baseline.headerless]
    for path, baseline in loaded:
        if baseline.headerless:
            yield "warning", f"{path} has no header, so its seed and height are unchecked"
        if baseline.proposal.unstable is not None:
            yield "warning", f"{path} comes from an unstable run"
    for path, baseline in headed[1:]:
        for key, was, now in drift(headed[0][1], baseline):
            shown = key.removeprefix("meta.")
            yield "warning", f"#{shown} is {was[:40]} in {headed[0][0]}, {now[:40]} in {path}"
