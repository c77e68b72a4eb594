"""Counts the names (of blocks, say) in the output of many chunks or seeds, in bounded memory."""

from collections import Counter
from collections.abc import Container, Mapping

from ..._baseline.baseline import Holds
from ..._system.secrets import is_secret_name, masked
from .holding import LONGEST_NAME, Holding

# With these, the names always fit into a baseline's header.
_MOST_LAYERS, _MOST_NAMES, _LONGEST_LINE = 256, 4096, 300_000
_FEWEST_TO_JUDGE = 8
Names = dict[str, Counter[str]]  # By layer: how many outputs hold each name.


class Inventory:
    """Counts, for each layer, how many chunks or seeds contain each name, such as a block's."""

    def __init__(self) -> None:
        self.in_grids: Names = {}
        self.words: Names = {}
        self._outputs = 0

    def add(self, holding: Holding) -> None:
        self._outputs += 1
        _count(self.in_grids, holding.in_grids)
        _count(self.words, holding.words)

    def free_text(self) -> set[str]:
        """Return the layers (parts of the output) whose strings seem to be ids or prose, not names.

        In such a layer, many strings occur in only one output, or there are too many to count.
        """
        found = set()
        for layer, counts in self.words.items():
            once = sum(times == 1 for times in counts.values())
            is_mostly_new = self._outputs >= _FEWEST_TO_JUDGE and 4 * once >= 3 * self._outputs
            if is_mostly_new or len(counts) == _MOST_NAMES:
                found.add(layer)
        return found

    def holds(self, word_layers: Container[str] | None = None) -> Holds:
        """Return the sorted names (of blocks, say) by layer, as a baseline's header records them.

        Names in arrays always count. Other strings count only in the layers `word_layers`; None
        means all but those of ids or free text. Names go into reports and baselines, so what may be
        a secret is left out.
        """
        if word_layers is None:
            word_layers = self.words.keys() - self.free_text()
        found = {layer: set(names) for layer, names in self.in_grids.items()}
        for layer, words in self.words.items():
            if layer in word_layers and not is_secret_name(layer.rpartition(".")[2]):
                found.setdefault(layer, set()).update(words)
        shown = {layer: _fit_to_show(found[layer]) for layer in sorted(found)}
        return {layer: names for layer, names in shown.items() if layer and names}


def _count(totals: Names, found: Mapping[str, set[str]]) -> None:
    for layer, names in found.items():
        if layer not in totals:
            if len(totals) == _MOST_LAYERS:
                continue
            totals[layer] = Counter()
        counts = totals[layer]
        if len(counts) + len(names) > _MOST_NAMES:
            new = sorted(names - counts.keys())[: _MOST_NAMES - len(counts)]
            names = (names & counts.keys()).union(new)
        counts.update(names)


def _fit_to_show(names: set[str]) -> tuple[str, ...]:
    kept, room = [], _LONGEST_LINE
    for name in sorted(names):
        room -= len(name.encode(errors="backslashreplace")) + 1
        if room > 0 and 0 < len(name) <= LONGEST_NAME and masked(name) == name:
            kept.append(name)
    return tuple(kept)
