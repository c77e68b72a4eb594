"""Proves which edits moved a hash: controls first, then the search, then each culprit's effect."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..._changes.diff import Diff
from ..._changes.unfold import view
from ..._remark import Remark, remark
from ..._rerun.changed import Upgrade, fetch, since_version
from ..._rerun.git import GitError
from ..._rerun.messages import Conditions, Contents, Failed, Rows
from ..._rerun.rerunner import Rerunner
from ..._rerun.revision import Revision
from ..._runtimes.footprint import module_files
from ..change import Change
from .describe import describe
from .hunks import Hunk, hunks_of
from .model import Blame, Edit
from .search import Hunks, Marks, Proof, Search
from .suspects import NAMED, NEAR, Ranking, hunks_since
from .workbench import Copy

_MOST_TANGLED = 50


class Workbench:
    """All that the checks with one base and the same upgrades share."""

    def __init__(
        self, revision: Revision | None, upgrades: Sequence[Upgrade], root: Path, ranking: Ranking
    ) -> None:
        self.hunks = list(hunks_since(revision)) if revision else []
        self.remarks: list[Remark] = []
        self.solutions: list[Hunks] = []  # Each has given some check its baseline back.
        used, fetched = {*module_files().values(), *ranking.footprint.paths}, []
        for upgrade in upgrades:
            try:
                fetched.append(fetch(upgrade, root))
            except GitError as error:
                self.remarks.append(
                    remark("not fetched", name=upgrade.name, was=upgrade.was, why=str(error))
                )
                continue
            for file in since_version(upgrade, fetched[-1]):
                whole = Hunk(file, "whole")
                self.hunks += (
                    hunks_of(file) if str(file.new) in used or ranking.rank(whole) else [whole]
                )
        self.copies = [Copy(revision, fetched, self.hunks) for _ in range(2)]


class Prover:
    def __init__(self, change: Change, bench: Workbench, rerunner: Rerunner, root: Path) -> None:
        self._change, self._bench, self._rerunner, self._root = change, bench, rerunner, root
        self._known = change.source.held_to(change.old).knowing(change.scanned.baseline).known
        self._was, self._now = change.old.marks(), change.scanned.baseline.marks()
        self._answers: dict[Hunks, Marks | Failed] = {}

    def blame(self, ranking: Ranking) -> Blame:
        """Return the culprits, or else no edit and the reason."""
        hunks, none, known = ranking.sorted(self._bench.hunks), Hunks(), self._bench.solutions
        # Files that git never held, and the test itself, may have been as they are at the capture.
        test = Path(self._rerunner.target.test.file).resolve()
        bases = [Hunks(hunks), Hunks(h for h in hunks if h.file.new != test and h.file.old)]
        self._trial(none, next(iter(known), bases[0]))
        if (today := self._answers[none]) != self._now:
            return _refusal("copy differs", today)
        if (shared := self._first_to_give_baseline(known)) is None:
            if (base := self._first_to_give_baseline(bases)) is None:
                return _refusal("base differs", self._answers[bases[0]])
            hunks = [hunk for hunk in hunks if hunk in base]
        likely = [Hunks(h for h in hunks if ranking.rank(h) >= least) for least in (NAMED, NEAR)]
        start = shared or self._first_to_give_baseline(
            [*likely, Hunks(h for h in hunks if not h.is_inert), Hunks(hunks)]
        )
        proof = Search(hunks, self._trial, self._was, self._now).prove(start or none)
        if proof.undone not in known:
            if self._run([none, proof.undone], Rows(self._known)) != [self._now, self._was]:
                return Blame(remarks=(remark("trials vary"),))
            known.insert(0, proof.undone)
        tangled = (
            remark("tangled", hunks=len(proof.tangled), files=len({h.file for h in proof.tangled})),
        )
        return Blame(tuple(self._edits(proof)), tangled * bool(proof.tangled))

    def _edits(self, proof: Proof) -> Iterator[Edit]:
        guilty = [*proof.culprits, *proof.partners]
        # What the culprits only need in order to run is undone with each, if it cannot be alone.
        along = proof.undone.difference(guilty)
        singles = [Hunks([hunk]) for hunk in guilty]
        alone = [
            one if marks else one | along
            for one, marks in zip(singles, self._trial(*singles), strict=True)
        ]
        moved = [
            marks and sum(a != b for a, b in zip_longest(marks, self._now))
            for marks in self._trial(*alone)
        ]
        cells = self._cells(alone) if len(guilty) > 1 else [None]
        for hunk, moves, count in zip(guilty, moved, cells, strict=False):
            together = bool(proof.partners) or moves == 0
            moves = moves if isinstance(moves, int) else None
            yield replace(
                describe(hunk, self._root), proved=True, moves=moves, cells=count, together=together
            )
        origins = {hunk.file.origin for hunk in proof.tangled}
        if len(origins) == 1 and isinstance(package := origins.pop(), Upgrade):
            yield Edit(package=package, proved=True)
        yield from (describe(hunk, self._root) for hunk in proof.tangled[:_MOST_TANGLED])

    def _cells(self, sets: Sequence[Hunks]) -> Iterator[int | None]:
        """Yield how many cells each set changes, if all the chunks that differ are at hand."""
        source, scanned, keys = (
            self._change.source,
            self._change.scanned,
            self._change.comparison.keys,
        )
        if source.extent.kind != "world" or not scanned.contents.keys() >= {*keys}:
            yield from [None] * len(sets)
            return
        for outputs in self._run(sets, Contents(tuple(keys), True, self._known)):
            diff = Diff()
            for key, row, content, *_ in () if isinstance(outputs, Failed) else outputs:
                if row != scanned.baseline[key]:
                    source.add_changes(
                        diff, key, (view(content), view(scanned.contents[key])), scanned.layout, ()
                    )
            yield sum(tally.count for tally in diff.layers.values()) or None

    def _first_to_give_baseline(self, sets: Sequence[Hunks]) -> Hunks | None:
        return next((hunks for hunks in sets if self._trial(hunks) == [self._was]), None)

    def _trial(self, *sets: Hunks) -> list[Marks | None]:
        new = [hunks for hunks in dict.fromkeys(sets) if hunks not in self._answers]
        self._answers.update(zip(new, self._run(new, Rows(self._known)), strict=True))
        return [
            None if isinstance(answer := self._answers[hunks], Failed) else answer for hunks in sets
        ]

    def _run(self, sets: Sequence[Hunks], job: Any) -> list[Any]:
        answers = []
        for start in range(0, len(sets), 2):
            trees = [
                copy.undo(hunks)
                for copy, hunks in zip(self._bench.copies, sets[start:], strict=False)
            ]
            ran = iter(
                self._rerunner.run(
                    *(
                        (Conditions(tree=tree), job)
                        for tree in trees
                        if not isinstance(tree, Failed)
                    )
                )
            )
            answers += [tree if isinstance(tree, Failed) else next(ran) for tree in trees]
            self._rerunner.end_children()  # Nothing may still be running in a copy that changes.
        return answers


def _refusal(topic: str, answer: object) -> Blame:
    why = answer.reason if isinstance(answer, Failed) else "it gives other hashes"
    return Blame(remarks=(remark(topic, why=why),))
