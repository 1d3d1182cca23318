"""Nominal data on its way to the limits, with its unusual stretches found and left out."""

from collections.abc import Sequence

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.base import Channel, Detector
from ood_monitor.training.changes.blocks import LEAST_SPELLS, Blocks
from ood_monitor.training.changes.features import Fit
from ood_monitor.training.changes.survey import Errors, Survey
from ood_monitor.training.data import Data
from ood_monitor.training.sessions import Origins
from ood_monitor.training.thresholds import Scores
from ood_monitor.training.unusual import find_unusual

_LEAST_COUNTED = 100  # rows


class Screen:
    """`data.fit` leaves out the `unusual` rows, unless the user includes them."""

    def __init__(self, data: Data, layout: Layout, origins: Origins, include: bool) -> None:
        self.data, self.layout, self.origins, self.include = data, layout, origins, include
        self.unusual = np.zeros(len(data.rows), bool)
        self.survey: Survey | None = None  # none if the rows do not follow one another

    @property
    def left_out(self) -> Flags:
        """The rows that are unusual, and that set no limit."""
        return self.unusual & (not self.include)

    def look(self, errors: Errors | None = None, reach: int = 1) -> None:
        """Survey the data, but for each episode's first `reach` rows, and mark what is unusual."""
        if (counted := self._counted(reach)).sum() < _LEAST_COUNTED:
            self.survey = None
            return
        errors = errors or Errors(np.empty((len(counted), 0)), [])
        blocks = Blocks(counted, self.origins, self.layout.rate)
        self.survey = Survey(self.data, self.layout, blocks, errors)
        self.unusual = self.unusual | find_unusual(self.survey, self.origins, self.data)
        self.data = self.data.without(self.left_out)

    def scores(self, values: Floats, detectors: Sequence[Detector]) -> Scores:
        """Look again with the detectors' out-of-sample `values`; return those for calibration."""
        channels = _joint_channels(detectors)
        single = [at for at, each in enumerate(channels) if each.share and each.span == 1]
        reach = max({1}.union(*(detector.lags for detector in detectors)))
        self.look(Errors(values, single), reach)
        counted = self._counted(reach if self.survey else 0)
        data, origins = self.data, self.origins
        return Scores(
            values,
            channels,
            origins.lengths,
            origins.group,
            data.fit,
            counted,
            data.window,
            data.shape.rate,
        )

    def apply(self, fit: Fit, scores: Scores) -> Survey:
        """Survey the data with the `fit` that a model already has."""
        if not self.survey or scores.counted.sum() < 2 * LEAST_SPELLS * fit["block"]:
            raise MonitorError(
                f"too little data: the model needs {2 * LEAST_SPELLS * fit['block']} transitions "
                f"or more, and at least {_LEAST_COUNTED}, that follow one another without a gap. "
                "Give longer or more recordings."
            )
        blocks = Blocks(scores.counted, self.origins, self.layout.rate, fit)
        return Survey(self.data, self.layout, blocks, Errors(scores.values, []), fit)

    def _counted(self, reach: int) -> Flags:
        return np.asarray(np.arange(len(self.data.rows)) - self.data.episode_start() >= reach)


def _joint_channels(detectors: Sequence[Detector]) -> list[Channel]:
    """Return all detectors' channels, with `pooled` counted from the first of them all."""
    channels: list[Channel] = []
    for detector in detectors:
        first = len(channels)
        channels += [
            channel._replace(pooled=tuple(first + at for at in channel.pooled))
            for channel in detector.channels
        ]
    return channels
