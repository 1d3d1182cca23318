"""DEXTER: isolation forests over time-series features of each state's last ten values.

After Nasvytis et al., "Rethinking Out-of-Distribution Detection for Reinforcement Learning:
Advancing Methods for Evaluation and Detection", AAMAS 2024.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tsfresh.feature_extraction import feature_calculators as calculators

from ood_monitor.bench.baselines.common import CHANNELS, Experience
from ood_monitor.bench.baselines.forest import Forest
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.detectors.history import History
from ood_monitor.training.settings import Settings

WINDOW = 10
_FOURIER = [{"coeff": index, "attr": "abs"} for index in range(1, WINDOW // 2 + 1)]
# tsfresh's several hundred features take tens of milliseconds a window: days for one benchmark.
_FEATURES = (
    calculators.sum_values,
    calculators.maximum,
    calculators.minimum,
    calculators.abs_energy,
    calculators.mean_change,
    calculators.absolute_sum_of_changes,
    calculators.mean_second_derivative_central,
)


class Dexter:
    """Scores the mean over states of each one's forest. States that never move are left out.

    Windows do not overlap, and a score holds until the next one is full. Before the first, it is
    the median of training.
    """

    channels: tuple[Channel, ...] = CHANNELS
    lags: tuple[int, ...] = ()  # it never meets a lost message

    def __init__(self, experience: Experience, settings: Settings) -> None:
        data = experience.data
        states = data.shape.split(data.rows)[2]
        self._shape, self._moving = data.shape, np.ptp(states, axis=0) > 0
        self._history = History(WINDOW - 1, int(self._moving.sum()))
        ends = np.flatnonzero((np.arange(len(states)) - data.episode_start() + 1) % WINDOW == 0)
        windows = sliding_window_view(states[:, self._moving], WINDOW, axis=0)
        features = _features(windows[ends - (WINDOW - 1)])
        self._forests = [Forest(each, settings.seed) for each in features]
        self._usual = self._latest = float(np.median(self._outlierness(features)))

    def forget(self) -> None:
        """Drop the history."""
        self._history.restart()
        self._latest = self._usual

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:  # noqa: ARG002
        """Return the score of the last full window at each row."""
        full = (self._history.seen + 1 + np.arange(len(rows))) % WINDOW == 0
        recent = self._history.extend(self._shape.split(rows)[2][:, self._moving])
        windows = sliding_window_view(recent, WINDOW, axis=0)[full]
        scores = np.append(
            self._latest, self._outlierness(_features(windows)) if full.any() else []
        )
        self._latest = scores[-1]
        return scores[full.cumsum(), None]

    def _outlierness(self, features: list[Floats]) -> Floats:
        pairs = zip(self._forests, features, strict=True)
        return np.asarray(np.mean([forest(each) for forest, each in pairs], axis=0))


def _features(windows: Floats) -> list[Floats]:
    """Turn (n, states, WINDOW) values into (n, features) for each state."""
    known: dict[bytes, list[float]] = {}  # contact forces repeat the same window of zeros

    def describe(window: Floats) -> list[float]:
        if (key := window.tobytes()) not in known:
            spectrum = (value for _, value in calculators.fft_coefficient(window, _FOURIER))
            known[key] = [*(feature(window) for feature in _FEATURES), *spectrum]
        return known[key]

    return [np.array([describe(window) for window in state]) for state in windows.swapaxes(0, 1)]
