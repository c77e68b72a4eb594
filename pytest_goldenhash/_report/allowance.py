"""Limits how many failing checks get pictures, which take far longer than a small check."""

from .._check.verdict import Verdict

_ALWAYS_DRAWN = 20


class PictureAllowance:
    """Decides which failed checks get pictures, which are slow to draw.

    With `is_limited`, once 20 checks are drawn, a check gets none if another that failed alike
    was drawn. Without it, every check gets pictures.
    """

    def __init__(self, *, is_limited: bool) -> None:
        self._is_limited = is_limited
        self._drawn: set[tuple[str, str | None]] = set()  # The test and the baseline of each.
        self._families: set[str] = set()

    def admits(self, verdict: Verdict) -> bool:
        """Tell whether pictures may be drawn for this check, and record it as drawn if so."""
        check, family = (verdict.subject.nodeid, verdict.subject.relative), verdict.family
        is_full = self._is_limited and len(self._drawn) >= _ALWAYS_DRAWN
        if is_full and check not in self._drawn and family and family.id in self._families:
            return False
        self._drawn.add(check)
        if family:
            self._families.add(family.id)
        return True
