"""The search for causes: pin every factor, prove the control, then release them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from .._baseline.model import Key
from .._system.cleanup import temporary_folder
from .bench import Bench, OutOfTime, Trial
from .factor import every_factor
from .factors.earlier_tests import polluter
from .lab import PINNED_SETTINGS, STRESS, Lab, Unpinned
from .model import Case, Cause, Findings, Fresh
from .plan import afresh
from .release import opening_trials, release

_FACTORS = {factor.name: factor for factor in every_factor()}
_PINNED = [factor for factor in every_factor() if factor.install or factor.settings]
_CHEAP = 1.0  # Seconds. A longer check is cut down to the keys that are known to differ.
_VARIANTS = (1, 2)
_CHANCY_VARIANTS = (3, 4)
_LAST_VARIANTS = (5, 6, 7, 8)
_UNKNOWN = (
    "runs differ even with every known factor pinned, so the cause is unknown; look for input from "
    "a file, a network, another process or native code, or a default repr()"
)


def search(case: Case) -> Findings:
    with temporary_folder() as cache:
        bench = Bench(case.fresh, case.deadline, str(cache), case.seconds)
        # `reset` clears something outside the process, which two children would fight over.
        bench.side_by_side = getattr(case.source, "reset", None) is None
        return _Search(Lab(case, bench, _keys(case))).findings()


def find_polluter(
    fresh: Fresh,
    nodeid: str,
    earlier: Sequence[str],
    deadline: float,
    command: Callable[[Sequence[str], Sequence[str]], str],
) -> Cause | None:
    """The earlier test that changes this check's output, if experiments show one."""
    before = tuple(dict.fromkeys(test for test in earlier if test != nodeid))
    if not before:
        return None
    # Without pins, which would give each test its own stream of a generator that they share.
    alone = Trial(afresh(()), "none", env=PINNED_SETTINGS)
    with temporary_folder() as cache:
        bench = Bench(fresh, deadline, str(cache), 0.0)
        try:
            usual = bench.one(alone).rows
            if not usual or bench.one(replace(alone, take=1)).rows != usual:
                return None
            if bench.one(replace(alone, before=before)).rows in (usual, {}):
                return None
            return polluter(bench, alone, before, command)
        except OutOfTime:
            return None


def _keys(case: Case) -> Sequence[Key]:
    keys = list(case.source.keys())
    if case.deadline is None or case.seconds <= _CHEAP or not case.suspects:
        return keys
    first = case.suspects[0]
    if case.source.kind != "world":
        # Another variant may take longer to show than this process did.
        return [key for key in keys if key[0] <= 2 * first[0] + 20]
    leading = keys[: max(keys.index(first) + 1, 9)]
    if case.seconds * len(leading) <= _CHEAP * len(keys):
        return leading
    return [key for key in keys if abs(key[0] - first[0]) <= 1 and abs(key[1] - first[1]) <= 1]


