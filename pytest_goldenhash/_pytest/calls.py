"""Names and numbers the checks of one test, and passes each to the plugin that runs checks."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

import pytest

from .._baseline import files, naming
from .._baseline.ticks import OneValue
from .._check import arguments
from .._check.observation import Check
from .._check.options import Mode, Options
from .._check.places import relative
from .._hashing.encode import digest
from .._rerun.messages import CheckId, Target, Test
from .._result import GoldenHashFailure, Result, Status
from .._sources.source import Source
from .._system.fake_files import real_files
from .nodes import plain_id
from .settings import BACKEND, SETTINGS

if TYPE_CHECKING:
    from .checker import Checker
    from .server import Server

__tracebackhide__ = True


def require_a_mode(value: object) -> str | None:
    """Validate a check's `mode` argument and return it, or None. Raises ValueError if unknown."""
    if value is not None and value not in get_args(Mode):
        from .misspellings import wrong_mode

        raise wrong_mode(value, get_args(Mode))
    return None if value is None else str(value)


class Calls:
    """Runs and numbers the checks of one attempt of a test. A retry gets a new instance."""

    def __init__(self, item: pytest.Item) -> None:
        self._item, self._settings = item, item.config.stash[SETTINGS]
        with real_files():
            self._places = self._settings.places_of(item)
        self._test = Test(plain_id(item.nodeid), str(item.path))
        self._backend: Checker | Server = item.config.stash[BACKEND]
        self._ordinal = 0
        self._earlier: list[tuple[CheckId, Status, str | None]] = []
        self._unnamed: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()

    def check(
        self, source: Source, options: Options, defaulted: frozenset[str], inputs: str | None = None
    ) -> Result:
        """Run one check and return its `Result`, or raise `GoldenHashFailure` unless it passes.

        `source` wraps the user's code. `defaulted` names the arguments that came from
        `with_defaults`. `inputs` is the digest of a simulation's inputs, for the baseline's header.
        """
        if defaulted:
            source = replace(source, defaulted=defaulted)
        typed = self._item.config.option
        if options.variant is not None:
            source = replace(source, variant=arguments.name_of(options.variant, "variant"))
        name, path = self._place(options.name, source)
        check = Check(
            name,
            path,
            require_a_mode(options.mode) or self._settings.mode,
            is_named=options.name is not None,
            forced=options.mode is not None,
            format=arguments.format_of(options.format, source),
            pack=arguments.pack_of(options.pack),
            meta=arguments.meta_of(options.meta),
            inputs=inputs,
            deep=arguments.flag("deep", options.deep)
            or (source.has_layers and typed.goldenhash_deep),
            stress=arguments.flag("stress", options.stress) or typed.goldenhash_stress,
            tolerate=arguments.factors_of(options.tolerate),
        )
        self._ordinal += 1
        self._uses[path] += 1
        target = Target(self._test, CheckId(path, self._uses[path]), tuple(self._earlier))
        with real_files():
            result, failure = self._backend.check(self._item, check, source, target, self._ordinal)
        self._earlier.append((target.check, result.status, result.combined))
        if failure is not None:
            raise self._numbered(failure)
        return result

    def seeds(
        self,
        make: Any,
        options: Options,
        defaulted: frozenset[str],
        seeds: object,
        ticks: object,
        radius: object,
    ) -> None:
        """Check that each seed's output repeats and that seeds differ, for `check_seeds`.

        Raises `GoldenHashFailure` if not. `defaulted` names the arguments from `with_defaults`.
        """
        with real_files():  # The imports are lazy, since most children do not need them.
            from .._check.distinct_seeds import judge_seeds
            from .._check.verdict import Subject
            from .._report.text import report

        subject = Subject(OneValue(), self._test_name(), self._places, self._test.nodeid)
        verdict = judge_seeds(subject, make, options, defaulted, seeds, ticks, radius)
        self._ordinal += 1
        with real_files():
            self._backend.take_seeds(verdict, self._ordinal)
        if not verdict.passed:
            result = Result(verdict.status, verdict.combined, None)
            raise self._numbered(GoldenHashFailure(report(verdict), result))

    def _numbered(self, failure: GoldenHashFailure) -> GoldenHashFailure:
        """Return the failure, with the check's number within its test, from 1, stored on it."""
        vars(failure)["goldenhash_ordinal"] = self._ordinal
        return failure

    @real_files()
    def _place(self, name: str | None, source: Source) -> tuple[str, str]:
        """Return the check's name, and its baseline's path relative to the folder of baselines.

        With no `name`, the check is named after its test, with "#2" and so on if an earlier
        unnamed check of the test would have the same file.
        """
        identity, places = source.identity(), self._places
        if name is not None:
            name = places.without_folders(arguments.name_of(name))
            path = str(naming.relative_path(name, identity, None))
            return name, files.locate(places.golden, path, name)
        ending, module = naming.ending(identity), relative(self._item.path, places.base)
        self._unnamed[ending] += 1
        name = self._test_name() + (f"#{n}" if (n := self._unnamed[ending]) > 1 else "")
        return name, str(naming.relative_path(name, identity, module))

    def _test_name(self) -> str:
        classes = [node.name for node in self._item.listchain() if isinstance(node, pytest.Class)]
        name = self._places.without_folders(".".join([*classes, self._item.name]))
        return name if len(name) <= 900 else f"{name[:800]}...{digest(name)[:16]}"
