"""Compare baseline files, folders of them, or folders of dumps."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from .._baseline.baseline import Baseline
from .._baseline.comparison import CHOSEN, compare_files, drift, narrowed
from .._baseline.extent import count
from .._baseline.naming import SUFFIX
from .._report.change_lines import what_differs, where_lines
from .._report.lines import TextLine, indented, layout
from .._system.secrets import Public
from .dumps import compare_dumps
from .errors import Misuse, complain, load, require_comparable

_TO_DECIDE = "to decide, let pytest verify one of these files on the other's machine"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("others", type=Path, nargs="+", metavar="B")


def run(args: argparse.Namespace) -> int:
    paths: list[Path] = [args.first, *args.others]
    for path in paths:
        if not path.exists():
            raise Misuse(f"{path} does not exist")
    if not any(path.is_dir() for path in paths):
        return max(_files(paths), _failed_runs(paths, paths[0].name))
    if not all(path.is_dir() for path in paths):
        raise Misuse("give files or folders, not some of each")
    names = sorted({f.relative_to(path) for path in paths for f in path.rglob(f"*{SUFFIX}")})
    if not names:
        return compare_dumps(paths)
    return max(_in_folders(paths, name) for name in names)


def _in_folders(folders: Sequence[Path], name: Path) -> int:
    """Compare the baseline file `name` across the folders, print the result and return a status.

    That exit status is at least 1 if a folder lacks the file, or has a failed run's .new beside it.
    """
    present = [folder / name for folder in folders if (folder / name).exists()]
    if absent := [folder for folder in folders if folder / name not in present]:
        print(layout(f"MISSING {name}", [("not in", str(folder)) for folder in absent]))
    try:
        status = _files(present, str(name)) if len(present) > 1 else 0
    except Misuse as error:
        complain(error)
        return 2
    return max(status, int(bool(absent)), _failed_runs(present, str(name)))


def _failed_runs(paths: Sequence[Path], title: str) -> int:
    """Report each failed run's .new file that lies beside one of `paths`, and is not among them.

    Return the exit status: 1 if there is one, or else 0. The checked-in files of two failed runs
    agree, and prove nothing.
    """
    beside = (new for path in paths if (new := Path(f"{path}.new")).exists())
    if not (failed := [new for new in beside if not any(map(new.samefile, paths))]):
        return 0
    problem = "a run did not match this baseline; compare its .new file, or delete it"
    print(layout(f"MISMATCH {title}: {problem}", [("files", str(new)) for new in failed]))
    return 1


def _files(paths: Sequence[Path], title: str | None = None) -> int:
    """Compare baseline files, and print the result under `title`, or else the baselines' name.

    Return 0 if all agree, 1 if some differ, or 2 if undecided. Raise Misuse if a file is
    unreadable, or if they differ in format or in parameters such as the seed.
    """
    loaded = [(path, load(path)) for path in paths]
    for (path, one), (other_path, other) in combinations(loaded, 2):
        require_comparable(path, one, other_path, other, ignored=["variant", CHOSEN])
    named = next((b for _, b in loaded if not b.headerless), loaded[0][1])
    title = title or named.identity.get("name", paths[0].name)
    if len({baseline.identity.get(CHOSEN) for _, baseline in loaded}) > 1:
        return _covers_of_other_keys(loaded, title)
    return _compared(loaded, title)


def _covers_of_other_keys(loaded: Sequence[tuple[Path, Baseline]], title: str) -> int:
    """Compare baselines that sampled different chunks or seeds, on those that they all have.

    Print the result and return the exit status. Agreement counts as undecided (2), since the files
    may differ elsewhere.
    """
    common = set.intersection(*(set(baseline) for _, baseline in loaded))
    shared = [(path, narrowed(baseline, common)) for path, baseline in loaded]
    unit = loaded[0][1].extent.unit
    why = f"the files chose other {unit}s, and have {len(common):,} in common"
    if len({baseline.combined for _, baseline in shared}) > 1:
        status = _compared(shared, title)
        print(*indented([("note", why)]))
        return status
    print(layout(f"UNDECIDED {title}: {why}, of which none differs", [("", _TO_DECIDE)]))
    return 2


def _compared(loaded: Sequence[tuple[Path, Baseline]], title: str) -> int:
    """Print which baselines agree, and return 0 if all do, 1 if some differ, or 2 if undecided."""
    camps: dict[str, list[tuple[Path, Baseline]]] = defaultdict(list)
    for path, baseline in loaded:
        camps[baseline.combined].append((path, baseline))
    named = loaded[0][1]
    warnings = list(_warnings(loaded))
    if len(camps) == 1:
        headline = f"MATCH {title}: {len(loaded)} files agree, {named.combined[:12]}"
        print(layout(headline, warnings))
        return 0
    # The largest camp is the reference; a tie goes to the file given first.
    ranked = sorted(camps.values(), key=len, reverse=True)
    lines: list[TextLine] = [
        (f"group {number}", Public(f"{baseline.combined[:12]}  {path}"))
        for number, camp in enumerate(ranked, 1)
        for path, baseline in camp
    ]
    differ = False
    for number, camp in enumerate(ranked[1:], 2):
        comparison, unsure = compare_files(ranked[0][0][1], camp[0][1])
        if comparison.keys:
            differ = True
            what = what_differs(named.extent, comparison)
            lines.append(("", f"group {number} against group 1: {what}"))
            lines += where_lines(named.extent, comparison)
        if unsure:
            what = f"{count(unsure, named.extent.unit)} of group {number}"
            why = "its version or the edges of its tolerance are not group 1's"
            lines.append(("", f"cannot tell for {what}: {why}"))
    if not differ:
        lines.append(("", _TO_DECIDE))
    word = "MISMATCH" if differ else "UNDECIDED"
    headline = f"{word} {title}: {len(loaded)} files fall into {len(camps)} groups"
    print(layout(headline, [*lines, *warnings]))
    return 1 if differ else 2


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
