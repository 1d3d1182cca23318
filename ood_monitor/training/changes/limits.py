"""The members' limits, from how their peaks vary from spell to spell.

With minutes of data the highest peak is a matter of luck. So a limit is the median peak plus a
Student-t quantile times the peaks' scatter above it, on a logarithmic scale.
"""

import numpy as np
from scipy import stats

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.changes.members import WINDOWS
from ood_monitor.training.changes.survey import Survey
from ood_monitor.training.sessions import LEAST_SESSIONS, Indices, Origins

WARNING_SHARE = 0.05  # of healthy time
LEAST_SCATTER = 0.1
_LEAST_SUDDEN = 0.17  # scatter: minutes of data show few of a robot's sudden moves
_SUDDEN = np.array([[each.sudden] for each in WINDOWS])
_SOFT = 2.0  # added before the logarithm, so that differences among small values count little
_PRIOR = 10  # spells that the members' common scatter counts for
_MOST_FREEDOM, _LEAST_FREEDOM = 10.0, 3.0  # real robots' tails are no lighter than the first
_ODD_RUN = np.where(_SUDDEN, 1 / 24, 1 / 12)  # what each adds to 1 / the degrees of freedom
_WARNED_SPELLS = 0.12
_CLEARANCE = 0.5  # scatters between the highest nominal peak and a stop
_DIFFERENT = 0.5  # share of a member's variance that lies between sessions
_CHANCE = 0.01


def heights(members: Floats) -> Floats:
    """Put members on the scale on which their peaks vary evenly."""
    return np.log(members + _SOFT)


class Peaks:
    """The peaks of the spells that lie in the `chosen` blocks."""

    def __init__(self, survey: Survey, origins: Origins, chosen: Flags, unusual: Flags) -> None:
        """`unusual` marks rows, and no limit is set above the windows that hold them."""
        blocks = survey.blocks
        sizes = np.diff(blocks.spells, append=len(blocks))
        shares = np.add.reduceat(chosen.astype(float), blocks.spells) / sizes
        spells = shares >= shares.max() / 2
        peaks = blocks.peaks(heights(survey.members * chosen[:, None, None]))[spells]
        self._hours = sizes[spells].mean() * blocks.seconds / 3600  # of one spell
        self._median = np.median(peaks, axis=0)
        usual = survey.members * (chosen[:, None] & ~blocks.touched(unusual))[:, :, None]
        self._members = heights(usual[chosen])
        # Without its unusual stretch, a spell counts as no lower than the median one.
        self._peaks = np.maximum(
            heights(blocks.peaks(usual)[spells]), np.minimum(peaks, self._median)
        )
        # A sudden window's scatter includes the unusual spells, so that many of them raise it.
        self._scatter = np.where(
            _SUDDEN,
            np.maximum(_scatter(peaks - self._median), _LEAST_SUDDEN),
            _scatter(self._peaks - self._median),
        )

        sessions = origins.session[blocks.rows[blocks.spells[spells], 0]]
        between = _between_sessions(self._peaks.reshape(len(sessions), -1), sessions)
        self.sessions_differ = bool(between.max() > _DIFFERENT)
        groups = _between_sessions(
            self._peaks.reshape(len(sessions), -1), blocks.group[blocks.spells[spells]]
        )
        self.groups_differ = bool(groups.max() > _DIFFERENT)
        # Spells of one session resemble each other, so they count as fewer independent ones.
        each = len(sessions) / len(np.unique(sessions))
        independent = len(sessions) / (1 + (each - 1) * np.quantile(between, 0.9))
        freedom = np.clip(independent - 1, _LEAST_FREEDOM, _MOST_FREEDOM)
        # An unusual run or two are accidents. More show that the next session may be odd too.
        accidents = 1 if self.sessions_differ or self.groups_differ else 2
        self.odd_runs = max(len(np.unique(origins.run[unusual])) - accidents, 0)
        self._freedom = np.maximum(1 / (1 / freedom + self.odd_runs * _ODD_RUN), _LEAST_FREEDOM)

    def limits(self, budget: float) -> Floats:
        """Return (3, windows, members): the usual peak, the warning's limit, and the stop's."""
        stop = self.stop(budget)
        worst = ((self._members - self._median) / self._scatter).max(axis=(1, 2))
        multiple = np.maximum(
            self._multiple(_WARNED_SPELLS, _MOST_FREEDOM), np.quantile(worst, 1 - WARNING_SHARE / 2)
        )
        usual = np.exp(self._median) - _SOFT
        warning = np.exp(self._median + self._scatter * multiple) - _SOFT
        return np.array([usual, np.minimum(warning, usual + 0.9 * (stop - usual)), stop])

    def stop(self, budget: float) -> Floats:
        """Return the limits that nominal data passes `budget` times an hour at most."""
        chance = min(budget * self._hours, _WARNED_SPELLS)
        fitted = self._median + self._scatter * self._multiple(chance, self._freedom)
        # Some members have rare, high peaks on a healthy robot. The limit must clear those too.
        allowed = chance * len(self._peaks)
        beyond = _CLEARANCE + max(-np.log(allowed), 0.0)
        seen = np.sort(self._peaks, axis=0)[-1 - int(allowed)] + self._scatter * beyond
        return np.asarray(np.exp(np.minimum(np.maximum(fitted, seen), 50.0)) - _SOFT)

    def _multiple(self, chance: float, freedom: Floats | float) -> Floats:
        # A member's windows rise and fall together, so they share one part of the chance.
        return np.asarray(stats.t.isf(chance / self._median.shape[1], freedom))


def _scatter(excess: Floats) -> Floats:
    """Return the standard deviation that the upper half implies, shrunk toward the common one."""
    above, per_mean = np.maximum(excess, 0.0), np.sqrt(2 * np.pi)
    own = np.maximum(np.quantile(above, 0.75, axis=0) / 0.675, LEAST_SCATTER)
    for _ in range(2):  # no peak counts for more than three deviations
        own = per_mean * np.minimum(above, 3 * own).mean(axis=0)
    shrunk = (len(excess) * own**2 + _PRIOR * np.median(own) ** 2) / (len(excess) + _PRIOR)
    return np.asarray(np.maximum(np.sqrt(shrunk), LEAST_SCATTER))


def _between_sessions(peaks: Floats, sessions: Indices) -> Floats:
    """Return each column's intraclass correlation; 0 where chance could explain it."""
    _, homes, sizes = np.unique(sessions, return_inverse=True, return_counts=True)
    count, spare = len(sizes), len(peaks) - len(sizes)
    if count < LEAST_SESSIONS or spare < LEAST_SESSIONS:
        return np.zeros(peaks.shape[1])
    means = (homes == np.arange(count)[:, None]) @ peaks / sizes[:, None]
    within = ((peaks - means[homes]) ** 2).sum(axis=0) / spare + (LEAST_SCATTER / 4) ** 2
    ratio = sizes @ (means - peaks.mean(axis=0)) ** 2 / (count - 1) / within
    real = stats.f.sf(ratio, count - 1, spare) < _CHANCE / peaks.shape[1]
    return np.where(real, (ratio - 1) / (ratio - 1 + sizes.mean()), 0.0)
