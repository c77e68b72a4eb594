"""Proves which edits changed a check's output, by rerunning it with sets of them undone."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from ..._changes.diff import Diff
from ..._changes.unfold import view
from ..._remark import remark
from ..._rerun.jobs import AllRows, Contents
from ..._rerun.messages import Failed
from ..._rerun.rerunner import Rerunner
from ..._runtimes.packages import Upgrade
from ..change import Change
from ..findings import MOST_LISTED, Blame, Edit
from .bisection import Bisection, Culprits, Hunks, Marks
from .describe import describe
from .guesses import guesses
from .suspects import NAMED, Ranking
from .workbench import Workbench, compiled_packages

_NONE = Hunks()


class Prover:
    """Proves which edits changed one check's output, by undoing them in copies of the project.

    If time runs out, `so_far` gives a partial result.
    """

    def __init__(
        self, change: Change, ranking: Ranking, bench: Workbench, rerunner: Rerunner
    ) -> None:
        self._change, self._ranking, self._bench, self._rerunner = change, ranking, bench, rerunner
        source = change.source.held_to(change.old).knowing(change.scanned.baseline)
        self._rows = AllRows(known=source.known)
        self._was, self._now = change.old.marks(), change.scanned.baseline.marks()
        self._answers: dict[Hunks, Marks | Failed] = {}
        self._hunks = ranking.sorted(bench.hunks)
        # New files, and the test itself, may have been there at the capture without a commit.
        test = Path(rerunner.target.test.file).resolve()
        held = Hunks(hunk for hunk in bench.hunks if hunk.file.old and hunk.file.new != test)
        self._bases = Hunks(bench.hunks), held

    def blame(self, in_check: Ranking, *, is_reproducible: bool) -> Blame:
        """Search for the edits that changed the output, and return them, or why none was proved.

        `in_check` ranks edits by what the check itself used. `is_reproducible` means that another
        process has already repeated today's run. Raises OutOfTime if the time budget runs out.
        """
        solved = self._bench.solutions
        if solved:
            self._try_shared(solved[0].undone)
        earlier = (proof.undone for proof in solved)
        likely = guesses(self._hunks, in_check, self._ranking)
        candidates = filter(None, chain(earlier, likely, self._bases))
        first = next(candidates)
        if is_reproducible and len(first) == 1 and self._trial(first) == [self._was]:
            self._try_shared(first)  # These two runs are both the control and the repeat.
        if self._trial(_NONE, first)[0] != self._now:
            return self._refusal("copy differs", _NONE)
        if not (start := self._first_to_give_baseline(chain([first], candidates))):
            return self._refusal("base differs", self._bases[0])
        proof = self._search(start).prove()
        known = next((each for each in solved if each.undone == proof.undone), None)
        if known is None and not self._repeats(proof.undone):
            return Blame(remarks=(remark("trials vary"),))
        if known is None or known.partners:
            proof = proof._replace(partners=self._partners(proof.undone))
        solved[:] = [proof, *(each for each in solved if each is not known)]
        edits = tuple(self._edits(proof))
        functions = sum(not edit.proved for edit in edits)
        return Blame(edits, (remark("tangled", edits=functions),) if functions else ())

    def so_far(self) -> Blame:
        """Return, as suspects, the smallest set of edits whose undoing has given the baseline.

        The result is empty unless there is such a set, and a run with nothing undone has given
        today's hashes. Nothing is rerun.
        """
        enough = [hunks for hunks, marks in self._answers.items() if marks == self._was]
        if not enough or self._answers.get(_NONE) != self._now:
            return Blame()
        smallest = min(enough, key=len)
        whole = self._packages_in(smallest)
        hunks = [h for h in self._hunks if h in smallest and h.file.package not in whole]
        edits = [Edit(package=package) for package in whole]
        edits += (self._suspected(Hunks([hunk])) for hunk in hunks[:MOST_LISTED])
        return Blame(tuple(edits), (remark("smallest set", edits=len(whole) + len(hunks)),))

    def _packages_in(self, hunks: Hunks) -> list[Upgrade]:
        """Return the upgraded packages that have several edits, all of them among `hunks`."""
        spared = {hunk.file.package for hunk in self._hunks if hunk not in hunks}
        counts = Counter(hunk.file.package for hunk in self._hunks)
        return [each for each, n in counts.items() if each and each not in spared and n > 1]

    def _try_shared(self, solution: Hunks) -> None:
        """Test in reusable processes whether undoing the edits `solution` restores the baseline.

        Today's code runs too, as a control. If both give the expected hashes, they are cached,
        which spares later trials a new process. Any other outcome is discarded.
        """
        answers = self._bench.run_shared([_NONE, solution], self._rows, self._rerunner)
        if answers == [self._now, self._was]:
            self._answers.update({_NONE: self._now, solution: self._was})

    def _repeats(self, undone: Hunks) -> bool:
        """Tell whether reruns give today's hashes, and the baseline's without the edits `undone`.

        The runs use child processes that later checks can share.
        """
        again = self._bench.run_shared([_NONE, undone], self._rows, self._rerunner)
        if any(isinstance(answer, Failed) for answer in again):  # They import every test file.
            again = self._bench.run([_NONE, undone], self._rows, self._rerunner)
        return again == [self._now, self._was]

    def _search(self, among: Hunks) -> Bisection:
        hunks = [hunk for hunk in self._hunks if hunk in among]
        return Bisection(hunks, self._trial, self._was, self._now, compiled_packages(hunks))

    def _partners(self, undone: Hunks) -> list[Hunks]:
        # A compiled package is one thing, so the rest of it is no partner to a line in it.
        guilty = compiled_packages(self._hunks) & {hunk.file.package for hunk in undone}
        rest = Hunks(hunk for hunk in self._hunks if hunk.file.package not in guilty) - undone
        if all(hunk.is_inert for hunk in rest) or self._trial(rest) == [self._now]:
            return []
        base = self._first_to_give_baseline(base & rest | undone for base in self._bases)
        return self._search(base).partners(undone) if base else []

    def _edits(self, proof: Culprits) -> Iterator[Edit]:
        guilty = [*proof.culprits, *proof.partners]
        # If a culprit cannot be undone alone, what it needs in order to run is undone with it.
        runs, along = self._trial(*guilty), proof.undone.difference(*guilty)
        alone = [unit if marks else unit | along for unit, marks in zip(guilty, runs, strict=True)]
        for unit, marks, cells in zip(guilty, self._trial(*alone), self._cells(alone), strict=True):
            moves = sum(a != b for a, b in zip_longest(marks, self._now)) if marks else None
            edit = self._described(unit)._replace(proved=True, moves=moves, cells=cells)
            yield edit._replace(together=bool(proof.partners) or moves == 0)
        packages = {hunk.file.package for unit in proof.tangled for hunk in unit}
        if len(packages) == 1 and (package := packages.pop()):
            yield Edit(package=package, proved=True)
        yield from map(self._suspected, proof.tangled[:MOST_LISTED])

    def _suspected(self, unit: Hunks) -> Edit:
        is_read = any(self._ranking.rank(hunk) >= NAMED for hunk in unit)
        return self._described(unit, is_read=is_read)

    def _described(self, unit: Hunks, *, is_read: bool = True) -> Edit:
        if packages := compiled_packages(unit):
            return Edit(package=packages.pop())
        return describe(unit, self._bench.root, is_read=is_read)

    def _cells(self, sets: Sequence[Hunks]) -> Iterator[int | None]:
        """Yield for each set of edits how many cells (blocks) of the world its undoing changes.

        Counting reruns the check. None is yielded if nothing was counted, as when there is only one
        set, or the content of a differing chunk was not kept.
        """
        source, scanned = self._change.source, self._change.scanned
        keys = tuple(self._change.comparison.keys)
        if len(sets) < 2 or not source.extent.is_spatial or {*keys} - scanned.contents.keys():
            yield from [None] * len(sets)
            return
        job = Contents(keys, True, known=self._rows.known)
        for outputs in self._bench.run(sets, job, self._rerunner):
            diff = Diff()
            if not isinstance(outputs, Failed):
                for key, _, content, *_ in outputs:
                    sides = view(content), view(scanned.contents[key])
                    source.add_changes(diff, key, sides, scanned.layout, ())
            yield sum(tally.count for tally in diff.layers.values()) or None

    def _first_to_give_baseline(self, sets: Iterable[Hunks]) -> Hunks:
        untried = (hunks for hunks in sets if self._answers.get(hunks, self._was) == self._was)
        for first in untried:
            # Two trials take as long as one.
            pair = [first] if first in self._answers else [first, *islice(untried, 1)]
            for hunks, marks in zip(pair, self._trial(*pair), strict=True):
                if marks == self._was:
                    return hunks
        return _NONE

    def _trial(self, *sets: Hunks) -> list[Marks | None]:
        """Run the check with each set of edits undone, and return each run's hashes.

        A run that fails gives None. Results are cached.
        """
        new = [hunks for hunks in dict.fromkeys(sets) if hunks not in self._answers]
        for start in range(0, len(new), 2):  # Each answer is kept, in case time runs out.
            pair = new[start : start + 2]
            answers = self._bench.run(pair, self._rows, self._rerunner)
            self._answers.update(zip(pair, answers, strict=True))
        return [None if isinstance(a, Failed) else a for a in map(self._answers.get, sets)]

    def _refusal(self, topic: str, undone: Hunks) -> Blame:
        """Return a result that blames no edit, and says why the search could not begin.

        The run without the edits `undone` failed, or gave unexpected hashes. `topic` names the
        message.
        """
        answer, revision = self._answers[undone], self._ranking.revision
        if isinstance(answer, Failed):
            return Blame(remarks=(remark(topic, why=answer.reason),))
        sources = [hunk.file.name for hunk in self._hunks if self._ranking.is_compiled(hunk)]
        if sources and revision and not revision.can_build:
            return Blame(remarks=(remark("not built", file=sources[0]),))
        return Blame(remarks=(remark(topic, why="it gives other hashes"),))
