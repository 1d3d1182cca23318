"""Fit the members: how roughness follows the operating point, and how nominal windows vary."""

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.members import WINDOWS, Summaries
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.training.changes.blocks import Blocks, Windows
from ood_monitor.training.changes.features import Fit
from ood_monitor.training.changes.regression import Moments, residual_map

_SAMPLE = 2000  # windows
_MOST_TERMS, _PRICE = 3, 0.2  # strict, because few windows are independent
_LEAST_SPREAD = 0.05
_LEAST_STUCK = 0.5  # the step predicted for a joint at rest is never quite zero
_USUAL_PEAK = 2.0  # of a feature's deviation
_FAR = 5.0  # times the usual: a fall or a shove counts as no more than this
_SHRINKAGE = 0.05
_AXES = 8


def fit_members(fit: Fit, shape: Shape, blocks: Blocks, windows: Windows) -> list[Fit]:
    """Return the members' arrays without each group of blocks, and last with them all."""
    sample = np.arange(0, len(blocks), 1 + len(blocks) // _SAMPLE)
    (means, filled), signals = windows.means(sample), len(fit["zero"])
    shared = {
        "operating_point": np.zeros((3 * signals, signals)),
        "centre": np.zeros((len(WINDOWS), means.shape[2])),
        "block": np.array(blocks.size),
        "spans": np.array(blocks.spans),
    }
    whole, ones = means / filled, np.ones_like(filled)
    shared["operating_point"] = _fit_operating_point(Summaries(fit | shared, shape), whole[1])
    shared["centre"] = np.median(Summaries(fit | shared, shape)(whole, ones), axis=1)
    summaries = Summaries(fit | shared, shape)
    usual, extremes = summaries(means, filled), []
    for spell in np.split(np.arange(len(blocks)), blocks.spells[1:]):
        seen = summaries(*windows.means(spell))
        extremes.append((seen.min(axis=1), seen.max(axis=1)))

    fits = []
    for group in range(blocks.group.max() + 2):  # the last is no group, so it leaves nothing out
        known, spells = blocks.group[sample] != group, blocks.group[blocks.spells] != group
        if not (known.any() and spells.any()):
            known[:] = spells[:] = True
        peaks = np.array(extremes)[spells]
        fits.append(shared | _fit_windows(summaries, usual[:, known], peaks))
    return fits


def _fit_operating_point(summaries: Summaries, means: Floats) -> Floats:
    point, roughness = (
        summaries.operating_point(means),
        summaries.rescale(means)[:, summaries.columns.roughness],
    )
    table, inputs = np.hstack((point, roughness)), point.shape[1]
    targets = list(range(inputs, table.shape[1]))
    # A level that hardly varied in training would get a huge slope.
    varied = (np.arange(table.shape[1]) < inputs) & (table.std(axis=0) > 2 * _LEAST_SPREAD)
    weights = 1 / np.maximum(np.abs(means).max(axis=1) / _FAR, 1) ** 2
    allowed, moments = np.tile(varied, (len(targets), 1)), Moments.of(table, weights)
    return -residual_map(moments, targets, allowed, _MOST_TERMS, _PRICE)[0][:inputs]


def _fit_windows(summaries: Summaries, usual: Floats, extremes: Floats) -> Fit:
    """Fit to (windows, n, features) summaries and their (spells, 2, windows, features) range."""
    centre, least = np.median(usual, axis=1), np.full(usual.shape[2], _LEAST_SPREAD)
    least[summaries.columns.stuck] = _LEAST_STUCK
    # Scaled by its peaks, a signal with rare bursts does not drown the others in its family.
    peaks = np.abs(np.maximum(extremes - centre, summaries.floor)).max(axis=1)
    peaks = np.minimum(peaks, _FAR * np.quantile(peaks, 0.75, axis=0))
    spread = np.maximum(np.sqrt((peaks**2).mean(axis=0)) / _USUAL_PEAK, least)
    deviations = np.maximum((usual - centre[:, None]) / spread[:, None], summaries.floor)
    deviations /= np.maximum(np.abs(deviations).max(axis=2, keepdims=True) / _FAR, 1)

    families = [member.columns for member in summaries.members if member.distance]
    width = len(least)
    axes = np.zeros((len(centre), width, _AXES * len(families)))
    weights = np.zeros((len(centre), width + axes.shape[2], len(families)))
    for window, family in np.ndindex(len(centre), len(families)):
        columns, first = families[family], _AXES * family
        main, along, across = _main_axes(deviations[window, :, columns])
        axes[window, columns, first : first + len(along)] = main
        weights[window, columns, family] = across
        weights[window, width + first : width + first + len(along), family] = along - across
    return {"centre": centre, "spread": spread, "axes": axes, "weights": weights}


def _main_axes(deviations: Floats) -> tuple[Floats, Floats, float]:
    """Return the main axes, the weight of a square along each, and that across them all."""
    count = deviations.shape[1]
    scaled = deviations / np.maximum(np.sqrt((deviations**2).mean(axis=0)), _LEAST_SPREAD)
    likeness = scaled.T @ scaled / len(scaled)
    np.fill_diagonal(likeness, 1.0)
    variances, axes = np.linalg.eigh((1 - _SHRINKAGE) * likeness + _SHRINKAGE * np.eye(count))
    rest = max(count - _AXES, 1)
    return axes[:, rest:], 1 / (count * variances[rest:]), 1 / (count * variances[:rest].mean())
