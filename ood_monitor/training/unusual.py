"""Find the stretches of nominal data that are unlike the rest: a shove, a fall, a faulty run.

One of those would set the limits, and no fault under its size would stop the robot.
"""

from itertools import pairwise

import numpy as np
from scipy.ndimage import binary_closing

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.changes.members import LEVELS, WINDOWS
from ood_monitor.training.changes.limits import LEAST_SCATTER, heights
from ood_monitor.training.changes.survey import Survey
from ood_monitor.training.data import Data
from ood_monitor.training.sessions import Indices, Origins

_FAR = 6.0  # scatters above the median peak
_GAP = np.log(2.0)  # between the lowest unusual peak and the highest of the rest
_MOST_SHARE, _MOST_SPELLS = 0.2, 12  # more are the robot's nature
_BEFORE = 0.5  # seconds: a window notices an event a little late


def stretches(rows: Flags, origins: Origins) -> list[slice]:
    """Return the unbroken stretches of marked `rows`, each within one run."""
    labels = np.where(rows, origins.run, -1)
    edges = np.flatnonzero(np.diff(labels, prepend=-1, append=-1)).tolist()
    return [slice(first, end) for first, end in pairwise(edges) if rows[first]]


def find_unusual(survey: Survey, origins: Origins, data: Data) -> Flags:
    """Mark the rows of the few stretches whose windows stand far above all others."""
    blocks, members = survey.blocks, heights(survey.members)
    peaks, runs = blocks.peaks(members), origins.run[blocks.rows[blocks.spells, 0]]
    # A rare pose or speed is no accident, so levels mark nothing.
    judged = [at for at, each in enumerate(survey.summaries.members) if each.family not in LEVELS]
    marked = np.zeros(len(blocks), bool)
    for window, (length, sudden) in enumerate(WINDOWS):
        span, reach = blocks.spans[length], blocks.spans[-1 if sudden else length]
        levels = [_level_of_the_rest(peaks[:, window, at], runs) for at in judged]
        high = (members[:, window, judged] > levels).any(axis=1)
        # Skip the windows that are high only because they still hold a marked block.
        found = np.flatnonzero(high & (np.convolve(marked, np.ones(reach))[: len(blocks)] == 0))
        for block in found:
            marked[max(block + 1 - span, blocks.start[block]) : block + 1] = True

    rows = np.zeros(len(data.rows), bool)
    before, longest = round(_BEFORE * data.shape.rate), max(blocks.spans)
    marked = binary_closing(np.pad(marked, longest), np.ones(longest))[longest:-longest]
    for first, end in np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2):
        first, last = blocks.rows[first, 0], blocks.rows[end - 1, -1]
        # The detectors' scores hold it for a window longer.
        near = np.arange(max(first - before, 0), min(last + data.window + 1, len(rows)))
        own = (origins.run[near] >= origins.run[first]) & (origins.run[near] <= origins.run[last])
        rows[near[own]] = True
    return rows


def _level_of_the_rest(peaks: Floats, runs: Indices) -> float:
    """Return a level above every peak but the few, if any, that stand far apart from the rest."""
    order = np.argsort(-peaks, kind="stable")
    ranked, (median, upper) = peaks[order], np.quantile(peaks, (0.5, 0.75))
    far = median + _FAR * max((upper - median) / 0.675, LEAST_SCATTER)
    most = min(int(np.clip(_MOST_SHARE * len(peaks), 2, _MOST_SPELLS)), (len(peaks) - 1) // 2)
    everywhere = max(len(np.unique(runs)) / 2, 1)  # what recurs in most runs is nominal
    for count in range(most, 0, -1):
        apart = ranked[count - 1] > max(far, ranked[count] + _GAP)
        if apart and len(np.unique(runs[order[:count]])) <= everywhere:
            return float(ranked[count] + _GAP / 2)
    return float(ranked[0])
