"""Run the rule's windows over healthy runs, and keep what each stretch of them showed."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.commands import distances, turns
from ood_monitor.scoring.rule import TIMES, Rule, Windows
from ood_monitor.training.data import Data, Indices
from ood_monitor.training.limits import Evidence

_LONGEST, _FEWEST = 60.0, 10  # seconds of a stretch, and stretches of the data
_BATCH = 1024
_KNOTS, _SAMPLE = 96, 50_000


class Stretch(NamedTuple):
    """Rows of the data that count as one piece of evidence."""

    rows: slice
    name: str  # as `--skip` takes it


class Survey:
    """The `errors` of all rows of `data`, seen through the windows."""

    def __init__(
        self, runs: Mapping[str, Transitions], data: Data, errors: Floats, least: int = _FEWEST
    ) -> None:
        self._runs, self._data, self._errors = runs, data, errors
        self._firsts = np.cumsum([0, *map(len, runs.values())]).tolist()
        longest = min(_LONGEST * data.shape.rate, len(errors) / least)
        self.stretches: list[Stretch] = []
        was_brief = False
        for (name, run), first in zip(runs.items(), self._firsts, strict=False):
            # The scorer's windows go on through episodes. Those too brief to fill them are joined.
            brief = len(run) < TIMES[-1] * data.shape.rate
            joins, was_brief = brief and was_brief, brief
            if joins and first + len(run) - (last := self.stretches[-1]).rows.start <= longest:
                self.stretches[-1] = last._replace(rows=slice(last.rows.start, first + len(run)))
                continue
            for rows in np.array_split(np.arange(len(run)), max(1, round(len(run) / longest))):
                begin, end = run.times[rows[[0, -1]]]
                span = slice(first + rows[0], first + rows[-1] + 1)
                self.stretches.append(Stretch(span, f"{name}:{begin:.1f}-{end:.1f}"))
        windows = [(each.max(axis=0), each.sum(axis=0)) for each in self._sizes()]
        self.peaks, self._sums = map(np.array, zip(*windows, strict=True))
        self._lengths = np.array([each.rows.stop - each.rows.start for each in self.stretches])

    def rows(self, chosen: Flags) -> Flags:
        """Mark the rows of the `chosen` stretches."""
        return np.repeat(chosen, self._lengths)

    def typical(self, usual: Flags) -> Floats:
        """Return each window's mean size in the `usual` stretches."""
        return np.asarray(self._sums[usual].sum(axis=0) / self._lengths[usual].sum())

    def trusted_peaks(self, rule: Rule) -> Floats:
        """Return the `peaks` as they count towards a stop."""
        peaks = [(x * rule.trust(x).reshape(x.shape)).max(axis=0) for x in self._sizes()]
        return np.array(peaks)

    def evidence(self, layout: Layout, followers: Indices, usual: Flags) -> Evidence:
        """Return what the stretches showed."""
        run, data = Transitions.join([*self._runs.values()]), self._data
        before = np.where(followers >= 0, run.states[:, followers], run.actions[data.earlier(1)])
        moves = np.nan_to_num(distances(run.actions, before, turns(layout, followers)))
        sent = np.where(data.fit[:, None], np.nan_to_num(run.actions), np.nan)
        moves[~data.fit], firsts = 0.0, [each.rows.start for each in self.stretches]
        parts = (np.fmax, moves), (np.fmin, sent), (np.fmax, sent)
        commands = np.stack([pick.reduceat(values, firsts) for pick, values in parts], axis=1)
        commands[:, 0] += np.ptp(run.actions) if layout.discrete else 0.0  # no choice is a jump
        folds = data.fold[np.array(firsts) + self._lengths // 2]
        return Evidence(self.peaks, commands, self._lengths / layout.rate, folds, usual)

    def tables(self, rule: Rule, scores: Floats, rows: Flags) -> Floats:
        """Return rising values and their p-values, for the rule's score and for the `scores`."""
        own = np.concatenate([rule.read(each)[:, 0] for each in self._sizes()])
        values = np.column_stack((own, scores))[rows]
        shares = np.geomspace(1, 1 / len(values), _KNOTS - 1)
        knots = np.quantile(values[:: 1 + len(values) // _SAMPLE], 1 - shares, axis=0).T
        knots = np.column_stack((knots, 2 * knots[:, -1] - np.median(knots, axis=1)))
        knots += 1e-9 * np.arange(1, _KNOTS + 1) * (1 + np.abs(knots))  # strictly rising
        return np.stack(np.broadcast_arrays(knots, np.append(shares, 0.5 * shares[-1])), axis=1)

    def _sizes(self) -> Iterator[Floats]:
        """Yield the size of every window at every row, a stretch at a time."""
        windows = Windows(self._errors.shape[1], self._data.shape.rate)
        for rows, _ in self.stretches:
            if rows.start in self._firsts:
                windows.clear()
            parts = []
            for first in range(rows.start, rows.stop, _BATCH):
                means, sizes = windows.peek(self._errors[first : min(first + _BATCH, rows.stop)])
                windows.take(means, sizes, len(means))
                parts.append(np.abs(means))
            yield np.concatenate(parts)
