"""Signals that get worse from run to run, and signals in which one robot differs from the rest.

Both are one test. Each signal's error and bias, a value a run, is regressed on a pattern: a ramp
over the latest runs, or 1 for one robot's runs. Its slope is held against how much the runs
scatter around that fit, by a Student-t test with a Bonferroni correction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from ood_monitor.analysis.result import Summary
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.residuals import Column

FEWEST_RUNS = 4
_FEWEST_OTHERS = 3  # runs of other robots, which show how much runs scatter
_LEVEL = 0.02  # the chance of naming anything in runs that only scatter
_BORROWED = 6  # weight, in runs, with which a signal's scatter is drawn toward the other signals'
_CAUTION = 0.8  # the quantile of the other signals' scatter that it is drawn toward
_BLOCKS = 8  # degrees of freedom in one run's standard errors, about
_LEAST_ERROR = 0.1  # added before the logarithm
_LEAST_CHANGE = 0.1  # usual errors: anything less is of no interest
_LISTED = 5


class Trend(NamedTuple):
    """A signal that departs from training in some runs more than in others."""

    signal: str
    detail: str
    column: int  # of the summaries
    bias: bool  # the change is in the residual's mean; else in its size
    size: float  # of the change, in usual errors


class _Change(NamedTuple):
    column: int
    bias: bool
    size: float
    pattern: int
    before: float  # the mean of the runs where the pattern is 0
    after: float  # and where it is 1


def find_trends(runs: Sequence[Summary], robots: int = 1) -> list[Trend]:
    """Name what gets worse over `runs`, strongest first. They are one of `robots` series."""
    if len(runs) < FEWEST_RUNS:
        return []
    # Wear may set in late, so ramps span all runs, the last half, the last quarter, and so on.
    spans = sorted({max(len(runs) >> halvings, 3) for halvings in range(len(runs).bit_length())})
    back = np.arange(len(runs))[::-1]
    ramps = np.array([np.maximum(1 - back / (span - 1), 0) for span in spans])
    trends = []
    for change in _changes(runs, ramps, slice(None), robots):
        column = runs[0].columns[change.column]
        what, unit = _words(column, change)
        detail = (
            f"{_named(column)} {what}, more and more over the last {spans[change.pattern]} runs: "
            f"from {change.before:.2f} to {change.after:.2f} {unit}."
        )
        trends.append(Trend(column.signal, detail, change.column, change.bias, change.size))
    return trends


def find_differences(own: Sequence[Summary], others: Sequence[Summary], robots: int) -> list[Trend]:
    """Name what is worse in one robot's runs than in the others', strongest first."""
    if len(others) < _FEWEST_OTHERS:
        return []
    pattern = np.repeat([[1.0, 0.0]], (len(own), len(others)), axis=1)
    trends = []
    for change in _changes([*own, *others], pattern, slice(len(own), None), robots):
        column = own[0].columns[change.column]
        what, unit = _words(column, change)
        detail = (
            f"{_named(column)} {what}: {change.after:.2f} {unit}, "
            f"against {change.before:.2f} on the other robots."
        )
        trends.append(Trend(column.signal, detail, change.column, change.bias, change.size))
    return trends


def _changes(
    runs: Sequence[Summary], patterns: Floats, basis: slice, repeats: int
) -> list[_Change]:
    """Return the largest sure change of each signal, for the few that stand out most."""
    columns = runs[0].columns
    if not columns:
        return []
    means = np.array([run.means for run in runs])  # (runs, 2, columns)
    values, errors = means.copy(), np.array([run.standard_errors for run in runs])
    values[:, 0] = np.log(means[:, 0] + _LEAST_ERROR)
    errors[:, 0] /= means[:, 0] + _LEAST_ERROR
    chances = np.array([_chance(pattern, values, errors, basis) for pattern in patterns])

    changes, sure = [], chances.min(axis=0) < _LEVEL / (repeats * chances.size)
    for row, column in np.argwhere(sure).tolist():
        best = int(chances[:, row, column].argmin())
        before, after = (means[patterns[best] == end, row, column].mean() for end in (0, 1))
        changes.append(_Change(column, bool(row), abs(after) - abs(before), best, before, after))
    changes.sort(key=lambda change: -change.size)
    largest: dict[str, _Change] = {}
    for change in changes:
        # Drop the small changes, since one worn part disturbs many signals a little.
        if change.size >= max(_LEAST_CHANGE, changes[0].size / 2):
            largest.setdefault(columns[change.column].signal, change)
    return list(largest.values())[:_LISTED]


def _chance(pattern: Floats, values: Floats, errors: Floats, basis: slice) -> Floats:
    """Return the chance of each slope, if runs only scatter as those in `basis` do."""
    centred = pattern - pattern.mean()
    weights = centred / (centred @ centred)
    slope = np.tensordot(weights, values, 1)
    left = (values - values.mean(axis=0) - np.multiply.outer(centred, slope))[basis]
    free = len(left) - 1 - pattern[basis].any()

    # Runs scatter more than their own standard errors say: by the day, the floor and the task.
    # A few runs can look steady by luck, so a low factor is drawn up toward the other signals'.
    usual = (errors[basis] ** 2).mean(axis=0)
    own = (left**2).sum(axis=0) / free / usual
    drawn = (free * own + _BORROWED * np.quantile(own, _CAUTION)) / (free + _BORROWED)
    between = (weights @ weights) * usual * np.maximum(np.maximum(own, drawn) - 1, 0)
    within = np.tensordot(weights**2, errors**2, 1)
    # Welch and Satterthwaite's degrees of freedom for a sum of two estimated variances.
    doubt = within**2 / (_BLOCKS * len(values)) + between**2 / (free + _BORROWED)
    variance = within + between
    return np.asarray(2 * stdtr(variance**2 / doubt, -np.abs(slope) / np.sqrt(variance)))


def _named(column: Column) -> str:
    return f"{'command' if column.command else 'state'} `{column.signal}`"


def _words(column: Column, change: _Change) -> tuple[str, str]:
    """Say what changed, and in which unit."""
    if not change.bias:
        what = "does not fit the motion" if column.command else "strays from what is expected"
        return what, "times its usual error"
    side = "higher" if change.after > 0 else "lower"
    what = f"has to be {side} for the same motion" if column.command else f"is {side} than expected"
    return what, "usual errors on average"
