"""Two readings of the forward model's last hidden layer: how far to believe its errors."""

import warnings

import numpy as np
from scipy.special import logsumexp
from sklearn.linear_model import PoissonRegressor

from ood_monitor.robot.transitions import Flags, Floats

_SKETCH = 48
_UNFAMILIAR = 4.0  # times the median leverage
_POWER = 4  # the worst error is raised to this, so that rare impacts outweigh the usual steps
_PENALTY = 0.1


def fit_leverage(hidden: Floats, held: Flags) -> Floats:
    """Return P such that |hidden @ P|^2 is a row's leverage in the last layer's regression.

    It is scaled so that 1 is well above what nominal rows have.
    """
    values, axes = np.linalg.eigh(hidden[~held].T @ hidden[~held] / (~held).sum())
    whiten = axes / np.sqrt(np.abs(values) + 1e-6 * values.mean())
    # A random sketch keeps the norm to about a tenth, at a fraction of the cost for each step.
    whiten = whiten @ np.linalg.qr(np.random.default_rng(0).normal(size=(len(axes), _SKETCH)))[0]
    usual = np.median(((hidden[held] @ whiten) ** 2).sum(axis=1))
    return np.asarray(whiten / np.sqrt(_UNFAMILIAR * usual))


def fit_hazard(hidden: Floats, worst: Floats, known: Floats | None = None) -> tuple[Floats, float]:
    """Return w and b such that exp(hidden @ w + b) follows the upper tail of `worst`, a row each.

    The Student-t scale ignores outliers, so it is as small just before a landing as in free flight.
    With a `known` w, only b is fitted.
    """
    if known is not None:
        ratios = (worst**_POWER + 1e-12) / np.mean(worst**_POWER + 1e-12)
        return known, float(
            logsumexp(np.log(ratios) - _POWER * hidden @ known, b=1 / len(worst))
        ) / _POWER
    centre, scale = hidden.mean(axis=0), hidden.std(axis=0) + 1e-3
    moments = worst**_POWER + 1e-12
    regression = PoissonRegressor(alpha=_PENALTY, solver="newton-cholesky", max_iter=30)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a fit short of convergence is calibrated like any other
        regression.fit((hidden - centre) / scale, moments / moments.mean())
    slopes = regression.coef_ / scale
    return slopes / _POWER, float(regression.intercept_ - centre @ slopes) / _POWER
