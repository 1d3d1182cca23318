"""Signals that get worse from run to run, and signals in which one robot differs from the rest.

Both are one test. Each signal's error and bias, a value a run, is regressed on a pattern: a ramp
over the latest runs, or 1 for one robot's runs. Its slope is held against how much the runs
scatter around that fit, by a Student-t test with a Bonferroni correction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ood_monitor.analysis.result import Summary
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.residuals import Column

FEWEST_RUNS = 4
_LEVEL = 0.02  # the chance of naming anything in runs that only scatter
_BORROWED = 6  # degrees of freedom that a signal's scatter takes from that of the others
_CAUTION = 0.8  # the quantile of the others' scatter that it takes them from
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
    before: float  # fitted, where the pattern is 0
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
    for change in _changes(runs, ramps, robots):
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
    if not (own and others) or len(own) + len(others) < FEWEST_RUNS:
        return []
    pattern = np.repeat([[1.0, 0.0]], (len(own), len(others)), axis=1)
    trends = []
    for change in _changes([*own, *others], pattern, robots):
        column = own[0].columns[change.column]
        what, unit = _words(column, change)
        detail = (
            f"{_named(column)} {what}: {change.after:.2f} {unit}, "
            f"against {change.before:.2f} on the other robots."
        )
        trends.append(Trend(column.signal, detail, change.column, change.bias, change.size))
    return trends


def _changes(runs: Sequence[Summary], patterns: Floats, repeats: int) -> list[_Change]:
    """Return the largest sure change of each signal, for the few that stand out most."""
    columns = runs[0].columns
    if not columns:
        return []
    values = np.array([run.means for run in runs])  # (runs, 2, columns)
    errors = np.array([run.standard_errors for run in runs])
    errors[:, 0] /= values[:, 0] + _LEAST_ERROR
    values[:, 0] = np.log(values[:, 0] + _LEAST_ERROR)
    fits = [_fit(pattern, values, errors) for pattern in patterns]
    statistic, before, after = map(np.array, zip(*fits, strict=True))  # (patterns, 2, columns)
    for fitted in (before, after):
        fitted[:, 0] = np.maximum(np.exp(fitted[:, 0]) - _LEAST_ERROR, 0.0)

    # For each error and bias, the pattern that fits best. Those that pass are ranked by size.
    best = np.abs(statistic).argmax(axis=0)
    threshold = -stdtrit(len(runs) - 2 + _BORROWED, _LEVEL / (repeats * statistic.size))
    before, after = (np.take_along_axis(fitted, best[None], 0)[0] for fitted in (before, after))
    sizes = np.where(np.abs(statistic).max(axis=0) > threshold, np.abs(after) - np.abs(before), 0)
    least = max(_LEAST_CHANGE, sizes.max() / 2)  # one worn part disturbs many signals a little
    changes: dict[str, _Change] = {}
    for row, column in sorted(
        np.argwhere(sizes >= least).tolist(), key=lambda at: -sizes[tuple(at)]
    ):
        at = row, column
        change = _Change(column, bool(row), sizes[at], best[at], before[at], after[at])
        changes.setdefault(columns[column].signal, change)
    return list(changes.values())[:_LISTED]


def _fit(pattern: Floats, values: Floats, errors: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each slope over its standard error, and the fitted values at 0 and at 1."""
    centred = pattern - pattern.mean()
    weights = centred / (centred @ centred)
    slope = np.tensordot(weights, values, 1)
    before = values.mean(axis=0) - slope * pattern.mean()
    left = values - before - np.multiply.outer(pattern, slope)

    # Runs scatter more than their own standard errors say: by the day, the floor and the task.
    # A few runs can look steady by luck, so a low factor is drawn up toward the other signals'.
    free, within = len(pattern) - 2, (errors**2).mean(axis=0)
    own = (left**2).sum(axis=0) / free / within
    drawn = (free * own + _BORROWED * np.quantile(own, _CAUTION)) / (free + _BORROWED)
    between = within * np.maximum(np.maximum(own, drawn) - 1, 0)
    return slope / np.sqrt(np.tensordot(weights**2, errors**2 + between, 1)), before, before + slope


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
