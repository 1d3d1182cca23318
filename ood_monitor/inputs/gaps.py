"""Which transitions can be judged, given the ones that were lost before them."""

from collections.abc import Iterable


class Gaps:
    """Remembers which of the latest transitions are missing.

    A detector reads a transition together with a few earlier ones, its `lags`. A transition is
    *whole* if all of those really came. Only a whole transition is evidence about the robot.
    """

    def __init__(self, lags: Iterable[int], depth: int = 0) -> None:
        self._lags = sum(1 << lag for lag in {0, *lags})
        self.reach = self._lags.bit_length() - 1  # the longest lag
        self._kept = (1 << (self.reach + depth + 1)) - 1
        self.missing = self._kept  # bit i: the transition i before the latest is missing

    def restart(self) -> None:
        """Begin an episode: all that came before is missing."""
        self.missing = self._kept

    def lose(self, count: int) -> None:
        """Pass `count` missing transitions."""
        self.missing = (((self.missing + 1) << count) - 1) & self._kept

    def advance(self, count: int = 1) -> bool:
        """Pass `count` transitions that came, and say whether the last is whole."""
        self.missing = (self.missing << count) & self._kept
        return not self.missing & self._lags

    def was_whole(self, back: int) -> bool:
        """Say whether the transition `back` before the latest was whole, up to `depth` back."""
        return not (self.missing >> back) & self._lags