class _Search:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.tried: set[str] = set()
        self.reproducible: bool | None = None

    def findings(self) -> Findings:
        lab = self.lab
        try:
            if self._prove_control():
                self._experiment()
        except OutOfTime:
            pass
        except Unpinned:
            lab.causes.clear()
            lab.entangled.clear()
            lab.unavailable = dict.fromkeys(_FACTORS, "the control varies")
            lab.notes.append(_UNKNOWN)
            lab.unexplained = True
        causes = self._known() | lab.causes
        if lab.unexplained and causes.keys() <= lab.case.tolerate:
            # Left in, they would pass for the explanation, and the check would pass.
            for name in causes:
                lab.cannot_try(_FACTORS[name], "found and tolerated, but not the whole story")
            causes = {}
        if lab.unexplained or causes.keys() - lab.case.tolerate or (lab.case.varied and not causes):
            self.reproducible = False
        others = [factor.name for factor in every_factor() if factor.name not in causes]
        possible = [name for name in others if name not in lab.unavailable]
        if not lab.stress:  # Only a stress report lists what could not be tried.
            lab.notes += [
                f"{n} was not tried: {lab.unavailable[n]}" for n in others if n in lab.spoiled
            ]
        cleared = tuple(name for name in possible if name in self.tried)
        unavailable = [f"{n} ({lab.unavailable[n]})" for n in others if n not in possible]
        unavailable += [f"{name} {gap}" for name in cleared for gap in _FACTORS[name].gaps()]
        return Findings(
            causes=tuple(causes[name] for name in _FACTORS if name in causes),
            reproducible=self.reproducible,
            cleared=cleared,
            unreached=tuple(name for name in possible if name not in cleared),
            unavailable=tuple(unavailable),
            notes=tuple(lab.notes),
        )

    def _prove_control(self) -> bool:
        """Get pinned runs that agree, with as many pins as the code can bear."""
        lab, bench = self.lab, self.lab.bench
        # The first runs alone: it fills the bytecode cache, and shows which pins are reached.
        if error := bench.one(lab.trial()).error:
            self._loosen_pins(error)
        lab.control, lab.agreeing = bench.one(lab.trial()), 2
        if lab.control.error:
            return self._give_up(lab.control.error)
        repeats = 1
        if bench.side_by_side:
            opening = opening_trials(lab, _PINNED, _VARIANTS)
            if bench.run(lab.again(lab.trial()), *opening)[0].rows == lab.control.rows:
                return True
            # Two children may have got in each other's way, over a file or a port.
            bench.side_by_side, repeats = False, 5
            bench.outcomes = {lab.trial(): lab.control}
        for _ in range(repeats):
            placebo = bench.one(lab.again(lab.trial()))
            if placebo.error:
                return self._give_up(placebo.error)
            if placebo.rows != lab.control.rows:
                raise Unpinned
        return True

    def _give_up(self, error: str) -> bool:
        """A child that fails says nothing about whether the output varies."""
        self.lab.notes.append(f"the test could not be run again in a fresh process: {error}")
        self.lab.unavailable = dict.fromkeys(_FACTORS, "no fresh process")
        return False

    def _loosen_pins(self, error: str) -> None:
        lab = self.lab
        if lab.bench.one(lab.trial(pinning="none")).error:
            return
        lab.pinning = "all but sets"
        if lab.bench.one(lab.trial()).error:
            lab.pinning = "none"
            for factor in _PINNED:
                if not (factor.settings or factor.probe):
                    lab.cannot_try(factor, "the check fails when it is pinned")
        left_out = "every pin" if lab.pinning == "none" else "the pin on sets"
        lab.notes.append(f"{left_out} was left out, because the pinned check failed: {error}")

    def _experiment(self) -> None:
        """When time runs out the later steps are still visited, since some need no child."""
        lab = self.lab
        chancy = [factor for factor in _PINNED if factor.chancy]
        released = False
        with suppress(OutOfTime):
            release(lab, _PINNED, _VARIANTS)
            self.tried.update(f.name for f in _PINNED if not f.probe)
            release(lab, [f for f in chancy if lab.control.touched.get(f.name)], _CHANCY_VARIANTS)
            released = True
            self.reproducible = lab.matches_this_process() or None
        for factor in every_factor():
            if factor.probe:
                with suppress(OutOfTime):
                    factor.probe(lab, factor)
                    if released or factor not in _PINNED:
                        self.tried.add(factor.name)
        # Something differed, and nothing so far says why.
        if not (lab.causes or lab.case.known or (self.reproducible and not lab.case.varied)):
            release(lab, chancy, _LAST_VARIANTS)
            if not lab.causes:
                self._judge_without_pins()

    def _judge_without_pins(self) -> None:
        lab = self.lab
        bare = lab.trial(pinning="none", env=())
        first, second = lab.bench.run(lab.again(bare), lab.again(bare))
        if first.error or second.error:
            return
        if first.rows != second.rows:
            lab.unexplained = True
            lab.notes.append("pinned runs agree and others do not, but no release showed why")
        elif first.runs[0].first_difference(lab.case.seen) is None:
            self.reproducible = True
        elif lab.keys == tuple(lab.case.source.keys())[: len(lab.keys)]:
            lab.unexplained = True
            lab.notes.append(
                "fresh processes agree with each other but not with this one; look for something "
                "that was imported or set here before the check"
            )
        else:
            lab.unexplained = True
            lab.notes.append(
                "a part of the world gives other hashes than the whole scan did; "
                f"{STRESS} searches all of it"
            )

    def _known(self) -> dict[str, Cause]:
        """The causes proved in this process, without those that another factor explains."""
        lab = self.lab
        # Only these can make two runs in one process differ, as order and threads seemed to.
        mimics = {"order", "shared-state", "uninitialized", "threads"}
        mimicked = any(name in mimics or _FACTORS[name].invents for name in lab.causes)
        kept = {}
        for cause in lab.case.known:
            name = cause.factor
            cleared = name in self.tried and name not in lab.unavailable
            if name in ("order", "threads") and mimicked and (cleared or name in lab.entangled):
                continue
            command = cause.command or lab.case.command([STRESS], [])
            kept[name] = replace(cause, fix=cause.fix or _FACTORS[name].fix, command=command)
        return kept
