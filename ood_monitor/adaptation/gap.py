"""How the new robot differs from the model's, signal by signal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ood_monitor.adaptation.earlier import Earlier
from ood_monitor.adaptation.matching import is_allowed, listed
from ood_monitor.errors import MonitorError
from ood_monitor.robot.transitions import Floats
from ood_monitor.training.data import Data, robust_scale

_TYPICAL = 0.78  # the median size of an error, over its predicted scale
_OTHER_UNIT = 5.0  # times larger or smaller
_ELSEWHERE = 20.0  # standard deviations between two means
_OPPOSITE = -0.5  # correlation of the predicted and the measured steps


class Gap(NamedTuple):
    """One signal's usual values in the model's training data and on the new robot."""

    name: str
    means: tuple[float, float]
    spreads: tuple[float, float]
    errors: tuple[float, float] | None  # a state's median one-step error: foreseen, and found
    agreement: float = 1.0  # correlation of its predicted and its measured steps

    @property
    def ratio(self) -> float:
        """How many times larger the model's errors are on the new robot; 0 for a command."""
        return self.errors[1] / self.errors[0] if self.errors else 0.0

    @property
    def doubt(self) -> str:
        """Why this may not be the model's signal; empty if it looks like it."""
        old, new = np.hypot(self.means, self.spreads)
        moves = min(self.spreads) > 2e-3 * max(1.0, *map(abs, self.means)) or min(old, new) > 0.1
        if moves and not 1 / _OTHER_UNIT < new / old < _OTHER_UNIT:
            return f"its values are {new / old:.2g} times as large"
        if moves and abs(self.means[1] - self.means[0]) > _ELSEWHERE * max(self.spreads):
            return f"it averages {self.means[1]:.3g}, not {self.means[0]:.3g}"
        return "it moves against the model's prediction" if self.agreement < _OPPOSITE else ""


def measure_gaps(earlier: Earlier, data: Data) -> list[Gap]:
    """Return a gap for each signal that both robots have, the worst predicted first."""
    seen, layout = earlier.translate(data), earlier.layout
    states, actions, next_states = seen.shape.split(seen.rows[seen.fit])
    means, spreads = robust_scale(np.hstack((states, actions)))
    errors, foreseen = _errors(earlier, seen)
    found, steps = np.median(np.abs(errors), axis=0), next_states - states
    agreements = _correlations(steps - errors, steps)
    names = layout.state_features + (() if layout.discrete else layout.action_features)
    gaps = []
    for at, name in enumerate(names):
        if earlier.present[at]:
            usual = (earlier.means[at], means[at]), (earlier.spreads[at], spreads[at])
            motion = ((foreseen[at], found[at]), agreements[at]) if at < len(found) else (None,)
            gaps.append(Gap(name, *usual, *motion))
    return sorted(gaps, key=lambda gap: -gap.ratio)


def refuse_doubts(gaps: Sequence[Gap], allowed: Sequence[str]) -> None:
    """Refuse signals that have the model's names, but seem to be other quantities."""
    if doubtful := [gap for gap in gaps if gap.doubt and not is_allowed(gap.name, allowed)]:
        first, *others = doubtful
        more = f" So may {listed([gap.name for gap in others])}." if others else ""
        raise MonitorError(
            f"`{first.name}` may be another quantity than the model's, or have another unit or "
            f"sign: {first.doubt}.{more} Check the description. If it is right, give --allow NAME."
        )


def gap_table(gaps: Sequence[Gap]) -> list[list[str]]:
    """Return a header and a row for each signal. An angle or a rotation shows its worst part."""
    rows = {"": ["Signal", "Error foreseen", "Found", "Ratio", "Mean", "Now", "Spread", "Now"]}
    for gap in gaps:
        errors = (
            [*(f"{e:.2g}" for e in gap.errors), f"{gap.ratio:.1f}"] if gap.errors else ["-"] * 3
        )
        usual = [f"{value:.3g}" for value in (*gap.means, *gap.spreads)]
        rows.setdefault(f"{bool(gap.errors)} {gap.name}", [gap.name, *errors, *usual])
    return list(rows.values())


def _errors(earlier: Earlier, data: Data) -> tuple[Floats, Floats]:
    """Return each row's one-step errors, and their median size as the model foresees it."""
    expected = data.apply(lambda batch: earlier.dynamics.expect(batch)[0])
    errors = data.shape.split(data.rows)[2] - expected
    return errors[data.fit], _TYPICAL * earlier.dynamics.arrays["usual"]


def _correlations(first: Floats, second: Floats) -> Floats:
    products = ((first - first.mean(axis=0)) * second).mean(axis=0)
    return np.asarray(products / np.maximum(first.std(axis=0) * second.std(axis=0), 1e-300))
