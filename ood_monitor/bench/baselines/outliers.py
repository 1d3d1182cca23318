"""LOF, Isolation Forest and One-Class SVM, on EDSVM's input after the same scaler and PCA.

The EDSVM paper tunes them to score nominal rows low, which cannot tell a detector from a constant.
Here each keeps the setting that best tells validation rows from their synthetically drifted twins.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from ood_monitor.bench.baselines.common import Experience, Memoryless
from ood_monitor.bench.baselines.forest import Forest
from ood_monitor.bench.statistics import auc
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Detector
from ood_monitor.scoring.detectors.edsvm import svm_inputs
from ood_monitor.training.edsvm import TRAINING_SHARE, drifted_pairs, projection
from ood_monitor.training.settings import Settings

Outlierness = Callable[[Floats], Floats]
_TUNING_ROWS = 3000


def fit_lof(experience: Experience, settings: Settings) -> Detector:
    """Breunig et al., "LOF: Identifying Density-Based Local Outliers", 2000."""

    def fit(points: Floats, neighbours: int) -> Outlierness:
        lof = LocalOutlierFactor(neighbours, algorithm="brute", novelty=True).fit(points)
        return lambda other: -lof.score_samples(other)

    return _tuned(experience, settings, fit, (5, 20, 50))


def fit_isolation_forest(experience: Experience, settings: Settings) -> Detector:
    """Liu, Ting and Zhou, "Isolation Forest", 2008."""
    return _tuned(
        experience, settings, lambda points, size: Forest(points, settings.seed, size), (256, 2048)
    )


def fit_one_class_svm(experience: Experience, settings: Settings) -> Detector:
    """Schölkopf et al., "Estimating the Support of a High-Dimensional Distribution", 2001."""

    def fit(points: Floats, setting: tuple[float, float]) -> Outlierness:
        nu, sharpness = setting
        svm = OneClassSVM(nu=nu, gamma=sharpness / points.var(axis=0).sum()).fit(points)
        return lambda other: -svm.decision_function(other)

    grid = [(nu, sharpness) for nu in (0.01, 0.1) for sharpness in (0.1, 1.0, 10.0)]
    return _tuned(experience, settings, fit, grid)


def _tuned(
    experience: Experience,
    settings: Settings,
    fit: Callable[[Floats, Any], Outlierness],
    choices: Sequence[Any],
) -> Detector:
    data = experience.data
    training, held = np.split(np.arange(len(data.rows)), [int(len(data.rows) * TRAINING_SHARE)])
    first = projection()
    points = first.fit_transform(svm_inputs(data.rows[training], data.shape))
    twins = drifted_pairs(data, held, replace(settings, edsvm_rows=_TUNING_ROWS))
    nominal, drifted = map(first.transform, twins)
    sample = np.random.default_rng(settings.seed).permutation(points)[:_TUNING_ROWS]

    def merit(choice: Any) -> float:
        outlierness = fit(sample, choice)
        return auc(outlierness(nominal), outlierness(drifted))

    best = fit(points, max(choices, key=merit))
    return Memoryless(lambda rows: best(first.transform(svm_inputs(rows, data.shape))))
