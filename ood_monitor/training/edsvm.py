"""Fit EDSVM: synthetic drift, a search over C and gamma, and the scikit-learn pipeline."""

import pickle
import warnings
from dataclasses import replace

import numpy as np
import optuna
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.edsvm import FILE, svm_inputs
from ood_monitor.training.data import Data, robust_scale
from ood_monitor.training.settings import Settings

_DRIFT = (0.02, 0.05)
_NOISE = 0.005
TRAINING_SHARE = 0.7
_SEARCH_ROWS = 2000  # a fit's time grows with the square of its rows
_C, _GAMMA = (10.0, 1e3), (1e-4, 10.0)
# A dozen random trials can miss a whole decade of gamma, so these are tried first.
_FIRST_C, _FIRST_GAMMAS = 500.0, (0.2, 0.03, 1.5, 0.003, 8.0, 0.0003)
_TOLERANCE = 0.1  # the solver's. It can be loose, because only the scores' order matters.
_ITERATIONS_A_ROW = 100  # a large C on classes that overlap would otherwise run for minutes


def fit(c: float, gamma: float, settings: Settings, data: Data) -> Files:
    """Fit the pipeline with the C and gamma that `search` found."""
    examples = drifted_pairs(data, np.flatnonzero(data.fit), settings)
    return {FILE: pickle.dumps(fit_pipeline(*examples, c, gamma), protocol=4)}


def search(data: Data, settings: Settings) -> tuple[float, float]:
    """Maximise the mean decision value of nominal minus drifted rows, on the last 30%."""
    settings = replace(settings, edsvm_rows=min(settings.edsvm_rows, _SEARCH_ROWS))
    rows = np.flatnonzero(data.fit)
    parts = np.split(rows, [int(len(rows) * TRAINING_SHARE)])
    training, validation = (drifted_pairs(data, part, settings) for part in parts)
    project = projection().fit(np.vstack(training)).transform
    points, nominal, drifted = map(project, (np.vstack(training), *validation))

    def objective(trial: optuna.Trial) -> float:
        c = trial.suggest_float("C", *_C, log=True)
        gamma = trial.suggest_float("gamma", *_GAMMA, log=True)
        decide = _fit_svm(points, c, gamma).decision_function
        return float(decide(nominal).mean() - decide(drifted).mean())

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=settings.seed, n_startup_trials=len(_FIRST_GAMMAS))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for gamma in _FIRST_GAMMAS:
        study.enqueue_trial({"C": _FIRST_C, "gamma": gamma})
    study.optimize(objective, n_trials=settings.edsvm_trials)
    return study.best_params["C"], study.best_params["gamma"]


def drifted_pairs(data: Data, rows: NDArray[np.intp], settings: Settings) -> tuple[Floats, Floats]:
    """Return the SVM's inputs for a sample of `rows`, and for a drifted twin of each.

    The twin's s' is (1 - l) s' + l o + noise, with l uniform in [0.02, 0.05]. By the toss of a
    coin o is s (the paper's first equation: held back) or the state after s' (the second: ahead).
    """
    random = np.random.default_rng(settings.seed)
    rows = random.choice(rows, min(len(rows), settings.edsvm_rows // 2), replace=False)
    nominal = data.rows[rows]
    states, _, next_states = data.shape.split(nominal)
    following = np.minimum(rows + 1, len(data.rows) - 1)
    continues = (following > rows) & data.fit[following] & ~data.starts[following]
    ahead = continues & (random.random(len(rows)) < 0.5)
    other = np.where(ahead[:, None], data.shape.split(data.rows[following])[2], states)
    rate = random.uniform(*_DRIFT, (len(rows), 1))
    size = settings.edsvm_noise
    noise = random.normal(
        0, _NOISE * robust_scale(states)[1] if size is None else size, other.shape
    )
    drifted = nominal.copy()
    data.shape.split(drifted)[2][:] = (1 - rate) * next_states + rate * other + noise
    return svm_inputs(nominal, data.shape), svm_inputs(drifted, data.shape)


def projection() -> Pipeline:
    """Return the unfitted steps before the SVM. The paper omits the PCA; its authors use it."""
    return Pipeline([("scaler", StandardScaler()), ("pca", PCA(0.95, svd_solver="full"))])


def fit_pipeline(nominal: Floats, drifted: Floats, c: float, gamma: float) -> Pipeline:
    """Fit scaler, PCA and SVM, with nominal rows labelled 1 and drifted ones -1."""
    first = projection()
    svm = _fit_svm(first.fit_transform(np.vstack((nominal, drifted))), c, gamma)
    return Pipeline([*first.steps, ("clf", svm)])


def _fit_svm(points: Floats, c: float, gamma: float) -> SVC:
    """Fit on `points` whose first half is nominal."""
    limit = len(points) * _ITERATIONS_A_ROW
    svm = SVC(C=c, gamma=gamma, tol=_TOLERANCE, cache_size=1000, max_iter=limit, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return svm.fit(points, np.repeat((1, -1), len(points) // 2))
