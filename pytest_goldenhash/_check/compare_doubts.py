"""Finds why a match in compare mode may mean nothing: the old code used some of today's files."""

import ast
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from filecmp import cmp
from pathlib import Path

from .._explain.edits.describe import describe
from .._explain.edits.hunks import Hunk, hunks_of, text_of
from .._explain.edits.pieces import COMPILED
from .._explain.edits.suspects import NAMED, Ranking
from .._remark import Remark, remark
from .._rerun.changed import ChangedFile
from .._rerun.jobs import SavedAt, Trace
from .._rerun.messages import Conditions, Failed
from .._rerun.products import is_native
from .._rerun.redirect_imports import installed_sources
from .._rerun.rerunner import Rerunner
from .._rerun.revision import Revision
from .._runtimes.node_modules import node_packages
from .._runtimes.packages import module_files
from .._sources.source import Source
from .stale_program import stale_program

_MOST_NAMED = 5
SHARED = Conditions(process="shared")
_CHECKS = ("check_world", "check_simulation", "check_function", "check_value")
# These arguments of a check say only how much it generates, or how it is reported.
_OF_THE_SAMPLE = {"seeds", "radius", "center", "chunks", "cover", "ticks", "name", "pack", "meta"}
_MANIFESTS = """
    package*.json *.lock *-lock.yaml pylock*.toml pyproject.toml setup.py setup.cfg
    environment*.y*ml *requirements*.txt *requirements*.in requirements/* *constraints*.txt
"""


def why_not_old(revision: Revision, source: Source, rerunner: Rerunner) -> Remark | None:
    """Return why a match between today's output and a git revision's proves nothing, or None.

    The revision's run may have used today's test code, saved world, built program or packages, or
    today's run an outdated install. The check may be rerun in child processes to find out.
    """
    if lines := _edited_on_both_sides(revision, rerunner):
        return remark("no old version", revision=revision.name, lines=lines)
    if file := _not_reinstalled(revision):
        return remark("not reinstalled", path=file)
    if source.reads_files and _reads_one_world(revision, rerunner):
        return remark("no old world", revision=revision.name)
    if program := _built_elsewhere(revision, source):
        return remark("built elsewhere", revision=revision.name, program=program)
    if packages := _upgraded(revision, source, rerunner):
        return remark("no old packages", revision=revision.name, packages=packages)
    edited = {file.new for file in revision.edited}
    return next(iter(stale_program(source, revision.repository.root, edited)), None)


def _not_reinstalled(revision: Revision) -> str | None:
    """Return an edited file of the project whose installed copy lacks the edit, or None.

    Only the installed copies of packages that this process has imported are looked at.
    """
    imported = [Path(file).resolve() for file in module_files().values()]
    for installed, source in installed_sources(revision.top).items():
        if any(file.is_relative_to(installed) for file in imported):
            for edit in (edit for edit in revision.edited if edit.new.is_relative_to(source)):
                copy = installed / edit.new.relative_to(source)
                if copy.is_file() and not (edit.today and cmp(copy, edit.today, shallow=False)):
                    return edit.name
    return None


def _reads_one_world(revision: Revision, rerunner: Rerunner) -> bool:
    """Tell whether the git revision's code and today's may have read the same saved world.

    That is so if the two worlds were saved at the same time, or if either time is unknown.
    """
    assert not isinstance(revision.tree, Failed)
    sides = SHARED._replace(tree=revision.tree), SHARED
    theirs, ours = (rerunner.one(SavedAt(), side) for side in sides)
    return isinstance(theirs, Failed) or isinstance(ours, Failed) or theirs == ours


def _upgraded(revision: Revision, source: Source, rerunner: Rerunner) -> list[str]:
    """Return "name version" for each package of the check whose version changed since `revision`.

    That is known from edits to files such as requirements.txt. The list is empty if a setup command
    is configured, since the revision's code then need not run with today's packages.
    """
    patterns = () if revision.repository.setup else _MANIFESTS.split()
    files = [f for f in revision.edited if any(f.new.match(each) for each in patterns)]
    if not files:
        return []
    if source.program:
        found = node_packages(source.program.argv, source.program.cwd)
        versions = {name: package.version for name, package in found.items()}
    else:
        traced = rerunner.one(Trace(None, ()), Conditions(recorded=True))
        versions = {} if isinstance(traced, Failed) else dict(traced.packages)
    asked = (each for each in versions.items() if any(_came_to_ask(f, *each) for f in files))
    return sorted(f"{name} {version}" for name, version in asked)


