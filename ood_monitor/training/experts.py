"""Fit the diagnosis's local linear models (see `scoring.diagnosis.experts`)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.diagnosis.experts import choose, smooth_terms
from ood_monitor.scoring.diagnosis.predictor import Indices
from ood_monitor.training.data import robust_scale
from ood_monitor.training.motion_inputs import ridge

Arrays = dict[str, NDArray[Any]]
_COUNTS = (1, 4, 16, 48)  # of experts to try
_ROWS_AN_INPUT = 6  # that an expert needs
_MOST_NUMBERS = 400_000  # in the file
_PRIOR_ROWS = 2.0  # the single model of all rows counts as this many of an expert's own
_BLUR = 0.003  # share of each error's variance that is added, to keep the whitening finite
_GATE = 8.0  # a centre's pull on the choice of expert is this much weaker than a Gaussian's


class Problem:
    """Rows of taps: predict the `outputs` from the `inputs`, with experts placed by `places`."""

    def __init__(self, values: Floats, inputs: Flags, outputs: Indices, places: Flags) -> None:
        self.values, self.inputs, self.outputs, self.places = values, inputs, outputs, places
        self.centre, self.scale = robust_scale(values)

    def fit(self, held: Flags, terms: Arrays, is_state: Flags, most: float = np.inf) -> Arrays:
        """Return the experts, as many as predict the `held` rows best, with smooth `terms`."""
        smooth = self._smooth(terms, is_state)
        shared = smooth_terms(terms, self.values) @ smooth
        numbers = len(self.outputs) * (len(self.outputs) + len(self.inputs))
        most = min(
            most, (~held).sum() / (_ROWS_AN_INPUT * self.inputs.sum() + 1), _MOST_NUMBERS / numbers
        )
        best, count, excess = -np.inf, 1, 1.0
        for tried in (each for each in _COUNTS if each <= max(most, 1)):
            arrays = self._experts(tried, self.values[~held], shared[~held])
            chosen, raw, likelihood = choose(arrays, self.values[held], shared[held])
            if likelihood.mean() < best:
                break
            ratios = raw / arrays["spreads"][chosen]
            best, count, excess = likelihood.mean(), tried, np.median((ratios**2).mean(axis=1))
        arrays = self._experts(count, self.values, shared)
        widening = np.sqrt(max(excess, 1.0))  # errors are larger on rows that were not fitted
        arrays["whiten"] /= widening
        arrays["spreads"] *= widening
        return arrays | terms | {"smooth": smooth}

    def _smooth(self, terms: Arrays, is_state: Flags) -> Floats:
        """Fit the terms' weights, less what is linear in the states, which the experts keep."""
        everything = smooth_terms(terms, self.values)
        count = everything.shape[1] - len(self.inputs) - 1
        weights = np.zeros((everything.shape[1], len(self.outputs)))
        if count:
            curves, standard = everything[:, :count], (self.values - self.centre) / self.scale
            both = np.hstack((curves, standard[:, self.inputs]))
            weights[:count] = ridge(both, self.values[:, self.outputs])[0][:count]
            states = self.inputs & is_state
            straight, middle = ridge(standard[:, states], curves @ weights[:count])
            weights[count:-1][states] = straight = -straight / self.scale[states, None]
            weights[-1] = -middle - self.centre[states] @ straight
        return weights

    def _experts(self, count: int, values: Floats, shared: Floats) -> Arrays:
        """Place experts by k-means, then let the rows choose among them twice."""
        to_place = np.diag(1 / self.scale)[:, self.places]
        places = values @ to_place
        chosen = _clusters(places, count)
        for rounds_left in (2, 1, 0) if count > 1 else (0,):
            members = [chosen == expert for expert in np.unique(chosen)]
            centres = np.array([places[rows].mean(axis=0) for rows in members])
            spread = sum(places[rows].var(axis=0).mean() * rows.mean() for rows in members)
            unit = np.sqrt(_GATE * spread) + 1e-9
            arrays = self._models(values, shared, members)
            arrays |= {"to_place": to_place / unit, "centres": centres / unit}
            if rounds_left:
                chosen = choose(arrays, values, shared)[0]
        return arrays

    def _models(self, values: Floats, shared: Floats, members: list[Flags]) -> Arrays:
        inputs = np.column_stack(
            (((values - self.centre) / self.scale)[:, self.inputs], np.ones(len(values)))
        )
        gram = inputs.T @ inputs / len(inputs) + 1e-9 * np.eye(inputs.shape[1])
        targets = values[:, self.outputs] - shared
        common = np.linalg.solve(gram, inputs.T @ targets / len(inputs))
        left = targets - inputs @ common
        usual = left.T @ left / len(left) + np.diag(1e-5 * self.scale[self.outputs]) ** 2
        linear = np.zeros((len(members), values.shape[1], len(self.outputs)))
        linear[:, self.outputs, np.arange(len(self.outputs))] = 1.0
        offsets, covariances = [], []
        for matrix, rows in zip(linear, members, strict=True):
            own, wanted = inputs[rows], left[rows]
            weights = np.linalg.solve(own.T @ own + _PRIOR_ROWS * gram, own.T @ wanted)
            errors, freedom = wanted - own @ weights, max(len(own) - len(gram), 0)
            covariances.append((errors.T @ errors + _PRIOR_ROWS * usual) / (freedom + _PRIOR_ROWS))
            weights += common
            matrix[self.inputs] = -weights[:-1] / self.scale[self.inputs, None]
            offsets.append(weights[-1] + self.centre[self.inputs] @ matrix[self.inputs])
        return {"linear": linear, "offsets": np.array(offsets), **_whitening(np.array(covariances))}


def _whitening(covariances: Floats) -> Arrays:
    """Whiten symmetrically, so that a white error means much the same under every expert."""
    spreads = np.sqrt(np.einsum("kii->ki", covariances))
    variances, axes = np.linalg.eigh(covariances / spreads[:, None] / spreads[..., None])
    whiten = (axes / np.sqrt(variances + _BLUR)[:, None]) @ axes.swapaxes(1, 2) / spreads[..., None]
    return {"whiten": whiten, "spreads": spreads}


def _clusters(places: Floats, count: int) -> Indices:
    centres = places[np.random.default_rng(0).choice(len(places), count, replace=False)]
    for _ in range(8):
        chosen = ((centres**2).sum(axis=1) - 2 * places @ centres.T).argmin(axis=1)
        centres = np.array([places[chosen == each].mean(axis=0) for each in np.unique(chosen)])
    return np.asarray(chosen)
