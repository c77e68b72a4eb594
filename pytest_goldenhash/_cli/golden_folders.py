"""Finds a project's folders of baselines, and the baseline that a .new file is to replace."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from .._baseline import files, naming
from .._baseline.baseline import Baseline, unescape
from .._baseline.reading import Corrupt, read
from .._check.places import Places
from .errors import Misuse, load


@dataclass(frozen=True)
class GoldenFolders:
    """A project's folders of baselines: the default one, and those that conftest.py files set."""

    run: Places
    is_chosen: bool = False  # The user named the folder with --dir.
    # By the folder of its conftest.py. It is None if only running that file would tell.
    homes: dict[Path, Path | None] = field(default_factory=dict)

    @classmethod
    def chosen(cls, folder: Path) -> Self:
        """Return the `GoldenFolders` that hold only the folder that the user named with --dir."""
        golden = Path(os.path.abspath(folder))
        return cls(Places(Path.cwd(), Path.cwd(), golden, golden), is_chosen=True)

    @classmethod
    def configured(cls) -> Self:
        """Return the golden folders that pytest would use if run in the current directory."""
        from .._pytest.homes import declared_homes  # No other command needs pytest.
        from .._pytest.settings import places_here

        try:
            run, is_overridden = places_here()
        except ValueError as error:
            raise Misuse(f"{error}; name the golden folder with --dir") from None
        return cls(run, homes={} if is_overridden else declared_homes(run))

    def known(self) -> list[Path]:
        """Return every folder of baselines that is known without running a conftest.py."""
        return list(dict.fromkeys([self.run.golden, *filter(None, self.homes.values())]))

    def with_baselines(self) -> list[Path]:
        """Return the folders to search for baselines.

        Where a conftest.py computes its golden folder, that file's own folder is searched.
        """
        return [*self.known(), *(home for home, golden in self.homes.items() if golden is None)]

    def with_new_files(self) -> list[Path]:
        """Return the existing folders in which a failed check may have left a .new file."""
        return list(filter(Path.is_dir, [*self.with_baselines(), self.run.artifacts]))

    def target(self, source: Path, new: Baseline) -> Path:
        """Return the path of the baseline that the .new file `source` is to replace.

        In a folder of baselines that is the file beside it, if there is one. Otherwise the header
        of `new`, the content of `source`, is consulted. Raise Misuse if several baselines fit.
        """
        beside = source.with_suffix("")
        has_neighbour = beside.name.endswith(naming.SUFFIX) and beside.is_file()
        if has_neighbour and any(map(beside.is_relative_to, self.with_baselines())):
            return beside
        named = self._named_by_header(source, new)
        if self.is_chosen or not has_neighbour:
            return named
        if not named.is_file():
            return beside
        # A download of CI's whole golden folder holds a copy of the baseline as well.
        if load(named).combined == load(beside).combined:
            return named
        raise self._ambiguous(source, [named, beside])

    def _named_by_header(self, source: Path, new: Baseline) -> Path:
        """Return the path of the baseline that the header of `new`, read from `source`, points to.

        Raise Misuse if several baselines fit.
        """
        goldens = self._folders_of_its_test(source, new)
        if new.headerless:
            paths = [golden / source.stem for golden in goldens]
        else:
            paths = [golden / _path_below(golden, new) for golden in goldens]
        # Two homes may each have a test file of that name.
        paths = [path for path in paths if path == source.with_suffix("")] or paths
        if len(paths) > 1:
            paths = [path for path in paths if _is_replaced_by(path, new)] or paths
        if len(paths) > 1:
            raise self._ambiguous(source, paths)
        return paths[0]

    def _folders_of_its_test(self, source: Path, new: Baseline) -> list[Path]:
        """Return the baseline folders that the test named in the .new file's header may use."""
        if not (module := naming.split_nodeid(unescape(new.provenance.get("test", "")))[0]):
            return self.known()  # Iris's format does not record the test.
        goldens = []
        for home, golden in {self.run.root: self.run.golden, **self.homes}.items():
            file = home / module
            nearest = next((up for up in file.parents if up in self.homes), self.run.root)
            if nearest != home or not os.path.isfile(file):
                continue
            if golden is None:
                raise Misuse(
                    f"{self.run.shown(source)} may be for a test of "
                    f"{self.run.shown(home / 'conftest.py')}, which computes goldenhash_dir; "
                    "name the golden folder with --dir"
                )
            goldens.append(golden)
        return list(dict.fromkeys(goldens)) or self.known()

    def _ambiguous(self, source: Path, paths: list[Path]) -> Misuse:
        choices = " or for ".join(map(self.run.shown, paths))
        return Misuse(f"{self.run.shown(source)} may be for {choices}; give --dir")


def _path_below(golden: Path, new: Baseline) -> str:
    """Return the path, relative to the folder `golden`, of the baseline that `new` replaces."""
    name = unescape(new.identity["name"])
    shared = files.locate(golden, str(naming.relative_path(name, new.identity, None)), name)
    if new.format == "iris":  # Its header does not say which test owns it.
        found = list(golden.rglob(shared))
        return shared if len(found) != 1 else found[0].relative_to(golden).as_posix()
    module, test = naming.split_nodeid(unescape(new.provenance.get("test", "")))
    own = str(naming.relative_path(name, new.identity, module))
    unnamed = re.sub(r"#\d+$", "", name).replace("::", ".") == test.replace("::", ".")
    is_own = unnamed and ((golden / own).exists() or not (golden / shared).exists())
    return own if is_own else shared


def _is_replaced_by(path: Path, new: Baseline) -> bool:
    """Tell whether `path` holds the baseline that the proposed baseline `new` was made against.

    If `new` does not record that, any readable baseline counts.
    """
    try:
        old = read(path)
    except Corrupt:
        return False
    return old is not None and new.proposal.replaces in (old.combined, None)
