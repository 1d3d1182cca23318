"""Two simple monitors to compare with. They differ in their errors, and share one rule.

Each error is averaged over 0.3, 1.2 and 5 s, with its sign and without. Training runs are scored in
four folds, and a window's reach is the mean plus 2.5 deviations of the logarithm of its peak in a
run. The statistic is the largest window over its reach plus a floor.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from ood_monitor.robot.tracking import followers
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.training.data import ridge, robust_scale

Score = Callable[[Transitions], Floats]
Fit = Callable[[Sequence[Transitions], float], Score]

_WINDOWS, _FOLDS, _DEVIATIONS, _FLOOR = (0.3, 1.2, 5.0), 4, 2.5, 0.01
_SPAN, _AHEAD = 0.3, 0.2  # seconds
_KEPT = 0.95  # of the variance


def linear(runs: Sequence[Transitions], rate: float) -> Score:
    """Ridge models predict each state a step and 0.2 s ahead, and each command from the motion.

    Where every command is a target, the error is a state's distance from its recent targets.
    Errors are shares of their signal's range.
    """
    whole = Transitions.join(runs)
    states, actions = (np.ptp(each, axis=0) + 1e-9 for each in (whole.states, whole.actions))
    pairs = followers(whole.next_states, whole.actions)

    def outside(run: Transitions) -> Floats:
        now, targets = run.next_states[:, [*pairs.values()]], run.actions[:, [*pairs]]
        ends = (
            _trailing(each, targets, _SPAN * rate) for each in (minimum_filter1d, maximum_filter1d)
        )
        return np.asarray((now - np.clip(now, next(ends), next(ends))) / states[[*pairs.values()]])

    if len(pairs) == len(actions):
        return outside

    def tasks(run: Transitions) -> list[tuple[Floats, Floats]]:
        rows = max(round(_AHEAD * rate), 1)
        then = run.states[np.maximum(np.arange(len(run)) - rows + 1, 0)]
        since = _trailing(uniform_filter1d, run.actions, rows)
        return [
            (np.hstack((run.states, run.actions)), run.next_states / states),
            (np.hstack((then, since, run.actions)), run.next_states / states),
            (np.hstack((run.states, run.next_states - run.states)), run.actions / actions),
        ]

    fits = [
        _regression(*map(np.vstack, zip(*each, strict=True)))
        for each in zip(*map(tasks, runs), strict=True)
    ]
    return lambda run: np.hstack([y - fit(x) for fit, (x, y) in zip(fits, tasks(run), strict=True)])


def pca(runs: Sequence[Transitions], _rate: float) -> Score:
    """Take as the error what the main axes of the standardised [s, s' - s, a] leave unexplained."""

    def rows(run: Transitions) -> Floats:
        return np.hstack((run.states, run.next_states - run.states, run.actions))

    centre, scale = robust_scale(values := rows(Transitions.join(runs)))
    _, sizes, axes = np.linalg.svd((values - centre) / scale, full_matrices=False)
    kept = np.searchsorted(np.cumsum(sizes**2), _KEPT * np.sum(sizes**2)) + 1
    rest = axes[min(kept, len(axes) - 1) :].T
    return lambda run: np.linalg.norm((rows(run) - centre) / scale @ rest, axis=1, keepdims=True)


def calibrated(fit: Fit, runs: Sequence[Transitions], rate: float) -> Score:
    """Return the function from a run to its statistic at each row."""

    def windows(errors: Floats) -> Floats:
        both = np.hstack((errors, np.abs(errors)))
        means = (_trailing(uniform_filter1d, both, each * rate, "constant") for each in _WINDOWS)
        return np.asarray(np.abs(np.hstack([*means])))

    peaks = []
    for fold in np.array_split(np.arange(len(runs)), _FOLDS):
        errors = fit([run for at, run in enumerate(runs) if at not in fold], rate)
        peaks += [windows(errors(runs[at])).max(axis=0) for at in fold]
    logs, errors = np.log(np.array(peaks) + 0.1 * _FLOOR), fit(runs, rate)
    limits = np.exp(logs.mean(axis=0) + _DEVIATIONS * logs.std(axis=0)) + _FLOOR
    return lambda run: (windows(errors(run)) / limits).max(axis=1)


def _regression(inputs: Floats, targets: Floats) -> Callable[[Floats], Floats]:
    centre, scale = robust_scale(inputs)
    weights = ridge((inputs - centre) / scale, targets, 1e-3)
    return lambda values: (values - centre) / scale @ weights[:-1] + weights[-1]


def _trailing(
    over: Callable[..., Floats], values: Floats, rows: float, mode: str = "nearest"
) -> Floats:
    size = max(round(rows), 1)
    return over(values, size, axis=0, mode=mode, origin=(size - 1) // 2)