def _came_to_ask(file: ChangedFile, name: str, version: str) -> bool:
    """Tell whether an edit to a dependency file changed the package `name` to `version`.

    A package that the old file did not name at all does not count.
    """
    named = r"(?<![\w.-])" + re.sub(r"\\?[-_.]", "[-_.]", re.escape(name)) + r"(?![\w.-])"
    asks = rf"{named}\D{{1,40}}{re.escape(version)}(?![\w.])"
    was, now = (text_of(side) or "" for side in (file.old, file.today))
    if not re.search(named, was, re.IGNORECASE) or re.search(asks, was, re.IGNORECASE):
        return False
    return bool(re.search(asks, now, re.IGNORECASE))


def _built_elsewhere(revision: Revision, source: Source) -> str | None:
    """Return the check's executable if `revision` would wrongly run today's build, or else None.

    That is so for a native program outside the repository that is newer than an edited source file,
    when no setup command is configured.
    """
    if not (source.program and (found := shutil.which(source.program.argv[0]))):
        return None
    program = Path(found).resolve()
    if program.is_relative_to(revision.top) or not is_native(program):
        return None
    sources = (f.new for f in revision.edited if f.today and f.new.suffix in COMPILED)
    is_newer = any(program.stat().st_mtime > file.lstat().st_mtime for file in sources)
    return found if is_newer and not revision.repository.setup else None


def _edited_on_both_sides(revision: Revision, rerunner: Rerunner) -> str:
    """Return `file:line` for up to five edits to tests or conftest.py that the check ran, or "".

    The git revision is run with today's test files, so a comparison cannot show what those edits
    do. The check is traced in a child process. If that fails, every edit to existing code counts.
    """
    files = revision.edited_test_files
    hunks = [hunk for file in files for hunk in _changes_to_old_code(file)]
    if not hunks:
        return ""
    watched = tuple(str(file.new) for file in files)
    traced = rerunner.one(Trace(None, watched), Conditions(recorded=True))
    if not isinstance(traced, Failed):
        hunks = [hunk for hunk in hunks if Ranking(traced, revision).rank(hunk) >= NAMED]
    edits = (describe([hunk], revision.repository.root, is_read=False) for hunk in hunks)
    named = (f"{edit.file}:{edit.lines[0]}" if edit.lines else f"{edit.file}" for edit in edits)
    return ", ".join([*dict.fromkeys(named)][:_MOST_NAMED])


def _changes_to_old_code(file: ChangedFile) -> Iterator[Hunk]:
    """Yield a test file's edits to existing code, but no added test, check, helper or import."""
    if (code := _without_samples(file.new)) and code == _without_samples(file.old):
        return
    old_words = set(re.findall(r"\w+", text_of(file.old) or ""))

    def is_old(owner: str) -> bool:
        name = owner.removesuffix("()").partition(".<")[0].rpartition(".")[2]
        return name in old_words or not name.isidentifier()

    for hunk in hunks_of(file):
        owners = tuple(filter(is_old, hunk.owners))
        adds_a_check = not hunk.was.strip() and hunk.now.lstrip().startswith("goldenhash.check_")
        is_all_new = hunk.owners and not owners
        if not (hunk.is_inert or hunk.kind == "name" or adds_a_check or is_all_new):
            yield replace(hunk, owners=owners)


def _without_samples(file: Path | None) -> str | None:
    """Return a file's syntax tree as text, or None if the file is not valid Python.

    Arguments that only size or label a check, such as `seeds=` and `name=`, are left out.
    """
    try:
        tree = ast.parse(text_of(file) or "")
    except (SyntaxError, ValueError, RecursionError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _CHECKS:
            node.keywords = [each for each in node.keywords if each.arg not in _OF_THE_SAMPLE]
    return ast.dump(tree)
